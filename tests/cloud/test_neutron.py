"""Neutron's calls: our catalog, predictions and verdicts beside the real service."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from tests.calls.support import call
from tests.cloud.lookups import account, boot, connect, nova
from tests.cloud.rig.accounts import PROJECTS
from tests.cloud.rig.processes import CACHE, clean_environment, installed
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask_all
from tests.support.policies import policy
from webhook.calls import gather, read
from webhook.calls.gathering import gather_existing
from webhook.facts.cloud import read_cloud
from webhook.facts.inventory import load_inventory
from webhook.model.facts import OF_KIND, OF_SUBJECT
from webhook.resources.base.neutron import search_key

COOKBOOK = Path(__file__).parents[2] / "examples/cookbook"
PRIVATE, SHARED, PUBLIC, GATEWAY = (seed_id("f", number) for number in (1, 2, 3, 5))
WEB, WIDE_OPEN = seed_id("3", 1), seed_id("3", 2)
READS = ("server.ports", "server.networks", "server.security_groups")


def send(cloud, who, method, path, body=None, **more):
    return cloud.call_service(who, "network", method, f"/v2.0/{path}", json=body, **more)


def make(cloud, path, who="member", **fields):
    singular = path.rpartition("/")[2].replace("-", "_").replace("ies", "y").removesuffix("s")
    reply = send(cloud, who, "POST", path, {singular: fields})
    assert reply.status == 201, reply.body
    return reply.json[singular]


def route_to_the_internet(cloud):
    router = make(cloud, "routers", external_gateway_info={"network_id": GATEWAY})["id"]
    interface = {"subnet_id": seed_id("1", 1)}
    assert (
        send(cloud, "member", "PUT", f"routers/{router}/add_router_interface", interface).status
        == 200
    )
    return router


def test_every_write_of_every_extension_has_a_name():
    printed = subprocess.run(
        [installed(CACHE / "real-storage/bin/python"), "-W", "ignore", "-m", "rig.neutron_routes"],
        cwd=Path(__file__).parent,
        env=clean_environment(),
        capture_output=True,
        check=True,
        timeout=300,
    )
    routes = json.loads(printed.stdout)
    assert len(routes) > 150
    calls = (call(method, f"/v2.0/{path.replace('*', 'x')}", {}) for method, path in routes)
    requests = (read(each._replace(service="neutron")) for each in calls)
    assert [(each.method, each.path) for each in requests if each.operation == "other"] == []


class Comparison:
    """Sends calls to the real services, and checks that each does what we foresee."""

    def __init__(self, cloud, live, servers):
        self.cloud, self.live, self.servers = cloud, live, servers
        self.needs = frozenset([OF_KIND + "server", *(OF_SUBJECT + path for path in READS)])
        self.known = {}

    async def look(self, servers):
        sent = call("GET", "/", x_auth_token=self.cloud.token("admin"))
        view = self.live.view(sent)
        for key in servers:
            (subject,) = await self._subjects(
                view,
                sent,
                lambda who, key=key: gather_existing("nova", "server", key, who, self.needs, view),
            )
            self.known[key] = subject.after.values["server"]

    async def step(self, method, path, body=None, *, who="member", service="neutron"):
        """The real reply. The call must succeed and change some server."""
        headers = {"x_auth_token": self.cloud.token(who)}
        target = f"/v2.0/{path}" if service == "neutron" else f"/v2.1/{path}"
        sent = call(method, target, body, **headers)._replace(service=service)
        request, view = read(sent), self.live.view(sent)
        assert request.fault is None
        subjects = await self._subjects(
            view, sent, lambda who: gather(request, who, self.needs, view)
        )
        before = dict(self.known)
        foreseen = before | {each.id: each.after.values["server"] for each in subjects}
        if service == "neutron":
            reply = send(self.cloud, who, method, path, body)
        else:
            reply = self.cloud.call(who, method, target, json=body, version="2.35")
            self.cloud.settle()
        assert reply.status < 300, (method, path, reply.body)
        await self.look({self.servers[0], *(each.id for each in subjects)})
        assert self.known != before, (method, path)
        old = json.dumps(before)
        assert _comparable(self.known, old) == _comparable(foreseen, old), (method, path, body)
        return reply.json if reply.body else None

    async def _subjects(self, view, sent, gathered):
        while True:
            facts = gathered(view.identify(sent.token))
            if not await view.fetch():
                assert [each.after.gaps for each in facts.subjects if each.after.gaps] == []
                return facts.subjects


def _comparable(value, old):
    """Lists have no order, and an id that is not in the text `old` is one that Neutron chose."""
    if isinstance(value, list):
        return sorted((_comparable(each, old) for each in value), key=json.dumps)
    if not isinstance(value, dict):
        return value
    is_new = "id" in value and value["id"].partition("/")[0] not in old
    return {
        key: "" if key == "id" and is_new else _comparable(item, old) for key, item in value.items()
    }


@pytest.fixture
async def comparing(networked_cloud):
    async with connect(networked_cloud) as live:

        async def start(*servers):
            comparison = Comparison(networked_cloud, live, servers)
            await comparison.look(servers)
            return comparison

        yield start


async def test_ports_and_trunks_change_as_foreseen(networked_cloud, comparing):
    cloud, own, sub = networked_cloud, seed_id("2", 1), seed_id("2", 3)
    server, empty = boot(cloud, networks=[{"port": own}]), boot(cloud)
    step = (await comparing(server, empty)).step
    pairs = [{"ip_address": "10.9.0.0/16"}, {"ip_address": "10.1.0.77"}]
    await step("PUT", f"ports/{own}.JSON/", {"port": {"allowed_address_pairs": pairs}})
    unfiltered = {"security_groups": None, "allowed_address_pairs": None}
    await step("PUT", f"ports/{own}", {"port": {"port_security_enabled": " Off", **unfiltered}})
    await step(
        "PUT", f"%70orts/{own}", {"port": {"port_security_enabled": 1, "security_groups": [WEB]}}
    )
    await step("PUT", f"ports/{own}", {"port": {"device_owner": "network:dhcp"}})
    new = {"network_id": PRIVATE, "device_id": server, "tenant_id": PROJECTS["demo"]}
    bulk = [new, {"port": new | {"security_groups": [], "device_id": empty}}]
    made = await step("POST", "ports.json", {"port": {"network_id": SHARED}, "ports": bulk})
    await step("PUT", f"ports/{made['ports'][0]['id']}", {"port": {"device_id": empty}})
    await step("DELETE", f"ports/{made['ports'][1]['id']}/")
    vlan = {"port_id": sub, "segmentation_type": "vlan", "segmentation_id": "7"}
    trunk = await step("POST", "trunks", {"trunk": {"port_id": own, "sub_ports": [vlan]}})
    path = f"trunks/{trunk['trunk']['id']}"
    await step("PUT", f"ports/{sub}", {"port": {"security_groups": [WIDE_OPEN]}})
    await step("PUT", f"{path}/remove_subports.json", {"sub_ports": [{"port_id": sub}]})
    await step("PUT", f"{path}/add_subports/", {"sub_ports": [vlan]})
    await step(
        "PUT", f"networks/{PUBLIC}", {"network": {"name": "x", "router:external": "n"}}, who="admin"
    )
    external = {"object_type": "network", "object_id": PRIVATE, "action": "access_as_external"}
    made = await step(
        "POST", "rbac_policies", {"rbac_policy": external | {"target_tenant": PROJECTS["other"]}}
    )
    await step("DELETE", f"rbac-policies/{made['rbac_policy']['id']}")


async def test_groups_change_as_foreseen_on_every_projects_servers(networked_cloud, comparing):
    cloud = networked_cloud
    sharing = {
        "object_type": "security_group",
        "object_id": WIDE_OPEN,
        "action": "access_as_shared",
    }
    make(cloud, "rbac-policies", **sharing, target_tenant=PROJECTS["other"])
    theirs = boot(
        cloud, "other", networks=[{"uuid": SHARED}], security_groups=[{"name": WIDE_OPEN}]
    )
    step = (await comparing(theirs)).step
    addresses = make(cloud, "address-groups", addresses=["10.0.0.1/32", "fd00::/8"])["id"]
    rule = {"security_group_id": WIDE_OPEN, "direction": "ingress"}
    spellings = [
        {"protocol": "6", "port_range_min": "22", "port_range_max": 22.5},
        {"protocol": 17, "port_range_min": 1, "port_range_max": 65535, "ethertype": "ipv6"},
        {"protocol": "ICMP", "port_range_min": 8, "remote_ip_prefix": "10.1.2.3/255.255.0.0"},
        {"protocol": 1, "ethertype": "IPv6", "remote_ip_prefix": "2001:DB8:0::1/32"},
        {"protocol": "any", "remote_ip_prefix": "9.9.9.9/0"},
        {"protocol": 0, "remote_group_id": WEB},
        {"protocol": "vrrp", "remote_address_group_id": addresses, "remote_ip_prefix": ""},
    ]
    bulk = {"security_group_rules": [rule | each for each in spellings]}
    made = await step("POST", "security_group_rules.json", bulk)
    await step("DELETE", f"security-group-rules/{made['security_group_rules'][0]['id']}.json")
    await step("PUT", f"address_groups/{addresses}/add_addresses", {"addresses": ["1.2.3.4/1"]})
    await step(
        "PUT", f"address-groups/{addresses}/remove_addresses", {"addresses": ["10.0.0.1/32"]}
    )
    await step("PUT", f"security_groups/{WIDE_OPEN}/", {"security_group": {"name": ""}})
    assert send(cloud, "member", "DELETE", f"ports/{seed_id('2', 1)}").status == 204
    await step("DELETE", f"security-groups/{WEB}")
    asked = {"parent_group_id": WIDE_OPEN, "ip_protocol": "Tcp", "from_port": "80", "to_port": 81}
    body = {"security_group_rule": asked | {"cidr": "8.0.0.0%2F8"}}
    made = await step("POST", "os-security-group-rules", body, service="nova")
    await step(
        "DELETE", f"os-security-group-rules/{made['security_group_rule']['id']}", service="nova"
    )
    renamed = {"security_group": {"name": "again", "description": ""}}
    await step("PUT", f"os-security-groups/{WIDE_OPEN}", renamed, service="nova")


async def test_floating_ips_and_novas_calls_change_as_foreseen(networked_cloud, comparing):
    cloud, first, second = networked_cloud, seed_id("2", 1), seed_id("2", 2)
    route_to_the_internet(cloud)
    one, two = (boot(cloud, networks=[{"port": key}]) for key in (first, second))
    step = (await comparing(one, two)).step
    made = make(cloud, "floatingips", floating_network_id=GATEWAY)
    path, address = f"floatingips/{made['id']}", made["floating_ip_address"]
    await step("PUT", f"{path}.json", {"floatingip": {"port_id": first}})
    await step(
        "POST", f"servers/{two}/action", {"addFloatingIp": {"address": address}}, service="nova"
    )
    await step("PUT", path, {"floatingip": {}})

    def forwarding(key):
        fixed = send(cloud, "member", "GET", f"ports/{key}").json["port"]["fixed_ips"][0]
        return {"internal_port_id": key, "internal_ip_address": fixed["ip_address"]}

    ssh = {"protocol": "tcp", "internal_port": 22, "external_port": 2222}
    made = await step(
        "POST", f"{path}/port_forwardings", {"port_forwarding": ssh | forwarding(first)}
    )
    path = f"{path}/port_forwardings/{made['port_forwarding']['id']}"
    await step("PUT", path, {"port_forwarding": forwarding(second)})
    await step("DELETE", path)
    await step(
        "POST",
        f"servers/{one}/os-interface",
        {"interfaceAttachment": {"net_id": SHARED}},
        service="nova",
    )
    await step(
        "POST", f"servers/{one}/action", {"addSecurityGroup": {"name": "wide-open"}}, service="nova"
    )
    await step("DELETE", f"servers/{one}/os-interface/{first}", service="nova")


def test_the_paths_that_we_refuse_do_reach_a_handler(networked_cloud):
    """If one of these stops working, `read_address` may no longer need to know of it."""
    cloud, own = networked_cloud, seed_id("2", 1)
    for name, path in (("a", f"ports/{own}/index"), ("b", f"ports/{own}?_method=GET")):
        assert read(call("PUT", f"/v2.0/{path}")._replace(service="neutron")).fault
        assert (
            send(cloud, "member", "PUT", path, {"port": {"name": name}}).json["port"]["name"]
            == name
        )
    # Only Nova can say that it unplugs a port.
    assert (
        send(cloud, "member", "PUT", f"ports/{own}", {"port": {"binding:host_id": None}}).status
        == 403
    )


def test_the_real_client_is_refused_and_novas_builds_are_not(networked_cloud, serve, tmp_path):
    cloud = networked_cloud
    route_to_the_internet(cloud)
    (tmp_path / "attached.yaml").write_text(
        policy(
            "resource: server\nmessage: No.\n"
            "require: server.ports.exists(p, p.network.name == 'private')"
        )
    )
    files = (COOKBOOK / "remote-access.yaml", COOKBOOK / "isolated-servers.yaml", tmp_path)
    flags = [flag for each in files for flag in ("--policies", each)]
    upstream = ("--upstream", cloud.backend_urls["network"], "--upstream-service", "neutron")
    cloud.put_in_front("network", serve(*flags, *upstream, "--lookup-timeout", 60))
    own = seed_id("2", 1)
    server = boot(cloud, name="cards", tags=["pci"], networks=[{"uuid": SHARED}, {"port": own}])
    assert nova(cloud, "member", "GET", f"/servers/{server}")["server"]["status"] == "ACTIVE"
    nova(
        cloud,
        "member",
        "POST",
        f"/servers/{server}/os-interface",
        {"interfaceAttachment": {"net_id": PRIVATE}},
    )
    address = make(cloud, "floatingips", floating_network_id=GATEWAY)["floating_ip_address"]
    ssh = "--protocol tcp --dst-port 22 --remote-ip 0.0.0.0/0"
    refusals = {
        f"floating ip set --port {own} {address}": "so it may not have a floating IP",
        f"security group rule create {ssh} {WEB}": "cards would take SSH or RDP from the internet",
        f"port set --no-security-group --disable-port-security {own}": "without port security",
        f"port unset --device {own}": "would stay plugged into its server",
    }
    for command, reason in refusals.items():
        result = cloud.openstack("member", *command.split())
        assert (result.returncode, reason in result.stderr) == (1, True), result.stderr

    def ports():
        return send(cloud, "member", "GET", f"ports?device_id={server}").json["ports"]

    nova(cloud, "member", "DELETE", f"/servers/{server}/os-interface/{own}")
    assert len(ports()) == 2
    nova(cloud, "member", "DELETE", f"/servers/{server}")
    assert ports() == []


async def test_every_export_answers_searches_as_the_cloud_does(networked_cloud, tmp_path):
    cloud, own = networked_cloud, seed_id("2", 1)
    route_to_the_internet(cloud)
    addresses = make(cloud, "address-groups", addresses=["10.0.0.1/8"])["id"]
    rule = {"security_group_id": WEB, "direction": "ingress"}
    make(
        cloud,
        "security-group-rules",
        **rule,
        protocol="icmp",
        port_range_min=8,
        remote_group_id=WEB,
    )
    make(
        cloud,
        "security-group-rules",
        **rule,
        protocol=6,
        port_range_min=1,
        port_range_max=9,
        remote_address_group_id=addresses,
    )
    make(cloud, "floatingips", floating_network_id=GATEWAY, port_id=own)
    vlan = {"port_id": seed_id("2", 2), "segmentation_type": "vlan", "segmentation_id": 7}
    make(cloud, "trunks", port_id=own, sub_ports=[vlan])
    searches = {
        "floating ip": ("floating-ips", search_key("port_id", [own])),
        "address group": ("address-groups", search_key("id", [addresses])),
        "security group rule": ("security-group-rules", search_key("security_group_id", [WEB])),
        "default security group rule": ("default-rules", "used_in_default_sg=True"),
    }
    more = [
        ("trunks", search_key("project_id", [PROJECTS["demo"]])),
        ("ports", search_key("security_groups", [WEB, WIDE_OPEN])),
        ("port", own),
        ("networks", search_key("id", [PRIVATE])),
        ("security-groups", search_key("project_id", [PROJECTS["demo"]])),
        ("security-group-rules", search_key("remote_address_group_id", [addresses])),
        ("neutron-access", f"ports/{own}"),
    ]
    questions = [*searches.values(), *more]
    async with connect(cloud) as live:
        caller, answers = await ask_all(live, cloud.token("member"), questions)
    assert all(each and each.get("items") != [] for each in answers)
    data, _ = await asyncio.to_thread(read_cloud, account(cloud))
    (path := tmp_path / "inventory.json").write_text(json.dumps(data))
    assert [load_inventory([path]).look(*each, caller) for each in questions] == answers

    def without_owners(answer):
        return [each | {"project_id": ""} for each in answer["items"]]

    shown = {"security group": (searches["security group rule"], ["show", WEB])}
    listed = {noun: (question, ["list"]) for noun, question in searches.items()}
    for noun, (question, verb) in (listed | shown).items():
        path.write_text(cloud.openstack("admin", *noun.split(), *verb, "-f", "json").stdout)
        answer = load_inventory([path]).look(*question, caller)
        assert without_owners(answer) == without_owners(answers[questions.index(question)]), noun
