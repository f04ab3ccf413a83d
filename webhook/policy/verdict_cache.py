"""Verdicts that are reached once for calls with the same facts.

Calls differ in names and ids, but rules mostly read flavors, images, sizes and roles, which repeat.
`decide` is pure, so a kept verdict is never stale.
"""

from datetime import datetime

import orjson

from webhook.cel import EvaluationError
from webhook.model import Facts, Json, Request, Verdict
from webhook.model.repeat_cache import MAX_ENTRY_BYTES, RepeatCache
from webhook.policy.decide import decide
from webhook.policy.plan import Plan
from webhook.policy.policy_set import PolicySet


class VerdictCache:
    def __init__(self) -> None:
        self._verdicts: RepeatCache[tuple[Plan, str, bytes], Verdict] = RepeatCache()

    def decide(self, policies: PolicySet, request: Request, facts: Facts, now: datetime) -> Verdict:
        """What `decide` gives."""
        operation = request.request_operation
        plan = policies.plans.get((request.service, operation))
        if not (plan and plan.reads_only_facts) or request.fault or not (text := _text_of(facts)):
            return decide(policies, request, facts, now)
        key = plan, operation, text
        if verdict := self._verdicts.get(key):
            return verdict
        verdict = decide(policies, request, facts, now)
        if (
            self._verdicts.count_miss(key) == 2  # a later try would have the same result
            and _is_worth_keeping(plan, verdict, len(text))
            and verdict == _decide_without_body(policies, plan, request, facts, now)
        ):
            self._verdicts.keep(key, verdict)
        return verdict


def _decide_without_body(
    policies: PolicySet, plan: Plan, request: Request, facts: Facts, now: datetime
) -> Verdict | None:
    """To read an absent body is an error. So if this verdict has none, no body can change it."""
    facts = facts._replace(values=_without_body(facts))
    try:
        for group, together in plan.groups:  # far quicker than `decide` at finding an error
            if together and not group[0][1].judges_subjects:
                together(facts, now)
    except EvaluationError:
        return None
    return decide(policies, request, facts, now)


def _text_of(facts: Facts) -> bytes | None:
    """All that rules can read, but for the body, which never repeats. None if some is missing."""
    if facts.gaps:
        return None
    values = [_without_body(facts)]
    for after, before, _ in facts.subjects:
        if after.gaps or (before and before.gaps):
            return None
        values += after.values, before and before.values
    try:
        text = orjson.dumps(values)
    except TypeError:  # such as a huge integer, which the engine will refuse too
        return None
    return text if len(text) <= MAX_ENTRY_BYTES else None


def _without_body(facts: Facts) -> Json:
    if "body" not in facts.values.get("request", ()):
        return facts.values
    request = facts.values["request"].copy()
    del request["body"]
    return {**facts.values, "request": request}


def _is_worth_keeping(plan: Plan, verdict: Verdict, size: int) -> bool:
    for outcome in verdict.outcomes:
        if outcome.error or (outcome.violations and outcome.rule in plan.exemptions):
            return False  # an Exception expires, so the verdict depends on the time
        size += sum(len(text) for violation in outcome.violations for text in violation)
    return size <= MAX_ENTRY_BYTES
