import pytest

from webhook.facts.inventory.store import Inventory
from webhook.model import UserError
from webhook.model.resources import without
from webhook.resources.flavor import read_flavor
from webhook.resources.image import NO_IMAGE, read_image
from webhook.resources.server import read_server
from webhook.resources.snapshot import read_snapshot
from webhook.resources.volume import read_volume

ATTACHED = "os-extended-volumes:volumes_attached"


def test_old_microversions_show_no_swap_as_an_empty_string():
    assert read_flavor({"id": 1, "swap": ""})["swap_mb"] == 0


def test_an_image():
    shown = {"id": "i", "name": None, "size": 5, "virtual_size": None, "tags": [], "b\0": "\ud800"}
    not_shown = ("disk_format", "status", "created_at")
    assert read_image(shown | {"a": True}) == without(NO_IMAGE, not_shown) | {
        "present": True,
        "id": "i",
        "size_bytes": 5,
        "updated_at": "",
        "properties": {"a": "true", "b\ufffd": "\ufffd"},
    }


def test_a_volumes_image_metadata_is_any_text():
    image = read_volume({"id": "v", "volume_image_metadata": {"min_disk": "x"}})["image"]
    assert (image["present"], image["min_disk_gb"]) == (True, 0)


@pytest.mark.parametrize(
    ("shown", "volume_backed"),
    [
        ({"image": "", ATTACHED: [{"id": "v"}]}, True),
        ({"image": ""}, True),
        ({"image": "", ATTACHED: []}, False),
        ({"image": {"id": "i"}, ATTACHED: [{"id": "v"}]}, False),
        ({"image": {"id": "i"}, "volume_backed": True}, True),
        ({}, False),
    ],
)
def test_a_server_is_volume_backed_only_when_that_is_proved(shown, volume_backed):
    assert read_server({"id": "s", **shown})["volume_backed"] is volume_backed


def test_a_shelved_server_is_in_the_zone_that_it_is_pinned_to():
    shown = {"id": "s", "OS-EXT-AZ:availability_zone": "", "pinned_availability_zone": "a"}
    assert read_server(shown)["availability_zone"] == "a"


@pytest.mark.parametrize(
    ("make", "shown", "message"),
    [
        (read_flavor, [], "the entry must be an object"),
        (read_flavor, {"id": "f", "ram": "2G"}, "ram must be a whole number"),
        (read_flavor, {"id": "f", "local_disks": "nope"}, "local_disks must be true or false"),
        (read_image, {"id": "i", "size": 2**63}, "size must be a whole number"),
        (read_volume, {"size": 1}, "id is required"),
        (read_snapshot, {"id": "s", "volume_id": {}}, "volume_id must be a string"),
        (read_server, {"id": "s", "flavor": {"vcpus": -1}}, "flavor.vcpus must be a whole"),
    ],
)
def test_nonsense_names_its_field(make, shown, message):
    with pytest.raises(ValueError, match=message):
        make(shown)


def test_a_wrong_amount_in_a_mogan_flavor_names_its_class():
    with pytest.raises(UserError, match=r"resources\.A must be a whole"):
        Inventory().extended({"flavors": [{"uuid": "m", "resources": {"A": "x"}}]})


@pytest.mark.parametrize("read", [read_flavor, read_image, read_server])
def test_a_password_in_a_url_in_a_name_is_masked(read):
    name = read({"id": "1", "name": "https://me:hunter2@example.org/disk"})["name"]
    assert name == "https://me:✱******@example.org/disk"


@pytest.mark.parametrize("empty", [None, ""])
def test_a_flavor_with_empty_vcpus_does_not_have_0(empty):
    assert "vcpus" not in read_flavor({"id": "f", "vcpus": empty, "ram": 1})


@pytest.mark.parametrize(
    "text", ["2030-01-31T00:00:00Z", "2030-01-31", "2030-01-31t02:00:00+02:00", "2030-01-31 00:00"]
)
def test_an_images_date_is_in_utc(text):
    assert read_image({"id": "i", "created_at": text})["created_at"] == "2030-01-31T00:00:00Z"


def test_a_volume_knows_only_the_format_of_its_image():
    image = read_volume({"id": "v", "volume_image_metadata": {"disk_format": "raw"}})["image"]
    assert image["disk_format"] == "raw"
    assert image.keys().isdisjoint({"tags", "status", "created_at"})


def test_the_volumes_that_are_deleted_with_a_server():
    volumes = [{"id": key, "delete_on_termination": key == "a"} for key in "ab"]
    assert read_server({"id": "s", ATTACHED: volumes})["deleted_volume_ids"] == ["a"]
