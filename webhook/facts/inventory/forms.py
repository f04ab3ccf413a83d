"""Converts what the `openstack` client and openstacksdk print to the form that the APIs show.

An entry written by hand may leave a field out to mean that it is empty. A listing leaves a field
out although the cloud has a value for it, so each conversion also names the fields of the fact
that are unknown.
"""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from webhook.compute.operations.mogan import is_mogan
from webhook.compute.resources.servers import ATTACHED_VOLUMES, ROOT_DEVICE
from webhook.model import Json
from webhook.model.resources import Kind

Converted: TypeAlias = tuple[Json, tuple[str, ...]]  # the API's form, and the unknown fields

# For each kind: the fields of its fact, and the API's keys that each one needs.
_SOURCES: Mapping[Kind, Mapping[str, set[str]]] = {
    Kind.FLAVOR: {
        "name": {"name"},
        "vcpus": {"vcpus"},
        "ram_mb": {"ram"},
        "disk_gb": {"disk"},
        "ephemeral_gb": {"ephemeral"},
        "swap_mb": {"swap"},
        "rxtx_factor": {"rxtx_factor"},
        "is_public": {"is_public"},
        "disabled": {"disabled"},
        "extra_specs": {"extra_specs"},
        "local_disks": {"extra_specs"},
        "resources": {"extra_specs", "vcpus", "ram", "disk", "ephemeral", "swap"},
    },
    Kind.IMAGE: {
        **{key: {key} for key in ("name", "owner", "visibility", "properties", "updated_at")},
        "min_disk_gb": {"min_disk"},
        "size_bytes": {"size"},
        "virtual_size_bytes": {"virtual_size"},
    },
    Kind.VOLUME: {
        "size_gb": {"size"},
        "volume_type": {"volume_type"},
        "image": {"volume_image_metadata"},
    },
    Kind.SNAPSHOT: {"size_gb": {"size"}, "volume_id": {"volume_id"}},
    Kind.VOLUME_TYPE: {},
    Kind.SERVER: {
        **{key: {key} for key in ("name", "status", "availability_zone", "metadata", "flavor")},
        "project_id": {"project_id"},
        "image_id": {"image"},
        "volume_backed": {"volume_backed"},
        "volume_ids": {ATTACHED_VOLUMES},
        "created_at": {"created"},
    },
}

# The columns of `openstack ... list` that are read, and the API's key for each.
_COMMON_COLUMNS = {"ID": "id", "Name": "name", "Project ID": "project_id"}
_COLUMNS: Mapping[Kind, Mapping[str, str]] = {
    Kind.FLAVOR: {
        "VCPUs": "vcpus",
        "RAM": "ram",
        "Disk": "disk",
        "Ephemeral": "ephemeral",
        "Swap": "swap",
        "RXTX Factor": "rxtx_factor",
        "Is Public": "is_public",
        "Properties": "extra_specs",
    },
    Kind.IMAGE: {"Size": "size", "Visibility": "visibility", "Project": "owner"},
    Kind.VOLUME: {
        "Size": "size",
        "Type": "volume_type",
        "Bootable": "bootable",
        "Attached to": "attachments",
    },
    Kind.SNAPSHOT: {"Size": "size", "Volume": "volume_id"},
    Kind.VOLUME_TYPE: {},
    Kind.SERVER: {
        "Status": "status",
        "Availability Zone": "availability_zone",
        "Pinned Availability Zone": "pinned_availability_zone",
        "Properties": "metadata",
        "Created At": "created",
    },
}

_SDK_SERVER_KEYS = {
    "attached_volumes": ATTACHED_VOLUMES,
    "root_device_name": ROOT_DEVICE,
}
_CLIENT_SERVER_KEYS = {"volumes_attached": ATTACHED_VOLUMES, "properties": "metadata"}
_FLAVOR_COPY_KEYS = ("original_name", "vcpus", "ram", "disk", "ephemeral", "swap", "extra_specs")
_SDK_IMAGE_PROPERTIES = {
    "needs_config_drive": "img_config_drive",
    "needs_secure_boot": "os_secure_boot",
    "has_auto_disk_config": "auto_disk_config",
    "is_hw_boot_menu_enabled": "hw_boot_menu",
    "is_hw_vif_multiqueue_enabled": "hw_vif_multiqueue_enabled",
}
_SDK_IMAGE_ATTRIBUTES = frozenset(
    {"location", "owner_id", "is_hidden", "is_protected", "hash_algo", "hash_value"}
)
# Attributes of Glance's that the client and the SDK show among the custom properties.
_MISPLACED_IMAGE_ATTRIBUTES = frozenset(
    {"os_hidden", "os_hash_algo", "os_hash_value", "direct_url", "locations", "stores", "self"}
)

