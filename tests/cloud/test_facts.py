"""Facts that tenants edit, that policies hide, or that take several calls to tell."""

import json

import pytest

from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.asking import ask, identify
from tests.support.policies import policy
from webhook.facts.cloud import Account, Cloud
from webhook.judge import Judge
from webhook.model import Call
from webhook.policy import load_texts

SNAPSHOT_IMAGE, PROTECTED_IMAGE = seed_id("a", 7), seed_id("a", 20)
DATA_VOLUME = seed_id("b", 2)


def connect(cloud, who):
    auth = json.loads(cloud.clouds_yaml.read_text())["clouds"][who]["auth"]
    return Cloud(Account(who, "password", auth), timeout=120, clock=lambda: 0)  # nothing expires


@pytest.fixture
async def live(cloud):
    async with connect(cloud, "service") as connected:
        yield connected


def patch_image(cloud, who, image, change):
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    body = json.dumps([change]).encode()
    reply = cloud.call_service(
        who, "image", "PATCH", f"/v2/images/{image}", body=body, headers=headers
    )
    assert reply.status == 200, reply.body


def boot(cloud, **server):
    body = {"server": {"name": "a", "flavorRef": "10", "networks": "none", **server}}
    reply = cloud.call("member", "POST", "/v2.1/servers", json=body)
    assert reply.status == 202, reply.body
    return reply.json["server"]["id"]


def true_root(cloud, server):
    (root,) = [disk for disk in cloud.truth()[server]["disks"] if disk["boot_index"] == 0]
    return {"volume_id": root["volume_id"] or ""}


def test_a_boot_right_after_an_images_mapping_is_removed_is_denied(cloud, serve):
    url = serve("--lookup-timeout", 120)
    body = {"server": {"name": "a", "flavorRef": "50", "imageRef": SNAPSHOT_IMAGE}}

    def judge():
        return cloud.call("member", "POST", "/v1/forward/v2.1/servers", via=url, json=body).status

    assert judge() == 200
    patch_image(cloud, "member", SNAPSHOT_IMAGE, {"op": "remove", "path": "/block_device_mapping"})
    assert judge() == 400


async def test_an_image_that_is_no_longer_shared_is_gone_at_once(cloud, live):
    image, token = seed_id("a", 18), cloud.token("member")
    assert (await ask(live, token, "image", image))["visibility"] == "shared"
    member = f"/v2/images/{image}/members/{accounts.PROJECT}"
    assert cloud.call_service("operator", "image", "DELETE", member).status == 204
    assert await ask(live, token, "image", image) is None


async def test_a_volumes_edits_are_seen_at_once(cloud, live):
    volume, token = seed_id("b", 1), cloud.token("member")
    assert "os_type" not in (await ask(live, token, "volume", volume))["image"]["properties"]
    edit = {"os-set_image_metadata": {"metadata": {"os_type": "windows"}}}
    path = f"/v3/volumes/{volume}/action"
    assert cloud.call_service("member", "block-storage", "POST", path, json=edit).status == 200
    assert (await ask(live, token, "volume", volume))["image"]["properties"]["os_type"] == "windows"


async def test_a_self_service_edit_of_a_private_flavor_is_seen_at_once(cloud, live):
    cloud.set_policy(accounts.SELF_SERVICE)
    token, specs = cloud.token("creator"), {"extra_specs": {"hw:cpu_cores": "1"}}
    assert (await ask(live, token, "flavor", "40"))["extra_specs"] == {}
    assert (
        cloud.call("creator", "POST", "/v2.1/flavors/40/os-extra_specs", json=specs).status == 200
    )
    assert (await ask(live, token, "flavor", "40"))["extra_specs"] == specs["extra_specs"]


