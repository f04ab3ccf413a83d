"""The model of a cloud as an inventory, in the forms that OpenStack's APIs show."""

from functools import cache

from tests.policy.laws.cloud import CALLERS, FLAVORS, IMAGES, PROJECT, VOLUMES
from webhook.facts.inventory import Inventory

_RUNNING, _PAUSED, _SHUT_DOWN, _SUSPENDED = 1, 3, 4, 7
_POWER_STATES = {"ACTIVE": _RUNNING, "PAUSED": _PAUSED, "SUSPENDED": _SUSPENDED}


def inventory_of(cloud):
    data = {
        "servers": [_server(server) for server in cloud.servers],
        "hosts": [
            {
                "binary": "nova-compute",
                "host": host.name,
                "zone": host.zone,
                "status": "enabled" if host.enabled else "disabled",
            }
            for host in cloud.hosts
        ],
    }
    if cloud.lists_aggregates:
        data["aggregates"] = [
            {
                "id": number,
                "name": zone,
                "availability_zone": zone,
                "hosts": [host.name for host in cloud.hosts if host.zone == zone],
            }
            for number, zone in enumerate(cloud.named_zones, 1)
        ]
    return _what_never_changes().extended(data)


@cache
def _what_never_changes():
    return Inventory().extended(
        {
            "flavors": [
                {"id": f.id, "name": f.id, "vcpus": f.vcpus, "ram": f.ram_mb, "disk": f.disk_gb}
                for f in FLAVORS
            ],
            "images": [
                {"id": key, "name": name, "status": "active", "visibility": "public"}
                for name, key in IMAGES.items()
            ],
            "volumes": [
                {"id": disk.id, "size": disk.size_gb, "volume_type": "luks", "bootable": "false"}
                for disk in VOLUMES
            ],
            "tokens": {
                user: {"user_id": user, "project_id": PROJECT, "roles": list(roles)}
                for user, roles in CALLERS
            },
        }
    )


def _server(server):
    shown = {
        "id": server.id,
        "name": server.name,
        "tenant_id": PROJECT,
        "status": server.status,
        "locked": server.locked,
        "flavor": {"id": server.flavor.id},
        "image": {"id": IMAGES[server.image]},
        "metadata": server.metadata,
        "tags": sorted(server.tags),
        "pinned_availability_zone": server.pin,
        "OS-EXT-SRV-ATTR:host": server.host or None,
        "OS-EXT-AZ:availability_zone": server.zone,
        "OS-EXT-STS:power_state": _POWER_STATES.get((server.origin or server).status, _SHUT_DOWN),
        "os-extended-volumes:volumes_attached": [
            {"id": volume.id, "delete_on_termination": False} for volume in server.volumes
        ],
    }
    if origin := server.origin:
        shown["resized_from"] = {
            "flavor": {"id": origin.flavor.id},
            "host": origin.host,
            "availability_zone": origin.zone,
        }
    return shown