_BOOTED_FROM_VOLUME = "N/A (booted from volume)"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_IMAGE_AND_ID = re.compile(rf".* \(({_UUID})\)", re.DOTALL)
_FLAVOR_AND_ID = re.compile(r"(.*) \(([^()]+)\)")
# Old clients print a map as `a='1', b='2'`, even in JSON.
_PAIR = re.compile(r"(.+?)='(.*?)'(?:, (?=[^']+=')|\Z)", re.DOTALL)


def to_api(kind: Kind, item: Json) -> Converted:
    """An entry in any form as its API shows it."""
    if is_mogan(item):
        return item, ()
    if "ID" in item and "id" not in item:
        return _from_row(kind, item)
    convert = _CONVERTERS.get(kind)
    return convert(item) if convert else (item, ())


def _partial(kind: Kind, data: Json) -> Converted:
    """`data` is from a listing, so every field that it does not give is unknown."""
    return data, tuple(field for field, keys in _SOURCES[kind].items() if not keys <= data.keys())


def _from_row(kind: Kind, row: Json) -> Converted:
    """A row of `openstack ... list`, with any choice of columns."""
    columns = {**_COMMON_COLUMNS, **_COLUMNS[kind]}
    data = {key: row[column] for column, key in columns.items() if column in row}
    if kind == Kind.FLAVOR:
        # No column shows this. Only a database edit disables a flavor, and Nova then refuses it.
        data["disabled"] = False
        _parse_map(data, "extra_specs")
    elif kind == Kind.SERVER:
        if is_in_down_cell(data):
            return _server_in_down_cell(data)
        _parse_map(data, "metadata")
        data |= _image_of_row(row) | _flavor_of_row(row)
    return _partial(kind, data)


def _image_of_row(row: Json) -> Json:
    """The column `Image` holds a name, or an id when the client was told not to look names up."""
    if _BOOTED_FROM_VOLUME in (row.get("Image ID"), row.get("Image Name"), row.get("Image")):
        return {"image": "", "volume_backed": True}
    image = row.get("Image ID") or row.get("Image")
    return {"image": image} if re.fullmatch(_UUID, str(image)) else {}


def _flavor_of_row(row: Json) -> Json:
    if flavor_id := row.get("Flavor ID"):
        return {"flavor": {"id": flavor_id}}
    name = row.get("Flavor") or row.get("Flavor Name")
    return {"flavor": {"original_name": name}} if name else {}


def _flavor(item: Json) -> Converted:
    data = _renamed(item, {"properties": "extra_specs", "is_disabled": "disabled"})
    _parse_map(data, "extra_specs")
    # The SDK fills in 0 for sizes that it was not given, which no flavor of Nova's can have.
    from_sdk = "original_name" in item and (item.get("vcpus"), item.get("ram")) == (0, 0)
    from_api = "links" in item and item.keys() <= {"id", "name", "description", "links"}
    if from_sdk or from_api:
        return _partial(Kind.FLAVOR, _only(item, "id", "name"))
    return data, ()


def _image(item: Json) -> Converted:
    if "minDisk" in item and "OS-EXT-IMG-SIZE:size" in item:  # Nova's own /images
        keys = {"minDisk": "min_disk", "OS-EXT-IMG-SIZE:size": "size", "metadata": "properties"}
        return _partial(Kind.IMAGE, _renamed(_only(item, "id", "name", *keys), keys))
    if _is_brief(item):
        return _partial(Kind.IMAGE, _only(item, "id", "name"))
    from_sdk = (
        isinstance(item.get("location"), dict) or {"is_hidden", "is_protected"} <= item.keys()
    )
    if not (from_sdk or ("properties" in item and "schema" in item)):
        return item, ()
    data = _renamed(item, _SDK_IMAGE_PROPERTIES)
    data = {key: value for key, value in data.items() if key not in _SDK_IMAGE_ATTRIBUTES}
    _parse_map(data, "properties")
    if isinstance(custom := data.get("properties"), dict):
        data["properties"] = {
            k: v for k, v in custom.items() if k not in _MISPLACED_IMAGE_ATTRIBUTES
        }
    return data, ()


