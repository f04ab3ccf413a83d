"""What the cloud shows to an admin, in the shapes of the variables of `resource` rules.

It shares no code with the product, and where there are two ways to learn something it takes the
other one: it lists all of the project's ports and volumes, and takes flavors from the seed.
"""

import math
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from tests.cloud.rig import seed
from tests.cloud.sequences.neutron_world import read_neutron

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
SYSTEM_METADATA = ("readonly", "attached_mode")


class Host(NamedTuple):
    zone: str
    enabled: bool
    in_aggregate: bool  # without one, a host is in the default zone


class World:
    """The project's things, by id and in a fixed order, as they were when `refresh` read them."""

    def __init__(self, cloud, ids=()):
        """With `ids` it reads only those servers, and `usage` and `name_taken` miss the others."""
        self._cloud, self._shown, self._attachments = cloud, {}, {}
        images = self._get("image", "/v2/images?limit=1000")["images"]
        self._images = {one["id"]: one for one in images}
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
    def things(self):
        """All that rules judge. Each has its `kind`, which is the name of its variable."""
        return self.servers | self.volumes | self.groups

    def refresh(self, ids=(), *, only_nova=False):
        """Read these servers again, and all that Cinder and Neutron hold."""
        for id_ in ids:
            reply = self._cloud.call("admin", "GET", f"/v2.1/servers/{id_}", version="2.96")
            if reply.status == 404:
                del self._shown[id_]
                continue
            self._shown[id_], self._attachments[id_] = reply.json["server"], []
            if self._shown[id_]["os-extended-volumes:volumes_attached"]:
                listed = self._nova(f"/servers/{id_}/os-volume_attachments")
                self._attachments[id_] = listed["volumeAttachments"]
        if not only_nova:
            listed = self._get("block-storage", "/v3/volumes/detail?sort=created_at:asc")
            self.volumes = {one["id"]: self._volume(one) for one in listed["volumes"]}
            self.ports, self.groups, self.floating_ip_ids = read_neutron(self._get)
        self.servers = self._servers()

    def _servers(self):
        """Each has the variable's fields, and `usage`, `creator`, `pin` and `volume_ids`."""
        servers = {id_: self._server(shown) for id_, shown in self._shown.items()}
        names = Counter(server["name"] for server in servers.values())
        usage = {
            user: _usage(servers.values())
            | {"user": _usage(each for each in servers.values() if each["user_id"] == user)}
            for user in {server["user_id"] for server in servers.values()}
        }
        return {
            id_: each | {"name_taken": names[each["name"]] > 1, "usage": usage[each["user_id"]]}
            for id_, each in servers.items()
        }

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
        return [id_ for id_, port in self.ports.items() if port["server_id"] == server_id]

    def free_volume_ids(self):
        return [id_ for id_, volume in self.volumes.items() if volume["status"] == "available"]

    def _server(self, shown):
        flavor, image_id = _flavor(shown["flavor"]), (shown["image"] or {"id": ""})["id"]
        volumes = self._volumes(shown)
        disks = [*self._local_disks(flavor, image_id, volumes), *volumes.values()]
        (root,) = [disk for disk in disks if disk["role"] == "root"] or [None]
        host = shown["OS-EXT-SRV-ATTR:host"] or ""
        ports = [self.ports[id_] for id_ in self.port_ids(shown["id"])]
        pin = shown["pinned_availability_zone"] or ""
        return {
            **{key: shown[key] for key in ("id", "name", "user_id", "status", "locked")},
            "kind": "server",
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
            "ports": ports,
            "networks": list({port["network"]["id"]: port["network"] for port in ports}.values()),
            "security_groups": sorted({g["name"] for p in ports for g in p["security_groups"]}),
            "server_groups": [self._server_group(id_) for id_ in shown["server_groups"]],
            "creator": self._users[shown["user_id"]],
            "volume_ids": [id_ for id_, disk in volumes.items() if disk["role"] == "data"],
        }

    def _server_group(self, id_):
        group = seed.SERVER_GROUPS[id_]
        size = sum(id_ in shown["server_groups"] for shown in self._shown.values())
        return {"id": id_, "name": group["name"], "policy": group["policies"][0], "size": size}

    def _volumes(self, shown):
        root_name = shown["OS-EXT-SRV-ATTR:root_device_name"]
        return {
            one["volumeId"]: self._disk(one, "root" if one["device"] == root_name else "data")
            for one in sorted(self._attachments[shown["id"]], key=lambda one: one["device"] or "")
        }

    def _disk(self, attachment, role):
        volume = self.volumes[attachment["volumeId"]]
        return _local_disk(role, volume["size_gb"], volume["image"]) | {
            **{key: volume[key] for key in ("id", "volume_type", "volume_type_id", "encrypted")},
            "source": "volume",
            "destination": "volume",
            "delete_on_termination": attachment["delete_on_termination"],
        }

    def _volume(self, shown):
        image = NO_IMAGE
        if copied := shown.get("volume_image_metadata"):
            image = self._image(copied["image_id"])
            image["properties"] |= _properties(copied)
        metadata = shown["metadata"]
        return {
            **{key: shown[key] for key in ("id", "volume_type", "encrypted", "availability_zone")},
            "kind": "volume",
            "name": shown["name"] or "",
            "project_id": shown["os-vol-tenant-attr:tenant_id"],
            "size_gb": shown["size"],
            "volume_type_id": self._type_ids[shown["volume_type"]],
            "metadata": {key: metadata[key] for key in metadata if key not in SYSTEM_METADATA},
            "snapshot_id": shown["snapshot_id"] or "",
            "image": image,
            "status": shown["status"],
            "server_id": next((one["server_id"] for one in shown["attachments"]), ""),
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
        url = self._cloud.backend_urls[service_type]
        reply = self._cloud.call_service("admin", service_type, "GET", target, via=url)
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
        "encrypted": False,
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


def _usage(servers):
    flavors = [server["flavor"] for server in servers]
    return {
        "servers": len(flavors),
        "flavors": Counter(flavor["name"] for flavor in flavors),
        "resources": sum((Counter(flavor["resources"]) for flavor in flavors), Counter()),
    }
