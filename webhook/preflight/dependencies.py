"""Which variables are made from each place in a request body."""

from webhook.compute.resources import LOCAL_DISKS_SPEC
from webhook.documents import DocumentPath
from webhook.policy.dependencies import FactPath

_LAYOUT = [("boot", "disks"), ("boot", "has_mapping"), ("boot", "volume_backed"), ("image",)]
_FLAVOR_SIZES = {
    "ram": "ram_mb",
    "vcpus": "vcpus",
    "disk": "disk_gb",
    "swap": "swap_mb",
    "OS-FLV-EXT-DATA:ephemeral": "ephemeral_gb",
}
_NO_BEARING = (  # keys of a mapping; ids are left to the lookups that they lead to
    "uuid", "volume_id", "snapshot_id", "delete_on_termination", "device_type", "disk_bus",
)  # fmt: skip


def facts_of(path: DocumentPath) -> list[FactPath]:
    """The facts, beside the body itself, that are made from this place in a body."""
    match path:
        case ("server", "name" | "metadata" | "networks", *_):
            return [("boot", *path[1:])]
        case ("server", "availability_zone"):
            return [("request", "availability_zone")]
        case ("server", "block_device_mapping" | "block_device_mapping_v2", *within):
            key = within[1] if len(within) > 1 else ""
            if field := {"volume_size": "size_gb", "volume_type": "volume_type"}.get(str(key)):
                return [("boot", "disks", field)]
            return [] if key in _NO_BEARING else [*_LAYOUT]
        case ("flavor", str(key)) if key in _FLAVOR_SIZES:
            return [("flavor", _FLAVOR_SIZES[key]), ("flavor", "resources")]
        case ("flavor", str(key)):
            return [("flavor", key.removeprefix("os-flavor-access:"))]
        case ("extra_specs", *within):
            paths: list[FactPath] = [("change", "set", *within), ("flavor", "extra_specs", *within)]
            if not within or str(within[0]).startswith("resources"):
                paths.append(("flavor", "resources"))
            if not within or str(within[0]).strip().lower() == LOCAL_DISKS_SPEC:
                paths.append(("flavor", "local_disks"))
            return paths
        case ("addTenantAccess", _):
            return [("change", "project_id")]
    return []
