"""`server`: the server that a call acts on."""

from dataclasses import dataclass

from webhook.compute.declare import View, variable
from webhook.compute.lookups import GapError, Lookups, known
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

    @variable()
    def volume_backed(self) -> bool:
        """False unless the API proves that its root is a volume."""
        return known(self._fact.get("volume_backed"))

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
