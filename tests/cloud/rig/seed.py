"""What the cloud holds when it starts, and again after each reset."""

import json
from typing import Any

from .accounts import PROJECT, PROJECTS

Json = dict[str, Any]

GIB = 1024**3
MIB = 1024**2
CREATED = "2024-01-01T00:00:00Z"


def seed_id(kind: str, number: int) -> str:
    """A readable UUID, which starts with its kind.

    Images are a, volumes b, snapshots c, servers d, volume types e, networks f, subnets 1,
    ports 2, security groups 3 and server groups 4.
    """
    return f"{kind * 8}-0000-4000-8000-{number:012d}"


def flavor(id_: str, name: str, disk: int, *, ram: int = 2048, vcpus: int = 1,
           ephemeral: int = 0, swap: int = 0, public: bool = True) -> Json:  # fmt: skip
    return {
        "id": id_, "name": name, "ram": ram, "vcpus": vcpus, "disk": disk, "swap": swap,
        "OS-FLV-EXT-DATA:ephemeral": ephemeral, "os-flavor-access:is_public": public,
    }  # fmt: skip


def image(number: int, name: str, *, min_disk: int = 0, min_ram: int = 0,
          size: int | None = 100 * MIB, virtual_size: int | None = None, status: str = "active",
          **properties: str) -> Json:  # fmt: skip
    """An image as Glance v2 shows it: custom properties are top-level strings."""
    return {
        "id": seed_id("a", number), "name": name, "status": status, "visibility": "public",
        "min_disk": min_disk, "min_ram": min_ram, "size": size, "virtual_size": virtual_size,
        "disk_format": "qcow2", "container_format": "bare", "owner": PROJECT, "tags": [],
        "created_at": CREATED, "updated_at": CREATED, **properties,
    }  # fmt: skip


def volume(number: int, name: str, size: int, image: int | None = None,
           volume_type: str | None = None) -> Json:  # fmt: skip
    """What Cinder is asked for. A volume that is made from an image is bootable."""
    return {
        "id": seed_id("b", number), "name": name, "size": size, "volume_type": volume_type,
        "imageRef": seed_id("a", image) if image else None,
    }  # fmt: skip


def snapshot(number: int, name: str, volume: int) -> Json:
    return {"id": seed_id("c", number), "name": name, "volume_id": seed_id("b", volume)}


def network(number: int, name: str, project: str = PROJECT, *, external: bool = False,
            **more: bool) -> Json:  # fmt: skip
    return {
        "id": seed_id("f", number), "name": name, "project_id": project,
        "router:external": external, **more,
    }  # fmt: skip


def subnets_of(networks: list[Json]) -> list[Json]:
    """Network N has subnet N, which is 10.N.0.0/20."""
    return [
        {"id": seed_id("1", number), "name": one["name"], "project_id": one["project_id"],
         "network_id": one["id"], "ip_version": 4, "cidr": f"10.{number}.0.0/20",
         "enable_dhcp": False}
        for one in networks
        for number in [int(one["id"].rpartition("-")[2])]
    ]  # fmt: skip


def security_group(number: int, name: str, project: str = PROJECT) -> Json:
    return {"id": seed_id("3", number), "name": name, "project_id": project}


def port(number: int, name: str, network: int, groups: list[int]) -> Json:
    return {
        "id": seed_id("2", number), "name": name, "project_id": PROJECT,
        "network_id": seed_id("f", network),
        "security_groups": [seed_id("3", group) for group in groups],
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
    flavor("52", "marked.with-swap", 0, swap=512),
    flavor("Mixed-Id", "local.mixed-id", 20),
]
GRANTED_FLAVORS = ["40"]  # private flavors that PROJECT may use
EXTRA_SPECS = {id_: {"admission:local_disks": "false"} for id_ in ("50", "51", "52")}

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
    image(13, "queued", status="queued", size=None),
    image(14, "defines-local-root", bdm_v2="True", block_device_mapping=json.dumps([
        {"source_type": "image", "destination_type": "local", "boot_index": 0,
         "image_id": seed_id("a", 1)}])),
    image(15, "stable-rescue", hw_rescue_bus="virtio", hw_rescue_device="disk"),
    image(16, "private", visibility="private"),
    image(17, "wants-fast-volume", cinder_img_volume_type="fast"),
    image(18, "shared", visibility="shared", owner=PROJECTS["operators"]),
    # As on a snapshot of a server: a rescue that names no image uses the base image.
    image(19, "has-base-image", base_image_ref=seed_id("a", 2)),
    # Glance lets only admins read a property whose name starts with x_admin_.
    image(20, "has-admin-property", x_admin_licence="restricted", os_distro="debian"),
]  # fmt: skip
IMAGE_MEMBERS = {seed_id("a", 18): PROJECT}  # who has accepted each shared image

