"""What the cloud holds when it starts, and again after each reset."""

import json
from typing import Any

from .accounts import PROJECT

Json = dict[str, Any]

GIB = 1024**3
MIB = 1024**2
CREATED = "2024-01-01T00:00:00Z"


def seed_id(kind: str, number: int) -> str:
    """A readable UUID: images start with a, volumes b, snapshots c and servers d."""
    return f"{kind * 8}-0000-4000-8000-{number:012d}"


def flavor(id_: str, name: str, disk: int, *, ram: int = 2048, vcpus: int = 1,
           ephemeral: int = 0, swap: int = 0, public: bool = True) -> Json:  # fmt: skip
    return {
        "id": id_, "name": name, "ram": ram, "vcpus": vcpus, "disk": disk, "swap": swap,
        "OS-FLV-EXT-DATA:ephemeral": ephemeral, "os-flavor-access:is_public": public,
    }  # fmt: skip


def image(number: int, name: str, *, min_disk: int = 0, min_ram: int = 0, size: int = 100 * MIB,
          virtual_size: int | None = None, status: str = "active",
          **properties: str) -> Json:  # fmt: skip
    """An image as Glance v2 shows it: custom properties are top-level strings."""
    return {
        "id": seed_id("a", number), "name": name, "status": status, "visibility": "public",
        "min_disk": min_disk, "min_ram": min_ram, "size": size, "virtual_size": virtual_size,
        "disk_format": "qcow2", "container_format": "bare", "owner": PROJECT, "tags": [],
        "created_at": CREATED, "updated_at": CREATED, **properties,
    }  # fmt: skip


def volume(number: int, name: str, size: int, source: Json | None = None) -> Json:
    """A volume as Cinder v3 shows it; bootable when it was made from the image `source`."""
    shown: Json = {
        "id": seed_id("b", number), "name": name, "size": size, "status": "available",
        "bootable": "true" if source else "false", "multiattach": False, "attachments": [],
        "availability_zone": "nova", "metadata": {}, "os-vol-tenant-attr:tenant_id": PROJECT,
    }  # fmt: skip
    if source:
        shown["volume_image_metadata"] = {
            "image_id": source["id"],
            "image_name": source["name"],
            **{key: str(source[key]) for key in ("min_disk", "min_ram", "size", "disk_format")},
        }
    return shown


def snapshot(number: int, name: str, source: Json) -> Json:
    return {
        "id": seed_id("c", number), "name": name, "volume_id": source["id"],
        "size": source["size"], "status": "available",
        "os-extended-snapshot-attributes:project_id": PROJECT,
    }  # fmt: skip


def from_volume(number: int) -> Json:
    """The part of a boot request that makes a seeded volume the root disk."""
    root = {"source_type": "volume", "destination_type": "volume", "boot_index": 0}
    return {"block_device_mapping_v2": [{**root, "uuid": seed_id("b", number)}]}


FLAVORS = [
    flavor("10", "local.small", 20),
    flavor("11", "local.large", 80, ram=8192, vcpus=4),
    flavor("12", "local.tiny", 1, ram=512),
    flavor("20", "diskless.small", 0),
    flavor("21", "diskless.large", 0, ram=8192, vcpus=4),
    flavor("30", "local.swap-ephemeral", 20, ephemeral=10, swap=1024),
    flavor("31", "diskless.swap", 0, swap=512),
    flavor("32", "diskless.ephemeral", 0, ephemeral=10),
    flavor("40", "private.granted", 20, public=False),
    flavor("41", "private.hidden", 20, public=False),
    flavor("50", "marked.diskless", 0),
    flavor("51", "marked.with-disk", 20),
    flavor("Mixed-Id", "local.mixed-id", 20),
]
GRANTED_FLAVORS = ["40"]  # private flavors that PROJECT may use
EXTRA_SPECS = {id_: {"admission:local_disks": "false"} for id_ in ("50", "51")}

