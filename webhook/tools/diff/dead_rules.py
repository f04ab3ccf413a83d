"""Rules that no request can make fail, or pass."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias

import z3

from webhook.calls.catalog import BY_NAME
from webhook.cel.cost import steps_on_constants
from webhook.policy import Rule
from webhook.policy.compiled_rule import code_of
from webhook.policy.scope import Target
from webhook.tools.diff.logic import Formula
from webhook.tools.diff.question import Question
from webhook.tools.diff.watchdog import in_child

_SECONDS = 0.4  # for one question; with no answer by then, nothing is reported
_MAX_STEPS = 300  # beyond this, just writing the formula takes longer
_RULE_SECONDS = 5.0  # for all the questions about one rule

Deadness: TypeAlias = Literal["never-fails", "never-passes", ""]


def dead_rules(rules: Sequence[Rule], now: datetime) -> dict[str, Deadness]:
    """By the name of each rule, how it is dead; "" if it is not, or if that is not known."""
    found: list[Deadness] = []
    while left := rules[len(found) :]:
        answers = (_deadness(rule, now) for rule in left)
        found += in_child(answers, lambda: time.monotonic() + _RULE_SECONDS)
        if len(found) < len(rules):  # the solver was stuck on the next one
            found.append("")
    return {rule.name: each for rule, each in zip(rules, found, strict=True)}


def _deadness(rule: Rule, now: datetime) -> Deadness:
    if _is_switched_off(rule) or any(
        steps_on_constants(s.code.node) > _MAX_STEPS for s in set(rule.steps.values())
    ):
        return ""
    if (answer := _ever(Question.objects, rule, now)) != z3.sat:
        return "never-fails" if answer == z3.unsat else ""
    is_a_ban = rule.clauses.require and rule.clauses.require.node.is_value(False)
    return "never-passes" if not is_a_ban and _ever(Question.passes, rule, now) == z3.unsat else ""


def _is_switched_off(rule: Rule) -> bool:
    """Whether its params leave nothing to evaluate, although other params would."""
    return all(rule.steps[target].constant_outcome for target in rule.targets) and any(
        code_of(
            *rule.clauses.lowered(rule.scope, Target("", target.operation)), rule.clauses.item
        ).kind
        != "value"
        for target in rule.targets
    )


def _ever(event: Callable[[Question, Rule], Formula], rule: Rule, now: datetime) -> Any:
    for target in filter(BY_NAME.__contains__, rule.targets):
        # A rule that denies only because a value is masked, or a lookup fails, is still dead.
        question = Question(
            target, rule.resource, rule.scope.engine, now, for_example=False, with_masks=False
        )
        question.assume(event(question, rule))
        if (answer := question.check(time.monotonic() + _SECONDS)) != z3.unsat:
            return answer
    return z3.unsat
