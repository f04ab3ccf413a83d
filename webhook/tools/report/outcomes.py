"""The unit of every report: one rule's outcome on one request or thing.

A rule that passed or was skipped has no outcome here. Every other rule has exactly one, whose
effect follows from its mode and from any Exception. The rules of a shadow set have their own.
"""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from webhook.model import ExceptionUse, Json, Outcome, Violation
from webhook.model.text import cut
from webhook.model.verdict import as_objects
from webhook.policy import Explanation

REQUEST = "request"  # stands in for a rule when the call itself is at fault
MAX_VALUE_CHARS = 300  # of a value that a rule read; `replay --explain --format json` has it whole

Effect = Literal[
    "denied", "would_deny", "warned", "audited", "exempt", "undecidable", "cleared",
    "shadow_denied", "shadow_warned",
]  # fmt: skip
EFFECTS: tuple[Effect, ...] = get_args(Effect)
FAILURES: tuple[Effect, ...] = ("denied", "would_deny", "warned", "audited")
FIRED: tuple[Effect, ...] = (*FAILURES, "exempt", "undecidable")  # a rule with none never fired

# What reports count, in their order, with the label of each. An outcome counts under its effect,
# and also under "changed" and "errored" if they are true of it. A failure in a scan also counts
# under "breaks" or "not_repeatable", by the type of its rule.
MEASURES = {
    "changed": "changed",
    "breaks": "breaks a rule",
    "not_repeatable": "could not be made again",
    "denied": "denied",
    "would_deny": "would deny (dry run)",
    "warned": "would deny (warn)",
    "audited": "would deny (audit)",
    "exempt": "exempt",
    "errored": "errored",
    "undecidable": "undecidable",
    "cleared": "no longer fails",
    "shadow_denied": "would deny (shadow)",
    "shadow_warned": "would warn (shadow)",
}

RuleType = Literal["resource", "operations"]
_BY_RULE_TYPE = {"resource": "breaks", "operations": "not_repeatable"}
# What a scan can find of a thing under one rule, whatever the rule's mode. Exactly one is true.
FINDINGS = (*_BY_RULE_TYPE.values(), "exempt", "undecidable")

_BY_MODE: dict[str, Effect] = {"deny": "denied", "warn": "warned", "audit": "audited"}


class RuleOutcome(NamedTuple):
    """The part of an outcome that reports count and filter by. It holds none of users' text."""

    rule: str
    mode: str  # "" where it is not known, as for a rule that has been removed
    effect: Effect
    exceptions: tuple[str, ...] = ()  # several if a call's servers are exempt under different ones
    errored: bool = False  # the rule could not be evaluated, which counts as failing it
    changed: bool = False  # it made the replayed answer differ from the logged one
    rule_type: RuleType | None = None  # only a scan sets it

    @property
    def finding(self) -> str:
        """One of FINDINGS, for an outcome of a scan."""
        is_failure = self.rule_type and self.effect in FAILURES
        return _BY_RULE_TYPE[str(self.rule_type)] if is_failure else self.effect

    @property
    def measures(self) -> tuple[str, ...]:
        own = dict.fromkeys((self.effect, self.finding))
        return (*own, *("errored",) * self.errored, *("changed",) * self.changed)


class Reason(NamedTuple):
    """An outcome with the details that its row shows."""

    outcome: RuleOutcome
    violations: tuple[Violation, ...] = ()
    uses: tuple[ExceptionUse, ...] = ()
    why: str = ""  # the condition that failed, or the error
    values: tuple[tuple[str, str], ...] = ()  # each expression that was read, and its value as JSON

    def explained(self, explanation: Explanation) -> "Reason":
        values = (
            (text, cut(json.dumps(value, ensure_ascii=False), MAX_VALUE_CHARS))
            for text, value in explanation.values.items()
        )
        return self._replace(why=explanation.why, values=tuple(values))

    def to_json(self) -> dict[str, Json]:
        fields = self.outcome._asdict()
        if self.outcome.rule_type:
            fields["finding"] = self.outcome.finding
        else:
            del fields["rule_type"]
        return fields | {
            "exceptions": as_objects(self.uses),
            "violations": as_objects(self.violations),
        }

    def notes(self) -> list[str]:
        hints = dict.fromkeys(each.hint for each in self.violations if each.hint)
        uses = (f"Exempt by {use.name} until {use.expires}: {use.reason}" for use in self.uses)
        return [*uses, *hints]


def reason_for(
    outcome: Outcome,
    uses: Iterable[ExceptionUse],
    *,
    is_unknown: bool = False,
    dry_run: bool = False,
    changed: bool = False,
) -> Reason:
    """The reason for a rule that failed or erred. `uses` are those of the whole verdict.

    Pass `is_unknown` if the rule needed a fact that the log or the inventory does not hold.
    """
    rule, mode = outcome.rule, outcome.mode
    if is_unknown:
        return Reason(RuleOutcome(rule, mode, "undecidable"), outcome.violations)
    if outcome.exception:
        own = tuple(use for use in uses if use.rule == rule)
        names = tuple(sorted({use.name for use in own}))
        return Reason(
            RuleOutcome(rule, mode, "exempt", names, False, changed), outcome.violations, own
        )
    effect = "would_deny" if dry_run and mode == "deny" else _BY_MODE[mode]
    errored = outcome.result == "errored"
    return Reason(RuleOutcome(rule, mode, effect, (), errored, changed), outcome.violations)


def one_for_each_rule(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    """Merge the reasons of a thing that was judged several times. The gravest effect is kept."""
    kept: dict[str, Reason] = {}
    for reason in sorted(reasons, key=lambda reason: EFFECTS.index(reason.outcome.effect)):
        first = kept.setdefault(reason.outcome.rule, reason)
        if first.outcome.effect == reason.outcome.effect:
            violations = tuple(dict.fromkeys(first.violations + reason.violations))
            kept[reason.outcome.rule] = first._replace(violations=violations)
    return tuple(kept.values())
