"""`project`: the project that owns the server, as Keystone has it."""

from dataclasses import dataclass

from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.resources.project import PROJECT, Project
from webhook.variables.declare import View, variable
from webhook.variables.lookups import GapError, Lookups, known

_NO_PROJECT: Project = {"id": "", "name": "", "domain_id": "", "tags": [], "properties": {}}
_LOOKUPS = (PROJECT,)


@dataclass(slots=True)
class ProjectView(View):
    _id: str  # empty for a caller whose token has no project
    _lookups: Lookups

    @variable()
    def id(self) -> str:
        """The project's id."""
        return self._id

    @variable(lookups=_LOOKUPS, changed_by="Keystone")
    def name(self) -> str:
        """Its name."""
        return known(self._fact().get("name"))

    @variable(lookups=_LOOKUPS)
    def domain_id(self) -> str:
        """Its domain."""
        return known(self._fact().get("domain_id"))

    @variable(lookups=_LOOKUPS, changed_by="Keystone")
    def tags(self) -> list[str]:
        """Its tags, sorted."""
        return known(self._fact().get("tags"))

    @variable(lookups=_LOOKUPS, changed_by="Keystone")
    def properties(self) -> dict[str, str]:
        """What `openstack project set --property` gave it."""
        return known(self._fact().get("properties"))

    def _fact(self) -> Project:
        try:
            return self._lookups.get(PROJECT, self._id) if self._id else _NO_PROJECT
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
            # Servers outlive their project, and an inventory may leave projects out.
            raise GapError(Gap("unavailable", 503, f"Project {self._id} is not known.")) from None
