"""`doctor`'s checks within `serve`. One worker runs them, and all can report the result."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from time import monotonic
from typing import NamedTuple

from webhook.doctor.finding import CAUSES, PROBLEM_LEVELS, Finding
from webhook.policy import PolicySet
from webhook.server.events import events, report_bug
from webhook.server.metrics.series import EXAMINED, SETUP_PROBLEMS, number_of
from webhook.server.metrics.shared import Key, SharedMetrics
from webhook.server.reload.watched import Watched

_TICK_SECONDS = 0.25
_RETRY_SECONDS = (5, 15, 30, 60)  # after the first, second... round in a row that found an error


class Checkup(NamedTuple):
    examine: Callable[[PolicySet, PolicySet | None], AsyncIterator[Finding]]
    policies: Watched[PolicySet]
    shadow: Watched[PolicySet] | None
    seconds: float  # between two rounds that find no error

    async def run(self, metrics: SharedMetrics) -> None:
        """Check at once, after each reload of the rules, and from time to time."""
        known: dict[tuple[str, str], Finding] | None = None
        failures = 0
        while True:
            sets = self._sets()
            problems = {(each.code, each.message): each for each in await self._problems(*sets)}
            counts = Counter((each.code, each.level) for each in problems.values())
            for code in CAUSES:
                for level in PROBLEM_LEVELS:
                    metrics.set((SETUP_PROBLEMS, code, level), counts[code, level])
            metrics.set(EXAMINED, number_of(sets[0]))
            if problems != known:
                _log(list(problems.values()))
            known = problems
            has_error = any(each.level == "error" for each in problems.values())
            failures = min(failures + 1, len(_RETRY_SECONDS)) if has_error else 0
            pause = min(self.seconds, _RETRY_SECONDS[failures - 1]) if failures else self.seconds
            due = monotonic() + pause
            while monotonic() < due and self._sets() == sets:  # noqa: ASYNC110  (a thread reloads)
                await asyncio.sleep(_TICK_SECONDS)

    def _sets(self) -> tuple[PolicySet, PolicySet | None]:
        return self.policies.state.value, self.shadow.state.value if self.shadow else None

    async def _problems(self, policies: PolicySet, shadow: PolicySet | None) -> list[Finding]:
        problems = []
        try:
            async for finding in self.examine(policies, shadow):
                if finding.is_problem:
                    problems.append(finding)
        except Exception as error:  # the service goes on without its checks
            report_bug(error)
            problems.append(Finding("doctor", "warning", CAUSES["check-failed"], "check-failed"))
        return problems


def _log(problems: Sequence[Finding]) -> None:
    for check, level, message, code, fix, command in problems:
        write = events.error if level == "error" else events.warning
        write("setup_problem", check=check, code=code, message=message, fix=fix, command=command)
    if not problems:
        events.info("setup_ok")


def setup_report(workers: Sequence[Mapping[Key, float]], policies: PolicySet) -> dict[str, object]:
    """For /readyz, which anyone may read on a proxy. So it has only the codes of the causes."""

    def codes(level: str) -> list[str]:
        return [c for c in CAUSES if any(each.get((SETUP_PROBLEMS, c, level)) for each in workers)]

    is_checked = any(worker.get(EXAMINED) == number_of(policies) for worker in workers)
    return {"checked": is_checked, "errors": codes("error"), "warnings": codes("warning")}
