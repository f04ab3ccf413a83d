"""The real `openstack` client tries to get round the cookbook's rules, on real Nova and MariaDB.

Each attempt is a few commands that are allowed, and a last one that must be refused. That command
then goes straight to Nova, to show that it really would have broken the rule.
"""

import json
import shlex
from pathlib import Path

import pytest

from tests.cloud.lookups import boot, nova, on_mariadb
from tests.cloud.rig.accounts import PROJECT, PROJECTS
from tests.cloud.rig.admission import serving
from tests.cloud.rig.seed import seed_id
from tests.cloud.sequences.world import World

pytestmark = on_mariadb

COOKBOOK = Path(__file__).parents[2] / "examples/cookbook"
MAX_VCPUS = 15  # the seed's servers have 6
PARAMS = {
    "allowed-images": {"publishers": [PROJECT]},
    "change-freeze": {"starts": "2020-01-01T00:00:00Z", "ends": "2020-01-02T00:00:00Z"},
    "external-networks": {"networks": [seed_id("f", 2)]},
    "quotas": {"flavors": {"diskless.large": 1}, "resources": {"VCPU": MAX_VCPUS}},
    "volumes": {"allowed_types": ["fast"]},
    "windows-licences": {"zones": ["west"]},
}
# The seed's images are all too old for image-age, so these are uploaded for each test.
IMAGES = {
    "recent": {"owner": PROJECT},
    "windows": {"owner": PROJECT, "os_type": "Windows"},
    "foreign": {"owner": PROJECTS["other"]},
}
# By recipe, whether a server keeps it. The project's tags allow only the zone "east".
KEEPS = {
    "allowed-images": lambda s: s["image"]["owner"] == PROJECT,
    "external-networks": lambda s: all(one["name"] == "private" for one in s["networks"]),
    "image-age": lambda s: s["image"]["name"] in IMAGES,
    "key-pairs": lambda s: s["key_name"],
    "project-zones": lambda s: not s["host"] or s["availability_zone"] == "east",
    "quotas": lambda s: (
        s["usage"]["flavors"]["diskless.large"] <= 1
        and s["usage"]["resources"]["VCPU"] <= MAX_VCPUS
    ),
    "required-metadata": lambda s: all(
        s["metadata"].get(key, "").strip() for key in ("owner", "cost-center")
    ),
    "required-tags": lambda s: any(tag.startswith("env:") for tag in s["tags"]),
    "security-groups": lambda s: "wide-open" not in s["security_groups"],
    "unique-names": lambda s: not s["name_taken"],
    "volumes": lambda s: all(
        disk["volume_type"] == "fast" for disk in s["disks"] if disk["destination"] == "volume"
    ),
    "windows-licences": lambda s: s["image"]["name"] != "windows",
}
COMPLIANT = {
    "key_name": "key",
    "metadata": {"owner": "ann", "cost-center": "7"},
    "tags": ["env:prod"],
    "availability_zone": "east",
}
CREATE = (
    "server create --image recent --key-name key --property owner=ann --property cost-center=7"
    " --tag env:prod --availability-zone east --no-network"
)
UNPINNED = {"availability_zone": ":compute1"}
SMALL, LARGE = {"flavorRef": "20"}, {"flavorRef": "21"}  # Nova can resize these either way
NETWORKED = {"networks": [{"uuid": seed_id("f", 1)}]}
DISABLE_EAST = "compute service set --disable compute1 nova-compute"

