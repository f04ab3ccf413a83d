"""An item of `boot.disks`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, get_args

from webhook.model.gap import Gap, NotFound
from webhook.resources.flavor import FLAVOR, Flavor
from webhook.resources.image import IMAGE, NO_IMAGE, Image
from webhook.resources.mappings import Device, DiskSource, Origin, mapping_places
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import VOLUME, Volume
from webhook.resources.volume_type import DEFAULT_VOLUME_TYPE, ENCRYPTION, VOLUME_TYPE, VolumeType
from webhook.variables.declare import View, variable
from webhook.variables.image import ImageView, VolumeImageView
from webhook.variables.lookups import FieldUnknown, GapError, Lookups, known
from webhook.variables.new_volume import NO_TYPE, default_type, type_asked_by
from webhook.variables.volume import is_encrypting

_GIB = 1024**3
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SOURCE_LOOKUPS = (IMAGE, VOLUME, SNAPSHOT)
_TYPE_LOOKUPS = (*_SOURCE_LOOKUPS, VOLUME_TYPE, DEFAULT_VOLUME_TYPE)


@dataclass(slots=True)
class DiskView(View):
    _volume_image_view: ClassVar[type[VolumeImageView]] = VolumeImageView

    _device: Device
    _flavor: Callable[[], Flavor]
    _lookups: Lookups

    @variable()
    def id(self) -> str:
        """The volume's id. Empty for a local disk, and for a volume that is yet to be made."""
        return self._device.volume_id if self.destination() == "volume" else ""

    @variable()
    def role(self) -> Literal["root", "ephemeral", "swap", "data"]:
        """What the server uses it for."""
        return "root" if self._device.is_root else self._device.scratch or "data"

    @variable(usual=get_args(DiskSource))
    def source(self) -> str:
        """What it is made from: `image`, `volume` (one that exists), `snapshot` or `blank`."""
        return self._source()

    @variable()
    def destination(self) -> Literal["local", "volume"]:
        """Where it is stored."""
        return "volume" if self._device.destination == "volume" else "local"

    @variable()
    def origin(self) -> Origin:
        """What brings it."""
        return self._device.origin

    @variable(
        lookups=(FLAVOR, *_SOURCE_LOOKUPS),
        body=mapping_places("volume_size"),
    )
    def size_gb(self) -> int:
        """Its size in GiB, rounded up."""
        return self._volume_size() if self.destination() == "volume" else self._local_size()

    @variable(lookups=_TYPE_LOOKUPS, body=mapping_places("volume_type"))
    def volume_type(self) -> str:
        """Its volume type's name, even if Cinder picks it. Empty for a local disk."""
        if not (key := self._named_type()):
            return self._picked_type()["name"]
        if self._source() == "volume":
            return key
        try:
            return self._lookups.get(VOLUME_TYPE, key, self._device.field)["name"]
        except GapError as error:
            if isinstance(error.gap, NotFound) or not _UUID.fullmatch(key):
                return key  # a name, or a type for which no volume will be made
            raise

    @variable(lookups=_TYPE_LOOKUPS, body=mapping_places("volume_type"))
    def volume_type_id(self) -> str:
        """That type's id."""
        if not (key := self._named_type()):
            picked = self._picked_type()
            return picked["name"] and known(picked["id"] or None)
        try:
            return self._lookups.get(VOLUME_TYPE, key, self._device.field)["id"]
        except GapError as error:
            if isinstance(error.gap, NotFound):  # a project can have a volume of a hidden type
                raise FieldUnknown from None
            raise

    @variable(lookups=(*_TYPE_LOOKUPS, ENCRYPTION), body=mapping_places("volume_type"))
    def encrypted(self) -> bool:
        """Cinder encrypts it. False for a local disk, whose encryption no API shows."""
        device = self._device
        if self._source() == "volume":
            return known(self._lookups.get(VOLUME, device.volume_id, device.field).get("encrypted"))
        key = self._named_type()
        found = self._lookups.get(VOLUME_TYPE, key, device.field) if key else self._picked_type()
        return is_encrypting(found, self._lookups)

    @variable(body=mapping_places("delete_on_termination"))
    def delete_on_termination(self) -> bool:
        """It is deleted with the server, as a local disk always is."""
        return self.destination() == "local" or self._device.delete_on_termination

    @variable(lookups=_SOURCE_LOOKUPS)
    def image(self) -> ImageView:
        """The image that it is made from, or that its source volume was."""
        device, source = self._device, self._source()
        if device.image_id and source == "image":
            return ImageView(self._lookups.get(IMAGE, device.image_id, device.field))
        if source not in ("volume", "snapshot"):
            return ImageView(NO_IMAGE)
        image = self._volume_image()
        if image["present"]:
            return self._volume_image_view(image, self._lookups, device.field)
        return ImageView(device.snapshot_image or image)

    @variable()
    def field(self) -> str:
        """The place in the body that brings it."""
        return self._device.field

    def _source(self) -> DiskSource:
        device = self._device
        if device.destination != "volume":
            # The driver builds a local root from an image, and any other local disk from nothing.
            return "image" if device.is_root and device.image_id else "blank"
        # Whatever the source_type, Nova makes a volume only if the mapping names none.
        return "volume" if device.volume_id else device.source or "blank"

    def _named_type(self) -> str:
        """The name or id of the type that the volume has, or that Nova asks Cinder for."""
        device, source = self._device, self._source()
        if device.destination != "volume":
            return ""
        # For a snapshot, Nova asks for the type that the snapshot's volume has today. So Cinder
        # never falls back on the snapshot's own type, which differs if the volume was retyped.
        if source == "volume" or (source == "snapshot" and not device.volume_type):
            volume = source_volume(device, self._lookups, source == "snapshot")
            if "volume_type" not in volume and "image" in volume:  # a listing would lack both
                raise GapError(Gap("unrecorded", 503, "The volume's type was not recorded."))
            return known(volume.get("volume_type"))
        return device.volume_type

    def _picked_type(self) -> VolumeType:
        """With no type named, Cinder takes the image's, the project's default or the cloud's."""
        device, source, lookups = self._device, self._source(), self._lookups
        if device.destination != "volume" or source in ("volume", "snapshot"):
            return NO_TYPE
        image = partial(lookups.get, IMAGE, device.image_id, device.field)
        if source == "image" and (key := type_asked_by(image, lookups)):
            # Cinder's database may take another spelling for a type, so an unknown one is refused.
            return lookups.get(VOLUME_TYPE, key, device.field)
        return default_type(lookups)

    def _volume_image(self) -> Image:
        of_snapshot = self._source() == "snapshot"
        try:
            return known(source_volume(self._device, self._lookups, of_snapshot).get("image"))
        except GapError as error:
            if of_snapshot and isinstance(error.gap, NotFound):
                return NO_IMAGE  # Nova decides whether it can do without the snapshot's volume
            raise

    def _volume_size(self) -> int:
        device, source, get = self._device, self._source(), self._lookups.get
        if source == "volume":
            return known(get(VOLUME, device.volume_id, device.field).get("size_gb"))
        if source == "snapshot" and not device.size:
            return known(get(SNAPSHOT, device.snapshot_id, device.field).get("size_gb"))
        return self._stored_size()

    def _stored_size(self) -> int:
        """Nova takes the size from a volume or snapshot that is named, even for a blank disk."""
        device, get = self._device, self._lookups.get
        if device.volume_id and not device.image_id:
            return known(get(VOLUME, device.volume_id, device.field).get("size_gb"))
        if device.snapshot_id and not (device.image_id or device.size):
            return known(get(SNAPSHOT, device.snapshot_id, device.field).get("size_gb"))
        return device.size or 0

    def _local_size(self) -> int:
        device = self._device
        if device.scratch:
            # The driver skips a mapping with no_device, and then makes the flavor's own disk.
            size = 0 if device.no_device else self._stored_size()
            if device.scratch == "swap":
                return _divide_up(size or known(self._flavor().get("swap_mb")), 1024)
            return size or known(self._flavor().get("ephemeral_gb"))
        if not device.is_root:
            return self._stored_size()
        if size := known(self._flavor().get("disk_gb")):
            return size
        image = self.image()
        return _divide_up(max(image.size_bytes(), image.virtual_size_bytes()), _GIB)


def _divide_up(amount: int, unit: int) -> int:
    return -(-amount // unit)


def with_flavor_disks(mapped: list[Device], flavor: Flavor, field: str) -> list[Device]:
    """Add the flavor's ephemeral and swap disks, unless a mapping of that kind exists."""
    space = {"ephemeral": known(flavor.get("ephemeral_gb")), "swap": known(flavor.get("swap_mb"))}
    devices = [device for device in mapped if not device.optional or space[device.scratch]]
    for kind, size in space.items():
        if size and not any(device.scratch == kind for device in devices):
            devices.append(Device("flavor", field, "blank", "local", swap_format=kind == "swap"))
    return devices


def source_volume(device: Device, lookups: Lookups, of_snapshot: bool) -> Volume:
    """The volume that a mapping names, or the one that its snapshot was taken of."""
    volume_id = device.volume_id
    if of_snapshot:
        snapshot = lookups.get(SNAPSHOT, device.snapshot_id, device.field)
        volume_id = known(snapshot.get("volume_id"))
    return lookups.get(VOLUME, volume_id, device.field)
