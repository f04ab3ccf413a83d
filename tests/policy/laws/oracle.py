"""What the four laws say of a call, from the rule's meaning in the states before and after it.

This follows docs/resource-rules.md, and imports nothing from the product.
"""

from typing import NamedTuple

from tests.policy.laws.expressions import Change, change, same_fields

_WINDING_DOWN = ("os-stop", "pause", "suspend", "shelve", "lock", "delete")
PLACE = {"host", "zone"}


class Ruling(NamedTuple):
    allowed: bool | None  # None if the laws allow either answer
    reason: str


def scope_of(server, cloud, caller=None):
    """With no caller, as in a scan, a condition on the caller cannot be evaluated."""
    return {"server": server, "servers": cloud.servers} | ({"caller": caller} if caller else {})


def standing(rule, scope):
    """Whether the server "complies", is "exempt", "breaks" the rule, or is "on no host"."""
    if not scope["server"].host and rule.meaning.reads & PLACE:
        return "on no host"
    if rule.meaning.value(scope):
        return "complies"
    return "exempt" if any(each.meaning.value(scope) for each in rule.exemptions) else "breaks"


def rulings(rule, cloud, step, caller):
    """One ruling for each server in each outcome. The call must pass all of them."""
    before = step.server and scope_of(step.server, cloud, caller)
    if step.name == "delete":
        is_broken = standing(rule, before) == "breaks"
        return [Ruling(True, "winds down" if is_broken else "is deleted")]
    return [
        _ruling(rule, cloud, step, before, scope_of(server, outcome.cloud, caller))
        for outcome in step.outcomes
        for server in outcome.servers
    ] or [Ruling(None, "no host is open")]


def _ruling(rule, cloud, step, before, after):
    was, becomes = standing(rule, before) if before else "new", standing(rule, after)
    if becomes != "breaks":
        return Ruling(True, f"{was}, then {becomes}")
    by_place = [each.meaning for each in rule.exemptions if each.meaning.reads & PLACE]
    if step.name == "shelve" and any(each.value(before) for each in by_place):
        return Ruling(True, "leaves the place where it was exempt")
    if was != "breaks":
        return Ruling(False, f"{was}, then breaks")
    if step.name == "unshelve" and by_place:
        # Shelving is let through on the promise of this check, so it must also catch a server that
        # was exempt while it last ran, whatever has been changed since.
        placed = [step.server.on(host) for host in cloud.hosts]
        states = [*placed, step.server.last_run or step.server]
        if any(each.value(before | {"server": state}) for each in by_place for state in states):
            return Ruling(False, "is unshelved outside the place where it is exempt")
        return Ruling(None, "is unshelved, and is exempt in no place")
    if step.name in _WINDING_DOWN:
        return Ruling(True, "winds down")
    if same_fields(rule.reads, before, after):
        return Ruling(True, "nothing that is read changes")
    how = change(rule.meaning, True, before, after)
    allowed = None if how is Change.UNSPECIFIED else how < Change.UNSPECIFIED
    return Ruling(allowed, f"still breaks: {how.name}")


def overall(each):
    """Law 3 and law 4: one outcome that must be refused is enough to refuse the call."""
    return min(each, key=lambda ruling: (False, None, True).index(ruling.allowed))
