"""Find a way for the pending calls to turn out in which a call breaks a rule."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from webhook.model import Facts, Request, Violation
from webhook.model.facts import OF_SUBJECT, Subject
from webhook.model.pending import PendingCall
from webhook.model.variables import any_overlap
from webhook.policy import laws
from webhook.policy.compiled_rule import CompiledRule, Finding
from webhook.policy.exemption_index import ExemptionIndex
from webhook.policy.pending.counts import PendingCounts, reads_counts
from webhook.policy.pending.interleavings import (
    Interleavings,
    TooManyWays,
    moves_by_thing,
    moves_on,
)
from webhook.policy.pending.parts import as_subject, crosses
from webhook.policy.resource_rule import ResourceRule


class Conflicts:
    """A call that the rules allow as things are, and the calls that are pending beside it."""

    def __init__(
        self, request: Request, facts: Facts, pending: Sequence[PendingCall], now: datetime
    ) -> None:
        holders = [as_subject(each, facts) for call in pending for each in call.get("holders", ())]
        self._of_holders = facts._replace(subjects=tuple(holders))
        facts = facts._replace(subjects=(*facts.subjects, *holders))
        self._body, self._facts, self._now = request.body, facts, now
        self._moves = moves_by_thing(pending)
        self._crossed = [p for p in facts.parts if crosses(p, self._moves.get(p.key, ()))]
        # A count only grows with each pending call, so it is judged with none and with all.
        counts = PendingCounts(pending)
        self._counted = counts.added_to(facts, request.target) if counts else None

    def with_rule(self, rule: CompiledRule, exceptions: ExemptionIndex) -> Finding | None:
        return next(filter(None, self._findings(rule, exceptions)), None)

    def _findings(self, rule: CompiledRule, exceptions: ExemptionIndex) -> Iterator[Finding | None]:
        every = [self._facts]
        if self._counted and reads_counts((*rule.needs, *exceptions.needs)):
            yield self._broken(rule, exceptions, self._counted)
            every.append(self._counted)
        if isinstance(rule, ResourceRule):
            if any(any_overlap(part.changes, rule.reads) for part in self._crossed):
                yield _unchecked(rule, "One names an address group that another changes")
            yield self._broken(rule, exceptions, self._of_holders)
            for facts in every:
                for subject in rule.subjects_in(facts):
                    yield self._of_changes(rule, exceptions, facts, subject)

    def _of_changes(
        self, rule: ResourceRule, exceptions: ExemptionIndex, facts: Facts, subject: Subject
    ) -> Finding | None:
        def broken_in(cases: Sequence[Subject]) -> Finding | None:
            return self._broken(rule, exceptions, facts._replace(subjects=tuple(cases)))

        reads = [p.removeprefix(OF_SUBJECT) for p in exceptions.needs if p.startswith(OF_SUBJECT)]
        ways = Interleavings(rule, reads, subject, moves_on(subject, self._moves))
        if not ways:
            return None
        at_worst = None
        if (worst := ways.worst_cases()) is not None and not (at_worst := broken_in(worst)):
            return None
        # The thing may have broken the rule already, and the worst case may be out of reach.
        try:
            return broken_in(list(ways.every_case()))
        except TooManyWays:
            return at_worst or _unchecked(rule, "Too many of them change what it reads")

    def _broken(
        self, rule: CompiledRule, exceptions: ExemptionIndex, facts: Facts
    ) -> Finding | None:
        found = laws.finding(rule, exceptions, None, self._body, facts, self._now)
        return found if found.outcome.violations and not found.outcome.exception else None


def _unchecked(rule: ResourceRule, why: str) -> Finding:
    message = f"{why}, so the rule {rule.name} cannot be checked."
    outcome = rule.passed._replace(result="errored", violations=(Violation(rule.name, message),))
    return Finding(outcome._replace(error=message), rule.status)
