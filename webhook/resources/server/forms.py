"""The forms that clients print a server in."""

import re

from webhook.model import Json
from webhook.resources.base.forms import (
    Converted,
    Sources,
    cells,
    is_brief,
    listed,
    parse_map,
    picked,
    renamed,
    same_keys,
)
from webhook.resources.server import (
    ATTACHED_VOLUMES,
    HOSTNAME,
    ON_HOST,
    POWER_STATE,
    ROOT_DEVICE,
    SERVER_FIELDS,
    is_in_down_cell,
)

_ATTRIBUTE_SOURCES: Sources = {field: {key} for field, (key, _) in SERVER_FIELDS.items()}
_SOURCES: Sources = {
    **same_keys("name", "status", "availability_zone", "metadata", "flavor", "project_id"),
    "image_id": {"image"},
    "volume_backed": {"volume_backed"},
    "volume_ids": {ATTACHED_VOLUMES},
    "deleted_volume_ids": {ATTACHED_VOLUMES},
    "created_at": {"created"},
    **_ATTRIBUTE_SOURCES,
    "networks": {"addresses"},
    "security_groups": {"security_groups"},
}
# What a full description may still lack. Only a recent Nova has pinned zones, so the lack of
# one is not worth a warning.
_FULL_SOURCES: Sources = {
    **{field: keys for field, keys in _ATTRIBUTE_SOURCES.items() if field != "pinned_zone"},
    "networks": {"addresses"},
    "security_groups": {"addresses"},  # Nova leaves out its own key when there are none
}
_COLUMNS = {
    "Status": "status",
    "Availability Zone": "availability_zone",
    "Pinned Availability Zone": "pinned_availability_zone",
    "Properties": "metadata",
    "Created At": "created",
    "User ID": "user_id",
    "Host": ON_HOST,
    "Power State": POWER_STATE,
    "Networks": "addresses",
    "Security Groups": "security_groups",
}
_SDK_KEYS = {
    "attached_volumes": ATTACHED_VOLUMES,
    "root_device_name": ROOT_DEVICE,
    "compute_host": ON_HOST,
    "instance_name": "OS-EXT-SRV-ATTR:instance_name",
    "is_locked": "locked",
}
_CLIENT_KEYS = {"volumes_attached": ATTACHED_VOLUMES, "properties": "metadata"}
_SHORT_KEYS = {"host": ON_HOST, "hostname": HOSTNAME, "power_state": POWER_STATE}
# Every export of `nova-admission inventory` has these keys.
_EXPORTED_KEYS = frozenset(
    {
        "name",
        "tenant_id",
        "user_id",
        "status",
        "OS-EXT-AZ:availability_zone",
        "metadata",
        "image",
        "flavor",
        ATTACHED_VOLUMES,
    }
)
_HANDWRITTEN_DEFAULTS: Json = {"tags": [], "locked": False, "key_name": "", "server_groups": []}
# As old clients print them.
_POWER_STATES = {
    "NOSTATE": 0,
    "Running": 1,
    "Paused": 3,
    "Shutdown": 4,
    "Crashed": 6,
    "Suspended": 7,
}
_FLAVOR_COPY_KEYS = ("original_name", "vcpus", "ram", "disk", "ephemeral", "swap", "extra_specs")
_BOOTED_FROM_VOLUME = "N/A (booted from volume)"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_IMAGE_AND_ID = re.compile(rf".* \(({_UUID})\)", re.DOTALL)
_FLAVOR_AND_ID = re.compile(r"(.*) \(([^()]+)\)")


def server_from_row(row: Json) -> Converted:
    data = cells(row, _COLUMNS)
    if is_in_down_cell(data):
        return _server_in_down_cell(data)
    parse_map(data, "metadata")
    _parse_old_text(data)
    if not data.get(ON_HOST) and data.get("status") != "SHELVED_OFFLOADED":
        data.pop(ON_HOST, None)  # the column is also empty for a user who may not see hosts
    return listed(_SOURCES, data | _image_of_row(row) | _flavor_of_row(row))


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


