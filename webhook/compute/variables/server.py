"""`server`: the server that a call acts on."""

from dataclasses import dataclass

from webhook.compute import server_disks
from webhook.compute.declare import View, variable
from webhook.compute.lookups import GapError, Lookups, known
from webhook.compute.mappings import with_flavor_disks
from webhook.compute.variables.disk import DiskView
from webhook.compute.variables.flavor import FlavorCopyView
from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.model.resources import Flavor, Kind, Server


@dataclass(slots=True)
class ServerView(View):
    _fact: Server
    _lookups: Lookups

    @variable()
    def id(self) -> str:
        """The server's id."""
        return self._fact["id"]

    @variable()
    def name(self) -> str:
        """Its name."""
        return known(self._fact.get("name"))

    @variable()
    def project_id(self) -> str:
        """Its project."""
        return known(self._fact.get("project_id"))

    @variable()
    def status(self) -> str:
        """Such as `ACTIVE` or `SHUTOFF`."""
        return known(self._fact.get("status"))

    @variable()
    def availability_zone(self) -> str:
        """Its zone."""
        return known(self._fact.get("availability_zone"))

    @variable()
    def metadata(self) -> dict[str, str]:
        """Its metadata before this call."""
        return known(self._fact.get("metadata"))

    @variable(lookups=(Kind.ROOT_VOLUME,))
    def volume_backed(self) -> bool:
        """False unless the API proves that its root is a volume."""
        return server_disks.is_volume_backed(self._fact, self._lookups)

    @variable(lookups=(Kind.ROOT_VOLUME, Kind.FLAVOR))
    def disks(self) -> list[DiskView]:
        """Its disks, as in `boot.disks`."""
        root = server_disks.root_device(self._fact, self._lookups)
        devices = with_flavor_disks([root], self._flavor(), "")
        devices += server_disks.data_devices(self._fact, root)
        return [DiskView(device, self._flavor, self._lookups) for device in devices]

    @variable()
    def image_id(self) -> str:
        """The image that it was booted from, if the API shows one."""
        return known(self._fact.get("image_id"))

    @variable(lookups=(Kind.FLAVOR,))
    def flavor(self) -> FlavorCopyView:
        """The flavor that it has now."""
        return FlavorCopyView(self._flavor())

    def _flavor(self) -> Flavor:
        shown = self._fact.get("flavor")
        if shown and len(shown) > 1:
            return shown
        try:
            if shown:  # an old microversion shows only the id
                return self._lookups.get(Kind.FLAVOR, shown["id"])
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
        raise GapError(Gap("unavailable", 503, f"The flavor of server {self.id()} is not known."))
