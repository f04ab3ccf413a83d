"""The printed forms of images, volumes, snapshots and volume types."""

from webhook.facts.inventory.forms.form import (
    Converted,
    Form,
    Sources,
    as_it_is,
    cells,
    is_brief,
    listed,
    only,
    parse_map,
    renamed,
    rows_of,
    same_keys,
    split_list,
)
from webhook.model import Json

_IMAGE_SOURCES: Sources = {
    **same_keys("name", "owner", "visibility", "properties", "updated_at"),
    **same_keys("tags", "disk_format", "status", "created_at"),
    "min_disk_gb": {"min_disk"},
    "size_bytes": {"size"},
    "virtual_size_bytes": {"virtual_size"},
}
_IMAGE_COLUMNS = {
    "Size": "size",
    "Visibility": "visibility",
    "Project": "owner",
    "Tags": "tags",
    "Disk Format": "disk_format",
    "Status": "status",
}
_VOLUME_SOURCES: Sources = {
    "size_gb": {"size"},
    "volume_type": {"volume_type"},
    "image": {"volume_image_metadata"},
}
_VOLUME_COLUMNS = {
    "Size": "size",
    "Type": "volume_type",
    "Bootable": "bootable",
    "Attached to": "attachments",
}
_SNAPSHOT_SOURCES: Sources = {"size_gb": {"size"}, "volume_id": {"volume_id"}}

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


def _image_row(row: Json) -> Converted:
    data = cells(row, _IMAGE_COLUMNS)
    split_list(data, "tags")
    return listed(_IMAGE_SOURCES, data)


def _image(item: Json) -> Converted:
    if "minDisk" in item and "OS-EXT-IMG-SIZE:size" in item:  # Nova's own /images
        keys = {"minDisk": "min_disk", "OS-EXT-IMG-SIZE:size": "size", "metadata": "properties"}
        keys["created"] = "created_at"
        return listed(_IMAGE_SOURCES, renamed(only(item, "id", "name", *keys), keys))
    if is_brief(item):
        return listed(_IMAGE_SOURCES, only(item, "id", "name"))
    from_sdk = (
        isinstance(item.get("location"), dict) or {"is_hidden", "is_protected"} <= item.keys()
    )
    if not (from_sdk or ("properties" in item and "schema" in item)):
        return {"tags": [], **item}, ()
    data = renamed(item, _SDK_IMAGE_PROPERTIES)
    data = {key: value for key, value in data.items() if key not in _SDK_IMAGE_ATTRIBUTES}
    parse_map(data, "properties")
    split_list(data, "tags")
    if isinstance(custom := data.get("properties"), dict):
        data["properties"] = {
            k: v for k, v in custom.items() if k not in _MISPLACED_IMAGE_ATTRIBUTES
        }
    return data, ()


def _volume(item: Json) -> Converted:
    from_sdk = "location" in item or "is_bootable" in item  # Ansible leaves `location` out
    if is_brief(item) or (from_sdk and item.get("size", 0) is None):
        return listed(_VOLUME_SOURCES, only(item, "id"))
    data = renamed(item, {"is_bootable": "bootable"})
    if isinstance(client_type := item.get("type"), str):
        data.setdefault("volume_type", client_type)
    return data, ()


IMAGE = Form(_image, _image_row)
VOLUME = Form(_volume, rows_of(_VOLUME_SOURCES, _VOLUME_COLUMNS))
SNAPSHOT = Form(as_it_is, rows_of(_SNAPSHOT_SOURCES, {"Size": "size", "Volume": "volume_id"}))
VOLUME_TYPE = Form(as_it_is, rows_of({}, {}))
