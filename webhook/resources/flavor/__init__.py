"""Nova's flavors, and a server's copy of one."""

from collections.abc import Mapping
from typing import Literal, Required, TypeAlias, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import boolean
from webhook.model import Json
from webhook.model.resources import Lookup, without
from webhook.resources.base import fields
from webhook.resources.flavor.resource_classes import requested


class Flavor(TypedDict, total=False):
    """When Nova hides the extra specs, the last three keys are absent."""

    id: Required[str]
    name: str
    vcpus: int
    ram_mb: int
    disk_gb: int
    ephemeral_gb: int
    swap_mb: int
    rxtx_factor: float
    is_public: bool
    disabled: bool
    local_disks: bool
    extra_specs: dict[str, str]
    resources: dict[str, int]


class Taken(TypedDict, total=False):
    """The answer when some flavor has a name or an id. Only its presence matters."""

    id: str
    name: str


Size: TypeAlias = Literal["vcpus", "ram_mb", "disk_gb", "ephemeral_gb", "swap_mb"]  # of a flavor

FLAVOR = Lookup[Flavor]("flavor", "flavor", "flavors")
# Whether any flavor has this name or this id, even a private one.
FLAVOR_NAME = Lookup[Taken]("flavor-name", "flavor", "flavors", asks_if_taken=True)
FLAVOR_ID = Lookup[Taken]("flavor-id", "flavor", "flavors", asks_if_taken=True)

LOCAL_DISKS_SPEC = "admission:local_disks"
# A flavor's sizes, each with the API's keys that give it.
SIZES: Mapping[Size, tuple[str, ...]] = {
    "vcpus": ("vcpus",),
    "ram_mb": ("ram",),
    "disk_gb": ("disk",),
    "ephemeral_gb": ("ephemeral", "OS-FLV-EXT-DATA:ephemeral"),
    "swap_mb": ("swap",),
}
_SIZE_KEYS = tuple(key for keys in SIZES.values() for key in keys)


def read_flavor(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Flavor:
    """A flavor as Nova shows it. Without `extra_specs`, it lacks what follows from them."""
    return _flavor(data, fields.identifier(data), redaction)


def server_flavor(shown: Json, redaction: Redaction) -> Flavor:
    """A server's copy of its flavor, or only the id before microversion 2.47."""
    with fields.inside("flavor"):
        if "vcpus" in shown:
            return _flavor(shown, fields.text(shown, "id"), redaction)
        return {"id": fields.identifier(shown)}


def deleted_flavors(held: Mapping[str, int]) -> list[Flavor]:
    """What can be told of a deleted flavor from the resources that Placement holds for it."""
    if not held:
        return [{"id": ""}]
    fact: Flavor = {"id": "", "resources": dict(sorted(held.items()))}
    if held.get("MEMORY_MB"):
        fact["ram_mb"] = held["MEMORY_MB"]
    cpus = held.get("VCPU", 0) + held.get("PCPU", 0)
    # One of the pinned CPUs may be for the emulator's threads, and not for the guest.
    counts = (cpus, cpus - 1) if held.get("PCPU") else (cpus,)
    return [fact | {"vcpus": count} for count in counts if count > 0] or [fact]


def with_extra_specs(fact: Flavor, specs: Mapping[str, str]) -> Flavor:
    """A flavor with these extra specs, and the fields that follow from them."""
    changed: Flavor = fact | {
        "local_disks": not (is_marked_by_key(fact) or _says_no_local_disks(specs)),
        "extra_specs": dict(sorted(specs.items())),
    }
    if all(size in fact for size in SIZES):
        disk_gb = fact["disk_gb"] + fact["ephemeral_gb"] + -(-fact["swap_mb"] // 1024)
        changed["resources"] = requested(specs, fact["vcpus"], fact["ram_mb"], disk_gb)
    return changed


def is_marked_by_key(fact: Flavor) -> bool:
    """Whether a `local_disks` key, and no extra spec, says that a flavor has no local disks."""
    return fact.get("local_disks") is False and not _says_no_local_disks(
        fact.get("extra_specs", {})
    )


def sized_flavor(data: Json, flavor_id: str) -> Flavor:
    """The part of a flavor that does not depend on its extra specs."""
    return {
        "id": flavor_id,
        "name": fields.text(data, "name") or fields.text(data, "original_name"),
        "vcpus": fields.size(data, "vcpus"),
        "ram_mb": fields.size(data, "ram"),
        "disk_gb": fields.size(data, "disk"),
        "ephemeral_gb": fields.size(data, "OS-FLV-EXT-DATA:ephemeral")
        or fields.size(data, "ephemeral"),
        "swap_mb": fields.size(data, "swap"),
        "rxtx_factor": fields.number(data, "rxtx_factor", 1.0),
        "is_public": fields.flag(
            data, "os-flavor-access:is_public", fields.flag(data, "is_public", True)
        ),
        "disabled": fields.flag(
            data, "OS-FLV-DISABLED:disabled", fields.flag(data, "disabled", False)
        ),
    }


def _flavor(data: Json, flavor_id: str, redaction: Redaction) -> Flavor:
    fact = sized_flavor(data, flavor_id)
    fact["name"] = redaction.mask_secrets(fact["name"])
    # No flavor has 0 vCPUs or no memory. A brief listing gives no sizes at all.
    needed = {"vcpus": "vcpus", "ram_mb": "ram"}
    unknown = [size for size, key in needed.items() if data.get(key) in (None, "")]
    if unknown:
        fact = without(fact, SIZES if data.keys().isdisjoint(_SIZE_KEYS) else unknown)
    if data.get("extra_specs") is not None:
        fact = with_extra_specs(
            fact, fields.strings(fields.mapping(data, "extra_specs"), redaction)
        )
    if not fields.flag(data, "local_disks", True):
        fact["local_disks"] = False
    return fact


def _says_no_local_disks(specs: Mapping[str, str]) -> bool:
    return any(
        key.strip().lower() == LOCAL_DISKS_SPEC and boolean(value) is False
        for key, value in specs.items()
    )
