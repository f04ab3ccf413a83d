"""What each form that tests/data/inventory/record.py saves must say."""

from webhook.facts.inventory import load_inventory
from webhook.facts.inventory.kinds import LISTS
from webhook.model import Caller

ADMIN = Caller(roles=("admin",))

_FLAVOR_LIST = "swap_mb rxtx_factor extra_specs local_disks resources"
_BRIEF_FLAVOR = f"{_FLAVOR_LIST} vcpus ram_mb disk_gb ephemeral_gb is_public disabled"
_LONG_IMAGE_LIST = "min_disk_gb virtual_size_bytes properties updated_at"
_LONG_SERVER_LIST = "project_id volume_ids created_at"
_SERVER_LIST = f"{_LONG_SERVER_LIST} availability_zone metadata"
_BRIEF_SERVER = f"{_SERVER_LIST} status flavor image_id volume_backed"

# The fields that a form does not give. Every other form gives them all.
UNKNOWN = {
    "flavors/api-brief": _BRIEF_FLAVOR,
    "flavors/sdk-brief": _BRIEF_FLAVOR,
    "flavors/client-list": _FLAVOR_LIST,
    "images/client-list": f"{_LONG_IMAGE_LIST} owner visibility size_bytes",
    "images/client-list-long": _LONG_IMAGE_LIST,
    "volumes/api-brief": "size_gb image volume_type",
    "volumes/sdk-brief": "size_gb image volume_type",
    "volumes/client-list": "image volume_type",
    "volumes/client-list-long": "image",
    "snapshots/client-list": "volume_id",
    "servers/api-brief": _BRIEF_SERVER,
    "servers/sdk-brief": _BRIEF_SERVER,
    "servers/client-list": _SERVER_LIST,
    "servers/client-list-long": _LONG_SERVER_LIST,
}
# A row that shows an image does not prove that the root is local, and may show only its name.
_UNKNOWN_WITH_AN_IMAGE = {
    "servers/client-list": "volume_backed image_id",
    "servers/client-list-long": "volume_backed",
}


def check_form(path, truth):
    """Each fact in the file equals `truth(kind, id)`, but for the fields that its form lacks."""
    form, kind = f"{path.parent.name}/{path.stem}", LISTS[path.parent.name]
    flavors = [path.parents[1] / "flavors/api-list.json"] if kind == "server" else []
    inventory = load_inventory([*flavors, path])
    facts = list(inventory.all(kind))
    assert facts, form
    for fact in facts:
        whole = truth(kind, fact["id"])
        unknown = UNKNOWN.get(form, "").split()
        if whole.get("image_id"):
            unknown += _UNKNOWN_WITH_AN_IMAGE.get(form, "").split()
        expected = {key: value for key, value in whole.items() if key not in unknown}
        if "flavor" in expected:  # an inventory also knows the id, which Nova leaves out
            expected["flavor"] = expected["flavor"] | {"id": fact["flavor"]["id"]}
        assert fact == expected, form
    assert bool(inventory.warnings) == (form in UNKNOWN), form
