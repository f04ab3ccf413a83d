"""Judge a call of which some parts are not known, and keep only what does not depend on them.

The call is decided twice: with stand-ins, and with each fact that is made from one taken away.
A rule's result stands if it needed none of those facts, or cannot read their unknown parts.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from webhook.model import Decision, Facts, Gap, Json, Outcome, Violation
from webhook.policy import PolicySet, Rule, decide
from webhook.preflight.dependencies import FactPath, expression_reads, schema_reads

BODY = ("request", "body")


class Certain(NamedTuple):
    violations: list[Violation]
    warnings: list[Violation]
    unchecked: dict[str, FactPath | str]  # by enforced rule: the unknown, or why a lookup failed
    status: int


def certain_part(policies: PolicySet, decision: Decision, unknowns: Iterable[FactPath]) -> Certain:
    verdict, unknowns = decision.verdict, list(unknowns)
    if not verdict.outcomes:
        return Certain([*verdict.violations], [], {}, verdict.status)
    blanked = decide(policies, decision.request, _without(decision.facts, unknowns), decision.time)
    rules = {rule.name: rule for rule in policies.rules}
    found: dict[str, dict[tuple[str, str], Violation]] = {"deny": {}, "warn": {}, "audit": {}}
    unchecked = {}
    for outcome, blank in zip(verdict.outcomes, blanked.outcomes, strict=True):
        if doubt := _doubt(policies, rules[outcome.rule], decision, outcome, blank, unknowns):
            if outcome.mode == "deny":
                unchecked[outcome.rule] = doubt
        elif not outcome.exception:
            for violation in outcome.violations:  # rules that met one gap say the same
                found[outcome.mode].setdefault((violation.message, violation.field), violation)
    violations = list(found["deny"].values())
    if violations and not any(violation.rule in unchecked for violation in verdict.violations):
        return Certain([*verdict.violations], [*found["warn"].values()], unchecked, verdict.status)
    status = rules[violations[0].rule].clauses.status if violations else 200
    return Certain(violations, [*found["warn"].values()], unchecked, status)


def _doubt(
    policies: PolicySet,
    rule: Rule,
    decision: Decision,
    outcome: Outcome,
    blank: Outcome,
    unknowns: list[FactPath],
) -> FactPath | str:
    """What keeps a rule's outcome from being certain, if anything does."""
    if blank.exception:  # it is lifted, whatever it finds
        return ""
    if outcome.result == "errored" and outcome.gap == "unrecorded":
        return outcome.error
    target = (decision.request.service, decision.request.operation)
    formulas = []
    if blank.result == "errored":
        formulas += [step.code for key, step in rule.steps.items() if key == target]
    if outcome.violations:
        lifting = (e for e in policies.exceptions if rule.name in e.rules)
        live = (e for e in lifting if decision.time < e.expires)
        formulas += [test for e in live for key, test in e.conditions.items() if key == target]
    for path in unknowns:
        if any(expression_reads(compiled.node, path) for compiled in formulas):
            return path
        if path[:2] == BODY and outcome.result != "skipped" and schema_reads(rule.schema, path[2:]):
            return path
    return ""


def _without(facts: Facts, paths: list[FactPath]) -> Facts:
    """Only whole fields go: a map that lacked a key would seem to be known."""
    values, gaps = facts.values, dict(facts.gaps)
    for path in paths:
        field = path[:3] if path[:2] == ("boot", "disks") else path[:2]
        values = _removed(values, field)
        gaps[".".join(map(str, field))] = Gap("unrecorded", 503, "not known")
    return facts._replace(values=values, gaps=gaps)


def _removed(value: Json, path: FactPath) -> Json:
    if isinstance(value, list):
        return [_removed(item, path) for item in value]
    if not isinstance(value, Mapping) or path[0] not in value:
        return value
    if len(path) == 1:
        return {key: item for key, item in value.items() if key != path[0]}
    return {**value, path[0]: _removed(value[path[0]], path[1:])}
