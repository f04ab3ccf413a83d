"""An item of `server.server_groups`."""

from collections.abc import Callable
from dataclasses import dataclass

from webhook.bodies.values import MAX_INT
from webhook.resources.server_group import ServerGroup
from webhook.variables.declare import View, variable
from webhook.variables.lookups import known


@dataclass(slots=True)
class ServerGroupView(View):
    _id: str
    _fact: Callable[[], ServerGroup]
    booted: int = 0  # how many new servers the call puts in it
    restored: str = ""  # the id of a server that the call brings back to it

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

    @variable(body=("server.min_count", "server.max_count"))
    def size(self) -> int:
        """The number of its members. After a boot, that includes all the servers of the boot."""
        members = known(self._fact().get("member_ids"))
        returns = bool(self.restored) and self.restored not in members
        return min(len(members) + self.booted + returns, MAX_INT)
