"""Variables that a log does not hold, although it holds the fact that they are part of.

An absent key usually means that the cloud did not tell, which is a 503. But release 0.1.0 kept
fewer keys of each fact, so there a candidate rule that reads a newer variable is undecidable.
"""

from webhook.model import Caller, Decision, Facts, Gap
from webhook.model.gap import LookupFailed
from webhook.model.variables import overlaps
from webhook.policy import PolicySet, decide
from webhook.policy.withholding import withheld

_IMAGE_FIELDS = ("tags", "disk_format", "created_at", "status")
_SERVER_FIELDS = (
    "hostname", "user_id", "host", "locked", "tags", "key_name", "image", "disks", "networks",
    "security_groups", "server_groups", "name_taken",
)  # fmt: skip
_ADDED_IN_0_2 = (
    "new_server",
    "project",
    "usage",
    "boot.disks.volume_type_id",
    *(f"server.{name}" for name in _SERVER_FIELDS),
    *(f"{image}.{name}" for image in ("image", "boot.disks.image") for name in _IMAGE_FIELDS),
)


def with_older_facts(decision: Decision, policies: PolicySet) -> Decision:
    """The decision on a record that release 0.1.0 wrote."""
    facts = decision.facts.edited(_older)
    subjects = tuple(
        each._replace(after=each.after.edited(_older), before=each.before and _older(each.before))
        for each in facts.subjects
    )
    return _decided_on(_nameless(facts._replace(subjects=subjects)), decision, policies)


def with_nameless_caller(decision: Decision, policies: PolicySet) -> Decision:
    """The decision on an imported call, whose log may give only the caller's ids and roles."""
    return _decided_on(_nameless(decision.facts), decision, policies)


def _decided_on(facts: Facts, decision: Decision, policies: PolicySet) -> Decision:
    if facts == decision.facts:
        return decision
    verdict = decide(policies, decision.request, facts, decision.time)
    return decision._replace(facts=facts, verdict=verdict)


def _older(facts: Facts) -> Facts:
    lacking = {
        path: _gap(path)
        for path, gap in facts.gaps.items()
        if isinstance(gap, LookupFailed)
        and gap not in facts.answers.values()  # an outage that was recorded stays one
        and any(path.startswith(added) and overlaps(path, added) for added in _ADDED_IN_0_2)
    }
    return facts._replace(gaps={**facts.gaps, **lacking}) if lacking else facts


def _nameless(facts: Facts) -> Facts:
    if not isinstance(facts.caller, Caller) or facts.caller.user_name:
        return facts
    read = facts.values.get("caller", {})
    paths = [f"caller.{name}" for name in ("user_name", "is_service") if not read.get(name, True)]
    return withheld(facts, {path: _gap(path) for path in paths}) if paths else facts


def _gap(path: str) -> Gap:
    return Gap("unrecorded", 503, f"The log does not hold {path}.")
