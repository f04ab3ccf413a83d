"""What the cloud shows to an admin, in the shape of the variable `server`.

It shares no code with the product, and where there are two ways to learn something it takes the
other one: networks come from Nova's `addresses`, and flavors from the seed.
"""

import math
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from tests.cloud.rig import accounts, seed

GLANCE_FIELDS = {
    *("id", "name", "status", "visibility", "owner", "tags", "protected", "os_hidden"),
    *("min_disk", "min_ram", "size", "virtual_size", "disk_format", "container_format"),
    *("checksum", "os_hash_algo", "os_hash_value", "created_at", "updated_at"),
    *("self", "file", "schema", "stores", "image_id", "image_name"),
}
NO_IMAGE = {
    **dict.fromkeys(("id", "name", "owner", "visibility", "disk_format", "status"), ""),
    **dict.fromkeys(("min_disk_gb", "size_bytes", "virtual_size_bytes"), 0),
    "present": False,
    "created_at": "1970-01-01T00:00:00+00:00",
    "tags": [],
    "properties": {},
}
NETWORKS = {
    one["name"]: {"id": one["id"], "name": one["name"], "external": one["router:external"]}
    for one in seed.NETWORKS
}


class Host(NamedTuple):
    zone: str
    enabled: bool
    in_aggregate: bool  # without one, a host is in the default zone


class World:
    """The project's servers, oldest first, as they were when `refresh` last read each."""

    def __init__(self, cloud, ids=()):
        """With `ids` it reads only those servers, and `usage` and `name_taken` miss the others."""
        self._cloud, self._shown = cloud, {}
        self._images = {one["id"]: one for one in self._get("image", "/v2/images")["images"]}
        types = self._get("block-storage", "/v3/types")["volume_types"]
        self._type_ids = {one["name"]: one["id"] for one in types}
        self._users = {
            one["id"]: one["name"] for one in self._get("identity", "/v3/users")["users"]
        }
        self.refresh_hosts()
        self.refresh(ids or self.unseen_ids())

    def user_id(self, name):
        return next(id_ for id_, each in self._users.items() if each == name)

    @property
    def servers(self):
        """By id. Each has the variable's fields, and `usage`, `creator`, `pin` and `volume_ids`."""
        names = Counter(server["name"] for server in self._shown.values())
        flavors = [server["flavor"] for server in self._shown.values()]
        usage = {
            "servers": len(flavors),
            "flavors": Counter(flavor["name"] for flavor in flavors),
            "resources": sum((Counter(flavor["resources"]) for flavor in flavors), Counter()),
        }
        return {
            id_: server | {"name_taken": names[server["name"]] > 1, "usage": usage}
            for id_, server in self._shown.items()
        }

    def refresh(self, ids):
        for id_ in ids:
            reply = self._cloud.call("admin", "GET", f"/v2.1/servers/{id_}", version="2.96")
            if reply.status == 404:
                del self._shown[id_]
            else:
                self._shown[id_] = self._server(reply.json["server"])

    def refresh_hosts(self):
        aggregates = self._nova("/os-aggregates")["aggregates"]
        grouped = {host for one in aggregates for host in one["hosts"]}
        services = self._nova("/os-services?binary=nova-compute")["services"]
        self.hosts = {
            one["host"]: Host(one["zone"], one["status"] == "enabled", one["host"] in grouped)
            for one in sorted(services, key=lambda one: one["host"])
        }

    def unseen_ids(self):
        listed = sorted(self._nova("/servers")["servers"], key=lambda one: one["name"])
        return [one["id"] for one in listed if one["id"] not in self._shown]

    def has_failed(self, server_id, request_id):
        """Whether Nova accepted a call and then could not do it, as when no host fits."""
        path = f"/v2.1/servers/{server_id}/os-instance-actions/{request_id}"
        reply = self._cloud.call("admin", "GET", path)
        events = reply.json["instanceAction"]["events"] if reply.status == 200 else []
        return any(event["result"] == "Error" for event in events)

    def port_ids(self, server_id):
        """Those of a server, or with "" the free ones."""
        ports = self._get("network", f"/v2.0/ports?project_id={accounts.PROJECT}")["ports"]
        ports.sort(key=lambda port: (port["name"], port["network_id"]))
        return [port["id"] for port in ports if port["device_id"] == server_id]

    def free_volume_ids(self):
        volumes = self._cloud.volumes()
        ids = [one["id"] for one in seed.VOLUMES]
        return [id_ for id_ in ids if volumes.get(id_, {}).get("status") == "available"]

    def _server(self, shown):
        flavor, image_id = _flavor(shown["flavor"]), (shown["image"] or {"id": ""})["id"]
        volumes = self._volumes(shown)
        disks = [*self._local_disks(flavor, image_id, volumes), *volumes.values()]
        (root,) = [disk for disk in disks if disk["role"] == "root"] or [None]
        host = shown["OS-EXT-SRV-ATTR:host"] or ""
        pin = shown["pinned_availability_zone"] or ""
        return {
            **{key: shown[key] for key in ("id", "name", "user_id", "status", "locked")},
            "hostname": shown["OS-EXT-SRV-ATTR:hostname"],
            "project_id": shown["tenant_id"],
            "host": host,
            # A server on no host is in the zone that it must return to, if there is one.
            "availability_zone": self.hosts[host].zone if host else pin,
            "pin": pin,
            "metadata": shown["metadata"],
            "tags": sorted(shown["tags"]),
            "key_name": shown["key_name"] or "",
            "flavor": flavor,
            "volume_backed": not root or root["destination"] == "volume",
            "image_id": image_id,
            "image": root["image"] if root else NO_IMAGE,  # a failed boot may have no root
            "disks": disks,
            "networks": [NETWORKS[name] for name in shown["addresses"]],
            "security_groups": sorted({one["name"] for one in shown.get("security_groups", ())}),
            "server_groups": [_server_group(id_) for id_ in shown["server_groups"]],
            "creator": self._users[shown["user_id"]],
            "volume_ids": [id_ for id_, disk in volumes.items() if disk["role"] == "data"],
        }

    def _volumes(self, shown):
        if not shown["os-extended-volumes:volumes_attached"]:
            return {}
        attached = self._nova(f"/servers/{shown['id']}/os-volume_attachments")["volumeAttachments"]
        root_name = shown["OS-EXT-SRV-ATTR:root_device_name"]
        return {
            one["volumeId"]: self._volume(one, "root" if one["device"] == root_name else "data")
            for one in sorted(attached, key=lambda one: one["device"] or "")
        }

    def _volume(self, attachment, role):
        volume = self._get("block-storage", f"/v3/volumes/{attachment['volumeId']}")["volume"]
        image = NO_IMAGE
        if copied := volume.get("volume_image_metadata"):
            image = self._image(copied["image_id"])
            image["properties"] |= _properties(copied)
        return _local_disk(role, volume["size"], image) | {
            "source": "volume",
            "id": volume["id"],
            "destination": "volume",
            "volume_type": volume["volume_type"],
            "volume_type_id": self._type_ids[volume["volume_type"]],
            "delete_on_termination": attachment["delete_on_termination"],
        }

    def _local_disks(self, flavor, image_id, volumes):
        """The test cloud's hypervisor makes no disks, so these are what libvirt's driver would."""
        if image_id and not any(disk["role"] == "root" for disk in volumes.values()):
            image = self._image(image_id)
            image_gb = math.ceil(max(image["size_bytes"], image["virtual_size_bytes"]) / seed.GIB)
            yield _local_disk("root", flavor["disk_gb"] or image_gb, image)
        if flavor["ephemeral_gb"]:
            yield _local_disk("ephemeral", flavor["ephemeral_gb"])
        if flavor["swap_mb"]:
            yield _local_disk("swap", math.ceil(flavor["swap_mb"] / 1024))

    def _image(self, id_):
        shown = self._images[id_]
        return {
            **{key: shown[key] for key in ("id", "name", "owner", "visibility", "disk_format")},
            "present": True,
            "status": shown["status"],
            "min_disk_gb": shown["min_disk"],
            "size_bytes": shown["size"],
            "virtual_size_bytes": shown["virtual_size"] or 0,
            "created_at": datetime.fromisoformat(shown["created_at"]).isoformat(),
            "tags": sorted(shown["tags"]),
            "properties": _properties(shown),
        }

    def _nova(self, path):
        reply = self._cloud.call("admin", "GET", f"/v2.1{path}", version="2.96")
        assert reply.status == 200, reply.body
        return reply.json

    def _get(self, service_type, target):
        reply = self._cloud.call_service("admin", service_type, "GET", target)
        assert reply.status == 200, reply.body
        return reply.json


