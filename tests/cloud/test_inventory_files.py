"""What the real client, SDK and APIs print says, as an inventory, what the live cloud says."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.cloud.rig import accounts
from tests.cloud.rig.processes import CACHE, clean_environment, installed
from tests.cloud.rig.seed import IMAGES, SERVERS, VOLUME_TYPES, ZONES, seed_id
from tests.facts.cloud.asking import ask_all
from tests.facts.inventory.printed import SEARCHED, check_form
from webhook.facts.cloud import Account, Cloud
from webhook.facts.inventory import load_inventory
from webhook.facts.inventory.sections import LISTS

RECORD = Path(__file__).parents[1] / "data/inventory/record.py"
RECORDED = {
    "flavors": ["40", "10", "20", "30", "50"],
    "images": [seed_id("a", 7), seed_id("a", 2), seed_id("a", 18)],
    "volumes": [seed_id("b", 4), seed_id("b", 2)],
    "snapshots": [seed_id("c", 1)],
    "volume_types": [seed_id("e", 1)],
    "servers": [seed_id("d", 1), seed_id("d", 2)],
    "projects": [accounts.PROJECTS["demo"], accounts.PROJECTS["other"]],
    "networks": [seed_id("f", 3), seed_id("f", 1), seed_id("f", 2)],
    "ports": [seed_id("2", 1), seed_id("2", 3)],
    "security_groups": [seed_id("3", 1)],
    "server_groups": [seed_id("4", 2), seed_id("4", 1)],
}


@pytest.fixture
async def live(cloud):
    auth = json.loads(cloud.clouds_yaml.read_text())["clouds"]["service"]["auth"]
    async with Cloud(Account("service", "password", auth), timeout=120) as connected:
        yield connected


@pytest.fixture
def printed(networked_cloud, tmp_path):
    """Every form. With RECORD_TO=tests/data/inventory, they replace the quick tests' samples."""
    cloud, server = networked_cloud, f"/v2.1/servers/{seed_id('d', 1)}"
    changes = [
        ("PUT", "tags", {"tags": ["web", "a b"]}),
        ("POST", "os-interface", {"interfaceAttachment": {"port_id": seed_id("2", 1)}}),
        ("POST", "action", {"lock": None}),
    ]
    newest = {"OpenStack-API-Version": "compute 2.96"}
    for method, path, body in changes:
        reply = cloud.call("admin", method, f"{server}/{path}", json=body, headers=newest)
        assert reply.status < 300
    cloud.settle()
    metadata = {"metadata": {"team": "web, db", "it": "it's"}}
    target = f"{server}/metadata"
    assert cloud.call("admin", "POST", target, json=metadata).status == 200
    # The SDK renames or converts these properties.
    properties = {"os_secure_boot": "required", "hw_cpu_cores": "2", "hw_boot_menu": "true"}
    patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in properties.items()]
    patch.append({"op": "add", "path": "/tags", "value": ["gold", "approved"]})
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    target = f"/v2/images/{seed_id('a', 7)}"
    reply = cloud.call_service("admin", "image", "PATCH", target, json=patch, headers=headers)
    assert reply.status == 200
    folder = Path(os.environ.get("RECORD_TO", tmp_path / "forms"))
    wanted = [f"{name}={','.join(ids)}" for name, ids in RECORDED.items()]
    subprocess.run(
        [installed(CACHE / "real-keystone/bin/python"), RECORD, "admin", folder, *wanted],
        env=clean_environment(HOME=tmp_path, **cloud.env),
        check=True,
        timeout=600,
    )
    return sorted(folder.glob("*/*"))


async def test_each_form_says_what_the_cloud_says(cloud, live, printed, tmp_path):
    questions = [(LISTS[name].kind, key) for name, ids in RECORDED.items() for key in ids]
    _, answers = await ask_all(live, cloud.token("admin"), questions)
    truth = dict(zip(questions, answers, strict=True))
    assert {path.parent.name for path in printed} == LISTS.keys() - SEARCHED
    for path in printed:
        check_form(path, lambda kind, key: truth[kind, key], tmp_path)


@pytest.mark.parametrize("flags", [("-f", "json"), ("--long", "-f", "yaml")])
async def test_the_clients_lists_give_the_clouds_hosts(networked_cloud, live, tmp_path, flags):
    cloud, paths = networked_cloud, []
    for noun in ("compute service", "aggregate"):
        paths.append(path := tmp_path / noun)
        path.write_text(cloud.openstack("admin", *noun.split(), "list", *flags).stdout)
    caller, (hosts,) = await ask_all(live, cloud.token("member"), [("hosts", "all")])
    assert hosts["aggregate_zones"] == sorted(ZONES)
    assert load_inventory(paths).look("hosts", "all", caller) == hosts


async def test_an_export_knows_roots_volume_types_and_image_members(
    cloud, live, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(cloud.clouds_yaml))
    # A member can use an image that it has not accepted.
    invited = {"member": accounts.PROJECTS["other"]}
    members = f"/v2/images/{seed_id('a', 18)}/members"
    assert cloud.call_service("operator", "image", "POST", members, json=invited).status == 200
    # One server shows an image although its root is a volume, and one has a bootable data volume.
    local = {"source_type": "image", "destination_type": "local", "uuid": seed_id("a", 1)}
    data = {"source_type": "volume", "destination_type": "volume", "uuid": seed_id("b", 1)}
    disks = [local | {"boot_index": 0}, data | {"boot_index": -1}]
    boots = [
        {"imageRef": seed_id("a", 7)},
        {"imageRef": seed_id("a", 1), "block_device_mapping_v2": disks},
    ]
    booted = []
    for boot in boots:
        body = {"server": {"name": "new", "flavorRef": "10", "networks": "none", **boot}}
        booted.append(cloud.call("member", "POST", "/v2.1/servers", json=body).json["server"]["id"])
    cloud.truth()  # waits for the builds

    path = tmp_path / "inventory.json"
    result = await asyncio.to_thread(cli, "inventory", "--os-cloud", "service", "-o", path)
    assert (result.exit_code, result.stderr) == (0, "")
    inventory = load_inventory([path])
    questions = [
        *(("root-volume", key) for key in (*booted, *SERVERS)),
        *(("volume-type", each["id"]) for each in VOLUME_TYPES),
        *(("image", each["id"]) for each in IMAGES if each["visibility"] != "public"),
    ]
    for who in ("other", "member"):
        caller, answers = await ask_all(live, cloud.token(who), questions)
        assert [inventory.look(*question, caller) for question in questions] == answers
    assert [bool(answer["volume_id"]) for answer in answers[:2]] == [True, False]
