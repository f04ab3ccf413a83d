"""The servers that have a volume as a disk, before and after a call changes that volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from webhook.resources.mappings import Device
from webhook.resources.server import Server
from webhook.resources.volume import Volume
from webhook.resources.volume_use import ATTACHMENTS, UNPLUGGED
from webhook.variables.disk import DiskView
from webhook.variables.image import ImageView
from webhook.variables.lookups import Lookups, both, together
from webhook.variables.resource import ResourceView, Transition, server_view
from webhook.variables.server import ServerView
from webhook.variables.server_disks import ServerDiskView, with_any_volume
from webhook.variables.touched import existing_servers
from webhook.variables.volume import VolumeView

# Nova deletes the volumes of such a server by itself, and must not be stopped.
_BEING_CLEARED = ("BUILD", "SOFT_DELETED")


class Changed(NamedTuple):
    """A volume, and what a call makes of it."""

    fact: Volume
    after: VolumeView | None  # None if the call deletes it


def servers_with(changed: Sequence[Changed], lookups: Lookups) -> list[Transition]:
    """Each server that Nova lists with one of these volumes, in whatever project."""
    servers = listed_with([each.fact for each in changed], lookups)
    before = {each.fact["id"]: VolumeView(each.fact, lookups) for each in changed}
    after = {each.fact["id"]: each.after for each in changed}
    if None in after.values():
        servers = [each for each in servers if each.get("status") not in _BEING_CLEARED]
    anywhere = with_any_volume(lookups)

    def seen(server: Server, volumes: dict[str, VolumeView | None]) -> ResourceView:
        view = _WithVolumes(server, anywhere, volumes)
        return server_view(lambda: view, anywhere)

    return [Transition(seen(each, after), seen(each, {**before})) for each in servers]


def listed_with(volumes: Sequence[Volume], lookups: Lookups) -> list[Server]:
    """Cinder's attachments say where to look, and Nova says which servers have the volumes."""
    ids = {volume["id"] for volume in volumes}

    def attached() -> list[Server]:
        found = together([partial(lookups.get, ATTACHMENTS, key) for key in sorted(ids)])
        return existing_servers({key for each in found for key in each["server_ids"]}, lookups)

    def unplugged() -> set[str]:
        projects = sorted({owner for volume in volumes if (owner := volume.get("project_id"))})
        found = together([partial(lookups.get, UNPLUGGED, key) for key in projects])
        pairs = (pair for each in found for pair in each["volume_ids"].items())
        return {server_id for server_id, held in pairs if not ids.isdisjoint(held)}

    servers, others = both(attached, unplugged)
    servers = [*servers, *existing_servers(others - {each["id"] for each in servers}, lookups)]
    return [
        server
        for server in servers
        if not ids.isdisjoint(server.get("volume_ids", ids)) and not _will_never_run(server)
    ]


def _will_never_run(server: Server) -> bool:
    """After a failed build, Nova frees the server's volumes but still lists them."""
    return server.get("status") == "ERROR" and server.get("host") == ""


@dataclass(slots=True)
class _WithVolumes(ServerView):
    _volumes: dict[str, VolumeView | None]  # by id, those that the call is about

    def disks(self) -> list[DiskView]:
        disks = ServerView.disks(self)
        return [disk for disk in disks if self._volumes.get(disk.id(), disk) is not None]

    def _disk(self, device: Device) -> ServerDiskView:
        if not (volume := self._volumes.get(device.volume_id)):
            return ServerView._disk(self, device)
        return _DiskOf(device, self._flavor, self._lookups, self._fact, volume=volume)


@dataclass(slots=True, kw_only=True)
class _DiskOf(ServerDiskView):
    """A disk that shows whatever the view of its volume does."""

    volume: VolumeView

    def size_gb(self) -> int:
        return self.volume.size_gb()

    def volume_type(self) -> str:
        return self.volume.volume_type()

    def volume_type_id(self) -> str:
        return self.volume.volume_type_id()

    def encrypted(self) -> bool:
        return self.volume.encrypted()

    def image(self) -> ImageView:
        return self.volume.image()