def _properties(image):
    return {key: value for key, value in image.items() if key not in GLANCE_FIELDS}


def _local_disk(role, size_gb, image=NO_IMAGE):
    return {
        "role": role,
        "source": "image" if image["present"] else "blank",
        "destination": "local",
        "origin": "flavor" if role in ("ephemeral", "swap") else "request",
        "size_gb": size_gb,
        "id": "",
        "volume_type": "",
        "volume_type_id": "",
        "delete_on_termination": True,
        "image": image,
    }


def _flavor(copy):
    seeded = next(one for one in seed.FLAVORS if one["name"] == copy["original_name"])
    disk_gb = copy["disk"] + copy["ephemeral"] + math.ceil(copy["swap"] / 1024)
    amounts = {"VCPU": copy["vcpus"], "MEMORY_MB": copy["ram"], "DISK_GB": disk_gb}
    return {
        "id": seeded["id"],
        "name": copy["original_name"],
        "vcpus": copy["vcpus"],
        "ram_mb": copy["ram"],
        "disk_gb": copy["disk"],
        "ephemeral_gb": copy["ephemeral"],
        "swap_mb": copy["swap"],
        "rxtx_factor": 1.0,
        "is_public": seeded["os-flavor-access:is_public"],
        "disabled": False,
        "extra_specs": copy["extra_specs"],
        "local_disks": copy["extra_specs"].get("admission:local_disks") != "false",
        "resources": amounts,
    }


def _server_group(id_):
    group = seed.SERVER_GROUPS[id_]
    return {"id": id_, "name": group["name"], "policy": group["policies"][0]}
