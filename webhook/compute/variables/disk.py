"""An item of `boot.disks`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from webhook.compute.declare import View, variable
from webhook.compute.lookups import GapError, Lookups, known
from webhook.compute.mappings import Device, Origin, Source, mapping_places, source_volume
from webhook.compute.variables.image import ImageView, VolumeImageView
from webhook.model.gap import NotFound
from webhook.model.resources import NO_IMAGE, Flavor, Image, Kind

_GIB = 1024**3


@dataclass(slots=True)
class DiskView(View):
    _device: Device
    _flavor: Callable[[], Flavor]
    _lookups: Lookups

    @variable()
    def role(self) -> Literal["root", "ephemeral", "swap", "data"]:
        """What the server uses it for."""
        return "root" if self._device.is_root else self._device.scratch or "data"

    @variable()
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

    @variable(body=mapping_places("volume_size"))
    def size_gb(self) -> int:
        """Its size in GiB, rounded up."""
        return self._volume_size() if self.destination() == "volume" else self._local_size()

    @variable(body=mapping_places("volume_type"))
    def volume_type(self) -> str:
        """The volume type asked for."""
        return self._device.volume_type

    @variable()
    def image(self) -> ImageView:
        """The image that it is made from, or that its source volume was."""
        device, source = self._device, self._source()
        is_local_root = device.is_root and device.destination != "volume"
        if device.image_id and (source == "image" or is_local_root):
            return ImageView(self._lookups.get(Kind.IMAGE, device.image_id, device.field))
        if source not in ("volume", "snapshot") or device.no_device:
            return ImageView(NO_IMAGE)
        image = self._volume_image()
        if image["present"]:
            return VolumeImageView(image, self._lookups, device.field)
        return ImageView(device.snapshot_image or image)

    @variable()
    def field(self) -> str:
        """The place in the body that brings it."""
        return self._device.field

    def _source(self) -> Source:
        return self._device.source or "blank"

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
            return known(get(Kind.VOLUME, device.volume_id, device.field).get("size_gb"))
        if source == "snapshot" and not device.size:
            return known(get(Kind.SNAPSHOT, device.snapshot_id, device.field).get("size_gb"))
        return device.size or 0

    def _local_size(self) -> int:
        device = self._device
        if device.scratch == "swap":
            return _divide_up(device.size or known(self._flavor().get("swap_mb")), 1024)
        if device.scratch:
            return device.size or known(self._flavor().get("ephemeral_gb"))
        if not device.is_root:
            return device.size or 0
        if size := known(self._flavor().get("disk_gb")):
            return size
        image = self.image()
        return _divide_up(max(image.size_bytes(), image.virtual_size_bytes()), _GIB)


def _divide_up(amount: int, unit: int) -> int:
    return -(-amount // unit)
