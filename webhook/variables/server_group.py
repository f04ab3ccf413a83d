"""An item of `server.server_groups`."""

from collections.abc import Callable
from dataclasses import dataclass

from webhook.resources.server_group import ServerGroup
from webhook.variables.declare import View, variable
from webhook.variables.lookups import known


@dataclass(slots=True)
class ServerGroupView(View):
    _id: str
    _fact: Callable[[], ServerGroup]

    @variable()
    def id(self) -> str:
        """The group's id."""
        return self._id

    @variable()
    def name(self) -> str:
        """Its name."""
        return known(self._fact().get("name"))

    @variable(usual=("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"))
    def policy(self) -> str:
        """Such as `anti-affinity`."""
        return known(self._fact().get("policy"))
