"""The outcomes of the rules on one replayed request, in the model that all reports share."""

from collections.abc import Iterable, Iterator
from typing import cast

from webhook.audit.reader import Record
from webhook.model import Outcome, Verdict, Violation
from webhook.model.verdict import Mode, Result
from webhook.policy.explain import explain_outcome
from webhook.policy.scope import Target
from webhook.tools.replay.replayer import FIRED
from webhook.tools.replay.results import NO_DIFFERENCE, Replayed, ReplayResult
from webhook.tools.report.outcomes import FAILURES, REQUEST, Effect, Reason, RuleOutcome, reason_for

_BESIDE_PENDING = "; only together with pending calls, which these values leave out"


def reasons_of(replayed: Replayed) -> list[Reason]:
    """What each rule says now, then the rules that no longer fail, then the shadow set's."""
    is_by_rules = replayed.result not in (*NO_DIFFERENCE, ReplayResult.OTHER_DEFAULTS)
    causes = replayed.rules if is_by_rules else ()
    found = _now(replayed, causes)
    if record := replayed.record:
        # A decision that its own set reproduces has the same outcomes as then.
        if replayed.after and (causes or record.verdict.policy_set != replayed.policies.hash):
            found += _cleared(record, {reason.outcome.rule for reason in found}, causes)
        if record.shadow:
            found += _of_shadow(record.shadow)
    return found


def explained(replayed: Replayed, reasons: Iterable[Reason]) -> Iterator[Reason]:
    """The reasons, with the values that each rule read. This evaluates those rules again."""
    policies, decision = replayed.policies, replayed.decision
    request, facts, time = decision.request, decision.facts, decision.time
    target = Target(request.service, request.operation)
    outcomes = {outcome.rule: outcome for outcome in decision.verdict.outcomes}
    for reason in reasons:
        outcome = outcomes.get(reason.outcome.rule)
        if outcome and reason.outcome.effect in (*FAILURES, "exempt"):
            told = explain_outcome(policies, outcome, target, request.body, facts, time)
            if decision.verdict.is_conflict and outcome.mode == "deny" and not outcome.exception:
                told = told._replace(why=told.why + _BESIDE_PENDING)
            yield reason.explained(told)
        else:
            yield reason


def _now(replayed: Replayed, causes: tuple[str, ...]) -> list[Reason]:
    verdict = replayed.decision.verdict
    is_undecidable = replayed.result is ReplayResult.UNDECIDABLE
    unknown = replayed.rules if is_undecidable else ()
    if is_undecidable and not unknown:
        # The call or its caller is unknown, so nothing that the rules said can be trusted.
        return [Reason(RuleOutcome(REQUEST, "", "undecidable"))]
    found = [
        reason_for(
            outcome,
            verdict.exceptions,
            is_unknown=outcome.gap == "unrecorded" or outcome.rule in unknown,
            dry_run=replayed.dry_run,
            changed=outcome.rule in causes,
        )
        for outcome in (*_of_defaults(verdict), *verdict.outcomes)
        if outcome.result in FIRED
    ]
    if verdict.violations and not is_undecidable:
        # A denial may have a reason that is no rule's, such as a malformed body or pending calls.
        told = {reason.outcome.rule for reason in found}
        effect: Effect = "would_deny" if replayed.dry_run else "denied"
        others = (each for each in verdict.violations if each.rule not in told)
        found[:0] = _by_rule(others, "deny", effect, causes)
    return found


def _of_defaults(verdict: Verdict) -> Iterator[Outcome]:
    """The defaults that erred, only warned or audited, or were lifted, as if they were rules."""
    for use in verdict.defaults:
        if not use.is_applied:
            said = tuple(v for v in verdict.violations + verdict.warnings if v.rule == use.name)
            result: Result = "errored" if use.error else "failed"
            yield Outcome(use.name, cast(Mode, use.mode), result, said, gap=use.gap)
    rules = {outcome.rule for outcome in verdict.outcomes}
    for lifted in (each for each in verdict.exceptions if each.rule not in rules):
        yield Outcome(lifted.rule, "deny", "failed", exception=lifted.name)


def _cleared(record: Record, told: set[str], causes: tuple[str, ...]) -> Iterator[Reason]:
    failed = (
        str(outcome.get("rule"))
        for outcome in record.outcomes
        if isinstance(outcome, dict) and "violations" in outcome and not outcome.get("exception")
    )
    then = record.verdict.violations + record.verdict.warnings
    for rule in dict.fromkeys((*failed, *(each.rule for each in then), *causes)):
        if rule not in told:
            outcome = RuleOutcome(rule, "", "cleared", changed=rule in causes)
            yield Reason(outcome, tuple(each for each in then if each.rule == rule))


def _of_shadow(shadow: Verdict) -> Iterator[Reason]:
    yield from _by_rule(shadow.violations, "", "shadow_denied")
    yield from _by_rule(shadow.warnings, "", "shadow_warned")


def _by_rule(
    violations: Iterable[Violation], mode: str, effect: Effect, causes: tuple[str, ...] = ()
) -> list[Reason]:
    grouped: dict[str, list[Violation]] = {}
    for violation in violations:
        grouped.setdefault(violation.rule, []).append(violation)
    return [
        Reason(RuleOutcome(rule, mode, effect, changed=rule in causes), tuple(its))
        for rule, its in grouped.items()
    ]
