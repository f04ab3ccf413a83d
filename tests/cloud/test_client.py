"""The unmodified `openstack` client, through a real gateway, to real Nova and Keystone."""

import contextlib
import shlex

import pytest

from tests.cloud.rig.accounts import PROJECT, SELF_SERVICE, SELF_SERVICE_ROLE
from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import SERVERS, seed_id

SELF_SERVICE_CONFIG = f"""
apiVersion: nova-admission/v2
kind: Config
policy: flavor-manage
params:
  self_service_roles: [{SELF_SERVICE_ROLE}]
  project_prefixes: {{"{PROJECT}": demo}}
"""


class Client:
    def __init__(self, cloud, url):
        self._cloud, self._url = cloud, url

    def succeeds(self, who, command):
        result = self._cloud.openstack(who, *shlex.split(command), via=self._url)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def fails(self, who, command, status):
        result = self._cloud.openstack(who, *shlex.split(command), via=self._url)
        assert result.returncode == 1, result.stdout
        assert f": {status}: " in result.stderr
        return result.stderr


@pytest.fixture
def client_through(cloud, tmp_path):
    """client_through(gateway, *flags): the webhook and the gateway, set up as the docs say."""
    secret = tmp_path / "secret"
    secret.write_text(SECRET)
    needs = {"paste-filter": ("--trust-identity",)}

    def start(gateway, *flags):
        flags += ("--secret-file", secret, *needs.get(gateway, ()))
        webhook = stack.enter_context(serving(cloud, *flags))
        url = stack.enter_context(running_gateway(gateway, cloud, [webhook.port] * 2, tmp_path))
        return Client(cloud, url)

    with contextlib.ExitStack() as stack:
        yield start


def new_servers(cloud):
    return {server["name"]: server for id_, server in cloud.truth().items() if id_ not in SERVERS}


def test_a_flavor_without_local_disks_from_create_to_resize(cloud, client_through):
    client = client_through("nginx")
    mark = "--property admission:local_disks=false"
    client.succeeds("admin", f"flavor create --ram 2048 --vcpus 1 --disk 0 {mark} v1.small")

    said = client.fails("member", "server create --flavor v1.small --image small a", 400)
    assert "Flavor v1.small has no local disks" in said
    assert "--boot-from-volume" in said

    local = "--block-device source_type=blank,destination_type=local,volume_size=1"
    said = client.fails(
        "member", f"server create --flavor v1.small --volume bootable {local} b", 400
    )
    assert "the request adds a local ephemeral disk" in said

    boot = "server create --flavor v1.small --volume bootable --wait -f value -c status c"
    assert client.succeeds("member", boot) == "ACTIVE"

    said = client.fails("member", "server resize --flavor v1.small image-backed", 400)
    assert "local.small has local disks and flavor v1.small has none" in said

    said = client.fails("member", "flavor create --ram 512 --vcpus 1 --disk 1 mine", 403)
    assert "compute_extension:flavormanage" in said

    ((name, server),) = new_servers(cloud).items()
    assert (name, server["placement_disk_gb"]) == ("c", 0)
    assert cloud.truth()[seed_id("d", 1)]["flavor_id"] == "10"


def test_a_member_boots_their_own_flavor_once_an_admin_grants_it(cloud, client_through, tmp_path):
    cloud.set_policy(SELF_SERVICE)
    config = tmp_path / "self-service.yaml"
    config.write_text(SELF_SERVICE_CONFIG)
    client = client_through("haproxy", "--policies", "builtin", "--policies", config)

    create = "flavor create --private --ram 1024 --disk 10 -f value -c id demo.mine --vcpus"
    assert "1, 2, 4, 8" in client.fails("creator", f"{create} 3", 400)
    flavor_id = client.succeeds("creator", f"{create} 2")

    # Nova gives a private flavor's creator no access to it.
    assert cloud.call("creator", "GET", f"/v2.1/flavors/{flavor_id}").status == 404
    client.succeeds("admin", f"flavor set --project {PROJECT} {flavor_id}")

    client.succeeds("creator", "server create --flavor demo.mine --image small mine")
    server = new_servers(cloud)["mine"]
    assert (server["vm_state"], server["flavor_id"]) == ("active", flavor_id)


@pytest.mark.parametrize("gateway", ["haproxy", "traefik", "caddy", "paste-filter"])
def test_the_client_prints_our_reason_and_our_hint_works(cloud, client_through, gateway):
    client = client_through(gateway)
    boot = "server create --flavor marked.diskless --image small web"
    assert "--boot-from-volume SIZE_GB" in client.fails("member", boot, 400)
    client.succeeds("member", f"{boot} --boot-from-volume 10")
    assert new_servers(cloud)["web"]["vm_state"] == "active"
