"""Flavors in an inventory, and the forms that clients print them in."""

from collections.abc import Collection, Mapping
from functools import partial

from webhook.model import Caller, Gap, Json, nearest
from webhook.resources.base.entries import Entry
from webhook.resources.base.forms import (
    Converted,
    Sources,
    cells,
    listed,
    parse_map,
    picked,
    renamed,
)
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.stored import Grants, Loading, Table, links_to, stored
from webhook.resources.flavor import (
    FLAVOR,
    FLAVOR_ID,
    FLAVOR_NAME,
    SIZES,
    Flavor,
    Taken,
    read_flavor,
)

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
_FLAVOR_KEYS = (
    *("id", "name", "description", "vcpus", "ram", "disk", "swap", "ephemeral", "rxtx_factor"),
    *("is_public", "disabled", "extra_specs", "local_disks", "links"),
    *("OS-FLV-EXT-DATA:ephemeral", "os-flavor-access:is_public", "OS-FLV-DISABLED:disabled"),
)
_CLIENT_FLAVOR_KEYS = ("properties", "is_disabled", "original_name", "access_project_ids")
# What rules and Nova's database call a flavor's sizes.
_SIZE_SYNONYMS = {
    "ram_mb": "ram",
    "memory_mb": "ram",
    "disk_gb": "disk",
    "root_gb": "disk",
    "swap_mb": "swap",
}


def _row(row: Json) -> Converted:
    # No column shows this. Only a database edit disables a flavor, and Nova then refuses it.
    data = cells(row, _COLUMNS) | {"disabled": False}
    parse_map(data, "extra_specs")
    return listed(_SOURCES, data)


def _object(item: Json) -> Converted:
    data = renamed(item, {"properties": "extra_specs", "is_disabled": "disabled"})
    parse_map(data, "extra_specs")
    # The SDK fills in 0 for sizes that it was not given, which no flavor of Nova's can have.
    from_sdk = "original_name" in item and (item.get("vcpus"), item.get("ram")) == (0, 0)
    from_api = "links" in item and item.keys() <= {"id", "name", "description", "links"}
    if from_sdk or from_api:
        return listed(_SOURCES, picked(item, "id", "name"))
    return data, ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Flavor, None]:
    fact = read_flavor({"extra_specs": {}, **data}, loading.redaction)
    read_other_keys(fact["id"], loading)
    return Entry(fact, None, unknown=tuple(size for size in SIZES if size not in fact))


def read_other_keys(flavor_id: str, loading: Loading) -> None:
    """Take the access list that a flavor may hold, and report any key that is misspelt."""
    item = loading.item
    projects = item.get("access_project_ids")
    if isinstance(projects, str):  # from an old client
        projects = projects.replace(",", " ").split()
    if isinstance(projects := item.get("projects", projects), list):
        loading.sides.setdefault(_ACCESS.key, {})[flavor_id] = frozenset(map(str, projects))
    if "ID" in item:  # a client's row, whose columns are not the API's keys
        return
    # Unknown keys are normal in API output, but a misspelt one would silently change verdicts.
    for key in map(str, item):
        if key not in _FLAVOR_KEYS and key not in _CLIENT_FLAVOR_KEYS:
            meant = _SIZE_SYNONYMS.get(key) or nearest(key, _FLAVOR_KEYS, cutoff=0.8)
            if meant and meant not in item:
                loading.mistakes.append((key, f"a flavor has no {key!r}", f"Did you mean {meant}?"))


def _lets_see(index: Index, entry: Entry[Flavor, None], caller: Caller) -> bool:
    if entry.fact.get("is_public"):
        return True
    granted = _ACCESS.of(index, entry.fact["id"])
    return granted is None or caller.project_id in granted


FLAVORS = Table(
    key="flavors",
    kind=FLAVOR,
    order=1,
    wrapper="flavor",
    signatures=("vcpus", "ram", "VCPUs", "RAM"),
    resembles=partial(links_to, "flavors"),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    full_form="`openstack flavor list --long` or GET /flavors/detail",
    lets_see=_lets_see,
)
_ACCESS = Grants(
    key="flavor_access",
    order=16,
    signatures=("flavor_id,tenant_id",),
    resource_keys=("flavor_id",),
    project_keys=("tenant_id",),
)


def flavors_by_name(index: Index) -> Mapping[str | None, Flavor]:
    """A flavor whose name is unknown is under the key None."""
    return {entry.fact.get("name"): entry.fact for entry in index.of(FLAVOR).values()}


@stored(FLAVOR_NAME)
def _named(index: Index, name: str, _: Caller) -> Taken | Gap | None:
    flavors = index.derived(flavors_by_name)
    if flavor := flavors.get(name):
        return {"name": name, "id": flavor["id"]}
    return not_given("every flavor's name") if None in flavors else None


@stored(FLAVOR_ID)
def _with_id(index: Index, flavor_id: str, _: Caller) -> Taken | None:
    return {"id": flavor_id} if flavor_id in index.of(FLAVOR) else None
