"""`usage`: what a project's servers add up to, and those of one user within it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from webhook.bodies.values import MAX_INT
from webhook.resources.server import SERVER_ATTRIBUTES
from webhook.resources.usage import USAGE, USER_USAGE, Usage
from webhook.variables.declare import View, variable
from webhook.variables.flavor import FlavorCopyView
from webhook.variables.lookups import Lookups, both, known


class Added(NamedTuple):
    """Servers of one flavor that a call adds to a project, or takes from it."""

    servers: int
    flavor: Callable[[], FlavorCopyView]


@dataclass(slots=True)
class TotalsView(View):
    _now: Callable[[], Usage]
    _added: Sequence[Added]

    @variable()
    def servers(self) -> int:
        """The number of servers, shelved and failed ones too."""
        return min(self._now()["servers"] + sum(each.servers for each in self._added), MAX_INT)

    @variable()
    def flavors(self) -> dict[str, int]:
        """Flavor name to number of servers."""
        now, added = both(self._now, partial(self._sum, lambda flavor: {flavor.name(): 1}))
        return _totals(known(now.get("flavors")), added)

    @variable()
    def resources(self) -> dict[str, int]:
        """Resource class to amount: the sum of each server's `flavor.resources`."""
        now, added = both(self._now, partial(self._sum, FlavorCopyView.resources))
        return _totals(known(now.get("resources")), added)

    def _sum(self, of_one: Callable[[FlavorCopyView], dict[str, int]]) -> Counter[str]:
        total: Counter[str] = Counter()
        for servers, flavor in self._added:
            total.update({key: servers * amount for key, amount in of_one(flavor()).items()})
        return total


class UsageView(TotalsView):
    """`user_id` gives the server's user, to whom all that the call adds belongs."""

    def __init__(
        self,
        project_id: str,
        user_id: Callable[[], str],
        lookups: Lookups,
        added: Sequence[Added] = (),
    ) -> None:
        self._project_id, self._user_id, self._lookups = project_id, user_id, lookups.of_existing()
        super().__init__(partial(self._lookups.get, USAGE, project_id), added)

    @variable(lookups=(USER_USAGE, SERVER_ATTRIBUTES))
    def user(self) -> TotalsView:
        """The same for the server's user within the project. That is the user who booted it,
        whoever makes the call."""
        user_id = known(self._user_id() or None, "the server's user has no id")
        key = f"{self._project_id}/{user_id}"
        return TotalsView(partial(self._lookups.get, USER_USAGE, key), self._added)


def _totals(now: dict[str, int], added: Counter[str]) -> dict[str, int]:
    """A key whose total is 0 is left out."""
    return {key: min(total, MAX_INT) for key, total in sorted((Counter(now) + added).items())}
