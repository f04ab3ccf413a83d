"""From what the OpenStack APIs show to facts. Each is made once, then shared and never changed.

    kind                key    fact
    flavor              id     `flavor()`: the fields of `old_flavor`. Without `extra_specs` in the
                               data, it lacks `extra_specs`, `resources` and `local_disks`.
    image               id     `image()`: the fields of `image`
    volume              id     `volume()`: id, size_gb, image, volume_type
    volume-type         id     `volume_type()`: id, name
    root-volume         id     of a server: {"volume_id": ...}, "" for a local root; {} if unknown
    snapshot            id     `snapshot()`: id, size_gb, volume_id
    server              id     `server()`: the fields of `server`. Its `flavor` is a flavor fact,
                               only {"id": ...} before microversion 2.47, or absent if not shown.
    flavor-name         name   any object, if some flavor has that name, private ones too
    flavor-id           id     likewise
    flavor-use          id     {"in_use": bool}, over the servers of all projects
    mogan-flavor, mogan-flavor-name, mogan-flavor-use: the same for Mogan

Each function takes the object itself, not the response around it, and raises ValueError, naming
the field, on nonsense.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from webhook.compute.redaction import DEFAULT_REDACTION, Redaction
from webhook.compute.values import (
    MAX_INT,
    ParseError,
    amount,
    boolean,
    clean,
    clean_text,
    mask,
    real,
)
from webhook.model import Fact, Json
from webhook.model.resources import NO_IMAGE, Flavor

LOCAL_DISKS_SPEC = "admission:local_disks"

_SIZES = ("vcpus", "ram_mb", "disk_gb", "ephemeral_gb", "swap_mb")
_SIZE_KEYS = ("vcpus", "ram", "disk", "swap", "ephemeral", "OS-FLV-EXT-DATA:ephemeral")
_ATTACHED = "os-extended-volumes:volumes_attached"
_RESOURCE_SPEC = re.compile(r"resources([a-zA-Z0-9_-]{1,64})?:(.*)\n?")
# Glance shows these beside an image's custom properties; Cinder adds the last two.
_IMAGE_ATTRIBUTES = frozenset(
    {
        *("id", "name", "owner", "visibility", "status", "protected", "tags", "os_hidden"),
        *("min_disk", "min_ram", "size", "virtual_size", "disk_format", "container_format"),
        *("checksum", "os_hash_algo", "os_hash_value", "created_at", "updated_at"),
        *("self", "file", "schema", "direct_url", "locations", "stores"),
        *("image_id", "image_name"),
    }
)

_T = TypeVar("_T")


class InvalidResource(ValueError):
    """A field of an API object has no meaning. `path` leads to it."""

    def __init__(self, problem: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path) or 'the entry'} {problem}")
        self.problem = problem
        self.path = path


def flavor(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """A flavor of Nova's or Mogan's."""
    if is_mogan(data):
        return _mogan_flavor(data)
    return _flavor(data, _id(data), redaction)


def is_mogan(data: Json) -> bool:
    return isinstance(data, dict) and "uuid" in data and ("id" not in data or "resources" in data)


def with_extra_specs(fact: Fact, specs: Mapping[str, str]) -> Flavor:
    """A flavor with these extra specs, and the fields that follow from them."""
    changed: Flavor = fact | {
        "local_disks": not (is_marked_by_key(fact) or _marks(specs)),
        "extra_specs": dict(sorted(specs.items())),
    }
    if all(size in fact for size in _SIZES):
        changed["resources"] = _resources(fact, specs)
    return changed


def is_marked_by_key(fact: Fact) -> bool:
    """Whether a `local_disks` key, and no extra spec, says that a flavor has no local disks."""
    return fact.get("local_disks") is False and not _marks(fact.get("extra_specs", {}))


def image(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """An image as Glance v2 shows it. Custom properties may also be under `properties`."""
    image_id = _id(data)
    custom = {key: value for key, value in data.items() if key not in _IMAGE_ATTRIBUTES}
    if isinstance(custom.get("properties"), dict):
        custom |= custom.pop("properties")
    return {
        "present": True,
        "id": image_id,
        "name": _text(data, "name"),
        "owner": _text(data, "owner"),
        "visibility": _text(data, "visibility").strip().lower(),
        "min_disk_gb": _size(data, "min_disk"),
        "size_bytes": _size(data, "size"),
        "virtual_size_bytes": _size(data, "virtual_size"),
        "properties": _strings(custom, redaction),
        "updated_at": _text(data, "updated_at"),
    }


def volume(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """A volume as Cinder v3 shows it."""
    fact: Fact = {
        "id": _id(data),
        "size_gb": _size(data, "size"),
        "image": NO_IMAGE,
        "volume_type": _text(data, "volume_type"),
    }
    if metadata := _object(data, "volume_image_metadata"):
        # A volume's owner can write any text here, so none of it is nonsense.
        shown = _strings(metadata, redaction)
        fact["image"] = NO_IMAGE | {
            "present": True,
            "id": shown.get("image_id", ""),
            "name": shown.get("image_name", ""),
            "min_disk_gb": amount(shown.get("min_disk")) or 0,
            "size_bytes": amount(shown.get("size")) or 0,
            "properties": {key: shown[key] for key in shown if key not in _IMAGE_ATTRIBUTES},
        }
    return fact


def snapshot(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """A snapshot as Cinder v3 shows it. Nothing that is kept of it is secret."""
    return {"id": _id(data), "size_gb": _size(data, "size"), "volume_id": _text(data, "volume_id")}


def volume_type(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """A volume type as Cinder v3 shows it."""
    return {"id": _id(data), "name": _id(data, "name")}


def server(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Fact:
    """A server of Nova's or Mogan's."""
    server_id = _id(data, "uuid" if is_mogan(data) else "id")
    # An image proves nothing, as a volume-backed boot may keep its imageRef. Nor does the lack
    # of one when no volume is attached.
    has_volume = bool(data.get(_ATTACHED, True))
    proved = data.get("image", True) in ("", None) and has_volume
    shown_image = data.get("image")
    fact = {
        "id": server_id,
        "name": _text(data, "name"),
        "project_id": _text(data, "tenant_id") or _text(data, "project_id"),
        "status": _text(data, "status").strip().upper(),
        "availability_zone": _text(data, "OS-EXT-AZ:availability_zone")
        or _text(data, "pinned_availability_zone")
        or _text(data, "availability_zone"),
        "metadata": _strings(_object(data, "metadata"), redaction),
        "volume_backed": _flag(data, "volume_backed", proved),
        "image_id": _text(shown_image, "id")
        if isinstance(shown_image, dict)
        else _text(data, "image") or _text(data, "image_uuid"),
        "created_at": _text(data, "created"),
        "volume_ids": list(attached_volumes(data)),
    }
    if shown := _object(data, "flavor"):
        fact["flavor"] = server_flavor(shown, redaction)
    elif flavor_id := _text(data, "flavor_uuid"):
        fact["flavor"] = {"id": flavor_id}
    return fact


def server_flavor(shown: Json, redaction: Redaction) -> Fact:
    """A server's copy of its flavor, or only the id."""
    try:
        if "vcpus" in shown:
            return _flavor(shown, _text(shown, "id"), redaction)
        return {"id": _id(shown)}
    except InvalidResource as error:
        raise InvalidResource(error.problem, "flavor", *error.path) from None


