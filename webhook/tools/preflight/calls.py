"""The bodies that Heat, through python-novaclient, sends for a flavor and for a server."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from webhook.bodies.values import is_uuid
from webhook.calls.catalog import DEFAULT_SERVICE_NAME, service_holding
from webhook.model import Json
from webhook.model.resources import Lookup, Resource
from webhook.resources.flavor import FLAVOR
from webhook.resources.image import IMAGE
from webhook.resources.network import NETWORK
from webhook.resources.port import PORT
from webhook.tools.preflight.properties import Properties, as_text
from webhook.tools.preflight.values import Location, Unknown, first_unknown, made_up_id

MICROVERSION = "2.96"  # Heat asks for the highest that python-novaclient knows

_FLAVOR_FIELDS = {  # the body's key: the property, and its default
    "name": ("name", None),
    "ram": ("ram", None),
    "vcpus": ("vcpus", None),
    "disk": ("disk", 0),
    "id": ("flavorid", None),
    "swap": ("swap", 0),
    "OS-FLV-EXT-DATA:ephemeral": ("ephemeral", 0),
    "rxtx_factor": ("rxtx_factor", 1.0),
    "os-flavor-access:is_public": ("is_public", True),
}
_SERVER_FIELDS = {
    "name": "name",
    "imageRef": "image",
    "flavorRef": "flavor",
    "key_name": "key_name",
    "availability_zone": "availability_zone",
    "config_drive": "config_drive",
    "adminPass": "admin_pass",
    "OS-DCF:diskConfig": "diskConfig",
    "metadata": "metadata",
    "security_groups": "security_groups",
    "personality": "personality",
    "user_data": "user_data",
    "networks": "networks",
    "block_device_mapping": "block_device_mapping",
    "block_device_mapping_v2": "block_device_mapping_v2",
}
_VOLUME_FIELDS = {
    **{key: key for key in ("name", "size", "volume_type", "availability_zone", "metadata")},
    **{key: key for key in ("snapshot_id", "source_volid")},
    "imageRef": "image",
}
_V2_SOURCES = {"volume_id": "volume", "snapshot_id": "snapshot", "image": "image"}
_V2_COPIED = (
    "device_name", "device_type", "disk_bus", "boot_index", "volume_size",
    "delete_on_termination", "volume_type",
)  # fmt: skip

# Turns the name or id in a property, such as `flavor` or `image`, into an id or an Unknown.
Finder = Callable[[Properties, Lookup[Resource]], Json]


class Planned(NamedTuple):
    """A POST whose body may hold Unknowns, and the place in the template of each part of it."""

    resource: str
    location: Location
    path: str
    body: Json
    locations: dict[tuple[str, ...], Location]
    service: str = DEFAULT_SERVICE_NAME

    def locate(self, field: str) -> Location:
        """Where a violation's field, such as `server.block_device_mapping_v2[1]`, was written."""
        steps = re.findall(r"[^.\[\]]+", field)
        if steps[:1] in (["server"], ["flavor"], ["volume"]):
            del steps[0]
        while steps and tuple(steps) not in self.locations:
            steps.pop()
        return self.locations.get(tuple(steps), self.location)


def create_flavor(flavor: Properties, location: Location, default_name: Json) -> Planned:
    fields = {key: flavor.get(*source) for key, source in _FLAVOR_FIELDS.items()}
    fields["name"] = fields["name"] or default_name
    if fields["id"] == "auto":
        fields["id"] = None
    locations = _spots(flavor, {key: name for key, (name, _) in _FLAVOR_FIELDS.items()})
    return Planned(flavor.resource, location, "/flavors", {"flavor": fields}, locations)


def set_extra_specs(flavor: Properties, flavor_id: str) -> Planned:
    specs, location = flavor.get("extra_specs"), flavor.at("extra_specs")
    keys = specs if isinstance(specs, dict) else ()
    locations: dict[tuple[str, ...], Location] = {
        ("extra_specs", *key.split(".")): location.at(key) for key in keys
    }
    path = f"{_path(flavor_id)}/os-extra_specs"
    return Planned(flavor.resource, location, path, {"extra_specs": specs}, locations)


