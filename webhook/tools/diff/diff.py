"""What an edit to a policy set changes, for every possible request."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.calls.catalog import BY_NAME, CATALOG
from webhook.cel import open_engine
from webhook.judge import Judge
from webhook.model import Decision
from webhook.model.variables import any_overlap
from webhook.policy import Explanation, PolicySet, explain
from webhook.policy.changes import changed_defaults
from webhook.policy.defaults.default import BOOT
from webhook.policy.scope import Target
from webhook.tools.diff.examples.search import Search, Wanted
from webhook.tools.diff.logic import not_
from webhook.tools.diff.question import Guard, Question
from webhook.tools.diff.variables import is_apart
from webhook.tools.diff.watchdog import in_child

Direction: TypeAlias = Literal["newly_denied", "newly_allowed"]
Conclusion: TypeAlias = Literal["same", "tighter", "looser", "both", "unknown"]

# For each try at a proof. Only one on which the result hangs gets more than the first.
_QUICK_SECONDS, _PROOF_SECONDS, _LAST_SECONDS = 0.3, 2.0, 6.0
_GRACE = 1.0  # seconds past the deadline, after which the solver is taken to be stuck


@dataclass
class ChangedCalls:
    """Calls that one rule treats differently. `example` is NEW's decision on the first."""

    direction: Direction
    service: str
    rule: str
    operations: list[str]
    example: Decision | None = None  # None if there is neither an example nor a proof
    wanted: Wanted = field(default_factory=dict)  # the values that the example was built from
    why: Explanation | None = None  # from the set that denies the example


class SetDifference(NamedTuple):
    changes: Sequence[ChangedCalls]

    @property
    def result(self) -> Conclusion:
        shown = {change.direction for change in self.changes if change.example}
        if any(change.direction not in shown for change in self.changes):
            return "unknown"
        if len(shown) == 1:
            return "tighter" if "newly_denied" in shown else "looser"
        return "both" if shown else "same"


def compare(
    old: PolicySet,
    new: PolicySet,
    now: datetime,
    seconds: float,
    redaction: Redaction = DEFAULT_REDACTION,
) -> SetDifference:
    """Requests from `now` on are considered. What is open after `seconds` stays undecided."""
    deadline = time.monotonic() + seconds
    comparisons = (
        _Comparison("newly_denied", old, new, now, deadline, redaction),
        _Comparison("newly_allowed", new, old, now, deadline, redaction),
    )
    steps = [
        (comparison, Target(operation.service, operation.name))
        for operation in CATALOG
        for comparison in comparisons
    ]
    done = 0
    for found in in_child((each.add(target) for each, target in steps), lambda: deadline + _GRACE):
        steps[done][0].changes = found
        done += 1
    for comparison, target in steps[done:]:
        comparison.give_up()
        comparison.add(target)
    changes = [change for comparison in comparisons for change in comparison.changes]
    # With equal defaults both sets judge the same patched call, so the proofs cover it too.
    changes += [
        ChangedCalls(direction, BOOT.service, name, [BOOT.operation])
        for name in changed_defaults(old, new)
        for direction in get_args(Direction)
    ]
    return SetDifference(
        sorted(changes, key=lambda each: (not each.example, each.direction, each.rule))
    )


def guards(policies: PolicySet, target: Target, now: datetime) -> Iterator[Guard]:
    in_force = [exception for exception in policies.exceptions if now < exception.expires]
    for rule in policies.rules:
        if rule.mode == "deny" and target in rule.steps and not rule.steps[target].constant_outcome:
            yield Guard(rule, target, [each for each in in_force if rule.name in each.rules])


def _share_a_variable(one: Guard, other: Guard) -> bool:
    """Apart from the caller's roles, which most rules read."""
    words = ({path.split(".")[-1] for path in each.reads} - {"roles"} for each in (one, other))
    return bool(set.intersection(*words))


