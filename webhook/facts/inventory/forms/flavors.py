"""The printed forms of flavors."""

from webhook.facts.inventory.forms.form import (
    Converted,
    Form,
    Sources,
    cells,
    listed,
    only,
    parse_map,
    renamed,
)
from webhook.model import Json

_SOURCES: Sources = {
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
}
_COLUMNS = {
    "VCPUs": "vcpus",
    "RAM": "ram",
    "Disk": "disk",
    "Ephemeral": "ephemeral",
    "Swap": "swap",
    "RXTX Factor": "rxtx_factor",
    "Is Public": "is_public",
    "Properties": "extra_specs",
}


def _row(row: Json) -> Converted:
    # No column shows this. Only a database edit disables a flavor, and Nova then refuses it.
    data = cells(row, _COLUMNS) | {"disabled": False}
    parse_map(data, "extra_specs")
    return listed(_SOURCES, data)


def _flavor(item: Json) -> Converted:
    data = renamed(item, {"properties": "extra_specs", "is_disabled": "disabled"})
    parse_map(data, "extra_specs")
    # The SDK fills in 0 for sizes that it was not given, which no flavor of Nova's can have.
    from_sdk = "original_name" in item and (item.get("vcpus"), item.get("ram")) == (0, 0)
    from_api = "links" in item and item.keys() <= {"id", "name", "description", "links"}
    if from_sdk or from_api:
        return listed(_SOURCES, only(item, "id", "name"))
    return data, ()


FLAVOR = Form(_flavor, _row)
