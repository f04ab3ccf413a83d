"""What Nova will ask of Cinder for a boot or a rebuild.

Nova asks only after it has answered, and a refusal then would fail the build. So the volumes are
judged with the call to Nova, in the way that Nova's own calls to Cinder will be.
"""

from collections.abc import Callable
from functools import partial

from webhook.model import Request
from webhook.resources.image import IMAGE
from webhook.resources.mappings import Device
from webhook.resources.server import Server
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import VOLUME
from webhook.variables.boot_disks import BootDisks
from webhook.variables.disk import DiskView
from webhook.variables.lookups import Lookups
from webhook.variables.new_volume import NewVolume, Order, unknowable
from webhook.variables.resource import Transition
from webhook.variables.server_disks import root_device
from webhook.variables.volume import ReimagedVolume, VolumeView
from webhook.variables.volume_subject import volume_subject

_REIMAGES = 93  # the microversion from which a rebuild writes the image to a root volume


class _BootVolume(NewVolume):
    """Nova gives it no metadata. It names no zone, or else the server's, which Cinder may lack."""

    def __init__(self, device: Device, disk: DiskView, lookups: Lookups) -> None:
        order = Order(volume_type=device.volume_type, place=device.field)
        if disk.source() == "image":
            order.image = partial(lookups.get, IMAGE, device.image_id, device.field)
        elif disk.source() == "snapshot":
            order.snapshot = partial(lookups.get, SNAPSHOT, device.snapshot_id, device.field)
        super().__init__(lambda: order, lookups)
        self._disk = disk

    def name(self) -> str:
        if self._disk.source() == "blank":
            why = "Nova names a blank volume after the server's id. Create the volume first"
            unknowable("the new volume's name", why, self._disk.field())
        return ""

    def size_gb(self) -> int:
        return self._disk.size_gb()


def new_volumes(disks: BootDisks, lookups: Lookups) -> list[Transition]:
    """Those of one server. Each server of a boot gets the same."""
    volumes = [
        partial(_BootVolume, device, DiskView(device, disks.flavor, lookups), lookups)
        for device in disks.mapped()
        if device.destination == "volume" and not device.volume_id
    ]
    return [Transition(volume_subject(each, lookups)) for each in volumes]


def reimaged_root(
    request: Request, server: Callable[[], Server], lookups: Lookups
) -> list[Transition]:
    """The root volume of a server that is rebuilt, if it has one."""
    if request.microversion < _REIMAGES:
        return []
    if not (volume_id := root_device(server(), lookups).volume_id):
        return []
    fact = lookups.of_existing().get(VOLUME, volume_id)
    image = partial(lookups.get, IMAGE, request.body["rebuild"]["imageRef"], "rebuild.imageRef")
    after = volume_subject(partial(ReimagedVolume, fact, lookups, image), lookups)
    return [Transition(after, volume_subject(partial(VolumeView, fact, lookups), lookups))]