async def test_a_protected_property_is_read_but_reveals_no_image(cloud, live):
    image = await ask(live, cloud.token("member"), "image", PROTECTED_IMAGE)
    assert image["properties"] == {"os_distro": "debian", "x_admin_licence": "restricted"}
    private = {"op": "replace", "path": "/visibility", "value": "private"}
    patch_image(cloud, "admin", PROTECTED_IMAGE, private)
    assert await ask(live, cloud.token("other"), "image", PROTECTED_IMAGE) is None


async def test_what_the_service_account_cannot_see_is_unavailable(cloud, live):
    token = cloud.token("member")
    assert (await ask(live, token, "volume", DATA_VOLUME))["image"]["present"] is False
    await identify(live, token)
    async with connect(cloud, "other") as weak:
        # Keystone lets only an admin or a service validate others' tokens, so borrow the answer.
        weak._access.tokens.cached = live._access.tokens.cached
        assert "properties" not in await ask(weak, token, "image", seed_id("a", 16))
        assert "image" not in await ask(weak, token, "volume", DATA_VOLUME)


async def test_a_volume_type_is_found_by_its_id_or_name(cloud, live):
    token, fast = cloud.token("member"), seed.VOLUME_TYPES[0]
    for key in (fast["id"], fast["name"]):
        assert await ask(live, token, "volume-type", key) == fast
    for key in ("Fast", "default", seed_id("e", 9)):
        assert await ask(live, token, "volume-type", key) is None


@pytest.mark.parametrize("number", [1, 2])
async def test_a_plain_servers_root_needs_no_lookup_of_its_own(cloud, live, number):
    server = seed_id("d", number)
    expected = true_root(cloud, server)
    assert await ask(live, cloud.token("member"), "root-volume", server) == expected

    rule = "operations: [server-delete]\nrequire: server.disks[0].destination == 'volume'"
    judge = Judge(load_texts({"p.yaml": policy(rule)}))
    call = Call("DELETE", f"/v2.1/servers/{server}", {"x-auth-token": cloud.token("member")})
    cloud.received()
    decision = await judge.judge_live(call, live.view(call))
    assert len(cloud.received()) == 1
    assert decision.verdict.status == (200 if expected["volume_id"] else 400)
    assert [*decision.facts.answers] == [f"server/{server}"]


@pytest.mark.parametrize(
    ("request_part", "is_volume"),
    [
        ({"imageRef": SNAPSHOT_IMAGE}, True),
        ({"imageRef": seed_id("a", 10)}, True),
        ({"imageRef": seed_id("a", 1)}, False),
        ({"imageRef": seed_id("a", 11)}, False),
        (seed.from_volume(1), True),
    ],
)
async def test_the_root_is_told_from_a_data_volume(cloud, live, request_part, is_volume):
    server = boot(cloud, **request_part)
    expected = true_root(cloud, server)
    assert bool(expected["volume_id"]) is is_volume
    path = f"/v2.1/servers/{server}"
    attach = {"volumeAttachment": {"volumeId": DATA_VOLUME}}
    assert cloud.call("member", "POST", f"{path}/os-volume_attachments", json=attach).status == 200
    assert await ask(live, cloud.token("member"), "root-volume", server) == expected
    assert cloud.call("member", "POST", f"{path}/action", json={"shelve": None}).status == 202
    assert cloud.truth()[server]["vm_state"] == "shelved_offloaded"
    assert await ask(live, cloud.token("member"), "root-volume", server) == expected
    # A call to Cinder is also judged on another project's server that has the volume.
    assert await ask(live, cloud.token("other"), "root-volume", server) == expected
    assert await ask(live, cloud.token("member"), "root-volume", seed_id("d", 99)) is None


async def test_a_root_device_that_nobody_is_shown_is_not_guessed(cloud, live):
    server = boot(cloud, imageRef=SNAPSHOT_IMAGE)
    assert true_root(cloud, server)["volume_id"]
    cloud.set_policy({"os_compute_api:os-extended-server-attributes": "!"})
    assert await ask(live, cloud.token("member"), "root-volume", server) == {}
