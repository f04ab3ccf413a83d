"""Cinder's call that accepts a transfer, which moves a volume to the caller's project."""

from typing import NoReturn

from webhook.model import Gap
from webhook.resources.volume import ANY_VOLUME, Volume
from webhook.resources.volume_transfer import TRANSFER
from webhook.services.cinder.on_volume import OF_A_DISK, OnVolume, on_servers
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import GapError
from webhook.variables.request import RequestView
from webhook.variables.volume import VolumeView

_STILL_A_DISK = Gap(
    "invalid",
    400,
    "The volume is still a disk of a server. Its owner must detach it before it is transferred.",
)


class _OutOfReach(VolumeView):
    """The disk of a server whose project has given the volume away.

    A change in the new project would not be traced back to that server.
    """

    def size_gb(self) -> NoReturn:
        raise GapError(_STILL_A_DISK)

    volume_type = volume_type_id = encrypted = image = size_gb


class Accept(OnVolume):
    changes = ("project", "volume.project_id", *on_servers(*OF_A_DISK))

    def request(self) -> RequestView:
        return RequestView(self._request, self._lookups)

    def volume(self) -> VolumeView:
        project_id = self._lookups.caller().project_id
        return VolumeView(self._fact() | {"project_id": project_id}, self._lookups)

    def _as_a_disk(self) -> VolumeView:
        return _OutOfReach(self._fact(), self._lookups)

    def _volume_id(self) -> str:
        return self._lookups.get(TRANSFER, self._request.target)["volume_id"]

    def _fact(self) -> Volume:
        return self._lookups.of_existing().get(ANY_VOLUME, self._volume_id())


_ACCEPT = tuple(
    Endpoint("POST", f"{path}/*/accept") for path in ("os-volume-transfer", "volume-transfers")
)
OPERATIONS = (Operation("volume-transfer-accept", _ACCEPT, Accept),)