def grant_access(flavor: Properties, flavor_id: str, project: Json) -> Planned:
    location = flavor.at("tenants" if flavor.get("tenants") else "is_public")
    body = {"addTenantAccess": {"tenant": project}}
    return Planned(flavor.resource, location, f"{_path(flavor_id)}/action", body, {})


def create_volume(
    volume: Properties, location: Location, default_name: Json, image: Json
) -> Planned:
    fields = {key: volume.get(name) for key, name in _VOLUME_FIELDS.items()}
    fields |= {"name": fields["name"] or default_name, "imageRef": image}
    body = {"volume": {key: value for key, value in fields.items() if value is not None}}
    locations = _spots(volume, _VOLUME_FIELDS)
    return Planned(
        volume.resource, location, "/volumes", body, locations, service_holding("volume")
    )


def create_server(
    server: Properties, location: Location, default_name: Json, find: Finder
) -> Planned:
    fields = {key: server.get(name) for key, name in _SERVER_FIELDS.items()}
    image = find(server, IMAGE) if server.get("image") else ""
    locations = _spots(server, _SERVER_FIELDS)
    _check_root(server)
    fields |= {
        "name": fields["name"] or default_name,
        "flavorRef": find(server, FLAVOR),
        "user_data": _user_data(server),
        "metadata": _each(fields["metadata"], as_text),
        "security_groups": _each(fields["security_groups"], lambda name: {"name": name}),
        "personality": _personality(fields["personality"]),
        "networks": _networks(fields["networks"], find),
        "block_device_mapping": _each(fields["block_device_mapping"], _legacy_mapping),
        "block_device_mapping_v2": _each(
            fields["block_device_mapping_v2"], lambda mapping: _mapping(mapping, find)
        ),
        "return_reservation_id": server.get("reservation_id"),
    }
    for key in ("block_device_mapping", "block_device_mapping_v2", "networks"):
        places = (
            [item.location for item in server.get(key)] if isinstance(fields[key], list) else []
        )
        if key == "block_device_mapping_v2" and places and image:
            root = {"uuid": image, "source_type": "image", "destination_type": "local"}
            fields[key].insert(0, root | {"boot_index": 0, "delete_on_termination": True})
            places.insert(0, server.at("image"))
        locations |= {(key, str(index)): place for index, place in enumerate(places)}
    stated = {key: value for key, value in fields.items() if value}
    body = {"server": stated | {"imageRef": image, "min_count": 1, "max_count": 1}}
    if hints := server.get("scheduler_hints"):
        body["os:scheduler_hints"] = hints
    return Planned(server.resource, location, "/servers", body, locations)


def as_id(value: Json, why: str = "") -> Json:
    """The value for a place in a body that takes an id. An Unknown gets a made-up id.

    If `why` is given, a value that is not a UUID is taken for a name that only Heat can look up. It
    becomes an Unknown with that reason.
    """
    if why and not isinstance(value, Unknown) and not is_uuid(str(value)):
        value = Unknown(why)
    return (
        replace(value, placeholder=made_up_id(value.why)) if isinstance(value, Unknown) else value
    )


def _path(flavor_id: str) -> str:
    return f"/flavors/{quote(flavor_id, safe='', errors='replace')}"


def _spots(properties: Properties, names: dict[str, str]) -> dict[tuple[str, ...], Location]:
    return {(k,): properties.at(n) for k, n in names.items() if properties.get(n) is not None}


def _each(items: Json, convert: Callable[[Json], Json]) -> Json:
    if isinstance(items, dict):
        return {key: convert(item) for key, item in items.items()}
    return [convert(item) for item in items] if isinstance(items, list) else items


def _encoded(text: Json) -> Json:
    if unknown := first_unknown(text):
        return replace(unknown, placeholder="")
    return base64.b64encode(str(text).encode(errors="replace")).decode()


def _user_data(server: Properties) -> Json:
    if server.get("user_data_format") != "RAW":
        return Unknown("Heat adds its own tools to user_data", "AA==")
    data = server.get("user_data")
    return (
        replace(data, placeholder="AA==") if isinstance(data, Unknown) else data and _encoded(data)
    )


