"""A made-up cloud that holds just what one example looks up."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import cast

from webhook.calls import DEFAULT_REDACTION
from webhook.model import Caller, Fact, Gap, Json
from webhook.model.resources import Kind
from webhook.resources.flavor import (
    FLAVOR,
    LOCAL_DISKS_SPEC,
    Flavor,
    sized_flavor,
    with_extra_specs,
)
from webhook.resources.floating_ip import FLOATING_IPS
from webhook.resources.host import HOSTS, ComputeHost
from webhook.resources.image import ANY_IMAGE, IMAGE, NO_IMAGE, Image, read_image
from webhook.resources.network import NETWORK, Network
from webhook.resources.port import PORT, SERVER_PORTS, Port
from webhook.resources.project import ANCESTORS
from webhook.resources.project import PROJECT as PROJECT_KIND
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.security_group import RULES, SECURITY_GROUP, SECURITY_GROUPS, SecurityGroup
from webhook.resources.security_group_rule import DEFAULT_RULES
from webhook.resources.server import SERVER, SERVER_ATTRIBUTES, Server
from webhook.resources.server_group import GROUP_MEMBERS, SERVER_GROUP
from webhook.resources.server_name import SERVER_NAME, NamedServer
from webhook.resources.usage import FLAVOR_USE, USAGE, USER_USAGE, usage_of
from webhook.resources.volume import VOLUME
from webhook.resources.volume_type import ANY_VOLUME_TYPE, ENCRYPTION, VOLUME_TYPE
from webhook.services.registry import SERVICES
from webhook.tools.diff.examples.wanted import present, texts

PROJECT = "0000000000000000000000000000000a"
_MOST_MEMBERS = 10_000  # of a server group

_FLAVOR_KEYS = {"ram_mb": "ram", "disk_gb": "disk", "ephemeral_gb": "ephemeral", "swap_mb": "swap"}
_SAME_AS: Mapping[Kind, Kind] = {
    ANY_IMAGE: IMAGE,
    SERVER_ATTRIBUTES: SERVER,
    ANY_VOLUME_TYPE: VOLUME_TYPE,
}
_SIZED_CLASSES = {"VCPU": "vcpus", "MEMORY_MB": "ram_mb"}
_IMAGE_KEYS = {
    "min_disk_gb": "min_disk",
    "size_bytes": "size",
    "virtual_size_bytes": "virtual_size",
}
_SERVER: Json = {
    "name": "example",
    "hostname": "example",
    "project_id": PROJECT,
    "user_id": "user",
    "status": "ACTIVE",
    "locked": False,
    "availability_zone": "zone-1",
    "host": "host-1",
    "key_name": "",
    "power_state": 1,
}


class World:
    """Each method makes a thing with the wanted values, and ordinary ones for the rest."""

    def __init__(self, service: str) -> None:
        self.facts: dict[tuple[Kind, str], Fact] = {}
        self._kinds = SERVICES[service].kinds
        self.redaction = DEFAULT_REDACTION
        self._count = 0
        self.only_host(_SERVER["host"], _SERVER["availability_zone"])

    def identify(self, token: str | None) -> Gap:
        raise NotImplementedError("An example states its caller.")

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | None:
        same = _SAME_AS.get(kind, kind)
        empty: Mapping[Kind, Json] = {
            SERVER_NAME: {"servers": []},
            USAGE: usage_of([]),
            USER_USAGE: usage_of([]),
            **{
                each: {"items": []}
                for each in (FLOATING_IPS, SECURITY_GROUPS, RULES, DEFAULT_RULES)
            },
        }
        fact: Fact | None = self._masked(self.facts.get((same, key), empty.get(kind)))
        return fact

    def _masked(self, value: Json, key: str = "") -> Json:
        """A fact with its secrets masked, as those of a real cloud are."""
        if isinstance(value, dict):
            return {name: self._masked(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        if isinstance(value, str):
            return self.redaction.mask_under(key, self.redaction.mask_secrets(value))
        return value

    def only_host(self, name: str, zone: str) -> None:
        """Make this the one host that Nova's scheduler can pick."""
        host = ComputeHost(name=name, availability_zone=zone, enabled=True)
        self.add(HOSTS, "all", {"hosts": [host], "aggregate_zones": [zone]})

    def add(self, kind: Kind, key: str, fact: Json) -> None:
        self.facts[self._kinds.get(kind, kind), key] = fact

    def new_id(self, wanted: Json = None) -> str:
        self._count += 1
        return str((wanted or {}).get("id") or f"00000000-0000-4000-8000-{self._count:012}")

    def flavor(self, wanted: Json, name: str = "example") -> Flavor:
        amounts = present(wanted.get("resources"), 1)
        sizes = {size: max(amounts[c], 1) for c, size in _SIZED_CLASSES.items() if c in amounts}
        disk_gb = 0 if wanted.get("local_disks") is False else 10
        given = {"name": name, "vcpus": 1, "ram_mb": 1024, "disk_gb": disk_gb} | sizes | wanted
        shown = {_FLAVOR_KEYS.get(key, key): value for key, value in given.items()}
        flavor, specs = (
            sized_flavor(shown, self.new_id(wanted)),
            present(wanted.get("extra_specs")),
        )
        if wanted.get("local_disks") is False:
            specs.setdefault(LOCAL_DISKS_SPEC, "false")
        sized = with_extra_specs(flavor, specs)["resources"]
        specs |= {f"resources:{c}": str(n) for c, n in amounts.items() if sized.get(c) != n}
        flavor = with_extra_specs(flavor, specs)
        if self._kinds:  # the other services' flavors have amounts, and no extra specs
            flavor = with_extra_specs(sized_flavor(shown, flavor["id"]), {})
            flavor["resources"] = dict(sorted(amounts.items()))
        self.add(FLAVOR, flavor["id"], flavor)
        self.add(FLAVOR_USE, flavor["id"], {"in_use": wanted.get("in_use", False)})
        return flavor

    def image(self, wanted: Json) -> Image:
        if wanted.get("present") is False:
            return NO_IMAGE
        usual = {"name": "example", "owner": "image-team", "visibility": "public", "size": 1024}
        usual |= {"status": "active", "disk_format": "qcow2", "created_at": "2020-01-01T00:00:00Z"}
        given = {
            _IMAGE_KEYS.get(key, key): value.isoformat() if isinstance(value, datetime) else value
            for key, value in wanted.items()
            if key != "present"
        }
        given |= {"id": self.new_id(wanted), "tags": texts(wanted.get("tags"))}
        image = read_image(usual | given | {"properties": present(wanted.get("properties"))})
        self.add(IMAGE, image["id"], image)
        return image

    def volume_type(self, disk: Json) -> str:
        if name := str(disk.get("volume_type", "")):
            found = {"id": disk.get("volume_type_id") or self.new_id(), "name": name}
            self.add(VOLUME_TYPE, name, found)
            self.add(ENCRYPTION, found["id"], {"encrypted": disk.get("encrypted", False)})
        return name

    def volume(self, disk: Json, image: Json = None) -> str:
        key, kind = self.new_id(), self.volume_type({"volume_type": "standard"} | disk)
        made_from = NO_IMAGE if image is None else self.image(image)
        size = disk.get("size_gb", 10)
        fact = {"id": key, "size_gb": size, "image": made_from, "volume_type": kind}
        self.add(VOLUME, key, fact | {"encrypted": disk.get("encrypted", False)})
        return key

    def network(self, wanted: Json) -> Network:
        given: Json = {"name": "example", "external": False} | (wanted or {})
        network = Network(id=self.new_id(wanted), name=given["name"], external=given["external"])
        network["port_security_enabled"] = True
        self.add(NETWORK, network["id"], network)
        return network

    def security_groups(self, names: list[str]) -> list[SecurityGroup]:
        groups = [SecurityGroup(id=self.new_id(), name=name) for name in names]
        for group in groups:
            self.add(SECURITY_GROUP, group["name"], group)
        return groups

    def ports(self, server: Json) -> list[Port]:
        """One on each wanted network. The first has all the wanted security groups."""
        groups = self.security_groups(texts(server.get("security_groups")))
        ports = [
            Port(
                id=self.new_id(),
                network=self.network(each),
                security_groups=[] if index else groups,
                project_id=PROJECT,
                port_security_enabled=True,
                allowed_address_pairs=[],
            )
            for index, each in enumerate(server.get("networks") or [{}] * bool(groups))
        ]
        for port in ports:
            self.add(PORT, port["id"], port)
        return ports

    def server_groups(self, wanted: Json, member: str, booted: int = 0) -> list[str]:
        """The groups of the server `member`, or those that a boot of `booted` servers joins."""
        groups = [{"name": "example", "policy": "affinity"} | (each or {}) for each in wanted or ()]
        for group in groups:
            group["id"] = self.new_id(group)
            others = min(int(group.pop("size", 0)) - (booted or 1), _MOST_MEMBERS)
            group["member_ids"] = [member] * bool(member) + [self.new_id() for _ in range(others)]
            self.add(SERVER_GROUP, group["id"], group)
            self.add(GROUP_MEMBERS, group["id"], {"server_ids": [member]})
        return [group["id"] for group in groups]

    def server(self, wanted: Json) -> Server:
        server: Json = {key: wanted.get(key, usual) for key, usual in _SERVER.items()}
        server |= {
            "id": self.new_id(wanted),
            "flavor": self.flavor(wanted.get("flavor", {}), "old"),
        }
        server |= {
            "metadata": present(wanted.get("metadata")),
            "tags": sorted(texts(wanted.get("tags"))),
        }
        server["pinned_zone"] = server["availability_zone"]
        server["server_group_ids"] = self.server_groups(wanted.get("server_groups"), server["id"])
        self.add(SERVER, server["id"], server | self._disks(wanted, server["id"]))
        self.add(SERVER_PORTS, server["id"], {"ports": self.ports(wanted)})
        self.take_name(server["project_id"], server["name"], wanted)
        return cast("Server", self.facts[SERVER, server["id"]])

    def take_name(self, project_id: str, name: str, wanted: Json, stem: str = "") -> None:
        if wanted.get("name_taken"):
            twins = [NamedServer(id=self.new_id(), name=name)]
            self.add(SERVER_NAME, f"{project_id}/{stem or name}", {"servers": twins})

    def project(self, project_id: str, wanted: Json) -> None:
        project = {"id": project_id, "name": "example", "domain_id": "default"} | wanted
        parts = {
            "tags": sorted(texts(wanted.get("tags"))),
            "properties": present(wanted.get("properties")),
        }
        self.add(ANCESTORS, project_id, {"ids": texts(project.pop("ancestors", None))})
        self.add(PROJECT_KIND, project_id, project | parts)

    def usage(
        self, project_id: str, caller: Caller, wanted: Json, added: list[tuple[int, Flavor]]
    ) -> None:
        """The totals of a project, and of the user of the call's server."""
        owners = [fact["user_id"] for (kind, _), fact in self.facts.items() if kind is SERVER]
        user_id = owners[0] if owners else caller.user_id
        own = self._totals(wanted.get("user", {}), added)
        self.add(USER_USAGE, f"{project_id}/{user_id}", own)
        self.add(USAGE, project_id, self._totals(wanted.get("user", {}) | wanted, added))

    def _totals(self, wanted: Json, added: list[tuple[int, Flavor]]) -> Json:
        """The totals before a call that adds these servers, from those wanted after it."""
        flavors, amounts = (
            Counter(present(wanted.get(key), 1)) for key in ("flavors", "resources")
        )
        for count, flavor in added:
            flavors.subtract({flavor["name"]: count})
            amounts.subtract({name: count * n for name, n in flavor["resources"].items()})
        servers = max(
            wanted.get("servers", 0) - sum(count for count, _ in added), (+flavors).total()
        )
        return {"servers": servers, "flavors": dict(+flavors), "resources": dict(+amounts)}

    def _disks(self, wanted: Json, server_id: str) -> Json:
        root, *others = (disk or {} for disk in wanted.get("disks") or [{}])
        on_volume = wanted.get("volume_backed", root.get("destination") == "volume")
        image = root.get("image", {}) | wanted.get("image", {})
        volumes = [(self.volume(root, image), root)] if on_volume else []
        volumes += [
            (self.volume(d, d.get("image")), d) for d in others if d.get("role", "data") == "data"
        ]
        self.add(ROOT_VOLUME, server_id, {"volume_id": volumes[0][0] if on_volume else ""})
        return {
            "volume_backed": on_volume,
            "image_id": ""
            if on_volume
            else self.image({"id": wanted.get("image_id")} | image)["id"],
            "volume_ids": [key for key, _ in volumes],
            "deleted_volume_ids": [
                key for key, disk in volumes if disk.get("delete_on_termination")
            ],
        }
