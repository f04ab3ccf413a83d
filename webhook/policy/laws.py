"""The laws of a `resource` rule. docs/resource-rules.md gives examples of each.

Under a rule, a thing complies, is exempt, or breaks it. A call is judged on each thing that it
makes or changes, as it is before the call and as it would be after.

1. Nothing newly breaks. A thing that is new, complied or was exempt must comply or be exempt
   afterwards.
2. Nothing gets worse. A thing that broke the rule may go on breaking it, if each check that fails
   also failed before and is no further from passing (see worsening.py). A call that only winds a
   server down is not refused for a rule that the server broke already.
3. Where Nova chooses, the rule must hold for every choice. A server on no host is not judged by a
   rule that reads its place, and is new to that rule when it gets a host.
4. No result rests on a guess. What is not certain is a choice too, or else a gap, which denies.

A rule with `operations` has no before and after, but it must also hold for every choice.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cached_property, partial

from webhook.calls.catalog import CATALOG
from webhook.model import Facts, Gap, Json
from webhook.model.facts import OF_SUBJECT, PLACE, Subject
from webhook.model.masks import another_mask, holds_mask, masks_in
from webhook.model.variables import overlaps
from webhook.policy.choices import cases, depends_on_choices, within_limit
from webhook.policy.compiled_rule import Code, CompiledRule, Finding
from webhook.policy.exemption_index import ExemptionIndex, Tried
from webhook.policy.hiding import told_of
from webhook.policy.resource_rule import ResourceRule
from webhook.policy.withholding import withheld

_SINCE_ITS_LAST_HOST = dict.fromkeys(
    (path for operation in CATALOG for path in operation.changes),
    Gap("unavailable", 503, "The server is on no host."),
)


def finding(
    rule: CompiledRule,
    exceptions: ExemptionIndex,
    code: Code | None,
    body: Json,
    facts: Facts,
    now: datetime,
) -> Finding:
    """Judge a call under one rule and its Exceptions.

    Pass `code` if the rule's expression has been evaluated already.
    """
    if isinstance(rule, ResourceRule):
        sent = {mask.strip() for _, mask in masks_in(body)} if holds_mask(body) else set()
        subjects = (_with_secrets_told_apart(each, sent) for each in rule.subjects_in(facts))
        things = (_Thing(rule, exceptions, each, facts, now) for each in subjects)
        return _worst(rule, (found for thing in things for found in thing.findings(code)))
    if not (facts.choices or exceptions):  # there is one case, and nothing can lift the rule
        return rule.evaluate(code, body, facts, now)._replace(facts=facts)

    def judge(case: Facts) -> Finding:
        return rule.evaluate(code, body, case, now)

    def tried(case: Facts) -> Iterator[Tried]:
        return exceptions.results(case, now)

    return _worst(rule, _findings(rule, facts, judge, exceptions.needs, tried))


class _Thing:
    """One thing under one rule."""

    def __init__(
        self,
        rule: ResourceRule,
        exceptions: ExemptionIndex,
        subject: Subject,
        call: Facts,
        now: datetime,
    ) -> None:
        self._rule, self._exceptions, self._subject = rule, exceptions, subject
        self._call, self._now = call, now

    def findings(self, code: Code | None) -> Iterator[Finding]:
        needs = self._exceptions.needs
        reads = tuple(p.removeprefix(OF_SUBJECT) for p in needs if p.startswith(OF_SUBJECT))
        after = self._subject.after
        if after.is_on_no_host:  # an Exception then sees the place that Nova shows
            reads = tuple(path for path in reads if not any(overlaps(path, at) for at in PLACE))
        found = _findings(self._rule, after, partial(self._judge, code), reads, self._tried)
        return (told_of(each, self._subject) for each in found)

    def _judge(self, code: Code | None, after: Facts) -> Finding:
        rule, before = self._rule, self._subject.before
        found = rule.evaluate(code, None, after, self._now)
        if not found.outcome.violations or before is None:
            return found
        if before.is_on_no_host and depends_on_choices(before, rule.code.needs):
            return found  # law 3: this is a new placement
        if self._was_exempt:
            return found  # law 1: it must comply, or still be exempt
        return rule.new_failures(found, self._subject._replace(after=after), self._now)  # law 2

    def _tried(self, after: Facts) -> Iterator[Tried]:
        """The Exceptions that hold for the thing after the call, or cannot be evaluated."""
        yield from self._results(after)
        before = self._subject.before
        if before and after.is_on_no_host and not before.is_on_no_host:
            # A shelve takes the server off its host. An Exception for that host or zone still
            # covers the shelve, and is judged again when the server is next placed.
            yield from (each for each in self._results(before) if _reads_place(each))

    @cached_property
    def _was_exempt(self) -> bool:
        """Whether an Exception covered the thing before the call.

        If a missing fact hides the answer and the call changes what the Exception reads, assume
        that it did. That is the stricter reading, since the thing must then comply or stay exempt.
        """
        before = self._subject.before
        if not (before and self._exceptions):
            return False
        if before.is_on_no_host and not self._subject.after.is_on_no_host:
            # It may have been exempt on its last host, and may have been changed since.
            results = self._results(withheld(before, _SINCE_ITS_LAST_HOST))
            if any(map(_reads_place, results)):
                return True
        changes = [OF_SUBJECT + path for path in self._subject.changes]
        return any(
            each.error is None or (each.gap and each.reads_any(changes))
            for each in self._results(before)
        )

    def _results(self, thing: Facts) -> Iterator[Tried]:
        """Evaluate the Exceptions on the call's facts and one state of the thing together."""
        values = {**self._call.values, OF_SUBJECT.removesuffix("."): thing.values}
        gaps = {**self._call.gaps, **{OF_SUBJECT + at: gap for at, gap in thing.gaps.items()}}
        return self._exceptions.results(self._call._replace(values=values, gaps=gaps), self._now)