def attached_volumes(data: Json) -> tuple[str, ...]:
    """The ids of a server's volumes."""
    attached = data.get(_ATTACHED) or []
    if not (isinstance(attached, list) and all(isinstance(each, dict) for each in attached)):
        raise InvalidResource("must be a list of objects", _ATTACHED)
    return tuple(_text(each, "id") for each in attached)


def sized_flavor(data: Json, flavor_id: str) -> Fact:
    """The part of a flavor that does not depend on its extra specs."""
    return {
        "id": flavor_id,
        "name": _text(data, "name") or _text(data, "original_name"),
        "vcpus": _size(data, "vcpus"),
        "ram_mb": _size(data, "ram"),
        "disk_gb": _size(data, "disk"),
        "ephemeral_gb": _size(data, "OS-FLV-EXT-DATA:ephemeral") or _size(data, "ephemeral"),
        "swap_mb": _size(data, "swap"),
        "rxtx_factor": _field(data, "rxtx_factor", real, "a number", 1.0),
        "is_public": _flag(data, "os-flavor-access:is_public", _flag(data, "is_public", True)),
        "disabled": _flag(data, "OS-FLV-DISABLED:disabled", _flag(data, "disabled", False)),
    }


def bare_metal_flavor(fields: Json, flavor_id: str, classes: Mapping[str, int]) -> Fact:
    """Mogan has no sizes or extra specs: a flavor is its resource classes."""
    return sized_flavor(fields, flavor_id) | {
        "local_disks": True,
        "extra_specs": {},
        "resources": dict(sorted(classes.items())),
    }


