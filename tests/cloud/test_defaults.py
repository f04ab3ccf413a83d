"""Defaults, from the unmodified client to the real Nova, through the proxy and the filter."""

import contextlib
import json

import pytest

from tests.cloud.rig.admission import serving
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.seed import NETWORKS, SERVERS, seed_id
from tests.support.logs import records

IMAGE, NETWORK = seed_id("a", 1), NETWORKS[0]["id"]
POLICY = f"""
apiVersion: nova-admission/v2
kind: Config
policy: local-disks
params: {{boot_from_volume: true, zero_disk_is_diskless: true, min_root_volume_gb: 3}}
---
apiVersion: nova-admission/v2
kind: Policy
name: lab
defaults:
  - {{id: owner, metadata: {{owner: "${{caller.user_name}}"}}}}
  - {{id: place, availability_zone: east, networks: [{NETWORK}], volume_type: fast}}
rules:
  - {{id: owned, resource: server, require: "'owner' in server.metadata"}}
  - {{id: named-once, resource: server, require: "!server.name_taken"}}
"""


@pytest.fixture(scope="module")
def fronts(shared_cloud, tmp_path_factory):
    """By name, each front's URL and the folder of its decision log."""
    folder = tmp_path_factory.mktemp("defaults")
    (folder / "secret").write_text(SECRET)
    (folder / "lab.yaml").write_text(POLICY)
    flags = "--policies", folder / "lab.yaml", "--secret-file", folder / "secret"
    with contextlib.ExitStack() as stack:
        proxy = stack.enter_context(
            serving(
                shared_cloud, *flags, "--log", folder / "proxy", "--upstream", shared_cloud.nova_url
            )
        )
        webhook = stack.enter_context(
            serving(shared_cloud, *flags, "--log", folder / "filter", "--trust-identity")
        )
        paste = running_gateway("paste-filter", shared_cloud, [webhook.port] * 2, folder)
        yield {
            "proxy": (proxy.url, folder / "proxy"),
            "filter": (stack.enter_context(paste), folder / "filter"),
        }


def new_servers(cloud):
    return {id_: server for id_, server in cloud.truth().items() if id_ not in SERVERS}


@pytest.mark.parametrize("front", ["proxy", "filter"])
def test_a_plain_create_on_a_diskless_flavor_runs_from_a_volume(
    networked_cloud, fronts, front, cli
):
    cloud, (url, log) = networked_cloud, fronts[front]
    command = "server", "create", "--flavor", "diskless.small", "--image", IMAGE, "vm"
    done = cloud.openstack("member", *command, via=url)
    assert done.returncode == 0, done.stderr
    ((server_id, stored),) = new_servers(cloud).items()
    (root,) = (disk["volume"] for disk in stored["disks"])
    assert (root["image_id"], root["volume_type"]) == (IMAGE, "fast")
    shown = cloud.call("member", "GET", f"/v2.1/servers/{server_id}").json["server"]
    assert (shown["status"], shown["metadata"]) == ("ACTIVE", {"owner": "member"})
    assert (shown["OS-EXT-AZ:availability_zone"], shown["image"]["id"]) == ("east", IMAGE)
    assert list(shown["addresses"]) == [NETWORKS[0]["name"]]

    sent = [each for each in records(log) if each["operation"] == "boot"][-1]["call"]["body"]
    assert sent["server"]["networks"] == "auto"
    assert sent["server"]["block_device_mapping_v2"][0]["destination_type"] == "local"
    assert cli("replay", log).exit_code == 0


@pytest.mark.parametrize("front", ["proxy", "filter"])
def test_an_old_client_keeps_its_secret_and_is_told(networked_cloud, fronts, front):
    cloud, (url, log) = networked_cloud, fronts[front]
    server = {"name": "é", "flavorRef": "20", "imageRef": IMAGE, "adminPass": "hunter2-é"}
    answer = cloud.call("member", "POST", "/v2/servers", json={"server": server}, via=url)
    assert (answer.status, answer.json["server"]["adminPass"]) == (202, "hunter2-é")
    assert answer.headers["x-admission-defaults"] == (
        "lab/owner: metadata.owner | lab/place: availability_zone, networks"
        " | local-disks/root-on-a-volume: root_volume.size_gb"
    )
    (stored,) = new_servers(cloud).values()
    assert [disk["volume"]["volume_type"] for disk in stored["disks"]] == ["__DEFAULT__"]
    assert "hunter2" not in json.dumps(records(log))
