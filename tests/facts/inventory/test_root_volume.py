import pytest

from tests.calls.support import SAMPLE, image, server, volume
from webhook.model import Caller

ADMIN = SAMPLE.tokens["demo-admin"]
ROOT_DEVICE = "OS-EXT-SRV-ATTR:root_device_name"
FROM_IMAGE, FROM_VOLUME = {"image": {"id": image(1)}}, {"image": ""}
FROM_SNAPSHOT = {"image": {"id": image(5)}}  # an empty image that maps a root volume
UNKNOWN = None


def attached(*ids):
    return {"os-extended-volumes:volumes_attached": [{"id": each} for each in ids]}


def on(device):
    return [{"server_id": "other", "device": "/dev/vda"}, {"server_id": "s", "device": device}]


VOLUMES = [
    {"id": "vda", "bootable": "false", "attachments": on("/dev/vda")},
    {"id": "vdb", "bootable": "true", "attachments": on("/dev/vdb")},
    {"id": "bootable", "bootable": "true"},
    {"id": "from-image", "volume_image_metadata": {"image_id": "i"}},
    {"id": "data"},
]


@pytest.mark.parametrize(
    ("shown", "root"),
    [
        ({}, ""),
        (FROM_IMAGE, ""),
        (FROM_IMAGE | attached(), ""),
        (FROM_IMAGE | attached() | {"status": "BUILD"}, UNKNOWN),
        (FROM_IMAGE | attached("vdb", "vda") | {ROOT_DEVICE: "/dev/vda"}, "vda"),
        (FROM_IMAGE | attached("vda") | {ROOT_DEVICE: "vda"}, "vda"),
        (FROM_IMAGE | attached("vdb") | {ROOT_DEVICE: "/dev/vda"}, ""),
        (FROM_IMAGE | attached("vdb", "bootable") | {ROOT_DEVICE: "/dev/vda"}, UNKNOWN),
        (FROM_IMAGE | attached("vdb"), UNKNOWN),
        (FROM_IMAGE | attached("unlisted"), UNKNOWN),
        (FROM_IMAGE | attached("data"), ""),
        (FROM_IMAGE | attached("bootable") | {"volume_backed": False}, ""),
        (FROM_IMAGE | attached("data") | {"volume_backed": True}, "data"),
        (FROM_VOLUME, UNKNOWN),
        (FROM_VOLUME | attached("unlisted"), "unlisted"),
        (FROM_VOLUME | attached("data", "from-image"), "from-image"),
        (FROM_VOLUME | attached("bootable", "from-image"), UNKNOWN),
        (FROM_VOLUME | attached("vdb", "data") | {ROOT_DEVICE: "/dev/vda"}, "data"),
        (FROM_SNAPSHOT, UNKNOWN),
        (FROM_SNAPSHOT | attached(), ""),
        (FROM_SNAPSHOT | attached("bootable", "data"), "bootable"),
        (FROM_SNAPSHOT | attached("data"), "data"),
        (FROM_SNAPSHOT | attached("vdb") | {ROOT_DEVICE: "/dev/vda"}, ""),
    ],
)
def test_the_root_volume(shown, root):
    inventory = SAMPLE.extended({"servers": [{"id": "s", **shown}], "volumes": VOLUMES})
    expected = {} if root is UNKNOWN else {"volume_id": root}
    assert inventory.look("root-volume", "s", ADMIN) == expected


def test_it_is_told_of_any_projects_server():
    """A call to Cinder is judged on each server that has the volume, whoever owns it."""
    assert SAMPLE.look("root-volume", server(2).upper(), ADMIN) == {"volume_id": volume(3)}
    assert SAMPLE.look("root-volume", server(2), Caller("u", "elsewhere")) == {
        "volume_id": volume(3)
    }
