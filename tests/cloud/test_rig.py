"""The test cloud behaves as a real one does, in the ways that other tests rely on."""

import pytest

from tests.cloud.rig import seed
from tests.cloud.rig.seed import seed_id

IMAGE_BACKED, VOLUME_BACKED = seed_id("d", 1), seed_id("d", 2)


def act(cloud, who, server, action, **how):
    """Run an action on a server, and give what has become of the server."""
    reply = cloud.call(who, "POST", f"/v2.1/servers/{server}/action", json=action, **how)
    assert reply.status < 300, reply.body
    return cloud.truth()[server]


def boot(cloud, **server):
    body = {"server": {"name": "a", "flavorRef": "10", "networks": "none", **server}}
    reply = cloud.call("member", "POST", "/v2.1/servers", json=body)
    assert reply.status == 202, reply.body
    return reply.json["server"]["id"]


def root_from(source_type, uuid, **more):
    root = {"source_type": source_type, "uuid": uuid, "destination_type": "volume", "boot_index": 0}
    return {"block_device_mapping_v2": [root | {"volume_size": 10, **more}]}


def show_image(cloud, who, number):
    return cloud.call_service(who, "image", "GET", f"/v2/images/{seed_id('a', number)}")


def test_a_reader_sees_a_server_and_only_a_member_deletes_it(cloud):
    path = f"/v2.1/servers/{IMAGE_BACKED}"
    assert cloud.call("reader", "GET", path).status == 200
    assert cloud.call("reader", "DELETE", path).status == 403
    assert cloud.call("other", "DELETE", path).status == 404
    assert cloud.call("member", "DELETE", path).status == 204
    assert IMAGE_BACKED not in cloud.truth()


@pytest.mark.parametrize("server", [IMAGE_BACKED, VOLUME_BACKED])
def test_a_cold_migration_moves_a_server_to_the_other_host(cloud, server):
    before = cloud.truth()[server]["host"]
    assert act(cloud, "admin", server, {"migrate": None})["vm_state"] == "resized"
    moved = act(cloud, "admin", server, {"confirmResize": None})
    assert moved["vm_state"] == "active"
    assert {before, moved["host"]} == {"compute1", "compute2"}


@pytest.mark.parametrize(
    ("root", "volume_type", "image", "snapshot"),
    [
        (root_from("image", seed_id("a", 1)), seed.DEFAULT_VOLUME_TYPE, 1, None),
        (root_from("image", seed_id("a", 1), volume_type=seed_id("e", 2)), "bulk", 1, None),
        (root_from("image", seed_id("a", 17)), "fast", 17, None),
        (root_from("snapshot", seed_id("c", 4)), "fast", 1, seed_id("c", 4)),
    ],
)
def test_cinder_makes_the_volume_of_a_boot(cloud, root, volume_type, image, snapshot):
    server = boot(cloud, **root)
    (disk,) = cloud.truth()[server]["disks"]
    assert disk["volume"] == {
        "size": 10,
        "volume_type": volume_type,
        "image_id": seed_id("a", image),
        "snapshot_id": snapshot,
        "status": "in-use",
    }


def test_cinder_tells_nova_when_it_has_reimaged_a_root_volume(cloud):
    rebuild = {"rebuild": {"imageRef": seed_id("a", 2)}}
    server = act(cloud, "member", VOLUME_BACKED, rebuild, version="2.93")
    assert server["vm_state"] == "active"
    assert server["disks"][0]["volume"]["image_id"] == seed_id("a", 2)
    assert any(b"volume-reimaged" in one.body for one in cloud.received("compute"))


def test_a_rescue_that_names_no_image_uses_the_base_image(cloud):
    server = boot(cloud, imageRef=seed_id("a", 19))
    assert cloud.truth()[server]["rescue_image_id"] is None
    assert act(cloud, "member", server, {"rescue": {}})["rescue_image_id"] == seed_id("a", 2)


def test_glance_shows_each_image_as_the_seed_states_it(cloud):
    for number, image in enumerate(seed.IMAGES, start=1):
        assert image.items() <= show_image(cloud, "admin", number).json.items()


def test_glance_hides_protected_properties_and_unshared_images(cloud):
    assert "x_admin_licence" not in show_image(cloud, "member", 20).json
    assert [show_image(cloud, who, 18).status for who in ("member", "other")] == [200, 404]


def test_a_reset_brings_back_what_every_service_held(cloud):
    def held():
        images = cloud.call_service("admin", "image", "GET", "/v2/images").json
        return cloud.truth(), cloud.volumes(), images

    seeded = held()
    boot(cloud, **root_from("image", seed_id("a", 1)))
    deleted = cloud.call_service("member", "image", "DELETE", f"/v2/images/{seed_id('a', 5)}")
    assert deleted.status == 204
    cloud.set_page_size(2)
    assert all(now != before for now, before in zip(held(), seeded, strict=True))
    cloud.reset()
    assert held() == seeded
