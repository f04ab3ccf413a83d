"""Find a small call that one set allows and one rule of another denies."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import z3

from webhook.calls.catalog import BY_NAME
from webhook.cel import open_engine
from webhook.judge import Judge
from webhook.model import Decision
from webhook.tools.diff.examples.calls import build, can_build
from webhook.tools.diff.examples.wanted import Wanted, read_model
from webhook.tools.diff.examples.wishes import Wishes
from webhook.tools.diff.logic import not_
from webhook.tools.diff.question import Guard, Question

__all__ = ["Search", "Wanted"]

_TRIES = 12  # models, for one example


class Trial(NamedTuple):
    """What each set makes of one call. Both decisions hold the facts that either looked up."""

    allowed: Decision
    denied: Decision


class Search:
    def __init__(self, culprit: Guard, judge: Judge, now: datetime, deadline: float) -> None:
        """The judge's own set must allow the example, and its shadow set holds the culprit."""
        self._culprit, self._judge, self._now, self._deadline = culprit, judge, now, deadline
        self.obstacles: set[str] = set()  # the rules that denied calls which it tried
        self._can_build = can_build(BY_NAME[culprit.target], culprit.rule.resource)
        self._engine = open_engine(judge.policies.engine)

    def shows(self, wanted: Wanted) -> bool:
        """Whether a call with these values is an example."""
        return self._can_build and self._is_example(self._trial(wanted))

    def find(
        self, own: Sequence[Guard], every: Sequence[Guard], seconds: float
    ) -> tuple[Wanted, Trial] | None:
        """`every` holds all the guards that must allow it, and `own` those to start with."""
        deadline = min(time.monotonic() + seconds, self._deadline)
        if time.monotonic() >= deadline or not self._can_build:
            return None
        about = self._culprit.target, self._culprit.rule.resource
        question = Question(*about, self._engine, self._now, for_example=True)
        question.assume(not_(question.allows(self._culprit)))
        wishes, waiting = Wishes(question, self._now), {each.rule.name: each for each in every}
        needed = [guard.rule.name for guard in own]
        for _ in range(_TRIES):
            for name in needed:
                question.assume(question.allows(waiting.pop(name)))
            if wishes.grant(deadline) != z3.sat:
                return None
            model = question.model()
            read = question.space.reader(model)
            wanted = read_model(question.space, read)
            trial = self._trial(wanted)
            if trial and self._is_example(trial):
                return wanted, trial
            outcomes = trial.allowed.verdict.outcomes if trial else ()
            needed = [o.rule for o in outcomes if o.violations and o.rule in waiting]
            self.obstacles.update(needed)
            if not (wishes.learn(read) or needed):
                wishes.exclude(model)
        return None

    def _trial(self, wanted: Wanted) -> Trial | None:
        try:
            call, world = build(BY_NAME[self._culprit.target], wanted)
        except ValueError:  # no flavor or image can have these values
            return None
        world.redaction = self._judge.redaction
        decision = self._judge.judge(call, world, wanted.get("now", self._now))
        assert decision.shadow
        return Trial(
            decision._replace(shadow=None), decision._replace(verdict=decision.shadow, shadow=None)
        )

    def _is_example(self, trial: Trial | None) -> bool:
        if not (trial and trial.allowed.verdict.allowed) or trial.allowed.request.fault:
            return False
        name = self._culprit.rule.name
        return trial.denied.request.operation == self._culprit.target.operation and any(
            outcome.rule == name and outcome.violations and not (outcome.gap or outcome.exception)
            for outcome in trial.denied.verdict.outcomes
        )
