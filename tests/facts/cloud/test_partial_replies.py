"""Replies that lack something: the field is unavailable, and never a harmless default."""

import pytest
from aiohttp import web

from tests.facts.cloud.asking import ask
from tests.facts.cloud.stand_in import ATTACHED, IMAGE, SERVER, VOLUME_TYPE, hang, reply
from webhook.facts.cloud import Cloud

ZONE = "OS-EXT-AZ:availability_zone"
ROOT_DEVICE = "OS-EXT-SRV-ATTR:root_device_name"
FAILURES = [reply(500), reply(401), reply(403), reply(404), hang]


def for_the_service_account(handler):
    async def only(request):
        return await handler(request) if request.headers["X-Auth-Token"] == "service" else None

    return only


@pytest.fixture
async def impatient(stand_in):
    """A cloud that soon gives up on the service account, but not on the caller."""
    async with Cloud(stand_in.account, timeout=60) as cloud:
        cloud._access.services.timeout = 1
        yield cloud


@pytest.mark.parametrize("failure", FAILURES)
async def test_image_properties_without_the_service_account(impatient, stand_in, failure):
    stand_in.things["images"][0]["os_type"] = "linux"
    stand_in.on("/images/", for_the_service_account(failure))
    image = await ask(impatient, "member", "image", IMAGE)
    assert "properties" not in image
    assert (image["size_bytes"], image["caller_properties"]) == (1024, {"os_type": "linux"})


@pytest.mark.parametrize("failure", FAILURES)
async def test_a_volumes_image_without_the_service_account(impatient, stand_in, failure):
    stand_in.on("/volumes/", for_the_service_account(failure))
    volume = await ask(impatient, "member", "volume", "v1")
    assert (volume["size_gb"], "image" in volume) == (10, False)


async def test_a_mapping_that_is_hidden_from_the_caller_is_hidden_from_nova(cloud, stand_in):
    hidden = {"block_device_mapping": "[]", "licence": "paid"}
    image = stand_in.things["images"][0] | hidden
    volume = stand_in.things["volumes"][0] | {"volume_image_metadata": hidden}
    stand_in.on("/images/", for_the_service_account(reply(json=image)))
    stand_in.on("/volumes/", for_the_service_account(reply(json={"volume": volume})))
    assert (await ask(cloud, "member", "image", IMAGE))["properties"] == {"licence": "paid"}
    assert (await ask(cloud, "member", "volume", "v1"))["image"]["properties"] == {
        "licence": "paid"
    }


async def test_server_attributes_that_an_old_novas_policy_hides(cloud, stand_in):
    server = stand_in.things["servers"][0]
    whole = server | {ATTACHED: [{"id": "v1"}]}
    del server[ZONE], server[ATTACHED]
    fact = await ask(cloud, "member", "server", SERVER)
    assert {"availability_zone", "volume_ids", "volume_backed"}.isdisjoint(fact)
    assert await ask(cloud, "member", "root-volume", SERVER) == {}
    stand_in.on("/servers/", for_the_service_account(reply(json={"server": whole})))
    fact = await ask(cloud, "member", "server", SERVER)
    assert (fact["availability_zone"], fact["volume_ids"]) == ("nova", ["v1"])
    assert await ask(cloud, "member", "root-volume", SERVER) == {"volume_id": "v1"}


async def test_a_server_on_no_host_has_a_known_zone_only_from_2_96(cloud, stand_in):
    server = stand_in.things["servers"][0]
    server[ZONE] = ""
    assert "availability_zone" not in await ask(cloud, "member", "server", SERVER)
    server["pinned_availability_zone"] = None
    assert (await ask(cloud, "member", "server", SERVER))["availability_zone"] == ""


async def test_a_flavor_is_not_taken_to_be_public(cloud, stand_in):
    del stand_in.things["flavors"][0]["os-flavor-access:is_public"]
    assert "is_public" not in await ask(cloud, "member", "flavor", "10")


@pytest.mark.parametrize(
    ("services", "in_use"),
    [
        (reply(json={"services": [{"host": "a", "status": "enabled"}]}), False),
        (reply(403), None),
        (reply(json={"services": [{"host": "a", "status": "UNKNOWN"}]}), None),
        (reply(500), None),
    ],
)
async def test_a_flavor_is_not_called_unused_while_a_cell_is_down(
    cloud, stand_in, services, in_use
):
    stand_in.on("/os-services", services)
    assert await ask(cloud, "member", "flavor-use", "10") == {"in_use": True}
    stand_in.things["servers"].clear()
    answer = await ask(cloud, "member", "flavor-use", "10")
    assert answer.status == 503 if in_use is None else answer == {"in_use": in_use}


@pytest.mark.parametrize(
    ("shown", "devices", "root"),
    [
        ({ROOT_DEVICE: "vda"}, {"v1": "/dev/vdb", "v2": "/dev/vda"}, {"volume_id": "v2"}),
        ({}, {"v1": "/dev/vdb", "v2": None}, {"volume_id": ""}),
        ({}, {"v1": "/dev/vdb"}, {}),
        ({}, {"v1": "/dev/vda", "v2": "/dev/vda"}, {}),
        ({ROOT_DEVICE: None}, {"v1": "/dev/vdb", "v2": None}, {}),
        ({"image": ""}, {"v1": "/dev/vdb", "v2": "/dev/vdc"}, {}),
        ({"status": "BUILD", ATTACHED: []}, {}, {}),
        ({"status": "ERROR", ATTACHED: []}, {}, {}),
    ],
)
async def test_a_root_volume_is_never_guessed(cloud, stand_in, shown, devices, root):
    usual = {
        "image": {"id": IMAGE},
        ROOT_DEVICE: "/dev/vda",
        ATTACHED: [{"id": "v1"}, {"id": "v2"}],
    }
    stand_in.things["servers"][0] |= usual | shown
    attachments = [{"volumeId": key, "device": device} for key, device in devices.items()]
    stand_in.on("/os-volume_attachments", reply(json={"volumeAttachments": attachments}))
    assert await ask(cloud, "member", "root-volume", SERVER) == root


async def test_a_volume_type_is_found_by_its_exact_id_or_name(cloud, stand_in):
    assert (await ask(cloud, "member", "volume-type", "fast"))["id"] == VOLUME_TYPE
    for name in ("Fast", "default"):
        assert await ask(cloud, "member", "volume-type", name) is None
    assert not stand_in.requests("/types/")
    stand_in.on("/types/", reply(json={"volume_type": stand_in.things["types"][0]}))
    assert await ask(cloud, "member", "volume-type", VOLUME_TYPE.upper()) is None


async def test_the_pages_of_volume_types_are_followed(cloud, stand_in):
    async def first_page(request):
        links = [{"rel": "next", "href": "/types?marker=1"}]
        page = {"volume_types": [{"id": "1"}], "volume_type_links": links}
        return None if "marker" in request.query else web.json_response(page)

    stand_in.on("/types", first_page)
    url = await cloud.login.url("block-storage") / "types"
    cinder = cloud._access.services.apis["block-storage"]
    listed = await cinder.listing(url, {"X-Auth-Token": "member"}, "volume_types")
    assert [each["id"] for each in listed] == ["1", VOLUME_TYPE]
