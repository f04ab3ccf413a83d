"""One entry of an inventory: its fact, and what else lookups need to know about it."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from webhook import resources
from webhook.bodies.values import boolean, clean_text
from webhook.calls import Redaction
from webhook.facts.inventory.forms import to_api
from webhook.model import Caller, Json
from webhook.model.resources import (
    ComputeHost,
    Flavor,
    Image,
    Kind,
    Port,
    Resource,
    Server,
    Size,
    Volume,
    without,
)
from webhook.resources import fields
from webhook.resources.flavors import SIZES
from webhook.resources.images import IMAGE_FIELDS
from webhook.resources.servers import (
    ATTACHED_VOLUMES,
    ROOT_DEVICE,
    SERVER_FIELDS,
    device_name,
)
from webhook.services.mogan import operations as mogan

_T = TypeVar("_T")
_Resource_co = TypeVar("_Resource_co", bound=Resource, covariant=True)

_OWNER_KEYS = (
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
    "tenant_id",
    "project_id",
)
_VISIBILITIES = ("public", "community", "shared", "private")
_ORIGIN_KEYS = ("flavor", "host", "availability_zone", "possible_flavors", "allocation")


class FlavorCopy(NamedTuple):
    """A server's copy of its flavor. One that is written by hand may leave fields out."""

    fact: Flavor
    stated_sizes: tuple[Size, ...]
    states_specs: bool
    digest: str  # equal for equal copies


class ShownPorts(NamedTuple):
    """What a server's own description says of its ports. None is for what it does not tell."""

    network_names: tuple[str, ...] | None = ()
    group_names: tuple[str, ...] | None = ()


class Entry(NamedTuple, Generic[_Resource_co]):
    fact: _Resource_co
    owner: str = ""  # if set, only this project and those granted access see the entry
    unknown: tuple[str, ...] = ()  # fields that the file does not give, and so the fact lacks
    # Of a server:
    flavor_copy: FlavorCopy | None = None
    lists_volumes: bool = False  # its list of attached volumes is there, even if empty
    root_device: str = ""
    states_local_root: bool = False  # it has `volume_backed: false`
    shown_ports: ShownPorts = ShownPorts()
    resized_from: "Entry[Server] | None" = None  # the server as it was before a pending resize
    is_mogan: bool = False
    # Of a `resized_from` whose flavor is not certain:
    possible_flavor_ids: tuple[str, ...] | None = None
    allocation: Mapping[str, int] | None = None  # what Placement holds for the old flavor
    # Of a volume:
    devices: Mapping[str, str] | None = None  # by server id, the device that it is attached as
    bootable: bool | None = None
    # Of a network or a security group:
    is_shared: bool = False
    # Of a port:
    links: resources.PortLinks | None = None
    # Of a server group:
    members: tuple[str, ...] = ()


@dataclass
class Contents:
    """What one file holds, or several files together."""

    # By kind and id. The kind decides the type of the facts. A list that is given has its kind
    # here even when it is empty.
    entries: dict[Kind, dict[str, Entry[Any]]] = field(default_factory=lambda: defaultdict(dict))
    flavor_access: dict[str, frozenset[str]] = field(default_factory=dict)
    image_members: dict[str, frozenset[str]] = field(default_factory=dict)
    # By the id of a network or security group, the projects that it is shared with. "*" is all.
    shared_with: dict[str, frozenset[str]] = field(default_factory=dict)
    default_types: dict[str, str] = field(default_factory=dict)  # by project, a volume type
    default_volume_type: str | None = None  # for the other projects
    tokens: dict[str, Caller] = field(default_factory=dict)
    default_token: str | None = None
    # These two are None unless a file gives the list.
    hosts: dict[str, ComputeHost] | None = None  # by name
    aggregate_zones: dict[str, str] | None = None  # by the aggregate's name; "" for no zone

    def merged(self, later: "Contents") -> "Contents":
        """These contents and `later`, which wins where an id is in both."""
        merged = Contents(
            flavor_access=self.flavor_access | later.flavor_access,
            image_members=self.image_members | later.image_members,
            shared_with=self.shared_with | later.shared_with,
            default_types=self.default_types | later.default_types,
            default_volume_type=later.default_volume_type or self.default_volume_type,
            tokens=self.tokens | later.tokens,
            default_token=later.default_token or self.default_token,
            hosts=_joined(self.hosts, later.hosts),
            aggregate_zones=_joined(self.aggregate_zones, later.aggregate_zones),
        )
        for kind, entries in (*self.entries.items(), *later.entries.items()):
            merged.entries[kind].update(entries)
        return merged