def _with_secrets_told_apart(subject: Subject, sent: set[str]) -> Subject:
    """Law 4: a secret that the call sends may differ from the old one, though their masks match."""
    if not (subject.before and sent):
        return subject

    def altered(value: Json) -> Json:
        if isinstance(value, dict):
            return {key: altered(item) for key, item in value.items()}
        if isinstance(value, list):
            return [altered(item) for item in value]
        return another_mask(value) if isinstance(value, str) and value.strip() in sent else value

    return subject._replace(before=subject.before._replace(values=altered(subject.before.values)))


def _findings(
    rule: CompiledRule,
    facts: Facts,
    judge: Callable[[Facts], Finding],
    exceptions_read: tuple[str, ...],
    tried: Callable[[Facts], Iterable[Tried]],
) -> Iterator[Finding]:
    """Law 3: a finding for each way that the call can turn out, with any Exception to it."""
    for case in cases(within_limit(facts, rule.code.needs), rule.code.needs):
        found = judge(case)._replace(facts=case)
        if not found.outcome.violations:
            yield found
            continue
        for finer in cases(within_limit(case, exceptions_read), exceptions_read):
            lifted = _lifted(found, tried(finer))
            if finer is not case and not lifted.outcome.exception:
                # Judge it again, so that the message names the server or host that is not exempt.
                lifted = _lifted(judge(finer)._replace(facts=finer), tried(finer))
            yield lifted


def _lifted(found: Finding, tried: Iterable[Tried]) -> Finding:
    """Apply the first Exception that holds. One that cannot be evaluated exempts nobody."""
    outcome = found.outcome
    for exemption, _, error, gap in tried:
        if error is None:
            lifted = found.outcome._replace(exception=exemption.name)
            return found._replace(outcome=lifted, uses=(exemption.use(outcome.rule),))
        words = f"in the exception {exemption.name}: {gap.message if gap else error}"
        outcome = outcome._replace(gap=gap.kind if gap else outcome.gap, error=words)
    return found._replace(outcome=outcome)


def _worst(rule: CompiledRule, findings: Iterable[Finding]) -> Finding:
    """The first violation that no Exception lifts, or else the most informative finding."""
    harmless = []
    for found in findings:
        if found.outcome.violations and not found.outcome.exception:
            return found
        harmless.append(found)
    worst = max(harmless, key=_rank, default=Finding(rule.skipped, rule.status))
    if hidden := {name: None for each in harmless for name in each.outcome.hidden_exceptions}:
        worst = worst._replace(outcome=worst.outcome._replace(hidden_exceptions=tuple(hidden)))
    return worst._replace(uses=tuple({use: None for each in harmless for use in each.uses}))


def _rank(found: Finding) -> tuple[bool, ...]:
    return bool(found.outcome.exception), found.outcome.unchanged, found.outcome.result == "passed"


def _reads_place(tried: Tried) -> bool:
    return tried.reads_any([OF_SUBJECT + path for path in PLACE])