def server_from_object(item: Json) -> Converted:
    if is_in_down_cell(item):
        return _server_in_down_cell(item)
    if is_brief(item) or ("vm_state" in item and item.get("status", "") is None):
        return listed(_SOURCES, picked(item, "id", "name"))
    is_printed = "hostId" in item or "vm_state" in item or item.keys() >= _EXPORTED_KEYS
    unknown: tuple[str, ...]
    if ATTACHED_VOLUMES in item and "metadata" in item and not _is_from_sdk(item):
        data, unknown = renamed(item, _SHORT_KEYS), ()  # the API's form, as in large inventories
    else:
        data, unknown = _converted(item)
        if is_printed:
            _drop_what_was_not_shown(data)
    if is_printed:
        return data, unknown + listed(_FULL_SOURCES, data)[1]
    if isinstance(volumes := data.get(ATTACHED_VOLUMES), list):
        data[ATTACHED_VOLUMES] = [
            {"delete_on_termination": False, **each} if isinstance(each, dict) else each
            for each in volumes
        ]
    return _HANDWRITTEN_DEFAULTS | data, unknown


def _is_from_sdk(item: Json) -> bool:
    """Ansible prints the SDK's objects without their `location`."""
    return not item.keys().isdisjoint(("location", "vm_state", "max_count"))


def _converted(item: Json) -> Converted:
    image, flavor = item.get("image"), item.get("flavor")
    data = renamed(item, _SDK_KEYS | _CLIENT_KEYS | _SHORT_KEYS)
    if isinstance(created := item.get("created_at"), str):
        data.setdefault("created", created)
    unknown: tuple[str, ...] = ()
    if "metadata" not in item:
        parse_map(data, "metadata")
        if not isinstance(data.get("metadata", {}), dict):
            data["metadata"], unknown = {}, ("metadata",)
    if ATTACHED_VOLUMES in data and ATTACHED_VOLUMES not in item:
        data[ATTACHED_VOLUMES] = _attachments(data[ATTACHED_VOLUMES])
    # The SDK, and so Ansible, print no image as an object with no id.
    if image == _BOOTED_FROM_VOLUME or (
        isinstance(image, dict) and _is_from_sdk(item) and not image.get("id")
    ):
        data["image"] = ""
    elif isinstance(image, str) and (named := _IMAGE_AND_ID.fullmatch(image)):
        data["image"] = named[1]
    if flavor:
        data["flavor"] = _flavor_of_server(flavor)
    _parse_old_text(data)
    return data, unknown


def _drop_what_was_not_shown(data: Json) -> None:
    """The SDK, and so the client, print null for a key that Nova's answer did not have."""
    for key in (HOSTNAME, POWER_STATE, "user_id", "locked", "server_groups", "addresses", "tags"):
        if data.get(key) is None:
            data.pop(key, None)
    # Whoever is shown the instance name is shown the host, and then null means no host.
    if not (data.get(ON_HOST) or data.get("OS-EXT-SRV-ATTR:instance_name")):
        data.pop(ON_HOST, None)
    # The SDK makes up empty tags. A flavor with a name proves a microversion that shows them.
    flavor = data.get("flavor")
    if data.get("tags") == [] and not (isinstance(flavor, dict) and "original_name" in flavor):
        del data["tags"]


def _parse_old_text(data: Json) -> None:
    """Replace the values that an old client printed as text, even in JSON."""
    if isinstance(state := data.get(POWER_STATE), str):
        data[POWER_STATE] = _POWER_STATES.get(state, state)
    if isinstance(text := data.get("addresses"), str):  # private=10.0.0.5, fd00::5; public=...
        data["addresses"] = {each.rpartition("=")[0]: [] for each in text.split("; ") if each}
    if isinstance(text := data.get("security_groups"), str):
        data["security_groups"] = re.findall(r"^name='(.*)'$", text, re.MULTILINE) or text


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
        return picked(flavor, *(_FLAVOR_COPY_KEYS if flavor.get("original_name") else ["id"]))
    return flavor


def _server_in_down_cell(item: Json) -> Converted:
    data = renamed(item, {"tenant_id": "project_id", "created_at": "created"})
    known = picked(data, "id", "project_id", "created")
    return listed(_SOURCES, {key: value for key, value in known.items() if value})
