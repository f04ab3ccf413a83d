"""Which requests a replay looks at."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from webhook.model import Caller


@dataclass(frozen=True)
class ReplayFilters:
    """A request must pass each filter that is set, by any one of its values."""

    since: datetime | None = None
    until: datetime | None = None  # exclusive
    ids: tuple[str, ...] = ()
    projects: frozenset[str] = frozenset()  # ids and names, in lower case
    users: frozenset[str] = frozenset()  # likewise
    servers: frozenset[str] = frozenset()  # ids, in lower case
    creations: frozenset[str] = frozenset()  # the ids of the decisions that made those servers
    operations: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # full names, policy names or patterns
    allowed: bool | None = None

    def admits_call(
        self,
        request_id: str,
        time: datetime | None,
        project_id: str,
        caller: Caller | None,
    ) -> bool:
        if self.since and (time is None or time < self.since):
            return False
        if self.until and (time is None or time >= self.until):
            return False
        if self.ids and request_id not in self.ids:
            return False
        caller = caller or Caller()
        return _has(self.users, caller.user_id, caller.user_name) and _has(
            self.projects, project_id, caller.project_id, caller.project_name
        )

    def admits_server(self, request_id: str, server_id: str) -> bool:
        return request_id in self.creations or _has(self.servers, server_id)

    def admits_operation(self, name: str) -> bool:
        return not self.operations or name in self.operations

    def admits_verdict(self, allowed: bool) -> bool:
        return self.allowed is None or self.allowed == allowed

    def admits_rules(self, fired: Iterable[str]) -> bool:
        return any(
            fnmatchcase(rule, wanted) or rule.startswith(f"{wanted}/")
            for rule in fired
            for wanted in self.rules
        )


def _has(wanted: frozenset[str], *names: str) -> bool:
    return not wanted or any(name and name.lower() in wanted for name in names)


def with_ids(wanted: Iterable[str], names: Mapping[str, str]) -> frozenset[str]:
    """The values that were asked for, plus the id of each one that is a name in `names`."""
    asked = {text.lower() for text in wanted}
    return frozenset(asked | {id_.lower() for id_, name in names.items() if name.lower() in asked})
