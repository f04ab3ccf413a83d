"""Partial evaluation: judge a call with unknown parts, and keep the results that are certain.

The call is decided twice: once with placeholders for the unknown parts, and once without the facts
that are made from them. A rule's result is certain if the rule needed none of those facts, or
cannot read their unknown parts.
"""

from collections.abc import Iterable
from typing import NamedTuple

from webhook.cel import Node
from webhook.model import Decision, Facts, Gap, Outcome, Violation
from webhook.policy import PolicySet, decide
from webhook.policy.dependencies import Dependencies, FactPath
from webhook.policy.withholding import withheld

_NOT_KNOWN = Gap("unrecorded", 503, "not known")


class PartialVerdict(NamedTuple):
    violations: list[Violation]
    warnings: list[Violation]
    # For each `deny` rule that cannot be decided: the unknown fact, or why a lookup failed.
    unchecked: dict[str, FactPath | str]
    status: int


def evaluate_partially(
    policies: PolicySet, decision: Decision, unknowns: Iterable[FactPath]
) -> PartialVerdict:
    verdict, unknowns = decision.verdict, list(unknowns)
    if doubts := _doubtful_defaults(policies, decision, unknowns):  # so the whole call is unknown
        return PartialVerdict([], [], doubts, 200)
    if not verdict.outcomes:
        return PartialVerdict([*verdict.violations], [*verdict.warnings], {}, verdict.status)
    blanked = decide(policies, decision.request, _without(decision.facts, unknowns), decision.time)
    found: dict[str, dict[tuple[str, str], Violation]] = {"deny": {}, "warn": {}, "audit": {}}
    unchecked = {}
    if filled := decision.facts.filled:
        found["warn"] = {(each.message, each.rule): each for each in filled.warnings}
    for outcome, blank in zip(verdict.outcomes, blanked.outcomes, strict=True):
        reads = policies.dependencies(outcome.rule, decision.request, decision.time)
        if doubt := _doubt(reads, outcome, blank, unknowns):
            if outcome.mode == "deny":
                unchecked[outcome.rule] = doubt
        elif not outcome.exception:
            for violation in outcome.violations:  # rules that met the same gap repeat its message
                found[outcome.mode].setdefault((violation.message, violation.field), violation)
    violations = list(found["deny"].values())
    if violations and not any(violation.rule in unchecked for violation in verdict.violations):
        return PartialVerdict(
            [*verdict.violations], [*found["warn"].values()], unchecked, verdict.status
        )
    status = policies.denial_status(violations[0].rule) if violations else 200
    return PartialVerdict(violations, [*found["warn"].values()], unchecked, status)


def _doubtful_defaults(
    policies: PolicySet, decision: Decision, unknowns: list[FactPath]
) -> dict[str, FactPath | str]:
    """The enforced defaults that may depend on an unknown path, or whose lookup failed."""
    sent = decision.request._replace(body=decision.request.call.body)
    doubts: dict[str, FactPath | str] = {}
    for default in policies.filling.open_in(sent) if decision.facts.filled else ():
        conditions = (condition for _, condition in policies.filling.exceptions[default.name])
        nodes = tuple(each.node for each in (*default.compiled.values(), *conditions))
        reads = Dependencies(Node("list", args=nodes), (), None)
        if default.mode == "deny" and (
            path := next(filter(reads.expression_reads, unknowns), None)
        ):
            doubts[default.name] = path
    for use in decision.verdict.defaults:
        if use.mode == "deny" and use.gap in ("unrecorded", "unavailable"):
            doubts.setdefault(use.name, use.error)
    return doubts


def _doubt(
    reads: Dependencies, outcome: Outcome, blank: Outcome, unknowns: list[FactPath]
) -> FactPath | str:
    """The unknown path or the failed lookup that makes an outcome uncertain, or "" if none does."""
    if blank.exception:  # the caller is exempt whatever the unknown values are
        return ""
    if outcome.result == "errored" and outcome.gap in ("unrecorded", "unavailable"):
        return outcome.error
    for path in unknowns:
        if (
            (blank.result == "errored" and reads.expression_reads(path))
            or (blank.result == "errored" and reads.expression_reads(_in_resource_rules(path)))
            or (outcome.violations and reads.exceptions_read(path))
            or (outcome.violations and reads.exceptions_read(_in_resource_rules(path)))
            or (outcome.result != "skipped" and reads.schema_reads(path))
        ):
            return path
    return ""


def _in_resource_rules(path: FactPath) -> FactPath:
    """The path as a `resource` rule spells it. Such a rule reads `new_server` as `server`."""
    return ("server", *path[1:]) if path[0] == "new_server" else path


def _without(facts: Facts, paths: list[FactPath]) -> Facts:
    """The facts without the whole field that each path leads into.

    If only one key of a map were removed, a rule would take that key for absent, and not for
    unknown.
    """
    fields = (path[:3] if path[1:2] == ("disks",) else path[:2] for path in paths)
    gaps = {".".join(map(str, field)): _NOT_KNOWN for field in fields}
    inner = [*map(_in_resource_rules, paths)]
    subjects = tuple(each._replace(after=_without(each.after, inner)) for each in facts.subjects)
    return withheld(facts, gaps)._replace(subjects=subjects)