def _volume(item: Json) -> Converted:
    if _is_brief(item) or ("location" in item and item.get("size", 0) is None):
        return _partial(Kind.VOLUME, _only(item, "id"))
    data = _renamed(item, {"is_bootable": "bootable"})
    if isinstance(client_type := item.get("type"), str):
        data.setdefault("volume_type", client_type)
    return data, ()


def _server(item: Json) -> Converted:
    if is_in_down_cell(item):
        return _server_in_down_cell(item)
    if ATTACHED_VOLUMES in item and "metadata" in item and "location" not in item:
        return item, ()  # the API's own form, which large inventories have
    if _is_brief(item) or ("vm_state" in item and item.get("status", "") is None):
        return _partial(Kind.SERVER, _only(item, "id", "name"))

    image, flavor = item.get("image"), item.get("flavor")
    data = _renamed(item, _SDK_SERVER_KEYS | _CLIENT_SERVER_KEYS)
    if isinstance(created := item.get("created_at"), str):
        data.setdefault("created", created)
    unknown: tuple[str, ...] = ()
    if "metadata" not in item:
        _parse_map(data, "metadata")
        if not isinstance(data.get("metadata", {}), dict):
            data["metadata"], unknown = {}, ("metadata",)
    if ATTACHED_VOLUMES in data and ATTACHED_VOLUMES not in item:
        data[ATTACHED_VOLUMES] = _attachments(data[ATTACHED_VOLUMES])
    if image == _BOOTED_FROM_VOLUME or (
        isinstance(image, dict) and "location" in item and not image.get("id")
    ):
        data["image"] = ""
    elif isinstance(image, str) and (named := _IMAGE_AND_ID.fullmatch(image)):
        data["image"] = named[1]
    if flavor:
        data["flavor"] = _flavor_of_server(flavor)
    return data, unknown


def _attachments(shown: Json) -> list[Json] | None:
    """A server's volumes, which may be objects, bare ids, or an old client's `id='...'` text."""
    if isinstance(shown, str):
        shown = re.findall(r"\bid='(.+?)'", shown)
    if not isinstance(shown, list):
        return None
    return [each if isinstance(each, dict) else {"id": str(each)} for each in shown]


def _flavor_of_server(flavor: Json) -> Json:
    if isinstance(flavor, str):
        if not (named := _FLAVOR_AND_ID.fullmatch(flavor)):
            return {"id": flavor}
        name, flavor_id = named.groups()
        # From microversion 2.47 Nova shows no id, and the client repeats the name in its place.
        return {"original_name": name} if name == flavor_id else {"id": flavor_id}
    if isinstance(flavor, dict) and "is_disabled" in flavor:  # the SDK's, with made-up fields
        return _only(flavor, *(_FLAVOR_COPY_KEYS if flavor.get("original_name") else ["id"]))
    return flavor


def is_in_down_cell(server: Json) -> bool:
    """From microversion 2.69, Nova lists such a server with little but its id and project."""
    return server.get("status") == "UNKNOWN" and not server.get("name")


def _server_in_down_cell(item: Json) -> Converted:
    data = _renamed(item, {"tenant_id": "project_id", "created_at": "created"})
    known = _only(data, "id", "project_id", "created")
    return _partial(Kind.SERVER, {key: value for key, value in known.items() if value})


def _is_brief(item: Json) -> bool:
    """Whether it is from a listing without /detail."""
    return "links" in item and item.keys() <= {"id", "name", "links"}


def _only(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if key in item}


def _renamed(item: Json, names: Mapping[str, str]) -> Json:
    """A copy with these keys renamed. Where both names are there, the API's wins."""
    data = dict(item)
    for name, api_name in names.items():
        if name in data:
            data.setdefault(api_name, data.pop(name))
    return data


def _parse_map(data: Json, key: str) -> None:
    """Replace a map that an old client printed as text. Other text stays as it is."""
    if isinstance(text := data.get(key), str):
        pairs = _PAIR.findall(text)
        if ", ".join(f"{name}='{value}'" for name, value in pairs) == text:
            data[key] = dict(pairs)


_CONVERTERS: Mapping[Kind, Callable[[Json], Converted]] = {
    Kind.FLAVOR: _flavor,
    Kind.IMAGE: _image,
    Kind.VOLUME: _volume,
    Kind.SERVER: _server,
}