def _personality(files: Json) -> Json:
    if not isinstance(files, dict):
        return files and replace(files, placeholder=[])
    return [{"path": path, "contents": _encoded(files[path])} for path in sorted(files)]


def _networks(networks: Json, find: Finder) -> Json:
    if not isinstance(networks, list):
        return networks
    for network in networks:
        if how := network.get("allocate_network"):
            return replace(how, placeholder="auto") if isinstance(how, Unknown) else how
    return [_network(network, find) for network in networks]


def _network(network: Properties, find: Finder) -> Json:
    nic = {}
    if network.get("network"):
        nic["uuid"] = find(network, NETWORK)
    elif network.get("subnet"):
        nic["uuid"] = as_id(Unknown("Neutron knows the subnet's network"))
    if network.get("port"):
        nic["port"] = find(network, PORT)
    elif network.get("subnet") or network.get("port_extra_properties"):
        nic["port"] = as_id(Unknown("Heat makes a port for the server"))
    elif address := network.get("fixed_ip"):
        nic["fixed_ip"] = address
    return nic | ({"tag": network.get("tag")} if network.get("tag") else {})


def _legacy_mapping(mapping: Properties) -> Json:
    source = "snapshot_id" if mapping.get("snapshot_id") else "volume_id"
    if bool(mapping.get("snapshot_id")) == bool(mapping.get("volume_id")):
        mapping.invalid(source, "A mapping takes either volume_id or snapshot_id.")
    result = {
        "device_name": mapping.get("device_name"),
        source: as_id(mapping.get(source) or Unknown("the mapping is invalid")),
    }
    if size := mapping.get("volume_size"):
        result["volume_size"] = size if isinstance(size, Unknown) else str(size)
    if delete := mapping.get("delete_on_termination"):
        result["delete_on_termination"] = delete if isinstance(delete, Unknown) else "True"
    return result


def _mapping(mapping: Properties, find: Finder) -> Json:
    sources = [name for name in (*_V2_SOURCES, "swap_size") if mapping.get(name)]
    if mapping.get("ephemeral_size") or mapping.get("ephemeral_format"):
        sources.append("ephemeral_size")
    blank = {"source_type": "blank", "destination_type": "local", "boot_index": -1}
    if len(sources) != 1:
        hint = "Give one of volume_id, snapshot_id, image, swap_size or ephemeral_size."
        unknown = mapping.invalid("", "A mapping takes exactly one source.", hint)
        return replace(unknown, placeholder=blank)
    [source] = sources
    result: dict[str, Json]
    if source in _V2_SOURCES:
        result = {
            "uuid": find(mapping, IMAGE) if source == "image" else as_id(mapping.get(source)),
            "source_type": _V2_SOURCES[source],
            "destination_type": "volume",
            "boot_index": 0,
            "delete_on_termination": False,
        }
    else:
        result = blank | {
            "delete_on_termination": True,
            "guest_format": "swap" if source == "swap_size" else mapping.get("ephemeral_format"),
            "volume_size": mapping.get(source),
        }
    result |= {name: mapping.get(name) for name in _V2_COPIED if mapping.get(name) is not None}
    return {key: value for key, value in result.items() if value is not None}


def _check_root(server: Properties) -> None:
    """Make the checks of the boot source that Heat makes before it calls Nova."""
    legacy, v2 = server.get("block_device_mapping", []), server.get("block_device_mapping_v2", [])
    if isinstance(legacy, Unknown) or isinstance(v2, Unknown):
        return
    if legacy and v2:
        server.invalid("block_device_mapping", "A server takes only one style of mapping.")
    marks = [mapping.get("device_name") for mapping in legacy]
    marks += [m.get("boot_index", 0) for m in v2 if any(map(m.get, _V2_SOURCES))]
    image = server.get("image")
    if first_unknown(marks):
        return
    if not (image or 0 in marks or "vda" in marks):
        server.invalid("image", "The server has neither an image nor a root volume.")
    elif marks.count(0) + isinstance(image, str) > 1:
        hint = "A mapping with no boot_index is a root disk: give a data disk boot_index -1."
        server.invalid("block_device_mapping_v2", "The server has more than one root disk.", hint)
