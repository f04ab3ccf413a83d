"""The test cloud behaves as a real one does, in the ways that other tests rely on."""

import pytest

from tests.cloud.rig import accounts, seed
from tests.cloud.rig.seed import seed_id

IMAGE_BACKED, VOLUME_BACKED = seed_id("d", 1), seed_id("d", 2)
IMAGE = seed_id("a", 1)
PRIVATE, SHARED, PUBLIC, OTHERS = (seed_id("f", number) for number in (1, 2, 3, 4))
OTHER_HOST = {"compute1": "compute2", "compute2": "compute1"}


def act(cloud, who, server, action, **how):
    """Run an action on a server, and give what has become of the server."""
    reply = cloud.call(who, "POST", f"/v2.1/servers/{server}/action", json=action, **how)
    assert reply.status < 300, reply.body
    return cloud.truth()[server]


def call(cloud, method, path, body=None, version="2.93"):
    """Call Nova as the member, and wait until it has done the work."""
    reply = cloud.call("member", method, f"/v2.1{path}", json=body, version=version)
    assert reply.status < 300, reply.body
    cloud.settle()
    return reply.json if reply.body else None


def boot(cloud, **server):
    body = {"server": {"name": "a", "flavorRef": "10", "networks": "none", **server}}
    return call(cloud, "POST", "/servers", body)["server"]["id"]


def show(cloud, server):
    return call(cloud, "GET", f"/servers/{server}")["server"]


def groups_of(cloud, server):
    return sorted(group["name"] for group in show(cloud, server).get("security_groups", []))


def neutron(cloud, kind, query="", who="admin"):
    return cloud.call_service(who, "network", "GET", f"/v2.0/{kind}?{query}").json[kind]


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


def test_a_reset_takes_away_networks_and_zones(networked_cloud):
    cloud = networked_cloud

    def zones():
        listed = call(cloud, "GET", "/os-availability-zone")["availabilityZoneInfo"]
        return {zone["zoneName"] for zone in listed}

    server = boot(cloud, imageRef=IMAGE, networks=[{"uuid": PRIVATE}], availability_zone="west")
    assert (zones(), cloud.truth()[server]["host"]) == ({"east", "west"}, "compute2")
    cloud.reset()
    assert (zones(), neutron(cloud, "ports")) == ({"nova"}, [])
    assert show(cloud, boot(cloud, imageRef=IMAGE))["OS-EXT-AZ:availability_zone"] == "nova"
    cloud.reset(networks=True)
    assert {port["id"] for port in neutron(cloud, "ports")} == {port["id"] for port in seed.PORTS}


def test_keystone_shows_the_tags_and_properties_of_a_project(cloud):
    reply = cloud.call_service("service", "identity", "GET", f"/v3/projects/{accounts.PROJECT}")
    assert sorted(reply.json["project"]["tags"]) == ["team:web", "zone:east"]
    assert reply.json["project"]["cost_center"] == "1234"


def test_neutron_hides_a_private_network_and_pages_its_lists(networked_cloud):
    cloud = networked_cloud
    names = {network["name"] for network in neutron(cloud, "networks", who="member")}
    assert names == {"private", "shared", "public", "gateway"}
    cloud.set_page_size(2)
    assert len(neutron(cloud, "networks")) == 2


def test_with_no_network_to_use_only_auto_makes_one(cloud):
    unnamed = {"server": {"name": "a", "flavorRef": "10", "imageRef": IMAGE}}
    server = show(cloud, call(cloud, "POST", "/servers", unnamed, version="2.1")["server"]["id"])
    assert (server["status"], server["addresses"]) == ("ACTIVE", {})
    server = boot(cloud, imageRef=IMAGE, networks="auto")
    assert list(show(cloud, server)["addresses"]) == ["auto_allocated_network"]
    assert groups_of(cloud, server) == ["default"]


@pytest.mark.parametrize(("networks", "status"), [("auto", 409), ([{"uuid": OTHERS}], 400)])
def test_nova_refuses_an_ambiguous_or_foreign_network(networked_cloud, networks, status):
    body = {"server": {"name": "a", "flavorRef": "10", "imageRef": IMAGE, "networks": networks}}
    assert networked_cloud.call("member", "POST", "/v2.1/servers", json=body).status == status


@pytest.mark.parametrize(
    ("nic", "asked", "network", "groups"),
    [
        ({"uuid": PRIVATE}, "web", "private", ["web"]),
        ({"uuid": PUBLIC}, seed_id("3", 2), "public", ["wide-open"]),
        ({"port": seed_id("2", 2)}, "web", "private", ["wide-open"]),  # a port keeps its own
    ],
)
def test_a_boot_gets_its_network_and_security_groups(networked_cloud, nic, asked, network, groups):
    cloud = networked_cloud
    server = boot(cloud, imageRef=IMAGE, networks=[nic], security_groups=[{"name": asked}])
    assert list(show(cloud, server)["addresses"]) == [network]
    assert groups_of(cloud, server) == groups