def _mogan_flavor(data: Json) -> Fact:
    classes = _object(data, "resources")
    try:
        amounts = {clean_text(str(name)): _size(classes, name) for name in classes}
    except InvalidResource as error:
        raise InvalidResource(error.problem, "resources", *error.path) from None
    return bare_metal_flavor(data, _id(data, "uuid"), amounts)


def _flavor(data: Json, flavor_id: str, redaction: Redaction) -> Fact:
    fact = sized_flavor(data, flavor_id)
    # No flavor has 0 vCPUs or no memory. A brief listing gives no sizes at all.
    unknown = [size for size, key in (("vcpus", "vcpus"), ("ram_mb", "ram")) if key not in data]
    for size in _SIZES if data.keys().isdisjoint(_SIZE_KEYS) else unknown:
        del fact[size]
    if data.get("extra_specs") is not None:
        fact = with_extra_specs(fact, _strings(_object(data, "extra_specs"), redaction))
    if not _flag(data, "local_disks", True):
        fact["local_disks"] = False
    return fact


def _marks(specs: Mapping[str, str]) -> bool:
    return any(
        key.strip().lower() == LOCAL_DISKS_SPEC and boolean(value) is False
        for key, value in specs.items()
    )


def _resources(fact: Fact, specs: Mapping[str, str]) -> dict[str, int]:
    """As Nova asks Placement: groups add up, and a class named in a spec replaces its size."""
    asked: dict[str, int] = {}
    for key, value in specs.items():
        if (match := _RESOURCE_SPEC.fullmatch(key)) and (number := _spec_amount(value)) is not None:
            asked[match[2]] = min(asked.get(match[2], 0) + number, MAX_INT)
    disk_gb = fact["disk_gb"] + fact["ephemeral_gb"] + -(-fact["swap_mb"] // 1024)
    sizes = {
        "VCPU": 0 if "PCPU" in asked else fact["vcpus"],
        "MEMORY_MB": fact["ram_mb"],
        "DISK_GB": min(disk_gb, MAX_INT),
    }
    return dict(sorted((sizes | asked).items()))


def _spec_amount(text: str) -> int | None:
    """Nova ignores an amount that is no whole number, but not one that is too large."""
    try:
        number = int(text)
    except ValueError:
        return None
    return number if number >= 0 else None


def _field(data: Json, key: str, convert: Callable[[Json], _T | None], noun: str, empty: _T) -> _T:
    value = data.get(key)
    if value is None or value == "":
        return empty
    converted = convert(value)
    if converted is None:
        raise InvalidResource(f"must be {noun}", key)
    return converted


def _size(data: Json, key: str) -> int:
    return _field(data, key, amount, "a whole number, 0 or more", 0)


def _flag(data: Json, key: str, default: bool) -> bool:
    return _field(data, key, boolean, "true or false", default)


def _text(data: Json, key: str) -> str:
    value = data.get(key)
    if value is None:
        return ""
    if type(value) not in (str, int, float):
        raise InvalidResource("must be a string", key)
    return clean_text(str(value))


def _object(data: Json, key: str) -> dict[str, Json]:
    return _field(data, key, lambda value: value if type(value) is dict else None, "an object", {})


def _id(data: Json, key: str = "id") -> str:
    if not isinstance(data, dict):
        raise InvalidResource("must be an object")
    if not (found := _text(data, key)):
        raise InvalidResource("is required", key)
    return found


def _strings(data: Mapping[str, Json], redaction: Redaction) -> dict[str, str]:
    """A map of redacted strings, in order of key."""
    strings = {}
    for key, value in data.items():
        if value is not None:
            name = clean_text(str(key))
            try:
                plain = clean(value, redaction)
            except ParseError as error:
                raise InvalidResource(f"has a value that {error}") from None
            text = plain if isinstance(plain, str) else json.dumps(plain)
            strings[name] = mask(text) if redaction.hides(name) else text
    return dict(sorted(strings.items()))
