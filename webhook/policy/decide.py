"""The decision. It is pure: it does no I/O and reads no clock."""

from datetime import datetime
from typing import NamedTuple

from webhook.cel import EvaluationError
from webhook.model import ExceptionUse, Facts, Gap, Outcome, Request, Verdict, Violation
from webhook.policy.compiled_expression import gap_among
from webhook.policy.compiled_rule import SKIPPED, CompiledRule
from webhook.policy.plan import Plan
from webhook.policy.policy_set import PolicySet


class _Finding(NamedTuple):
    """An outcome that has violations, with the status that they would give."""

    outcome: Outcome
    status: int
    gap: Gap | None = None


def decide(
    policies: PolicySet, request: Request, facts: Facts, now: datetime, *, fused: bool = True
) -> Verdict:
    """Judge a request. `fused=False` evaluates rules one by one, and gives the same verdict."""
    operation = request.operation
    plan = policies.plans.get((request.service, operation))
    if plan is None:  # a read
        return Verdict(True, 200, operation, policies.hash)
    if refusal := _refusal(plan, request, facts):
        return Verdict(False, refusal.status, operation, policies.hash, (_of_request(refusal),))
    if request.fault:
        return Verdict(True, 200, operation, policies.hash)

    outcomes = plan.outcomes.copy()
    findings: list[_Finding] = []
    uses: list[ExceptionUse] = []
    for group, together in plan.groups:
        try:
            codes = together(facts, now) if together and fused else None
        except EvaluationError:  # one rule's error fails the whole list, so evaluate each alone
            codes = None
        for position, (index, rule) in enumerate(group):
            code = codes[position] if codes else None
            if code == SKIPPED:  # which is the initial value in `outcomes`
                continue
            if code is not None and (outcome := rule.outcome_unless_failed(code)):
                outcomes[index] = outcome
                continue
            finding = _evaluate(rule, code, request, facts, now)
            if finding.outcome.violations:
                finding = _apply_exceptions(plan, finding, facts, now, uses)
                if not finding.outcome.exception:
                    findings.append(finding)
            outcomes[index] = finding.outcome

    status, violations, warnings = _answer(findings) if findings else (200, (), ())
    return Verdict(
        not violations, status, operation, policies.hash,
        violations, warnings, tuple(uses), tuple(outcomes),
    )  # fmt: skip


def _of_request(gap: Gap) -> Violation:
    return Violation("request", gap.message, "", gap.field)


def _refusal(plan: Plan, request: Request, facts: Facts) -> Gap | None:
    """The reason to refuse a call before any rule is evaluated, if there is one."""
    if problem := request.fault:
        # A malformed `other` write is left for Nova to refuse, unless an enforced rule selects it.
        refuse = problem.kind == "refused" or request.operation != "other" or plan.enforced
        return problem if refuse else None
    if isinstance(facts.caller, Gap) and facts.caller.status == 401 and plan.enforced:
        return facts.caller
    return None


def _evaluate(
    rule: CompiledRule, code: int | list[int] | None, request: Request, facts: Facts, now: datetime
) -> _Finding:
    """Evaluate one rule. This is the only place where a rule's error becomes an outcome."""
    try:
        code = rule.code(facts, now) if code is None else code
        return _Finding(
            rule.outcome_unless_failed(code) or rule.failed(code, request, facts, now), rule.status
        )
    except EvaluationError as error:
        gap = gap_among(rule.code.needs, facts)
        return _Finding(rule.errored(error, gap), gap.status if gap else rule.status, gap)
    except RecursionError as error:  # a schema that refers to itself without end
        return _Finding(rule.errored(error, None), rule.status)


def _apply_exceptions(
    plan: Plan, finding: _Finding, facts: Facts, now: datetime, uses: list[ExceptionUse]
) -> _Finding:
    """Apply the first Exception that holds. One that cannot be evaluated exempts nobody."""
    outcome = finding.outcome
    for exemption, condition in plan.exemptions[outcome.rule]:
        try:
            if now < exemption.expires and condition(facts, now) is True:
                uses.append(exemption.use(outcome.rule))
                return finding._replace(outcome=finding.outcome._replace(exception=exemption.name))
        except EvaluationError as error:
            gap = gap_among(condition.needs, facts)
            words = f"in the exception {exemption.name}: {gap.message if gap else error}"
            outcome = outcome._replace(gap=gap.kind if gap else outcome.gap, error=words)
    return finding if outcome is finding.outcome else finding._replace(outcome=outcome)


def _answer(findings: list[_Finding]) -> tuple[int, tuple[Violation, ...], tuple[Violation, ...]]:
    """The status, the violations and the warnings, after applying each rule's mode."""
    enforced = [finding for finding in findings if finding.outcome.mode == "deny"]
    statuses = [finding.status for finding in enforced]
    for status in (401, 403):  # an unauthorised caller is reported of no other violation
        if status in statuses:
            return status, _violations([f for f in enforced if f.status == status], set()), ()
    reported: set[Gap] = set()
    violations = _violations(enforced, reported)
    warnings = _violations([f for f in findings if f.outcome.mode == "warn"], reported)
    # Prefer a 4xx to a 503, because a retry would be denied anyway.
    return min(statuses, key=lambda status: status >= 500, default=200), violations, warnings


def _violations(findings: list[_Finding], reported: set[Gap]) -> tuple[Violation, ...]:
    """Collect the violations. A missing fact is reported once, however many rules read it."""
    violations: list[Violation] = []
    for outcome, _, gap in findings:
        if gap in reported:
            continue
        # A call that names something absent is refused as `request`, not under a rule's name.
        if gap and gap.status < 500 and outcome.mode == "deny":
            violations.append(_of_request(gap))
        else:
            violations += outcome.violations
        if gap:
            reported.add(gap)
    return tuple(violations)
