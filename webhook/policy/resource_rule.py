"""A rule with `resource`, evaluated on a thing as it would be after a call."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from functools import cached_property, lru_cache
from operator import attrgetter

from webhook.cel import EvaluationError
from webhook.cel.syntax import Node, constant, operator, terms_of
from webhook.model import Facts, Json
from webhook.model.facts import OF_KIND, OF_SUBJECT, Subject
from webhook.model.gap import LookupFailed
from webhook.model.request import ResourceType
from webhook.model.variables import any_overlap, overlaps
from webhook.model.verdict import Mode
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.compiled_rule import (
    FAILED,
    Clauses,
    Code,
    CompiledRule,
    Finding,
    code_of,
)
from webhook.policy.items import identifying_fields
from webhook.policy.scope import Scope, Target
from webhook.policy.worsening import Worsening

_any_overlap = lru_cache(maxsize=4096)(any_overlap)  # it is asked once for each thing of a call


class ResourceRule(CompiledRule):
    """A `resource` rule.

    It reads nothing of the call, so one compiled form serves every operation.
    """

    resource: ResourceType

    def __init__(
        self,
        name: str,
        mode: Mode,
        clauses: Clauses,
        scope: Scope,
        target: Target,
        resource: ResourceType,
    ) -> None:
        super().__init__(name, mode, clauses, scope, target)
        self.resource, self._guards = resource, self.code.needs
        self._each, self._when, require = clauses.lowered(scope, target)
        self._require = require or constant(True)
        self._item_name, self._engine = clauses.item, scope.engine
        self._unchanged = Finding(self.skipped._replace(unchanged=True), self.status)

    @property
    def needs(self) -> tuple[str, ...]:
        # A rule that reads no variable asks for the project's id, which fails with the caller.
        reads = (*self.reads, *identifying_fields(self.code.needs)) or ("project.id",)
        return (OF_KIND + self.resource, *(OF_SUBJECT + path for path in reads))

    @cached_property
    def checks(self) -> list[Node]:
        """One expression for each term of `require`. The rule holds if they are all true."""
        skips = operator("!", self._when)
        terms = [operator("||", skips, term) for term in terms_of(self._require)]
        if self._each is None:
            return terms
        return [Node("macro", "all", (self._each, term), self._item_name) for term in terms]

    def guarding(self, paths: tuple[str, ...]) -> "ResourceRule":
        """A copy that judges a change to any of these, which include what its Exceptions read."""
        wider = copy(self)
        wider._guards = paths
        return wider

    def is_affected(self, creates: Sequence[ResourceType], changes: Sequence[str]) -> bool:
        return self.resource in creates or _any_overlap(self._guards, tuple(changes))

    def subjects_in(self, facts: Facts) -> list[Subject]:
        """The things that it judges, those that the caller may see first."""
        judged = [
            each
            for each in facts.subjects
            if each.kind == self.resource
            and (each.before is None or _any_overlap(self._guards, each.changes))
        ]
        return sorted(judged, key=attrgetter("is_hidden")) if judged[1:] else judged

    def evaluate(self, code: Code | None, body: Json, facts: Facts, now: datetime) -> Finding:
        """Judge a thing in one state, without comparing it with another.

        A failed lookup denies, as it does for any rule. But some values can never be found, such as
        the properties of a deleted image. If the rule holds whatever such a value is, it passes, or
        the server's calls would be refused for ever.
        """
        found = super().evaluate(code, body, facts, now)
        if found.gap and not self._met_failed_lookup(facts) and self._holds_regardless(facts, now):
            return Finding(self.passed, self.status)
        return found

    def new_failures(self, found: Finding, subject: Subject, now: datetime) -> Finding:
        """Reduce the failures found after a call to those that are new or worse than before it."""
        before, after = subject.before, subject.after
        assert before
        if found.outcome.result == "errored" and self._met_failed_lookup(after):
            return found
        if self._complies(before, now):
            return found
        if subject.winds_down and not self._met_failed_lookup(before):
            return self._unchanged
        codes = self._worsening.new_failures(subject, now)
        if codes is None:
            return found
        return super().evaluate(codes, None, after, now) if FAILED in codes else self._unchanged

    def _complies(self, facts: Facts, now: datetime) -> bool:
        try:
            return self.outcome_unless_failed(self.code(facts, now)) is not None
        except EvaluationError:
            return bool(gap_among(self.code.needs, facts)) and self._holds_regardless(facts, now)

    def _met_failed_lookup(self, facts: Facts) -> bool:
        """Whether the rule reads a value whose lookup failed.

        A value that no API shows, such as a deleted image's name, does not count.
        """
        return any(
            gap in facts.answers.values() or type(gap) is not LookupFailed
            for at, gap in facts.gaps.items()
            if any(overlaps(at, path) for path in self.code.needs)
        )

    def _holds_regardless(self, facts: Facts, now: datetime) -> bool:
        try:
            return self.outcome_unless_failed(self._either(facts, now)) is not None
        except EvaluationError:
            return False

    @cached_property
    def _either(self) -> CompiledExpression:
        """`!when || require`, which is true if one side is, even when the other is an error."""
        either = operator("||", operator("!", self._when), self._require)
        return CompiledExpression(
            code_of(self._each, constant(True), either, self._item_name), self._engine
        )

    @cached_property
    def _worsening(self) -> Worsening:
        return Worsening(self._each, self._item_name, self._when, self._require, self._engine)
