"""The local-disks policy through the proxy, against the disks that Nova then holds."""

import json

import pytest

from tests.cloud.rig import seed
from tests.cloud.rig.admission import serving
from tests.cloud.rig.seed import seed_id

MARKED, MARKED_WITH_DISK, MARKED_WITH_SWAP = "50", "51", "52"
MARK = {"extra_specs": {"admission:local_disks": "false"}}
TUNED = {
    "zero_disk_is_diskless": True,
    "allow_volume_backed_resize": True,
    "allow_rescue": False,
    "protect_mark": True,
}
NO_BASE_IMAGE = {
    "kind": "Policy",
    "name": "images",
    "rules": [
        {
            "id": "banned",
            "operations": ["rescue"],
            "require": f"image.id != '{seed_id('a', 2)}'",
            "message": "Banned.",
        }
    ],
}


class Client:
    """Calls Nova through a proxy or, with no URL, directly."""

    def __init__(self, cloud, url=None):
        self.cloud, self.url = cloud, url

    def call(self, method, path, who="member", version="2.93", **body):
        return self.cloud.call(who, method, f"/v2.1{path}", via=self.url, version=version, **body)

    def try_boot(self, flavor, **more):
        server = {"name": "a", "flavorRef": flavor, "networks": "none", **more}
        return self.call("POST", "/servers", json={"server": server})

    def boot(self, flavor, **more):
        reply = self.try_boot(flavor, **more)
        assert reply.status == 202, reply.body
        assert self.truth(reply.json["server"]["id"])["vm_state"] == "active"
        return reply.json["server"]["id"]

    def act(self, server, who="member", **action):
        return self.call("POST", f"/servers/{server}/action", who, json=action)

    def resize(self, server, flavor, who="member"):
        reply = self.act(server, who, resize={"flavorRef": flavor})
        assert reply.status == 202, reply.body
        assert self.truth(server)["vm_state"] == "resized"
        assert self.act(server, who, confirmResize=None).status == 204
        assert self.truth(server)["flavor_id"] == flavor

    def truth(self, server):
        return self.cloud.truth()[server]

    def local_disks(self, server):
        disks = self.truth(server)["disks"]
        return [
            "root" if disk["boot_index"] == 0 else disk["guest_format"] or "ephemeral"
            for disk in disks
            if disk["destination_type"] == "local"
        ]


def proxy_with(cloud, folder, *documents):
    flags = ["--upstream", cloud.nova_url, "--lookup-timeout", 120, "--policies", "builtin"]
    for number, document in enumerate(documents):
        path = folder / f"{number}.json"
        path.write_text(json.dumps({"apiVersion": "nova-admission/v2", **document}))
        flags += ["--policies", path]
    return serving(cloud, *flags)


@pytest.fixture(scope="module")
def urls(shared_cloud, tmp_path_factory):
    config = {"kind": "Config", "policy": "local-disks", "params": TUNED}
    with (
        proxy_with(shared_cloud, None) as stock,
        proxy_with(shared_cloud, tmp_path_factory.mktemp("tuned"), config) as tuned,
    ):
        yield stock.url, tuned.url


@pytest.fixture
def nova(cloud):
    return Client(cloud)


@pytest.fixture
def stock(cloud, urls):
    return Client(cloud, urls[0])


@pytest.fixture
def tuned(cloud, urls):
    return Client(cloud, urls[1])


def assert_refused(reply, words):
    assert reply.status == 400, reply.body
    assert words in reply.json["badRequest"]["message"]


def test_a_resize_cannot_add_the_swap_that_a_boot_cannot(nova, stock):
    assert_refused(stock.try_boot(MARKED_WITH_SWAP, **seed.from_volume(1)), "local swap disk")
    server = stock.boot(MARKED, **seed.from_volume(1))
    assert_refused(stock.act(server, resize={"flavorRef": MARKED_WITH_SWAP}), "local swap disk")
    stock.resize(server, MARKED_WITH_DISK)
    assert nova.local_disks(server) == []

    nova.resize(server, MARKED_WITH_SWAP)
    assert nova.local_disks(server) == ["swap"]
    stock.resize(server, MARKED)
    assert nova.local_disks(server) == []


def test_a_local_root_cannot_come_along_from_a_zero_disk_flavor(nova, tuned):
    server = seed_id("d", 5)
    attach = {"volumeAttachment": {"volumeId": seed_id("b", 2)}}
    assert tuned.call("POST", f"/servers/{server}/os-volume_attachments", json=attach).status == 200
    assert_refused(tuned.act(server, "admin", resize={"flavorRef": MARKED}), "has local disks")
    nova.resize(server, MARKED, "admin")
    assert nova.local_disks(server) == ["root"]