DEFAULT_VOLUME_TYPE = "__DEFAULT__"  # Cinder makes it, with a random id
VOLUME_TYPES = [{"id": seed_id("e", 1), "name": "fast"}, {"id": seed_id("e", 2), "name": "bulk"}]
ENCRYPTED_VOLUME_TYPE = {"id": seed_id("e", 3), "name": "luks"}

VOLUMES = [
    volume(1, "bootable", 10, image=1),
    volume(2, "data", 5),
    volume(3, "bootable-min-disk-40", 20, image=3),  # smaller than its image asks for
    volume(4, "root-of-volume-backed", 10, image=1),
    volume(5, "root-of-volume-backed-disk-flavor", 10, image=1),
    volume(6, "bootable-adds-blank-local", 10, image=8),  # Cinder copies the image's properties
    volume(7, "bootable-fast", 10, image=1, volume_type="fast"),
    volume(8, "bootable-has-base-image", 10, image=19),
]

SNAPSHOTS = [
    snapshot(1, "of-bootable", volume=1),
    snapshot(2, "of-data", volume=2),
    snapshot(3, "of-min-disk-40", volume=3),
    snapshot(4, "of-bootable-fast", volume=7),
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

SERVER_GROUPS = {
    seed_id("4", 1): {"name": "together", "policies": ["affinity"]},
    seed_id("4", 2): {"name": "apart", "policies": ["anti-affinity"]},
    seed_id("4", 3): {"name": "rather-apart", "policies": ["soft-anti-affinity"]},
}

ZONES = {"east": "compute1", "west": "compute2"}  # after Cloud.reset(zones=True)

# Neutron always holds these. No project can boot on a network, so a boot that names none gets no
# port, and `networks: auto` makes a network with a router to "gateway".
_GATEWAY = network(5, "gateway", PROJECTS["service"], external=True, is_default=True)
NEUTRON_BASE = {
    # A real cloud gets these from a migration of its database, which the rig does not run.
    "default_security_group_rule": [
        {"ethertype": ethertype, "used_in_default_sg": True, **rule}
        for ethertype in ("IPv4", "IPv6")
        for rule in (
            {"direction": "egress", "used_in_non_default_sg": True},
            {"direction": "ingress", "used_in_non_default_sg": False, "remote_group_id": "PARENT"},
        )
    ],
    "network": [_GATEWAY],
    "subnet": subnets_of([_GATEWAY]),
    "subnetpool": [{"name": "auto", "prefixes": ["10.128.0.0/12"], "default_prefixlen": 22,
                    "shared": True, "is_default": True, "project_id": PROJECTS["service"]}],
}  # fmt: skip

# Cloud.reset(networks=True) adds these. Every project can then boot on several networks, so Nova
# answers 409 to a boot that names none, and to `networks: auto`.
NETWORKS = [
    network(1, "private"),
    network(2, "shared", PROJECTS["operators"], shared=True),
    network(3, "public", PROJECTS["operators"], shared=True, external=True),
    network(4, "other-private", PROJECTS["other"]),
]
SECURITY_GROUPS = [
    security_group(1, "web"),
    security_group(2, "wide-open"),
    security_group(3, "web", PROJECTS["other"]),
]
PORTS = [
    port(1, "in-web", network=1, groups=[1]),
    port(2, "in-wide-open", network=1, groups=[2]),
    port(3, "on-public", network=3, groups=[]),
]
NEUTRON_NETWORKS = {
    "network": NETWORKS,
    "subnet": subnets_of(NETWORKS),
    "security_group": SECURITY_GROUPS,
    "port": PORTS,
}