def test_interfaces_and_security_groups_come_and_go(networked_cloud):
    cloud, path = networked_cloud, f"/servers/{IMAGE_BACKED}/os-interface"
    call(cloud, "POST", path, {"interfaceAttachment": {"port_id": seed_id("2", 1)}})
    act(cloud, "member", IMAGE_BACKED, {"addSecurityGroup": {"name": "wide-open"}})
    assert groups_of(cloud, IMAGE_BACKED) == ["web", "wide-open"]
    act(cloud, "member", IMAGE_BACKED, {"removeSecurityGroup": {"name": seed_id("3", 1)}})
    assert groups_of(cloud, IMAGE_BACKED) == ["wide-open"]
    call(cloud, "POST", path, {"interfaceAttachment": {"net_id": SHARED}})
    call(cloud, "DELETE", f"{path}/{seed_id('2', 1)}")
    assert list(show(cloud, IMAGE_BACKED)["addresses"]) == ["shared"]
    assert groups_of(cloud, IMAGE_BACKED) == ["default"]


@pytest.mark.parametrize(
    "root", [{"imageRef": IMAGE}, seed.from_volume(1)], ids=["image", "volume"]
)
def test_a_port_follows_its_server_through_every_move(networked_cloud, root):
    cloud = networked_cloud
    server = boot(cloud, networks=[{"uuid": PRIVATE}], **root)
    home = cloud.truth()[server]["host"]
    away = OTHER_HOST[home]

    def after(action):
        now = act(cloud, "admin", server, action, version="2.93")
        (port,) = neutron(cloud, "ports", f"device_id={server}")
        assert (port["binding:host_id"] or None) == now["host"]
        assert port["binding:vif_type"] == ("ovs" if now["host"] else "unbound")
        return now["vm_state"], now["host"], now["flavor_id"]

    assert after({"resize": {"flavorRef": "11"}}) == ("resized", away, "11")
    assert after({"revertResize": None}) == ("active", home, "10")
    assert after({"migrate": None}) == ("resized", away, "10")
    assert after({"confirmResize": None}) == ("active", away, "10")
    live = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
    assert after(live) == ("active", home, "10")
    for source, target in ((home, away), (away, home)):
        with cloud.host_down(source):
            assert after({"evacuate": {}}) == ("active", target, "10")
    assert after({"shelve": None}) == ("shelved_offloaded", None, "10")
    assert after({"unshelve": {"availability_zone": "west"}}) == ("active", "compute2", "10")
    assert after({"rebuild": {"imageRef": seed_id("a", 2)}}) == ("active", "compute2", "10")
    assert after({"rescue": {"rescue_image_ref": seed_id("a", 15)}})[0] == "rescued"
    assert after({"unrescue": None})[0] == "active"
    call(cloud, "DELETE", f"/servers/{server}")
    assert neutron(cloud, "ports", f"device_id={server}") == []


def test_a_shelved_server_can_wait_to_be_offloaded(cloud):
    cloud.keep_shelved_servers()
    assert act(cloud, "member", IMAGE_BACKED, {"shelve": None})["vm_state"] == "shelved"
    offloaded = act(cloud, "admin", IMAGE_BACKED, {"shelveOffload": None})
    assert offloaded["vm_state"] == "shelved_offloaded"


def test_a_volume_is_attached_and_detached(cloud):
    path, volume = f"/servers/{IMAGE_BACKED}/os-volume_attachments", seed_id("b", 2)
    call(cloud, "POST", path, {"volumeAttachment": {"volumeId": volume}})
    assert cloud.volumes()[volume]["status"] == "in-use"
    call(cloud, "DELETE", f"{path}/{volume}")
    assert cloud.volumes()[volume]["status"] == "available"


@pytest.mark.parametrize("server", [IMAGE_BACKED, VOLUME_BACKED])
def test_a_server_is_renamed_tagged_snapshotted_and_locked(cloud, server):
    path = f"/servers/{server}"
    call(cloud, "PUT", path, {"server": {"name": "renamed"}})
    call(cloud, "PUT", f"{path}/tags", {"tags": ["kept"]})
    image = call(cloud, "POST", f"{path}/action", {"createImage": {"name": "copy"}})["image_id"]
    call(cloud, "POST", f"{path}/action", {"lock": None})
    assert {"name": "renamed", "tags": ["kept"], "locked": True}.items() <= show(
        cloud, server
    ).items()
    made = cloud.call_service("member", "image", "GET", f"/v2/images/{image}")
    assert made.json["status"] == "active"


def test_an_anti_affinity_group_spreads_its_servers(cloud):
    body = {
        "server": {"name": "a", "flavorRef": "10", "imageRef": IMAGE, "networks": "none"},
        "os:scheduler_hints": {"group": seed_id("4", 2)},
    }
    servers = [call(cloud, "POST", "/servers", body)["server"]["id"] for _ in range(3)]
    truth = cloud.truth()
    assert {truth[server]["host"] for server in servers} == {"compute1", "compute2", None}