class _Comparison:
    """Looks for calls that one set allows and the other denies."""

    def __init__(
        self,
        direction: Direction,
        allowing: PolicySet,
        denying: PolicySet,
        now: datetime,
        deadline: float,
        redaction: Redaction,
    ) -> None:
        self.changes: list[ChangedCalls] = []
        self._direction, self._allowing, self._denying = direction, allowing, denying
        self._now, self._deadline, self._redaction = now, deadline, redaction
        self._engine = open_engine(denying.engine)
        self._proofs: dict[object, bool] = {}

    def give_up(self) -> None:
        """Ask the solver nothing more, so that whatever needs it is undecided."""
        self._deadline = 0

    def add(self, target: Target) -> list[ChangedCalls]:
        """Look at one operation. Returns all the changes so far."""
        allowing, denying = (
            {guard.meaning: guard for guard in guards(policies, target, self._now)}
            for policies in (self._allowing, self._denying)
        )
        # The rules that both sets have are left out until they prove to matter.
        own = [guard for meaning, guard in allowing.items() if meaning not in denying]
        for culprit in (guard for meaning, guard in denying.items() if meaning not in allowing):
            self._look_into(culprit, own, list(allowing.values()))
        return self.changes

    def _look_into(self, culprit: Guard, own: list[Guard], every: list[Guard]) -> None:
        target, name = culprit.target, culprit.rule.name
        judge = Judge(self._allowing, shadow=self._denying, redaction=self._redaction)
        search = Search(culprit, judge, self._now, self._deadline)
        similar = [c for c in self.changes if (c.rule, c.service) == (name, target.service)]
        for change in similar:
            if change.example and search.shows(change.wanted):
                change.operations.append(target.operation)
                return
        if self._is_impossible(own, culprit, _QUICK_SECONDS):
            return
        about = ChangedCalls(self._direction, target.service, name, [target.operation])
        is_known = any(change.example for change in self.changes)
        # The result hangs on the first example. Later ones only add detail.
        seconds = 0.3 if any(change.example for change in similar) else 1 if is_known else 3
        if found := search.find(own, every, seconds):
            wanted, trial = found
            example = trial.denied if self._direction == "newly_denied" else trial.allowed
            why = explain(self._denying, example.request, example.facts, example.time)
            (explanation,) = (each for each in why if each.rule == name)
            self.changes.append(replace(about, example=example, wanted=wanted, why=explanation))
            return
        related = [
            guard
            for guard in every
            if guard in own
            or guard.rule.name in search.obstacles
            or _share_a_variable(guard, culprit)
        ]
        tries = (
            [(related, _QUICK_SECONDS)]
            if is_known
            else [(related, _PROOF_SECONDS), (every, _LAST_SECONDS)]
        )
        if not any(self._is_impossible(guards, culprit, seconds) for guards, seconds in tries):
            if undecided := next((change for change in similar if not change.example), None):
                undecided.operations.append(target.operation)
            else:
                self.changes.append(about)

    def _is_impossible(self, allowing: list[Guard], culprit: Guard, seconds: float) -> bool:
        """Whether it is proved that the culprit denies no call that these guards allow."""
        operation = BY_NAME[culprit.target]
        reads = {path for guard in (culprit, *allowing) for path in guard.reads}
        # Most calls on a server have the same variables, and change none.
        reads_route = any_overlap(reads, ("request.method", "request.action"))
        kind: object = operation if operation.changes or reads_route else operation.variables
        if is_apart(operation, None) and not reads_route:  # this is all that the solver knows of it
            kind = operation.changes, operation.variables.creates
        meanings = frozenset(guard.meaning for guard in allowing)
        key = operation.service, kind, culprit.meaning, meanings, seconds
        if key not in self._proofs:
            if time.monotonic() >= self._deadline:
                return False
            about = culprit.target, culprit.rule.resource
            question = Question(*about, self._engine, self._now, for_example=False)
            question.assume(not_(question.allows(culprit)))
            for guard in allowing:
                question.assume(question.allows(guard))
            deadline = min(time.monotonic() + seconds, self._deadline)
            self._proofs[key] = question.is_impossible(deadline)
        return self._proofs[key]
