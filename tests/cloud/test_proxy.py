"""`serve --upstream` in front of real Nova."""

import json

import pytest

from tests.cloud.rig import accounts, seed
from tests.cloud.rig.admission import serving
from tests.cloud.rig.seed import seed_id
from tests.support.serving import wait_for

MARK = {"admission:local_disks": "false"}
MARKED = ["50", "51", "52"]
SIZES = ("disk", "OS-FLV-EXT-DATA:ephemeral", "swap")
DISKLESS = {"name": "diskless.new", "ram": 512, "vcpus": 1, "local_disks": False}
OWN = DISKLESS | {"name": "demo.small", "os-flavor-access:is_public": False}
SELF_SERVICE = {
    "apiVersion": "nova-admission/v2",
    "kind": "Config",
    "policy": "flavor-manage",
    "params": {
        "self_service_roles": [accounts.SELF_SERVICE_ROLE],
        "project_prefixes": {accounts.PROJECT: "demo"},
    },
}


@pytest.fixture(scope="module")
def proxy(shared_cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    (folder / "config.json").write_text(json.dumps(SELF_SERVICE))
    flags = ["--upstream", shared_cloud.nova_url, "--lookup-timeout", 120]
    flags += ["--policies", "builtin", "--policies", folder / "config.json"]
    with serving(shared_cloud, *flags) as server:
        yield server.url


@pytest.fixture
def create(cloud, proxy):
    def post(who, flavor, path="/v2.1/flavors", method="POST", **how):
        return cloud.call(who, method, path, via=proxy, json={"flavor": flavor}, **how)

    return post


def in_nova(cloud, name):
    flavors = cloud.call("admin", "GET", "/v2.1/flavors/detail?is_public=None").json["flavors"]
    return next((flavor for flavor in flavors if flavor["name"] == name), None)


def opting_in(version):
    return {"headers": {"OpenStack-API-Version": f"compute {version}, admission 1.1"}}


@pytest.mark.parametrize(
    ("method", "path", "version"),
    [
        ("POST", "/v2.1/flavors", "2.1"),
        ("POST", "/v2.1/flavors", "latest"),
        ("POST", f"/v2/{accounts.PROJECT}/flavors", None),
        ("POST", "/v2.1//%66lavors%0A", "2.61"),
        ("PUT", "/v2.1/flavors?_method=post", "2.61"),
    ],
)
def test_a_flavor_without_local_disks_is_created_and_marked(cloud, create, method, path, version):
    shown = create("admin", DISKLESS, path, method, version=version).json["flavor"]
    assert (shown["local_disks"], *(shown[size] for size in SIZES)) == (False, 0, 0, 0)
    assert shown.get("extra_specs", MARK) == MARK
    stored = in_nova(cloud, "diskless.new")
    assert (stored["id"], stored["disk"], stored["extra_specs"]) == (shown["id"], 0, MARK)


def test_local_disks_true_is_an_ordinary_flavor(cloud, create):
    assert create("admin", DISKLESS | {"local_disks": True}).status == 400
    shown = create("admin", DISKLESS | {"local_disks": True, "disk": 5}).json["flavor"]
    assert shown | {"links": None} == in_nova(cloud, "diskless.new") | {"links": None}


def test_denied_creates_leave_nothing(cloud, create):
    assert create("admin", DISKLESS | {"disk": 10}).status == 400
    assert create("member", DISKLESS).status == 403
    assert create("creator", OWN).status == 403  # our policy lets it in, and Nova's does not
    assert not in_nova(cloud, "diskless.new")
    assert not in_nova(cloud, "demo.small")


def test_when_nova_refuses_the_mark_the_flavor_is_removed(cloud, create):
    cloud.set_policy({"os_compute_api:os-flavor-extra-specs:create": "!"})
    reply = create("admin", DISKLESS)
    assert reply.status == 502
    assert "The flavor was removed." in reply.json["computeFault"]["message"]
    assert not in_nova(cloud, "diskless.new")


@pytest.mark.parametrize("policy", [{}, accounts.HIDDEN_EXTRA_SPECS], ids=["shown", "hidden"])
@pytest.mark.parametrize("version", ["2.1", "2.61", "latest"])
def test_flavors_are_shown_with_local_disks(cloud, proxy, version, policy):
    cloud.set_policy(policy)

    def listed(path, **how):
        data = cloud.call("member", "GET", f"/v2.1/flavors{path}", version=version, **how).json
        flavors = data.get("flavors") or [data["flavor"]]
        return {flavor["id"]: flavor | {"links": None} for flavor in flavors}

    stock, plain = listed("/detail"), listed("/detail", via=proxy)
    assert plain["50"] == stock["50"] | {"local_disks": False, "swap": 0}
    assert {key for key in stock if plain[key] != stock[key]} == set(MARKED)
    assert listed("/50", via=proxy) == {"50": plain["50"]}
    assert listed("", via=proxy) == listed("")

    opted = listed("/detail", via=proxy, **opting_in(version))
    expected = {key: key not in MARKED for key in stock}
    assert {key: flavor["local_disks"] for key, flavor in opted.items()} == expected
    assert opted["10"] == stock["10"] | {"local_disks": True}
    assert opted["50"].keys() == stock["50"].keys() - set(SIZES) | {"local_disks"}
    brief = listed("", via=proxy, **opting_in(version))
    assert {key: flavor["local_disks"] for key, flavor in brief.items()} == expected


def test_links_lead_through_the_proxy_to_every_page(cloud, proxy):
    cloud.set_page_size(4)
    url, flavors = f"{proxy}/v2.1/flavors/detail", []
    while url:
        assert url.startswith(proxy)
        page = cloud.call("member", "GET", url.removeprefix(proxy), via=proxy, version="2.1").json
        flavors += page["flavors"]
        url = page["flavors_links"][0]["href"] if "flavors_links" in page else None
    assert [flavor["id"] for flavor in flavors if "local_disks" in flavor] == MARKED
    assert len(flavors) == len(seed.FLAVORS) - 1
    for path in ("/", "/v2.1/", "/v2.1/servers/detail"):
        direct = cloud.call("member", "GET", path).body
        expected = direct.replace(cloud.nova_url.encode(), proxy.encode())
        assert cloud.call("member", "GET", path, via=proxy).body == expected != direct


def test_under_a_mount_point_with_opt_in_only_the_links_differ_from_novas(cloud, serve):
    flags = ["--mount-point", "/os-compute", "--local-disks-key", "opt-in"]
    url = serve("--upstream", cloud.nova_url, *flags)
    for path in ("/", "/v2.1/", "/v2.1/flavors/detail?limit=4", "/v2.1/flavors/50"):
        direct = cloud.call("member", "GET", path).body
        expected = direct.replace(cloud.nova_url.encode(), f"{url}/os-compute".encode())
        assert cloud.call("member", "GET", f"/os-compute{path}", via=url).body == expected != direct

    def boot(flavor):
        server = {"name": "a", "flavorRef": flavor, "imageRef": seed_id("a", 1), "networks": "none"}
        path = "/os-compute/v2.1/servers"
        return cloud.call("member", "POST", path, via=url, json={"server": server})

    assert "has no local disks" in boot("50").fault["message"]
    assert boot("10").headers["Location"].startswith(f"{url}/os-compute/v2.1/servers/")


def test_a_boot_is_answered_with_novas_id_and_ours(cloud, proxy):
    server = {"name": "a", "flavorRef": "50", "networks": "none", **seed.from_volume(1)}
    cloud.received()
    reply = cloud.call("member", "POST", "/v2.1/servers", via=proxy, json={"server": server})
    assert reply.headers["Location"] == f"{proxy}/v2.1/servers/{reply.json['server']['id']}"
    (sent,) = [one for one in cloud.received("compute") if one.method == "POST"]
    assert reply.headers["X-Admission-ID"] == sent.headers["x-openstack-request-id"]
    assert reply.headers["X-OpenStack-Request-ID"] == reply.headers["X-Compute-Request-ID"]


@pytest.mark.parametrize("rules", ["create only", "all"])
def test_a_self_service_flavor_is_its_projects_alone(cloud, create, proxy, rules):
    may = {rule: who for rule, who in accounts.SELF_SERVICE.items() if "manage:create" in rule}
    cloud.set_policy(may if rules == "create only" else accounts.SELF_SERVICE)
    path = f"/v2.1/flavors/{create('creator', OWN).json['flavor']['id']}"
    assert cloud.call("member", "GET", path).json["flavor"]["extra_specs"] == MARK
    assert cloud.call("other", "GET", path, via=proxy).status == 404


def test_an_admins_private_flavor_is_granted_to_nobody(cloud, create):
    path = f"/v2.1/flavors/{create('admin', OWN).json['flavor']['id']}/os-flavor-access"
    assert cloud.call("admin", "GET", path).json == {"flavor_access": []}


def test_with_the_real_client_a_member_creates_a_flavor_and_boots_it(cloud, proxy):
    def openstack(who, command):
        return cloud.openstack(who, *command.split(), via=proxy)

    cloud.set_policy(accounts.SELF_SERVICE)
    flavor = "flavor create --private --ram 512 --vcpus 1 --disk 5 demo.mine"
    refused = openstack("member", flavor)
    assert refused.returncode
    assert "compute_extension:flavormanage" in refused.stderr
    made = openstack("creator", f"{flavor} --property hw:cpu_cores=1")
    assert (made.returncode, made.stderr) == (0, "")
    boot = f"server create --flavor demo.mine --image {seed_id('a', 1)} --no-network -f json mine"
    booted = openstack("creator", boot)
    assert booted.returncode == 0, booted.stderr
    path = f"/v2.1/servers/{json.loads(booted.stdout)['id']}"

    def built():
        server = cloud.call("creator", "GET", path, via=proxy).json["server"]
        return server if server["status"] != "BUILD" else None

    server = wait_for(built)
    assert (server["status"], server["flavor"]["original_name"]) == ("ACTIVE", "demo.mine")
    assert server["flavor"]["extra_specs"] == {"hw:cpu_cores": "1"}


def test_the_real_client_lists_a_translated_flavor_and_prints_our_reason(cloud, create, proxy):
    assert create("admin", DISKLESS).status == 200
    listed = cloud.openstack("member", "flavor", "list", "-f", "json", via=proxy)
    disks = {flavor["Name"]: flavor["Disk"] for flavor in json.loads(listed.stdout)}
    assert disks["diskless.new"] == 0
    boot = f"server create --flavor diskless.new --image {seed_id('a', 1)} --no-network a"
    denied = cloud.openstack("member", *boot.split(), via=proxy)
    assert denied.returncode
    assert "diskless.new" in denied.stderr
    assert "--boot-from-volume" in denied.stderr
