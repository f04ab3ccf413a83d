"""The kinds of entry, and how to tell an entry's kind when the file does not say it."""

import re

from webhook.model import Json
from webhook.model.resources import Kind

# The inventory's lists, and the kind of entry in each.
LISTS = {
    kind.collection: kind
    for kind in (Kind.FLAVOR, Kind.IMAGE, Kind.VOLUME, Kind.SNAPSHOT, Kind.VOLUME_TYPE, Kind.SERVER)
}
# The key around the object in an API's answer about one thing, and the list that it belongs in.
WRAPPERS = {
    "flavor": "flavors",
    "image": "images",
    "volume": "volumes",
    "snapshot": "snapshots",
    "volume_type": "volume_types",
    "server": "servers",
}

# An entry belongs in the first list for which it has all the keys of one group. Commas
# separate the keys of a group.
_SIGNATURES = {
    "image_members": ("member_id", "Member ID"),
    "servers": ("flavor", "flavor_uuid", "addresses", "Flavor", "Flavor Name", "Networks", "Image"),
    "flavor_access": ("flavor_id,tenant_id",),
    "flavors": ("vcpus", "ram", "uuid,resources", "VCPUs", "RAM"),
    "images": ("disk_format", "min_disk", "minDisk", "visibility", "Disk Format", "Visibility"),
    "volumes": ("attachments,size", "bootable", "volume_image_metadata", "Attached to", "Bootable"),
    "snapshots": ("volume_id,size", "Volume,Size"),
    "volume_types": (
        "qos_specs_id",
        "os-volume-type-access:is_public",
        "is_public,extra_specs",
        "is_public,access_project_ids",
    ),
}
_KEY_GROUPS = [
    (set(group.split(",")), name) for name, groups in _SIGNATURES.items() for group in groups
]
# These rows of `openstack ... list` have no column of their own, so all columns must match.
_ROWS = {
    frozenset({"ID", "Name", "Description", "Status", "Size"}): "snapshots",
    frozenset({"ID", "Name", "Is Public"}): "volume_types",
    frozenset({"ID", "Name", "Is Public", "Description", "Properties"}): "volume_types",
}
_IMAGE_STATUSES = ("active", "queued", "saving", "uploading", "importing", "deactivated", "killed")
_OWN_URL = re.compile(r"/(flavors|images|volumes|servers)/[^/]+$")


def list_for(item: Json) -> str | None:
    """The key of an inventory that this entry belongs under, if its own keys tell."""
    if not isinstance(item, dict):
        return None
    keys = item.keys()
    if len(keys) == 1:
        return WRAPPERS.get(next(iter(keys)))
    for group, name in _KEY_GROUPS:
        if group <= keys:
            return name
    if keys == {"ID", "Name", "Status"} and item["Status"] in _IMAGE_STATUSES:
        return "images"
    match item.get("links"):
        case [{"href": str(url)}, *_] if own := _OWN_URL.search(url):
            return own[1]
    return _ROWS.get(frozenset(keys))
