"""Servers' attributes, networks, groups, projects and usage, from the real services."""

import pytest

from tests.cloud.lookups import account, act, boot, connect, nova
from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask, ask_all, identify
from webhook.facts.cloud import Cloud, services

DEMO, OTHER = accounts.PROJECT, accounts.PROJECTS["other"]
SERVER, APART = seed_id("d", 1), seed_id("4", 2)
WEB, WIDE_OPEN, OTHERS_WEB = (seed_id("3", n) for n in (1, 2, 3))
PRIVATE, SHARED, PUBLIC, OTHERS_PRIVATE = (seed_id("f", n) for n in (1, 2, 3, 4))
everyone = pytest.mark.parametrize("who", ["member", "admin"])


@pytest.fixture
def cloud(shared_cloud):
    shared_cloud.reset(networks=True, zones=True)
    return shared_cloud


@pytest.fixture
async def live(cloud):
    async with connect(cloud) as connected:
        yield connected


@pytest.fixture
def look(cloud, live):
    return lambda who, kind, key: ask(live, cloud.token(who), kind, key)


def neutron(cloud, who, method, path, body=None):
    reply = cloud.call_service(who, "network", method, f"/v2.0{path}", json=body)
    assert reply.status < 300, reply.body
    return reply.json


async def test_a_caller_has_a_name_and_is_a_service_only_by_its_own_roles(cloud, live):
    escort = {"x-service-token": cloud.token("service")}
    member = await identify(live, cloud.token("member"), headers=escort)
    assert (member.user_name, member.is_service) == ("member", False)
    assert (await identify(live, cloud.token("service"))).is_service
    async with Cloud(account(cloud), timeout=120, service_token_roles=["Flavor-Creator"]) as other:
        assert (await identify(other, cloud.token("creator"))).is_service
        assert not (await identify(other, cloud.token("service"))).is_service


async def test_a_server_takes_one_call_and_only_its_host_takes_another(cloud, live, look):
    server = boot(cloud, hints={"group": APART}, tags=["b", "a"], availability_zone="west")
    act(cloud, server, {"lock": None})
    expected = {
        "hostname": "a",
        "user_id": (await identify(live, cloud.token("member"))).user_id,
        "locked": True,
        "tags": ["a", "b"],
        "key_name": "",
        "pinned_zone": "west",
        "server_group_ids": [APART],
        "power_state": 1,
        "deleted_volume_ids": [],
    }
    cloud.received()
    fact = await look("member", "server", server)
    assert len(cloud.received("compute")) == 1
    assert {key: fact[key] for key in expected} == expected
    assert "host" not in fact
    whole = fact | {"host": "compute2"}
    assert await look("member", "server-attributes", server) == whole
    assert await look("admin", "server", server) == whole
    assert await look("member", "server-attributes", seed_id("d", 99)) is None
    cloud.set_policy({"os_compute_api:os-extended-server-attributes": "!"})
    assert "host" not in await look("member", "server-attributes", server)


@pytest.mark.parametrize(
    ("newest", "lacking"),
    [
        ("2.90", {"pinned_zone"}),
        ("2.71", {"pinned_zone"}),
        ("2.61", {"pinned_zone", "server_group_ids"}),
        ("2.26", {"pinned_zone", "server_group_ids"}),
        ("2.1", {"pinned_zone", "server_group_ids", "tags", "locked", "hostname"}),
    ],
)
async def test_what_an_older_nova_lacks_is_absent(cloud, look, monkeypatch, newest, lacking):
    whole = await look("member", "server-attributes", SERVER)
    assert newest in services.NOVA_VERSIONS
    if newest in ("2.26", "2.1"):
        monkeypatch.setattr(services, "LIST_VERSIONS", ("2.1",))
    monkeypatch.setattr(services, "NOVA_VERSIONS", ("2.999", newest))
    questions = [("server-attributes", SERVER), ("server-group", APART), ("usage", DEMO)]
    async with connect(cloud) as old:
        _, (server, group, usage) = await ask_all(old, cloud.token("member"), questions)
    assert whole.keys() - server.keys() == lacking
    assert group["policy"] == "anti-affinity"
    assert usage["servers"] == len(seed.SERVERS)
    assert ("flavors" in usage) is (newest not in ("2.26", "2.1"))


async def test_any_image_is_found_whoever_may_see_it(cloud, look):
    private = seed_id("a", 16)
    assert await look("other", "image", private) is None
    image = await look("other", "any-image", private)
    assert image == await look("member", "image", private)
    shown = [image[key] for key in ("tags", "disk_format", "status", "created_at")]
    assert shown == [[], "qcow2", "active", seed.CREATED]
    assert cloud.call_service("admin", "image", "DELETE", f"/v2/images/{private}").status == 204
    assert await look("other", "any-image", private) is None


@everyone
async def test_a_servers_ports_come_with_their_networks_and_groups(cloud, look, monkeypatch, who):
    nics = [{"port": seed_id("2", n)} for n in (1, 2, 3)]
    server = boot(cloud, networks=nics)
    cloud.set_page_size(1)
    ports = (await look(who, "server-ports", server))["ports"]
    assert [
        (port["network"]["name"], port["network"]["external"], port["security_groups"])
        for port in ports
    ] == [
        ("private", False, [{"id": WEB, "name": "web"}]),
        ("private", False, [{"id": WIDE_OPEN, "name": "wide-open"}]),
        ("public", True, []),
    ]
    assert [await look(who, "port", nic["port"]) for nic in nics] == ports
    monkeypatch.setattr("webhook.resources.base.neutron.IDS_AT_ONCE", 1)
    for spelling in (server.upper(), server.replace("-", "")):
        assert await look(who, "server-ports", spelling) == {"ports": ports}
    assert await look(who, "server-ports", SERVER) == {"ports": []}