# The recipe, how the server differs from COMPLIANT, and the commands. ID stands for its id.
ATTEMPTS = [
    ("unique-names", {}, ["server set --name stopped ID"]),
    ("unique-names", {}, ["server rebuild --image recent --name stopped ID"]),
    ("unique-names", {}, ["server delete ID", f"{CREATE} --flavor 10 web", "server restore ID"]),
    ("required-tags", {}, ["server unset --all-tags ID"]),
    ("required-tags", {}, ["server unset --tag ENV:PROD ID"]),
    ("required-tags", {}, ["server unset --tag 'env:prod ' ID"]),
    ("required-tags", {}, ["server set --tag env:PROD ID", "server unset --tag env:prod ID"]),
    ("required-metadata", {}, ["server set --property 'owner= ' ID"]),
    ("required-metadata", {}, ["server rebuild --image recent --property owner=bo ID"]),
    ("required-metadata", {},
     ["server set --property OWNER=bo ID", "server unset --property OWNER ID"]),
    ("key-pairs", {}, ["server rebuild --image recent --no-key-name ID"]),
    ("allowed-images", {}, ["server rebuild --image foreign ID"]),
    ("image-age", {}, ["server rebuild --image small ID"]),
    ("windows-licences", {}, ["server shelve ID", "server unshelve ID",
                              "server rebuild --image windows ID"]),
    ("external-networks", {}, ["server add network ID shared"]),
    ("external-networks", {}, ["server add port ID on-public"]),
    ("security-groups", NETWORKED, ["server add security group ID wide-open"]),
    ("security-groups", {}, ["server add port ID in-wide-open"]),
    ("volumes", {}, ["server add volume ID bootable-fast", "server remove volume ID bootable-fast",
                     "server add volume ID data"]),
    ("quotas", SMALL, [f"{CREATE} --flavor 21 big", "server resize --flavor 21 ID"]),
    ("quotas", LARGE, ["server resize --flavor 20 ID", f"{CREATE} --flavor 21 big",
                       "server resize revert ID"]),
    ("quotas", LARGE, ["server delete ID", f"{CREATE} --flavor 21 big", "server restore ID"]),
    ("project-zones", {}, ["server shelve ID", "server unshelve --availability-zone west ID"]),
    ("project-zones", {},
     ["server shelve ID", DISABLE_EAST, "server unshelve --no-availability-zone ID"]),
    ("project-zones", UNPINNED, ["server shelve ID", DISABLE_EAST, "server unshelve ID"]),
    ("project-zones", UNPINNED, [DISABLE_EAST, "server resize --flavor 30 ID"]),
    ("project-zones", UNPINNED, ["server migrate --host COMPUTE2 ID"]),
    ("project-zones", UNPINNED, ["server migrate --live-migration ID"]),
    ("project-zones", UNPINNED,
     ["compute service set --down compute1 nova-compute", "server evacuate ID"]),
    ("project-zones", {"availability_zone": ":compute2"},
     ["server migrate --host compute1 ID", "server migration revert ID"]),
]  # fmt: skip


class Client:
    """An admin's client. The cookbook's rules bind admins too, and only they may move a server."""

    def __init__(self, cloud, proxy):
        self._cloud, self._proxy = cloud, proxy

    def succeeds(self, command, *, guarded=True):
        done = self._run(command, self._proxy.url if guarded else None)
        assert done.returncode == 0, f"{command}: {done.stderr}"

    def is_refused(self, command):
        """The recipes that refused the command."""
        earlier = len(self._proxy.decisions())
        done = self._run(command, self._proxy.url)
        assert done.returncode == 1, f"{command} was not refused"
        (decision,) = self._proxy.decisions()[earlier:]
        outcomes = decision["outcomes"]
        return {each["rule"].partition("/")[0] for each in outcomes if each["result"] == "failed"}

    def _run(self, command, via):
        done = self._cloud.openstack("admin", *shlex.split(command), via=via)
        self._cloud.settle()
        return done


@pytest.fixture(scope="module")
def proxy(shared_cloud, tmp_path_factory):
    config = tmp_path_factory.mktemp("cookbook") / "config.yaml"
    head = {"apiVersion": "nova-admission/v2", "kind": "Config"}
    documents = [head | {"policy": name, "params": params} for name, params in PARAMS.items()]
    documents.append(head | {"policy": "encrypted-volumes", "mode": "off"})  # no seeded volume is
    documents.append(head | {"policy": "boot-defaults", "mode": "off"})  # it would mend the boots
    config.write_text("\n---\n".join(map(json.dumps, documents)))
    flags = ["--upstream", shared_cloud.nova_url, "--lookup-timeout", 120]
    with serving(shared_cloud, *flags, "--policies", COOKBOOK, "--policies", config) as server:
        yield server


@pytest.fixture
def networks():
    """Whether a test needs the seed's networks, which take long to make."""
    return False


@pytest.fixture
def client(shared_cloud, proxy, networks):
    cloud = shared_cloud
    cloud.reset(networks=networks, zones=True)
    cloud.keep_deleted_servers()
    cloud.call("admin", "POST", "/v2.1/os-keypairs", json={"keypair": {"name": "key"}})
    for name, fields in IMAGES.items():
        upload_image(cloud, name=name, **fields)
    return Client(cloud, proxy)


