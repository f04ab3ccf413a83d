"""A rule with `resource`: judged on each thing as it would be after the call."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from webhook.cel import EvaluationError
from webhook.cel.syntax import constant, operator
from webhook.model import Facts, Json
from webhook.model.facts import OF_SUBJECT, Subject
from webhook.model.gap import LookupFailed
from webhook.model.variables import overlaps
from webhook.model.verdict import Mode
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.compiled_rule import (
    FAILED,
    SKIPPED,
    Clauses,
    Code,
    CompiledRule,
    Finding,
    code_of,
)
from webhook.policy.scope import Scope, Target
from webhook.policy.values_read import ValuesRead


class ResourceRule(CompiledRule):
    """It compiles once, since it reads nothing of the call."""

    judges_subjects = True

    def __init__(
        self, name: str, mode: Mode, clauses: Clauses, scope: Scope, target: Target
    ) -> None:
        super().__init__(name, mode, clauses, scope, target)
        self._each, self._when, self._require = clauses.lowered(scope, target)
        self._item_name, self._engine = clauses.item, scope.engine
        self._read = ValuesRead(scope.engine)
        self._unchanged = Finding(self.skipped._replace(unchanged=True), self.status)

    @property
    def needs(self) -> tuple[str, ...]:
        # The project is named so that a rule which reads no variable still gets its subjects.
        return tuple(OF_SUBJECT + path for path in self.reads or ("project.id",))

    def evaluate(self, code: Code | None, body: Json, facts: Facts, now: datetime) -> Finding:
        return self.evaluate_with_subject(code, facts, now)[0]

    def evaluate_with_subject(
        self, code: Code | None, facts: Facts, now: datetime
    ) -> tuple[Finding, Facts]:
        """The finding on the first thing that breaks the rule, else on the last; and that thing."""
        finding, thing = Finding(self.skipped, self.status), facts
        for subject in facts.subjects:
            finding, thing = self._judge(code, subject, now), subject.after
            if finding.outcome.violations:
                break
        return finding, thing

    def _judge(self, code: Code | None, subject: Subject, now: datetime) -> Finding:
        after = subject.after
        try:
            code = self.code(after, now) if code is None else code
        except EvaluationError as error:
            return self._despite(error, subject, now)
        if subject.before and not self.outcome_unless_failed(code):
            code = self._without_old_failures(code, subject, now)
            if self.outcome_unless_failed(code):
                return self._unchanged
        return super().evaluate(code, None, after, now)

    def _without_old_failures(self, code: Code, subject: Subject, now: datetime) -> Code:
        """A check that read the same values before the call failed then too, and is let be."""
        assert subject.before
        if isinstance(code, int):
            return SKIPPED if self._is_unchanged(subject, now) else code
        old = Counter(self._checks(subject.before, subject.changes, now))
        codes = []
        for result, check in zip(
            code, self._checks(subject.after, subject.changes, now), strict=True
        ):
            codes.append(SKIPPED if result == FAILED and old[check] > 0 else result)
            old[check] -= 1
        return codes

    def _checks(self, facts: Facts, changes: Sequence[str], now: datetime) -> list[object]:
        """For each item of `each`, the values that its check reads."""
        assert self._over and self._require
        try:
            items = self._over(facts, now)
        except EvaluationError:
            return []
        check = operator("&&", self._when, self._require)
        return [self._read(check, facts, changes, now, {self._item: item}) for item in items]

    def _is_unchanged(self, subject: Subject, now: datetime) -> bool:
        if not subject.before:
            return False
        before, after = (
            self._read(self.code.node, facts, subject.changes, now, {})
            for facts in (subject.before, subject.after)
        )
        return before == after

    def _despite(self, error: EvaluationError, subject: Subject, now: datetime) -> Finding:
        """The finding when the rule has an error.

        A failed lookup denies, as it does for any rule. But no retry brings back a deleted image,
        so where such a value cannot matter, it must not stop the server's calls for good.
        """
        after = subject.after
        gaps = [g for at, g in after.gaps.items() if any(overlaps(at, p) for p in self.code.needs)]
        failures = [g for g in gaps if g in after.answers.values() or type(g) is not LookupFailed]
        if not failures and self._is_unchanged(subject, now):
            return self._unchanged
        if gaps and not failures and self._holds_regardless(after, now):
            return Finding(self.passed, self.status)
        return self.errored(error, gap_among(self.code.needs, after))

    def _holds_regardless(self, facts: Facts, now: datetime) -> bool:
        try:
            return self.outcome_unless_failed(self._either(facts, now)) is not None
        except EvaluationError:
            return False

    @cached_property
    def _either(self) -> CompiledExpression:
        """`!when || require`, which is true if one side is, even when the other is an error."""
        assert self._require
        either = operator("||", operator("!", self._when), self._require)
        return CompiledExpression(
            code_of(self._each, constant(True), either, self._item_name), self._engine
        )
