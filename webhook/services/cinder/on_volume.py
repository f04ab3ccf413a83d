"""What all of Cinder's calls that change one volume share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from webhook.bodies import shapes
from webhook.bodies.shapes import Shape
from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.resources.volume import SHOWN_VOLUME, Volume
from webhook.services.cinder.servers import Changed, listed_with, servers_with
from webhook.services.operation import Endpoint
from webhook.variables.lookups import GapError
from webhook.variables.request import RequestView
from webhook.variables.resource import PartTransition, Transition
from webhook.variables.top import Variables
from webhook.variables.volume import VolumeView
from webhook.variables.volume_subject import volume_subject

# The fields that a server's disk shares with its volume.
OF_A_DISK = ("size_gb", "volume_type", "volume_type_id", "encrypted", "image")


def changing(*fields: str) -> tuple[str, ...]:
    """The variables that change with these fields of a volume."""
    return (*(f"volume.{name}" for name in fields), *on_servers(*fields))


def on_servers(*fields: str) -> tuple[str, ...]:
    """Those of them that are a server's."""
    of_disks = tuple(f"server.disks.{name}" for name in fields if name in OF_A_DISK)
    return (*of_disks, "server.image") if "image" in fields else of_disks


def action(key: str, arguments: Shape | None = None) -> Endpoint:
    return Endpoint("POST", "volumes/*/action", key, arguments and shapes.under(key, arguments))


@dataclass(slots=True)
class _RequestOnVolume(RequestView):
    _volume: Callable[[], VolumeView]

    def project_id(self) -> str:
        return self._volume().project_id()


class OnVolume(Variables):
    """A subclass gives the volume after its call in `volume`, and names what changes."""

    def request(self) -> RequestView:
        return _RequestOnVolume(self._request, self._lookups, self.volume)

    def volume(self) -> VolumeView:
        return VolumeView(self._fact(), self._lookups)

    def old_volume(self) -> VolumeView:
        return VolumeView(self._fact(), self._lookups)

    def transitions(self, kind: ResourceType) -> list[Transition]:
        if kind == "volume":
            subject = partial(volume_subject, lookups=self._lookups)
            return [Transition(subject(self.volume), subject(self.old_volume))]
        try:
            fact = self._fact()
        except GapError as error:
            if error.gap.status >= 500:  # it may be on its way, so ask for its servers meanwhile
                with suppress(GapError):
                    owner = self._lookups.caller().project_id
                    listed_with([{"id": self._volume_id(), "project_id": owner}], self._lookups)
            raise
        return servers_with([Changed(fact, self._as_a_disk())], self._lookups)

    def parts(self) -> list[PartTransition]:
        after = self._as_a_disk()
        return [PartTransition("disk", after, self.old_volume())] if after else []

    def _as_a_disk(self) -> VolumeView | None:
        """What its servers are left with."""
        return self.volume()

    def _volume_id(self) -> str:
        return self._request.target

    def _fact(self) -> Volume:
        return self._lookups.get(SHOWN_VOLUME, self._volume_id())

    @property
    def _arguments(self) -> Json:
        """The value under an action's key."""
        return self._request.body[self._request.action]
