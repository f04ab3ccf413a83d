"""The volume type that rules see at a boot is the one that real Nova and Cinder then use."""

import pytest

from tests.cloud.lookups import boot, connect
from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load_texts

FAST, BULK = seed.VOLUME_TYPES
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: show
rules:
  - id: type
    operations: [boot]
    require: boot.disks[0].volume_type == 'none'
    message: ${boot.disks[0].volume_type}
"""


def cinder(cloud, who, method, path, body):
    version = {"OpenStack-API-Version": "volume 3.62"}
    reply = cloud.call_service(who, "block-storage", method, path, json=body, headers=version)
    assert reply.status < 300, reply.body


def set_default_type(cloud, project_id, volume_type):
    body = {"default_type": {"volume_type": volume_type["id"]}}
    cinder(cloud, "admin", "PUT", f"/v3/default-types/{project_id}", body)


async def predicted_and_made(cloud, source, uuid):
    root = {"source_type": source, "uuid": uuid, "destination_type": "volume", "boot_index": 0}
    server = {"flavorRef": "10", "imageRef": ""}
    server["block_device_mapping_v2"] = [root | {"volume_size": 10}]
    call = Call(
        "POST", "/v2.1/servers", {"x-auth-token": cloud.token("member")}, {"server": server}
    )
    async with connect(cloud) as live:
        decision = await Judge(load_texts({"show.yaml": POLICY})).judge_live(call, live.view(call))
    server_id = boot(cloud, **server)
    (disk,) = cloud.truth()[server_id]["disks"]
    return decision.verdict.violations[0].message, disk["volume"]["volume_type"]


@pytest.mark.parametrize(
    ("of_project", "image", "name"),
    [(None, 1, seed.DEFAULT_VOLUME_TYPE), (BULK, 1, "bulk"), (BULK, 17, "fast")],
)
async def test_cinder_picks_the_images_the_projects_or_the_clouds(cloud, of_project, image, name):
    if of_project:
        set_default_type(cloud, accounts.PROJECT, of_project)
    assert await predicted_and_made(cloud, "image", seed_id("a", image)) == (name, name)


async def test_a_snapshot_gives_the_type_that_its_volume_was_retyped_to(cloud):
    volume_id = seed_id("b", 1)
    assert cloud.volumes()[volume_id]["volume_type"] == seed.DEFAULT_VOLUME_TYPE
    retype = {"os-retype": {"new_type": "bulk"}}
    cinder(cloud, "member", "POST", f"/v3/volumes/{volume_id}/action", retype)
    assert await predicted_and_made(cloud, "snapshot", seed_id("c", 1)) == ("bulk", "bulk")
