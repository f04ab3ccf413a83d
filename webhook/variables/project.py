"""`project`: the project that owns the server, as Keystone has it."""

from dataclasses import dataclass

from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.model.resources import FactT, Lookup
from webhook.resources.project import ANCESTORS, PROJECT, Project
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

    @variable(lookups=(ANCESTORS,))
    def ancestors(self) -> list[str]:
        """The ids of the projects above it, its parent first. The domain is not among them."""
        return self._look(ANCESTORS)["ids"] if self._id else []

    def _fact(self) -> Project:
        return self._look(PROJECT) if self._id else _NO_PROJECT

    def _look(self, kind: Lookup[FactT]) -> FactT:
        try:
            return self._lookups.get(kind, self._id)
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
            # Servers outlive their project, and an inventory may leave projects out.
            raise GapError(Gap("unavailable", 503, f"Project {self._id} is not known.")) from None