def test_nor_can_an_ephemeral_disk(nova, tuned):
    server = nova.boot("32", **seed.from_volume(1))
    assert_refused(tuned.act(server, resize={"flavorRef": MARKED}), "has local disks")
    nova.resize(server, MARKED)
    assert nova.local_disks(server) == ["ephemeral"]


def test_a_server_from_a_volume_backed_snapshot_resizes_with_the_param(stock, tuned):
    server = stock.boot("10", imageRef=seed_id("a", 7))
    assert_refused(stock.act(server, resize={"flavorRef": MARKED}), "allow_volume_backed_resize")
    tuned.resize(server, MARKED)
    assert tuned.local_disks(server) == []


def test_such_a_server_moves_between_marked_flavors(stock):
    server = stock.boot(MARKED, imageRef=seed_id("a", 7))
    stock.resize(server, MARKED_WITH_DISK)
    assert stock.local_disks(server) == []


@pytest.mark.parametrize("root", [seed.from_volume(1), {"imageRef": seed_id("a", 7)}])
def test_a_rebuild_needs_an_image_that_fits_the_root_volume(stock, root):
    server = stock.boot(MARKED, **root)
    attach = {"volumeAttachment": {"volumeId": seed_id("b", 2)}}  # 5 GiB, too small for the image
    assert stock.call("POST", f"/servers/{server}/os-volume_attachments", json=attach).status == 200
    for image, size in ((3, 40), (4, 25), (5, 30)):
        reply = stock.act(server, rebuild={"imageRef": seed_id("a", image)})
        assert_refused(reply, f"needs {size} GiB, but the root volume")
    assert stock.act(server, rebuild={"imageRef": seed_id("a", 2)}).status == 202
    assert stock.truth(server)["disks"][0]["volume"]["image_id"] == seed_id("a", 2)


@pytest.mark.parametrize("image", [8, 9, 14])
def test_a_rebuild_ignores_the_local_disks_that_its_image_maps(stock, image):
    server = stock.boot(MARKED, **seed.from_volume(1))
    assert stock.act(server, rebuild={"imageRef": seed_id("a", image)}).status == 202
    assert stock.truth(server)["vm_state"] == "active"
    assert stock.local_disks(server) == []


def test_a_rescue_leaves_no_local_disk_and_can_be_forbidden(stock, tuned):
    server = stock.boot(MARKED, **seed.from_volume(1))
    rescue = {"rescue_image_ref": seed_id("a", 15)}
    assert_refused(tuned.act(server, rescue=rescue), "a rescue boots from a local disk")
    assert stock.act(server, rescue=rescue).status == 200
    assert stock.truth(server)["vm_state"] == "rescued"
    assert stock.act(server, unrescue=None).status == 202
    assert stock.local_disks(server) == []


def test_a_rescue_that_names_no_image_is_not_judged_on_the_wrong_one(cloud, nova, tmp_path):
    server, plain = nova.boot("10", imageRef=seed_id("a", 19)), seed_id("d", 1)
    with proxy_with(cloud, tmp_path, NO_BASE_IMAGE) as proxy:
        judged = Client(cloud, proxy.url)
        assert judged.act(server, rescue={}).status == 503
        assert judged.act(plain, rescue={}).status == 200
    assert nova.act(server, rescue={}).status == 200
    used = [nova.truth(each)["rescue_image_id"] for each in (server, plain)]
    assert used == [seed_id("a", 2), seed_id("a", 1)]


def test_marking_a_flavor_leaves_its_servers_as_they_are(cloud, serve):
    client = Client(cloud, serve("--upstream", cloud.nova_url, "--lookup-timeout", 120))
    server = seed_id("d", 5)  # it has a local root on flavor 20
    assert_refused(client.call("POST", "/flavors/31/os-extra_specs", "admin", json=MARK), "swap")
    assert client.call("POST", "/flavors/20/os-extra_specs", "admin", json=MARK).status == 200
    assert_refused(client.try_boot("20", imageRef=seed_id("a", 1)), "no local disks")
    assert client.call("GET", f"/servers/{server}").json["server"]["flavor"]["extra_specs"] == {}
    assert_refused(client.act(server, "admin", resize={"flavorRef": MARKED}), "has local disks")


def test_removing_the_mark_warns_or_is_refused(nova, stock, tuned):
    path = f"/flavors/{MARKED}/os-extra_specs"
    mark, unmark = f"{path}/admission:local_disks", {"admission:local_disks": "true"}
    assert_refused(stock.call("DELETE", mark, "admin"), "takes the mark")
    assert_refused(tuned.call("PUT", mark, "admin", json=unmark), "takes the mark")
    assert nova.call("GET", path).json == MARK
    reply = stock.call("PUT", mark, "admin", json=unmark)
    assert reply.status == 200
    assert "local-disks/mark-is-removed" in reply.headers["X-Admission-Warning"]
    assert stock.call("DELETE", mark, "admin").status == 200
    assert nova.call("GET", path).json == {"extra_specs": {}}