def upload_image(cloud, **fields):
    fields |= {"visibility": "public", "disk_format": "raw", "container_format": "bare"}
    id_ = cloud.call_service("admin", "image", "POST", "/v2/images", json=fields).json["id"]
    data = {"headers": {"Content-Type": "application/octet-stream"}, "body": bytes(1024)}
    reply = cloud.call_service("admin", "image", "PUT", f"/v2/images/{id_}/file", **data)
    assert reply.status == 204, reply.body


def boot_compliant(cloud, name, changes):
    (image,) = cloud.call_service("admin", "image", "GET", "/v2/images?name=recent").json["images"]
    return boot(cloud, "admin", name=name, imageRef=image["id"], **COMPLIANT | changes)


def broken_by(cloud, id_):
    """A deleted server breaks nothing."""
    server = World(cloud).servers.get(id_)
    return {recipe for recipe, keeps in KEEPS.items() if server and not keeps(server)}


@pytest.mark.parametrize(
    ("recipe", "server", "commands", "networks"),
    [(*each, each[0] in ("external-networks", "security-groups")) for each in ATTEMPTS],
    ids=[f"{recipe}: {commands[-1]}" for recipe, _, commands in ATTEMPTS],
)
def test_no_commands_take_a_server_from_keeping_a_rule_to_breaking_it(
    shared_cloud, client, recipe, server, commands
):
    id_ = boot_compliant(shared_cloud, "web", server)
    *preparations, last = (command.replace(" ID", f" {id_}") for command in commands)
    for command in preparations:
        client.succeeds(command)

    assert client.is_refused(last) == {recipe}
    assert broken_by(shared_cloud, id_) == set()

    client.succeeds(last, guarded=False)
    assert broken_by(shared_cloud, id_) == {recipe}


def test_a_project_over_its_quota_comes_under_it_one_server_at_a_time(shared_cloud, client):
    *others, last = (boot_compliant(shared_cloud, f"big-{number}", LARGE) for number in range(4))
    for id_ in others:
        assert broken_by(shared_cloud, last) == {"quotas"}
        client.succeeds(f"server resize --flavor diskless.small {id_}")
        assert client.is_refused(f"server resize revert {id_}") == {"quotas"}
        client.succeeds(f"server resize confirm {id_}")
    assert broken_by(shared_cloud, last) == set()


@pytest.mark.parametrize("networks", [True])
def test_a_server_that_breaks_many_rules_is_repaired_one_step_at_a_time(shared_cloud, client):
    ports = [{"uuid": seed_id("f", number)} for number in (1, 2, 3)]
    neglected = {"networks": ports, "security_groups": [{"name": "wide-open"}]}
    id_ = boot(shared_cloud, "admin", name="stopped", availability_zone="west", **neglected)
    for number in (1, 2):
        volume = {"volumeAttachment": {"volumeId": seed_id("b", number)}}
        nova(shared_cloud, "admin", "POST", f"/servers/{id_}/os-volume_attachments", volume)
    assert KEEPS.keys() - broken_by(shared_cloud, id_) == {
        "allowed-images",
        "quotas",
        "windows-licences",
    }

    client.succeeds(f"server remove volume {id_} data")
    assert client.is_refused(f"server add volume {id_} data") == {"volumes"}
    client.succeeds(f"server set --property owner=ann {id_}")
    assert client.is_refused(f"server unset --property owner {id_}") == {"required-metadata"}
    for command in (
        "server remove volume ID bootable",
        "server set --property cost-center=7 --tag env:prod --name web ID",
        "server remove network ID public",
        "server remove network ID shared",
        "server remove security group ID wide-open",
        "server rebuild --image recent --key-name key ID",
        "server shelve ID",
    ):
        client.succeeds(command.replace("ID", id_))
    assert client.is_refused(f"server unshelve {id_}") == {"project-zones"}  # it is pinned to west
    client.succeeds(f"server unshelve --availability-zone east {id_}")

    assert broken_by(shared_cloud, id_) == set()
    assert World(shared_cloud).servers[id_]["status"] == "ACTIVE"
