"""The properties of the resource types that preflight follows, with Heat's names and types."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from webhook.model import Json, did_you_mean
from webhook.tools.preflight.parameters import number
from webhook.tools.preflight.report import FindingKind, StackReport
from webhook.tools.preflight.values import Location, Unknown, first_unknown

PropertyType: TypeAlias = Literal["text", "int", "number", "bool", "list", "map", "any"]


@dataclass(frozen=True)
class PropertyMap:
    """A map of properties. As a property's type, it means a list of such maps."""

    types: Mapping[str, "PropertyType | PropertyMap"]
    required: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)


def _all(kind: PropertyType | PropertyMap, names: str) -> dict[str, PropertyType | PropertyMap]:
    return dict.fromkeys(names.split(), kind)


FLAVOR = PropertyMap(
    _all("text", "name flavorid")
    | _all("int", "ram vcpus disk swap ephemeral")
    | _all("number", "rxtx_factor")
    | _all("bool", "is_public")
    | _all("map", "extra_specs")
    | _all("list", "tenants"),
    required=("ram", "vcpus"),
    aliases={"flavor_id": "flavorid", "memory": "ram", "storage": "disk"},
)
_MAPPING = PropertyMap(
    _all("text", "device_name volume_id snapshot_id")
    | {"volume_size": "int", "delete_on_termination": "bool"},
    required=("device_name",),
)
_MAPPING_V2 = PropertyMap(
    {**_MAPPING.types}
    | _all("text", "image ephemeral_format device_type disk_bus volume_type")
    | _all("int", "swap_size ephemeral_size boot_index"),
    aliases={"image_id": "image"},
)
_NETWORK = PropertyMap(
    _all("text", "network port subnet fixed_ip floating_ip allocate_network tag")
    | {"port_extra_properties": "map"},
    aliases={"uuid": "network"},
)
SERVER = PropertyMap(
    _all("text", "name flavor image key_name availability_zone admin_pass diskConfig user_data")
    | _all("text", "user_data_format reservation_id")
    | _all("map", "metadata scheduler_hints personality")
    | _all("list", "security_groups tags")
    | _all("any", "flavor_update_policy image_update_policy user_data_update_policy admin_user")
    | _all("any", "software_config_transport deployment_swift_data")
    | _all("bool", "config_drive")
    | _all(_NETWORK, "networks")
    | _all(_MAPPING, "block_device_mapping")
    | _all(_MAPPING_V2, "block_device_mapping_v2"),
    required=("flavor",),
    aliases={"flavor_id": "flavor"},
)
VOLUME = PropertyMap(
    _all("text", "image snapshot_id source_volid backup_id volume_type")
    | _all("any", "name description availability_zone metadata scheduler_hints")
    | _all("any", "read_only multiattach")
    | {"size": "int"},
    aliases={"imageRef": "image"},
)
RESOURCE_GROUP = PropertyMap(
    _all("any", "removal_policies removal_policies_mode")
    | {"count": "int", "index_var": "text", "resource_def": "map"},
    required=("resource_def",),
)
SCALING_GROUP = PropertyMap(
    _all("int", "min_size max_size desired_capacity")
    | _all("any", "cooldown rolling_updates")
    | {"resource": "map"},
    required=("resource", "min_size", "max_size"),
)
CHAIN = PropertyMap(
    {"resources": "list", "resource_properties": "map", "concurrent": "any"},
    required=("resources",),
)

_PLACEHOLDERS = {"int": 1, "number": 1.0, "bool": True, "list": [], "map": {}}
_WANTED = {
    "text": "text",
    "int": "a whole number",
    "number": "a number",
    "bool": "true or false",
    "list": "a list",
    "map": "a map",
}


class Properties:
    """A map of properties, checked against their types. A bad value is reported, and is Unknown."""

    def __init__(
        self,
        shape: PropertyMap,
        given: Json,
        location: Location,
        report: StackReport,
        resource: str,
    ) -> None:
        self.location, self.report, self.resource = location, report, resource
        self._values: dict[str, Json] = {}
        self._written: dict[str, str] = {}
        if isinstance(given, Unknown):
            given = dict.fromkeys(shape.types, given)
        for written, value in given.items():
            name = shape.aliases.get(written, written)
            if name not in shape.types:
                hint = did_you_mean(name, shape.types)
                self.add("invalid", written, f"There is no property {written}.", hint)
            elif value is None or (value == "" and shape.types[name] == "text"):
                continue
            elif name in self._values:
                self.add(
                    "invalid", written, f"{written} and {self._written[name]} are one property."
                )
            else:
                self._written[name] = written
                self._values[name] = self._typed(name, value, shape.types[name])
        for name in shape.required:
            if name not in self._values:
                missing = self.invalid(name, f"The property {name} is required.")
                self._values[name] = self._typed(name, missing, shape.types[name])

    def get(self, name: str, default: Json = None) -> Json:
        return self._values.get(name, default)

    def at(self, name: str, *steps: str | int) -> Location:
        return self.location.at(self._written.get(name, name), *steps)

    def add(self, kind: FindingKind, name: str, message: str, hint: str = "") -> None:
        self.report.add(kind, self.at(name), message, hint, self.resource)

    def invalid(self, name: str, message: str, hint: str = "") -> Unknown:
        self.add("invalid", name, message, hint)
        return Unknown(f"the property {name} is invalid")

    def _typed(self, name: str, value: Json, kind: PropertyType | PropertyMap) -> Json:
        if isinstance(kind, PropertyMap):
            return self._items(name, self._typed(name, value, "list"), kind)
        if not isinstance(value, Unknown):
            try:
                return _convert(value, kind)
            except ValueError:
                value = self.invalid(name, f"The property {name} must be {_WANTED[kind]}.")
        return replace(value, placeholder=_PLACEHOLDERS.get(kind, "unknown"))

    def _items(self, name: str, items: Json, shape: PropertyMap) -> Json:
        if isinstance(items, Unknown):
            return items
        if not all(isinstance(item, dict) for item in items):
            unknown = first_unknown([item for item in items if not isinstance(item, dict)])
            unknown = unknown or self.invalid(name, f"Each item of {name} must be a map.")
            return replace(unknown, placeholder=[])
        return [
            Properties(shape, item, self.at(name, index), self.report, self.resource)
            for index, item in enumerate(items)
        ]


def _convert(value: Json, kind: PropertyType) -> Json:
    match kind, value:
        case "text", str() | int():
            return str(value)
        case "int", str():
            return number(int(value))
        case "int", _:
            return int(number(value))
        case "number", _:
            return float(number(value))
        case "bool", bool() | str() if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        case ("list", list()) | ("map", dict()) | ("any", _):
            return value
    raise ValueError


def as_text(value: Json) -> Json:
    """A metadata value as Heat sends it: anything but text becomes JSON."""
    return first_unknown(value) or (value if isinstance(value, str) else json.dumps(value))