_SNAPSHOT_ROOT = {
    "source_type": "snapshot", "destination_type": "volume", "boot_index": 0,
    "snapshot_id": seed_id("c", 1), "volume_size": 10, "device_name": "/dev/vda",
    "disk_bus": "virtio", "device_type": "disk", "delete_on_termination": False,
    "volume_id": None, "image_id": None, "guest_format": None, "no_device": None,
}  # fmt: skip
_BLANK_LOCAL = {
    "source_type": "blank", "destination_type": "local", "boot_index": -1,
    "volume_size": 5, "device_name": "/dev/vdb",
}  # fmt: skip
_LEGACY_ROOT = {"device_name": "/dev/vda", "snapshot_id": seed_id("c", 1), "volume_size": 10}
_EC2_MAPPINGS = [{"virtual": "ephemeral0", "device": "vdb"}, {"virtual": "swap", "device": "vdc"}]

IMAGES = [
    image(1, "small", virtual_size=512 * MIB),
    image(2, "min-disk-10", min_disk=10, size=600 * MIB, virtual_size=3 * GIB),
    image(3, "min-disk-40", min_disk=40, size=2 * GIB, virtual_size=8 * GIB),
    image(4, "size-25", size=25 * GIB, virtual_size=25 * GIB),
    image(5, "virtual-size-30", size=1 * GIB, virtual_size=30 * GIB),
    image(6, "no-virtual-size", size=3 * GIB),
    # What a snapshot of a volume-backed server looks like: no data, only a mapping.
    image(7, "volume-backed-snapshot", min_disk=10, size=0, bdm_v2="True",
          root_device_name="/dev/vda", block_device_mapping=json.dumps([_SNAPSHOT_ROOT])),
    image(8, "adds-blank-local", bdm_v2="True", block_device_mapping=json.dumps([_BLANK_LOCAL])),
    image(9, "adds-ec2-mappings", mappings=json.dumps(_EC2_MAPPINGS)),
    image(10, "legacy-snapshot", size=0, root_device_name="/dev/vda",
          block_device_mapping=json.dumps([_LEGACY_ROOT])),
    image(11, "root-device-sda", root_device_name="/dev/sda"),
    image(12, "min-ram-4096", min_ram=4096),
    image(13, "queued", status="queued", size=0),
    image(14, "defines-local-root", bdm_v2="True", block_device_mapping=json.dumps([
        {"source_type": "image", "destination_type": "local", "boot_index": 0,
         "image_id": seed_id("a", 1)}])),
    image(15, "stable-rescue", hw_rescue_bus="virtio", hw_rescue_device="disk"),
    image(16, "private", visibility="private"),
]  # fmt: skip

VOLUMES = [
    volume(1, "bootable", 10, IMAGES[0]),
    volume(2, "data", 5),
    volume(3, "bootable-min-disk-40", 20, IMAGES[2]),  # smaller than its image asks for
    volume(4, "root-of-volume-backed", 10, IMAGES[0]),
    volume(5, "root-of-volume-backed-disk-flavor", 10, IMAGES[0]),
    volume(6, "bootable-adds-blank-local", 10, IMAGES[7]),
]
# Cinder copies an image's custom properties to the volume, still as strings.
VOLUMES[5]["volume_image_metadata"].update(
    {key: IMAGES[7][key] for key in ("bdm_v2", "block_device_mapping")}
)

SNAPSHOTS = [
    snapshot(1, "of-bootable", VOLUMES[0]),
    snapshot(2, "of-data", VOLUMES[1]),
    snapshot(3, "of-min-disk-40", VOLUMES[2]),
]

SERVERS = {
    seed_id("d", 1): {"name": "image-backed", "flavorRef": "10", "imageRef": seed_id("a", 1)},
    seed_id("d", 2): {"name": "volume-backed", "flavorRef": "20", **from_volume(4)},
    seed_id("d", 3): {"name": "stopped", "flavorRef": "10", "imageRef": seed_id("a", 2)},
    seed_id("d", 4): {"name": "volume-backed-disk-flavor", "flavorRef": "10", **from_volume(5)},
    seed_id("d", 5): {"name": "local-zero-disk", "flavorRef": "20", "imageRef": seed_id("a", 1)},
    seed_id("d", 6): {"name": "with-ephemeral", "flavorRef": "30", "imageRef": seed_id("a", 1)},
}  # fmt: skip
STOPPED_SERVERS = [seed_id("d", 3)]
