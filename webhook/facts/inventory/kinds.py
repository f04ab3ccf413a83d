"""The kinds of entry, and how to tell an entry's kind when the file does not say it."""

import re

from webhook.model import Json
from webhook.model.resources import Kind

# The inventory's lists, and the kind of entry in each.
LISTS = {
    kind.collection: kind
    for kind in (
        *(Kind.FLAVOR, Kind.IMAGE, Kind.VOLUME, Kind.SNAPSHOT, Kind.VOLUME_TYPE, Kind.SERVER),
        *(Kind.SERVER_GROUP, Kind.PROJECT, Kind.NETWORK, Kind.PORT, Kind.SECURITY_GROUP),
    )
}
# What Nova's API and Ansible's modules call some lists.
OTHER_NAMES = {"services": "hosts", "compute_services": "hosts", "volume_snapshots": "snapshots"}
# The key around the object in an API's answer about one thing, and the list that it belongs in.
WRAPPERS = {name.removesuffix("s"): name for name in LISTS}

# An entry belongs in the first list for which it has all the keys of one group. Commas
# separate the keys of a group.
_SIGNATURES = {
    "image_members": ("member_id", "Member ID"),
    "projects": ("is_domain,domain_id", "Domain ID,Enabled"),  # early: its extra keys may be any
    "rbac_policies": ("object_id,action",),
    "hosts": ("binary,host", "Binary,Host", "Host,Zone,Status"),
    "aggregates": ("hosts,availability_zone", "Availability Zone,Hosts", "Availability Zone,UUID"),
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
    "server_groups": ("members,policy", "members,policies", "member_ids", "Policy", "Policies"),
    "ports": ("network_id,mac_address", "network_id,device_id", "MAC Address"),
    "networks": ("subnets", "subnet_ids", "router:external", "Subnets"),
    "security_groups": ("security_group_rules", "rules,stateful", "rules,revision_number"),
}
_KEY_GROUPS = [
    (set(group.split(",")), name) for name, groups in _SIGNATURES.items() for group in groups
]
# These rows of `openstack ... list` have no column of their own, so all columns must match.
_ROWS = {
    frozenset({"project_id", "volume_type_id"}): "default_types",
    frozenset({"ID", "Name", "Availability Zone"}): "aggregates",
    frozenset({"ID", "Name", "Description", "Status", "Size"}): "snapshots",
    frozenset({"ID", "Name", "Is Public"}): "volume_types",
    frozenset({"ID", "Name", "Is Public", "Description", "Properties"}): "volume_types",
    frozenset({"ID", "Name", "Description", "Project", "Tags"}): "security_groups",
    frozenset({"ID", "Name", "Description", "Project", "Tags", "Shared"}): "security_groups",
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