async def test_a_ports_edits_are_seen_at_once_even_a_group_that_its_owner_cannot_see(cloud, look):
    port = seed_id("2", 1)
    assert (await look("member", "port", port))["security_groups"][0]["id"] == WEB
    neutron(cloud, "admin", "PUT", f"/ports/{port}", {"port": {"security_groups": [OTHERS_WEB]}})
    groups = (await look("member", "port", port))["security_groups"]
    assert groups == [{"id": OTHERS_WEB, "name": "web"}]
    assert await look("other", "port", port) is None


async def test_a_network_exists_for_those_who_see_it(look):
    assert await look("member", "network", PUBLIC) == {
        "id": PUBLIC,
        "name": "public",
        "external": True,
        "port_security_enabled": True,
        "admin_state_up": True,
    }
    assert (await look("admin", "network", OTHERS_PRIVATE))["name"] == "other-private"
    for key in (OTHERS_PRIVATE, "public", "", "..", PUBLIC.replace("-", "")):
        assert await look("member", "network", key) is None


@pytest.mark.parametrize(
    ("who", "project", "expected"),
    [
        ("member", DEMO, [PRIVATE, SHARED, PUBLIC]),
        ("admin", DEMO, [PRIVATE, SHARED, PUBLIC]),
        ("other", OTHER, [SHARED, PUBLIC, OTHERS_PRIVATE]),
    ],
)
async def test_a_project_has_its_own_and_shared_networks(cloud, look, who, project, expected):
    cloud.set_page_size(1)
    found = await look(who, "project-networks", project)
    assert [network["id"] for network in found["networks"]] == expected
    cloud.reset()
    assert await look(who, "project-networks", project) == {"networks": []}


@everyone
async def test_a_security_group_is_the_one_that_nova_adds(cloud, look, who):
    def named(name):
        body = {"security_group": {"name": name}}
        return neutron(cloud, "member", "POST", "/security-groups", body)["security_group"]["id"]

    named(WIDE_OPEN)  # an id comes before a name
    for name in (seed_id("3", 9), "a b&name=web+é"):
        named(name)
    port = seed_id("2", 3)
    server = boot(cloud, networks=[{"port": port}])
    keys = ["web", "default", WIDE_OPEN, OTHERS_WEB, seed_id("3", 9), "a b&name=web+é", "none"]
    for key in keys:
        neutron(cloud, "admin", "PUT", f"/ports/{port}", {"port": {"security_groups": []}})
        action = {"addSecurityGroup": {"name": key}}
        cloud.call(who, "POST", f"/v2.1/servers/{server}/action", json=action)
        added = neutron(cloud, "admin", "GET", f"/ports/{port}")["port"]["security_groups"]
        assert bool(added) is (key != "none" and (who, key) != ("member", OTHERS_WEB))
        group = await look(who, "security-group", key)
        assert ([group["id"]] if group else []) == added
    assert await look(who, "security-group", "x" * 9000) is None


async def test_a_server_group_is_anyones_but_its_members_are_the_callers(cloud, look):
    assert await look("member", "group-members", APART) == {"server_ids": []}
    server = boot(cloud, hints={"group": APART})
    group = {"id": APART, "name": "apart", "policy": "anti-affinity", "member_ids": [server]}
    for who in ("member", "admin", "other"):
        assert await look(who, "server-group", APART) == group
        members = None if who == "other" else {"server_ids": [server]}
        assert await look(who, "group-members", APART) == members
    assert await look("member", "server-group", seed_id("4", 9)) is None


@everyone
async def test_a_projects_tags_are_seen_at_once(cloud, look, who):
    assert await look(who, "project", DEMO) == {
        "id": DEMO,
        "name": "demo",
        "domain_id": "default",
        "tags": ["team:web", "zone:east"],
        "properties": {"cost_center": "1234"},
    }
    tag = f"/v3/projects/{DEMO}/tags/held"
    assert cloud.call_service("admin", "identity", "PUT", tag).status == 201
    try:
        assert "held" in (await look(who, "project", DEMO))["tags"]
    finally:  # a reset leaves Keystone as it is
        cloud.call_service("admin", "identity", "DELETE", tag)
    assert await look(who, "project", "0" * 32) is None


@everyone
async def test_a_name_is_no_regular_expression(cloud, look, who):
    names = ["web", "web-1", "web-1-2", "web-x", "a|b (c/d", "é*"]
    for server, name in zip(seed.SERVERS, names, strict=True):
        nova(cloud, "member", "PUT", f"/servers/{server}", {"server": {"name": name}})
    boot(cloud, "other", name="web")
    cloud.set_page_size(2)
    expected = {
        "web": ["web", "web-1"],
        "web-1": ["web-1", "web-1-2"],
        "a|b (c/d": ["a|b (c/d"],
        "é*": ["é*"],
        **{name: [] for name in ("we", "WEB", "w.b", ".*", "[", "\\", "", "w" * 9000)},
    }
    for name, found in expected.items():
        servers = (await look(who, "server-name", f"{DEMO}/{name}"))["servers"]
        assert [server["name"] for server in servers] == found


@everyone
async def test_a_host_has_its_zone(look, who):
    for zone, host in seed.ZONES.items():
        for spelling in (host, host.upper()):
            assert await look(who, "host", spelling) == {"availability_zone": zone}
    for key in ("compute", "conductor", ""):
        assert await look(who, "host", key) is None
