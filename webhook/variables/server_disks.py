"""The disks of a server that exists. Nova shows only its volumes; its flavor tells the rest."""

from collections.abc import Callable
from dataclasses import dataclass

from webhook.resources.mappings import Device, Origin
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.server import Server
from webhook.resources.volume import ANY_VOLUME, VOLUME
from webhook.resources.volume_type import ANY_VOLUME_TYPE, VOLUME_TYPE
from webhook.variables.disk import DiskView
from webhook.variables.image import ImageView, ServerVolumeImageView
from webhook.variables.lookups import Lookups, known


@dataclass(slots=True)
class ServerDiskView(DiskView):
    """A disk as it stays after the boot. No API shows how a volume or a mapping came to be."""

    _volume_image_view = ServerVolumeImageView

    attached_to: Server | None = None  # unless the request brings the disk
    new_image: Callable[[], ImageView] | None = None  # what a rebuild writes to it

    def source(self) -> str:
        return "volume" if self.destination() == "volume" else self._source()

    def origin(self) -> Origin:
        return "flavor" if self._device.scratch else "request"

    def delete_on_termination(self) -> bool:
        if self.attached_to and self.destination() == "volume":
            return self._device.volume_id in known(self.attached_to.get("deleted_volume_ids"))
        return DiskView.delete_on_termination(self)

    def image(self) -> ImageView:
        return self.new_image() if self.new_image else DiskView.image(self)


def with_any_volume(lookups: Lookups) -> Lookups:
    """Lookups for a server that may be another project's, whose volumes the caller cannot see."""
    get = lookups.of_existing().get
    volumes = lookups.replacing(VOLUME, lambda key, _: get(ANY_VOLUME, key))
    return volumes.replacing(VOLUME_TYPE, lambda key, _: get(ANY_VOLUME_TYPE, key))


def is_volume_backed(server: Server, lookups: Lookups) -> bool:
    is_proved = known(server.get("volume_backed"))
    if is_proved or not server.get("volume_ids"):
        return is_proved
    return bool(lookups.get(ROOT_VOLUME, server["id"]).get("volume_id"))


def root_device(server: Server, lookups: Lookups) -> Device:
    if volume_id := _root_volume_id(server, lookups):
        return volume_device(volume_id, is_root=True)
    image_id = known(server.get("image_id"))
    return Device("request", "", "image", "local", is_root=True, image_id=image_id)


def data_devices(server: Server, root: Device) -> list[Device]:
    attached = known(server.get("volume_ids"))
    return [volume_device(key) for key in attached if key != root.volume_id]


def volume_device(volume_id: str, field: str = "", *, is_root: bool = False) -> Device:
    return Device("request", field, "volume", "volume", is_root=is_root, volume_id=volume_id)


def _root_volume_id(server: Server, lookups: Lookups) -> str:
    """Empty for a local root."""
    attached, is_proved = known(server.get("volume_ids")), known(server.get("volume_backed"))
    if is_proved and len(attached) == 1:
        return attached[0]
    if not (attached or is_proved or server.get("status") in ("BUILD", "ERROR")):
        return ""
    return known(lookups.get(ROOT_VOLUME, server["id"]).get("volume_id"))
