"""Block device mappings: those of a request and of its image, merged as Nova merges them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from webhook.bodies.values import ParseError, amount, boolean, clean_text, integer, loads
from webhook.model import Json
from webhook.model.limits import MAX_DISKS
from webhook.model.masks import is_masked
from webhook.resources.image import Image

Origin: TypeAlias = Literal["request", "image", "flavor"]
DiskSource: TypeAlias = Literal["image", "volume", "snapshot", "blank"]

DEFAULT_ROOT_DEVICE = "/dev/vda"

_SOURCES = get_args(DiskSource)
_TEXT_FIELDS = {
    "source_type": "source",
    "destination_type": "destination",
    **{key: key for key in ("volume_type", "image_id", "volume_id", "snapshot_id")},
}
# Columns of Nova's database, which an image's mapping can set. They hide the disk from the driver,
# or connect another volume in its place. Nova leaves them out of the images that it makes.
_DATABASE_KEYS = ("id", "deleted", "deleted_at", "attachment_id")
_COMPARED_KEYS = ("device_name", "device")  # equal names decide which mappings Nova keeps
_EPHEMERAL = re.compile(r"ephemeral(\d|[1-9]\d+)\n?")
_DEVICE_PREFIX = re.compile(r"^(/dev/)?((x?v|s|h)d)?|\d+")


@dataclass(slots=True)
class Device:
    """One mapping, whichever syntax it came in. `size` is in MiB for swap, else in GiB."""

    origin: Origin
    field: str
    source: DiskSource | None = None
    destination: str = ""
    is_root: bool = False
    root_once_stored: bool = False  # its index is "0", which no_device keeps Nova from parsing
    name: str = ""
    size: int | None = None
    swap_format: bool = False
    no_device: bool = False
    delete_on_termination: bool = False
    volume_type: str = ""  # a name or an id
    image_id: str = ""
    volume_id: str = ""
    snapshot_id: str = ""
    optional: bool = False  # it is there only if the flavor has space of its kind
    snapshot_image: Image | None = None  # of a root that an image defines: that image

    @property
    def scratch(self) -> Literal["swap", "ephemeral", ""]:
        """`swap` or `ephemeral` when it draws on that space of the flavor, else ""."""
        if self.source != "blank" or self.destination != "local":
            return ""
        return "swap" if self.swap_format else "ephemeral"


def mapping_places(*keys: str) -> tuple[str, ...]:
    """The places of these keys in a boot's body, in both syntaxes."""
    return tuple(f"server.block_device_mapping*.*.{key}" for key in keys)


def requested(server: Json) -> list[Device]:
    """The request's own mappings. Legacy ones have no root until `merge` finds it."""
    if entries := server.get("block_device_mapping_v2"):
        return [
            _current(entry, "request", f"server.block_device_mapping_v2[{index}]")
            for index, entry in enumerate(entries)
        ]
    return [
        _legacy(entry, "request", f"server.block_device_mapping[{index}]")
        for index, entry in enumerate(server.get("block_device_mapping", ()))
    ]


def boot_source(server: Json, devices: list[Device]) -> Device | None:
    """The mapping that stands in for a missing imageRef, with its image or its volume's."""
    if server.get("block_device_mapping_v2"):
        for device in devices:
            if device.is_root and (device.image_id or device.volume_id or device.snapshot_id):
                return device
        return None
    for device in devices:
        is_first_disk = _DEVICE_PREFIX.sub("", device.name).removesuffix("\n") == "a"
        if is_first_disk and (device.volume_id or device.snapshot_id):
            return device
    return None


def carried(properties: Mapping[str, str], field: str) -> tuple[list[Device], str]:
    """The mappings in an image's properties, and its root device. Raises ParseError."""
    root_name = properties.get("root_device_name")
    if "block_device_mapping" not in properties and "mappings" not in properties:
        return [], _device_name(root_name) or DEFAULT_ROOT_DEVICE

    virtual = _entries(properties, "mappings")
    if root_name is None:
        roots = (entry.get("device") for entry in virtual[::-1] if entry.get("virtual") == "root")
        root_name = next(roots, None)
    root_name = _device_name(root_name) or DEFAULT_ROOT_DEVICE

    entries = _entries(properties, "block_device_mapping")
    _refuse_database_keys(entries)
    if properties.get("bdm_v2"):  # any text counts, even "False"
        devices = [_current(entry, "image", field) for entry in entries]
    else:
        devices = [_legacy(entry, "image", field) for entry in entries]
        _mark_root(devices, root_name)
    scratch = [
        Device(
            "image",
            field,
            "blank",
            "local",
            name=_device_name(entry.get("device")),
            swap_format="swap" in (entry["virtual"], entry.get("guest_format")),
            optional=True,
        )
        for entry in virtual
        if _is_scratch_name(entry.get("virtual"))
    ]
    return _overlay(devices, scratch), root_name


