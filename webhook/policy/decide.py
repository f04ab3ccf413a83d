"""The decision. It is pure: it does no I/O and reads no clock."""

from datetime import datetime

from webhook.cel import EvaluationError
from webhook.model import ExceptionUse, Facts, Gap, Json, Request, Verdict, Violation
from webhook.model.pending import PENDING
from webhook.model.request import ResourceType
from webhook.policy import laws
from webhook.policy.choices import depends_on_choices
from webhook.policy.compiled_rule import SKIPPED, Finding
from webhook.policy.pending.conflicts import Conflicts
from webhook.policy.plan import Plan
from webhook.policy.policy_set import PolicySet
from webhook.policy.scope import existing

_IN_THE_WAY = Violation(
    PENDING,
    "Other calls are still in progress, and this one could break a rule together with them.",
    "Try again when they have finished.",
)


def decide(
    policies: PolicySet, request: Request, facts: Facts, now: datetime, *, fused: bool = True
) -> Verdict:
    """Judge a request. `fused=False` evaluates rules one by one, and gives the same verdict."""
    operation, filled = request.operation, facts.filled
    if filled and not filled.allowed:  # the rules would judge a call that is not complete
        return filled._replace(policy_set=policies.hash)
    plan = policies.plans.get((request.service, operation))
    if plan and (refusal := _refusal(plan, request, facts)):
        return Verdict(False, refusal.status, operation, policies.hash, (_of_request(refusal),))
    if plan is None or request.fault:  # a read, or a body that Nova will refuse
        return Verdict(True, 200, operation, policies.hash)
    verdict = _verdict(policies, plan, operation, request.body, facts, now, fused=fused)
    if filled:
        verdict = _with_defaults(verdict, filled)
    return beside_pending(policies, request, facts, now, verdict) if facts.pending else verdict


def _with_defaults(verdict: Verdict, filled: Verdict) -> Verdict:
    is_told = verdict.status not in (401, 403)
    return verdict._replace(
        warnings=filled.warnings + verdict.warnings if is_told else (),
        exceptions=filled.exceptions + verdict.exceptions,
        patch=filled.patch,
        defaults=filled.defaults,
    )


def beside_pending(
    policies: PolicySet, request: Request, facts: Facts, now: datetime, alone: Verdict
) -> Verdict:
    """The verdict on a call beside `facts.pending`, given its verdict without them."""
    plan = policies.plans.get((request.service, request.operation))
    calls = () if isinstance(facts.pending, Gap) else facts.pending
    if plan and (promised := {call.get("carried_out_on") for call in calls} - {None}):
        # These servers were judged with the call to Nova, of which this call is one step.
        facts = facts._replace(subjects=tuple(s for s in facts.subjects if s.key not in promised))
        alone = _verdict(policies, plan, request.operation, request.body, facts, now, fused=True)
    if not (alone.allowed and facts.pending and plan and plan.enforced):
        return alone
    if isinstance(pending := facts.pending, Gap):
        violation = _of_request(pending)
        return alone._replace(allowed=False, status=pending.status, violations=(violation,))
    conflicts, outcomes = Conflicts(request, facts, pending, now), list(alone.outcomes)
    violations: list[Violation] = []
    for index, rule in plan.enforced:
        if found := conflicts.with_rule(rule, plan.exemptions[rule.name]):
            outcomes[index] = found.outcome
            violations += found.told or found.outcome.violations
    if not violations:
        return alone
    return alone._replace(
        allowed=False, status=409, violations=(_IN_THE_WAY, *violations), outcomes=tuple(outcomes)
    )


def decide_existing(
    policies: PolicySet, service: str, resource: ResourceType, facts: Facts, now: datetime
) -> Verdict:
    """Judge a server or flavor as it is, by the rules about that kind of resource."""
    plan = policies.plans[existing(service, resource)]
    return _verdict(policies, plan, "", None, facts, now, fused=True)


def _verdict(
    policies: PolicySet,
    plan: Plan,
    operation: str,
    body: Json,
    facts: Facts,
    now: datetime,
    *,
    fused: bool,
) -> Verdict:
    outcomes = plan.outcomes.copy()
    findings: list[Finding] = []
    uses: list[ExceptionUse] = []
    for group, together in plan.groups:
        inputs: Facts | None = facts
        if resource := group[0][1].resource:
            things = [each.after for each in facts.subjects if each.kind == resource]
            inputs = things[0] if len(things) == 1 else None
        try:
            codes = together(inputs, now) if together and fused and inputs else None
        except EvaluationError:  # one rule's error fails the whole list, so evaluate each alone
            codes = None
        for position, (index, rule) in enumerate(group):
            if resource and not rule.subjects_in(facts):
                continue
            code = codes[position] if codes else None
            if inputs and inputs.choices and depends_on_choices(inputs, rule.code.needs):
                # The result depends on what Nova chooses, so each case is evaluated below.
                code = None
            if code == SKIPPED:  # `outcomes` already says that it was skipped
                continue
            if code is not None and (outcome := rule.outcome_unless_failed(code)):
                outcomes[index] = outcome
                continue
            finding = laws.finding(rule, plan.exemptions[rule.name], code, body, facts, now)
            uses += finding.uses
            if finding.outcome.violations and not finding.outcome.exception:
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
        # If this call's body needs no reading and no rule could deny it, let Nova be the one to
        # refuse a malformed body.
        refuse = problem.kind == "refused" or request.has_shape or plan.enforced
        return problem if refuse else None
    if isinstance(facts.caller, Gap) and facts.caller.status == 401 and plan.enforced:
        return facts.caller
    return None


def _answer(findings: list[Finding]) -> tuple[int, tuple[Violation, ...], tuple[Violation, ...]]:
    """The status, the violations and the warnings, after applying each rule's mode."""
    enforced = [finding for finding in findings if finding.outcome.mode == "deny"]
    statuses = [finding.status for finding in enforced]
    for status in (401, 403):  # an unauthorised caller is told of no other violation
        if status in statuses:
            return status, _violations([f for f in enforced if f.status == status], set()), ()
    reported: set[Gap] = set()
    violations = _violations(enforced, reported)
    warnings = _violations([f for f in findings if f.outcome.mode == "warn"], reported)
    # Prefer a 4xx to a 503, because a retry would be denied anyway.
    return min(statuses, key=lambda status: status >= 500, default=200), violations, warnings


def _violations(findings: list[Finding], reported: set[Gap]) -> tuple[Violation, ...]:
    """Collect the violations. A missing fact is reported once, however many rules read it."""
    violations: list[Violation] = []
    for finding in findings:
        outcome, gap = finding.outcome, finding.gap
        if gap in reported:
            continue
        # A call that names something absent is refused as `request`, not under a rule's name.
        if gap and gap.status < 500 and outcome.mode == "deny":
            violations.append(_of_request(gap))
        else:
            violations += finding.told or outcome.violations
        if gap:
            reported.add(gap)
    return tuple(violations)
