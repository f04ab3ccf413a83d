"""Variables that a log does not hold, although it holds the fact that they are part of.

An absent key usually means that the cloud did not tell, which is a 503. But an older release may
have kept fewer keys of a fact, and then a rule that reads a newer variable is undecidable.
"""

from collections.abc import Callable, Sequence
from functools import partial

from webhook.model import Caller, Decision, Facts, Gap
from webhook.model.gap import LookupFailed
from webhook.model.variables import overlaps
from webhook.policy import PolicySet, decide
from webhook.policy.withholding import withheld, without_path


def with_older_facts(decision: Decision, policies: PolicySet, paths: Sequence[str]) -> Decision:
    """The decision on a record whose release did not keep the variables at these dotted paths."""
    facts = _everywhere(decision.facts, partial(_older, paths=paths))
    facts = _nameless(facts) if "caller.user_name" in paths else facts
    return _decided_on(facts, decision, policies)


def without_variables(decision: Decision, policies: PolicySet, paths: Sequence[str]) -> Decision:
    """The decision as it was before these variables existed.

    It differs only if a rule reads the whole object that has gained one, as `${usage}` does.
    """
    facts = _everywhere(decision.facts, partial(_without, paths=paths))
    return _decided_on(facts, decision, policies)


def with_nameless_caller(decision: Decision, policies: PolicySet) -> Decision:
    """The decision on an imported call, whose log may give only the caller's ids, or its names."""
    facts = _nameless(decision.facts)
    if isinstance(caller := facts.caller, Caller):
        if caller.project_id:
            facts = _without_empty(facts, ("caller.project_name", "caller.domain_id"))
        if caller.user_name and not caller.user_id:
            facts = _without_user_id(facts)
    return _decided_on(facts, decision, policies)


def _decided_on(facts: Facts, decision: Decision, policies: PolicySet) -> Decision:
    if facts == decision.facts:
        return decision
    verdict = decide(policies, decision.request, facts, decision.time)
    return decision._replace(facts=facts, verdict=verdict)


def _everywhere(facts: Facts, edit: Callable[[Facts], Facts]) -> Facts:
    subjects = tuple(
        each._replace(after=each.after.edited(edit), before=each.before and edit(each.before))
        for each in facts.subjects
    )
    return facts.edited(edit)._replace(subjects=subjects)


def _without(facts: Facts, paths: Sequence[str]) -> Facts:
    values = facts.values
    for path in paths:
        values = without_path(values, path.split("."))
    within = tuple(f"{path}." for path in paths)
    gaps = {at: gap for at, gap in facts.gaps.items() if not f"{at}.".startswith(within)}
    return facts._replace(values=values, gaps=gaps)


def _older(facts: Facts, paths: Sequence[str]) -> Facts:
    lacking = {
        path: _gap(path)
        for path, gap in facts.gaps.items()
        if isinstance(gap, LookupFailed)
        and gap not in facts.answers.values()  # an outage that was recorded stays one
        and any(path.startswith(added) and overlaps(path, added) for added in paths)
    }
    return facts._replace(gaps={**facts.gaps, **lacking}) if lacking else facts


def _nameless(facts: Facts) -> Facts:
    if not isinstance(facts.caller, Caller) or facts.caller.user_name:
        return facts
    return _without_empty(facts, ("caller.user_name", "caller.is_service"))


def _without_user_id(facts: Facts) -> Facts:
    """A new server gets its caller's id, and counts toward that user's usage."""
    of_subject = ("server.user_id", "usage.user")
    subjects = tuple(
        each if each.before else each._replace(after=_without_empty(each.after, of_subject))
        for each in facts.subjects
    )
    of_call = ("caller.user_id", "caller.is_service", "new_server.user_id", "usage.user")
    return _without_empty(facts, of_call)._replace(subjects=subjects)


def _without_empty(facts: Facts, paths: Sequence[str]) -> Facts:
    """Mark as unrecorded each of these fields that was gathered, and came out empty or failed."""
    empty: dict[str, Gap] = {}
    failed: dict[str, Gap] = {}
    for path in paths:
        variable, _, name = path.partition(".")
        if not facts.values.get(variable, {}).get(name, True):
            empty[path] = _gap(path)
        failed |= {at: _gap(path) for at in facts.gaps if f"{at}.".startswith(f"{path}.")}
    facts = facts._replace(gaps={**facts.gaps, **failed}) if failed else facts
    return withheld(facts, empty) if empty else facts


def _gap(path: str) -> Gap:
    return Gap("unrecorded", 503, f"The log does not hold {path}.")