class EntryBuilder:
    def __init__(self, redaction: Redaction) -> None:
        self._redaction = redaction
        self.unreadable: list[resources.InvalidResource] = []  # fields of the last entry
        self._flavor_copies: dict[str, FlavorCopy] = {}  # many servers share one

    def build(self, kind: Kind, item: Json) -> Entry[Resource]:
        """The entry for an object in any form that `to_api` takes. Raises InvalidResource."""
        data, unknown = to_api(kind, item)
        entry: Entry[Resource]
        self.unreadable = []
        match kind:
            case Kind.SERVER:
                entry = self._server(mogan.server_as_nova(data), unknown, mogan.is_mogan(data))
            case Kind.MOGAN_FLAVOR:
                entry = Entry(mogan.read_flavor(data))
            case Kind.FLAVOR:
                entry = Entry(resources.flavor({"extra_specs": {}, **data}, self._redaction))
                unknown = unknown or tuple(size for size in SIZES if size not in entry.fact)
            case Kind.IMAGE:
                entry = self._image(data)
            case Kind.VOLUME:
                entry = self._volume(data, unknown)
            case Kind.SNAPSHOT:
                entry = Entry(resources.snapshot(data, self._redaction), _owner(data))
            case Kind.VOLUME_TYPE:
                entry = Entry(resources.volume_type(data))
            case Kind.SERVER_GROUP:
                group = resources.server_group(data, self._redaction)
                members = tuple(resources.group_members(data)["server_ids"])
                entry = Entry(group, _owner(data), members=members)
            case Kind.PROJECT:
                entry = Entry(resources.project(data, self._redaction))
            case _:
                entry = self._of_neutron(kind, data)
        if unknown:
            return entry._replace(fact=without(entry.fact, unknown), unknown=unknown)
        return entry

    def _note_unreadable(self, data: Json, fact: Resource, table: fields.FieldTable) -> None:
        if any(key in data and field not in fact for field, (key, _) in table.items()):
            self.unreadable += fields.unreadable(data, table)

    def _image(self, data: Json) -> Entry[Image]:
        fact = resources.image(data, self._redaction)
        self._note_unreadable(data, fact, IMAGE_FIELDS)
        if fact["visibility"] not in ("", *_VISIBILITIES):
            problem = f"is none of {', '.join(_VISIBILITIES)}"
            self.unreadable.append(resources.InvalidResource(problem, "visibility"))
            return Entry(without(fact, ["visibility"]))
        is_restricted = fact["visibility"] in ("private", "shared")
        return Entry(fact, fact["owner"] if is_restricted else "")

    def _of_neutron(self, kind: Kind, data: Json) -> Entry[Resource]:
        if kind == Kind.PORT:
            links = resources.port_links(data)
            port: Port = {"id": links.id}  # the rest comes from other entries
            return Entry(port, _owner(data), links=links)
        read = resources.network if kind == Kind.NETWORK else resources.security_group
        fact = read(data, self._redaction)
        return Entry(fact, _owner(data), is_shared=fields.switch(data, "shared"))

    def _volume(self, data: Json, unknown: Collection[str]) -> Entry[Volume]:
        fact = resources.volume(data, self._redaction)
        bootable = boolean(data.get("bootable"))
        if bootable is None and "image" not in unknown:
            bootable = fact["image"]["present"]
        attachments = data.get("attachments")
        devices = {
            str(each.get("server_id")): device_name(each.get("device"))
            for each in (attachments if isinstance(attachments, list) else ())
            if isinstance(each, dict)
        }
        return Entry(fact, _owner(data), devices=devices, bootable=bootable)

    def _server(self, data: Json, unknown: Collection[str], is_mogan: bool) -> Entry[Server]:
        shown, copy = data.get("flavor"), None
        if isinstance(shown, dict) and shown:
            fact = resources.server({**data, "flavor": None}, self._redaction)
            if not (copy := self._flavor_copies.get(key := repr(shown))):
                copy = self._flavor_copies[key] = self._flavor_copy(shown)
            fact["flavor"] = copy.fact
        else:
            fact = resources.server(data, self._redaction)
        is_listed = data.get(ATTACHED_VOLUMES) is not None
        root_device = device_name(data[ROOT_DEVICE]) if ROOT_DEVICE in data else ""
        is_local = "volume_backed" in data and boolean(data["volume_backed"]) is False
        self._note_unreadable(data, fact, SERVER_FIELDS)
        ports = ShownPorts(
            None if "networks" in unknown else self._network_names(data),
            None if "security_groups" in unknown else self._group_names(data),
        )
        origin = self._resized_from(data) if data.get("resized_from") else None
        return Entry(
            fact,
            fact["project_id"],
            (),
            copy,
            is_listed,
            root_device,
            is_local,
            ports,
            origin,
            is_mogan,
        )

    def _network_names(self, data: Json) -> tuple[str, ...] | None:
        addresses = data.get("addresses")
        if addresses and isinstance(addresses, dict):
            return tuple(clean_text(str(name)) for name in addresses)
        if addresses:
            self.unreadable.append(resources.InvalidResource("must be an object", "addresses"))
        elif "addresses" not in data and data.get("networks"):
            problem = "is not where Nova shows them (use addresses)"
            self.unreadable.append(resources.InvalidResource(problem, "networks"))
        elif "addresses" not in data or data.get("status") != "BUILD":  # none is shown yet
            return ()
        return None

    def _group_names(self, data: Json) -> tuple[str, ...] | None:
        if not (groups := data.get("security_groups")):
            return ()
        if isinstance(groups, list):
            groups = [each.get("name") if isinstance(each, dict) else each for each in groups]
        try:
            return tuple(fields.texts({"security_groups": groups}, "security_groups"))
        except resources.InvalidResource as error:
            self.unreadable.append(error)
            return None

    def _resized_from(self, data: Json) -> Entry[Server]:
        shown = fields.mapping(data, "resized_from")
        with fields.inside("resized_from"):
            for key in shown.keys() - _ORIGIN_KEYS:
                raise resources.InvalidResource(f"is none of {', '.join(_ORIGIN_KEYS)}", str(key))
            before, _ = to_api(Kind.SERVER, {"id": "before", **shown})
            entry = self._server(before, (), is_mogan=False)
            if "possible_flavors" in shown:
                ids = tuple(fields.texts(shown, "possible_flavors"))
                entry = entry._replace(possible_flavor_ids=ids)
            held = fields.mapping(shown, "allocation")
            with fields.inside("allocation"):
                return entry._replace(allocation={str(key): fields.size(held, key) for key in held})

    def _flavor_copy(self, shown: Json) -> FlavorCopy:
        digest = hashlib.sha256(ascii(shown).encode()).hexdigest()[:24]
        stated = tuple(size for size, keys in SIZES.items() if any(key in shown for key in keys))
        is_only_named = "id" not in shown and shown.keys() & {"name", "original_name"}
        if not (stated or is_only_named):  # only an id, as before microversion 2.47
            return FlavorCopy(resources.server_flavor(shown, self._redaction), (), False, digest)
        # `server_flavor` takes an object without vcpus for a bare id.
        fact = resources.server_flavor({"vcpus": 0, "extra_specs": {}, **shown}, self._redaction)
        if "vcpus" not in shown:
            fact = without(fact, ["vcpus", "resources"])
        return FlavorCopy(fact, stated, "extra_specs" in shown, digest)


def _joined(earlier: dict[str, _T] | None, later: dict[str, _T] | None) -> dict[str, _T] | None:
    return earlier if later is None else (earlier or {}) | later


def _owner(data: Json) -> str:
    return next((str(data[key]) for key in _OWNER_KEYS if data.get(key)), "")
