"""Which requests a replay looks at."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from webhook.model import Caller


@dataclass(frozen=True)
class Filters:
    """A request must pass each filter that is set, by any one of its values."""

    since: datetime | None = None
    until: datetime | None = None  # exclusive
    ids: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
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
        if self.users and (caller is None or caller.user_id not in self.users):
            return False
        if not self.projects or project_id in self.projects:
            return True
        return caller is not None and any(
            name in self.projects for name in (caller.project_id, caller.project_name)
        )

    def admits_operation(self, *names: str) -> bool:
        """`names` are a call's `operation` and its `request_operation`."""
        return not self.operations or any(name in self.operations for name in names)

    def admits_verdict(self, allowed: bool) -> bool:
        return self.allowed is None or self.allowed == allowed

    def admits_rules(self, fired: Iterable[str]) -> bool:
        return any(
            fnmatchcase(rule, wanted) or rule.startswith(f"{wanted}/")
            for rule in fired
            for wanted in self.rules
        )