def merge(
    server: Json, asked: list[Device], from_image: list[Device], root_name: str
) -> list[Device]:
    """Every mapping but the flavor's, in the order that Nova stores them."""
    if from_image and any(device.is_root for device in from_image):
        asked = [device for device in asked if not (device.is_root and device.source == "image")]
    elif not server.get("block_device_mapping_v2"):
        _mark_root(asked, root_name)
    devices = _overlay(asked, from_image) if from_image else asked
    for device in devices:
        device.is_root = device.is_root or device.root_once_stored
    return devices


def _refuse_database_keys(entries: list[Json]) -> None:
    for key in _DATABASE_KEYS:
        if any(entry.get(key) for entry in entries):
            raise ParseError(f"has a block_device_mapping property that sets {key}")
    uuids = [str(entry["uuid"]).lower() for entry in entries if entry.get("uuid")]
    if len(set(uuids)) < len(uuids):  # the later mapping would overwrite the earlier one
        raise ParseError("has a block_device_mapping property that repeats a uuid")


def _overlay(upper: list[Device], lower: list[Device]) -> list[Device]:
    taken = {device.name for device in upper if device.name}
    return upper + [device for device in lower if device.name not in taken]


def _mark_root(devices: list[Device], root_name: str) -> None:
    for device in devices:
        device.is_root = device.destination == "volume" and device.name == root_name


def _current(entry: Json, origin: Origin, field: str) -> Device:
    """Read a mapping in the v2 syntax. Nova does not check an image's, so any type may occur."""
    device = Device(origin, field, no_device=bool(entry.get("no_device")))
    for key, value in entry.items():
        if key in _TEXT_FIELDS:
            setattr(device, _TEXT_FIELDS[key], _text(value))
    if device.source not in _SOURCES:
        device.source = None
    elif origin == "request" and not device.no_device and device.source != "blank":
        setattr(device, f"{device.source}_id", entry.get("uuid", ""))
    if "device_name" in entry:
        device.name = _device_name(entry["device_name"])
    if "volume_size" in entry:
        device.size = amount(entry["volume_size"])
    device.swap_format = entry.get("guest_format") == "swap"
    device.delete_on_termination = bool(boolean(entry.get("delete_on_termination")))

    index = entry.get("boot_index")
    if index == 0:
        device.is_root = True
    elif abs(index) < 1 if type(index) is float else integer(index) == 0:
        device.is_root, device.root_once_stored = not device.no_device, device.no_device
    return device


def _legacy(entry: Json, origin: Origin, field: str) -> Device:
    device = Device(
        origin,
        field,
        name=_device_name(entry.get("device_name")),
        size=amount(entry.get("volume_size")),
        no_device=bool(entry.get("no_device")),
        delete_on_termination=bool(boolean(entry.get("delete_on_termination"))),
        volume_id=_text(entry.get("volume_id")),
        snapshot_id=_text(entry.get("snapshot_id")),
    )
    if _is_scratch_name(entry.get("virtual_name")):
        device.source, device.destination = "blank", "local"
        device.swap_format = entry["virtual_name"] == "swap"
    elif device.snapshot_id or device.volume_id:
        device.source, device.destination = "snapshot" if device.snapshot_id else "volume", "volume"
    return device


def _is_scratch_name(name: Json) -> bool:
    return name == "swap" or (isinstance(name, str) and bool(_EPHEMERAL.fullmatch(name)))


def _device_name(name: Json) -> str:
    return "/dev/" + name.removeprefix("/dev/") if name and isinstance(name, str) else ""


def _text(value: Json) -> str:
    """Nova stores a number as its text."""
    return clean_text(str(value)) if value and isinstance(value, (str, int, float)) else ""


def _entries(properties: Mapping[str, str], key: str) -> list[Json]:
    try:
        entries = loads(properties.get(key, "[]").encode()) or []
    except ParseError as error:
        raise ParseError(f"has a {key} property that {error}") from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ParseError(f"has a {key} property that is not a list of objects")
    if len(entries) > MAX_DISKS:
        raise ParseError(f"has more than {MAX_DISKS} entries in its {key} property")
    if any(is_masked(entry.get(name)) for entry in entries for name in _COMPARED_KEYS):
        raise ParseError(f"has a {key} property in which a name is masked as a secret")
    return entries
