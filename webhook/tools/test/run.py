"""Runs the tests of a policy set, and counts which rules they exercise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.documents import Document
from webhook.facts.inventory import Inventory
from webhook.model import Diagnostic, LoadError, Verdict
from webhook.policy import load, policy_files
from webhook.policy.files import in_pack
from webhook.tools.test.case import Case, cases_of
from webhook.tools.test.expect import Difference, accident, differences
from webhook.tools.test.prepare import Bench


class Result(NamedTuple):
    name: str
    file: str
    line: int
    verdict: Verdict | None = None  # None when the case could not be run
    differences: tuple[Difference, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.differences and not self.diagnostics


class Coverage(NamedTuple):
    """Whether the tests that passed made a rule pass, and made it fail."""

    rule: str
    file: str
    line: int
    passed: bool
    failed: bool

    @property
    def complete(self) -> bool:
        return self.passed and self.failed


@dataclass(frozen=True)
class Report:
    engines: tuple[str, ...] = ()
    results: tuple[Result, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    require_coverage: bool = False
    faults: tuple[Diagnostic, ...] = ()  # why the policies did not load

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if not result.passed]

    @property
    def uncovered(self) -> list[Coverage]:
        return [rule for rule in self.coverage if not rule.complete]

    @property
    def passed(self) -> bool:
        """A run with no tests does not pass."""
        lacking = self.require_coverage and self.uncovered
        return bool(self.results) and not self.failures and not lacking


def run_tests(
    sources: Sequence[str | Path],
    inventory: Inventory,
    engines: Sequence[str | None] = (None,),
    *,
    redaction: Redaction = DEFAULT_REDACTION,
    require_coverage: bool = False,
) -> Report:
    """Load policies and run their tests. Given several engines, they must agree."""
    try:
        sets = [load(sources, engine, shipped_tests=True) for engine in engines]
    except LoadError as error:
        return Report(faults=error.diagnostics)
    policies, benches = sets[0], [Bench(each, inventory, redaction) for each in sets]
    pack_alone = all(map(in_pack, policy_files(sources)))

    def is_own(file: str) -> bool:
        """Whether a file is under test. The pack's files are only when nothing else is loaded."""
        return pack_alone or not in_pack(file)

    results = tuple(
        result
        for document in policies.tests
        if is_own(document.file)
        for result in _run_document(document, benches)
    )
    seen = {
        (outcome.rule, outcome.result)
        for result in results
        if result.passed and result.verdict
        for outcome in result.verdict.outcomes
    }
    coverage = tuple(
        Coverage(
            rule.name,
            rule.file,
            rule.line,
            passed=(rule.name, "passed") in seen,
            failed=(rule.name, "failed") in seen,
        )
        for rule in policies.rules
        if is_own(rule.file) and rule.mode != "off"
    )
    return Report(tuple(each.engine for each in sets), results, coverage, require_coverage)


def _run_document(document: Document, benches: Sequence[Bench]) -> Iterator[Result]:
    try:
        cases = cases_of(document)
    except LoadError as error:
        yield _result(Case(document))._replace(diagnostics=error.diagnostics)
        return
    for case in cases:
        try:
            yield _run_case(case, benches)
        except LoadError as error:
            yield _result(case)._replace(diagnostics=error.diagnostics)


def _result(case: Case) -> Result:
    return Result(case.name, case.document.file, case.line)


def _run_case(case: Case, benches: Sequence[Bench]) -> Result:
    now = datetime.now(UTC)
    verdict, *others = (_judge(case, bench, now) for bench in benches)
    found = list(differences(case.get("expect"), verdict))
    diagnostics = []
    if not found and not case.get("outage") and (why := accident(case.get("expect"), verdict)):
        hint = "Mend the request, its facts or the rule. If this is meant, expect its `message`."
        diagnostics.append(case.diagnostic("accidental-pass", "expect", why, hint))
    for bench, other in zip(benches[1:], others, strict=True):
        engines = f"{benches[0].policies.engine} engine against {bench.policies.engine}"
        ours, theirs = _findings(verdict), _findings(other)
        if ours != theirs:
            found.append(Difference(engines, sorted(ours - theirs), sorted(theirs - ours)))
    return _result(case)._replace(
        verdict=verdict, differences=tuple(found), diagnostics=tuple(diagnostics)
    )


def _judge(case: Case, bench: Bench, now: datetime) -> Verdict:
    judge, call, source, time = bench.prepare(case)
    try:
        return judge.judge(call, source, time or now).verdict
    except (LookupError, TypeError, AttributeError) as error:
        # Recorded lookups skip the checks that an inventory gets, and people edit them.
        if case.get("recorded") is None:
            raise
        message = f"a recorded lookup has the wrong shape ({error!r})"
        hint = "Record the test again, or give `facts` in place of `recorded`."
        raise LoadError([case.diagnostic("invalid-test", "recorded", message, hint)]) from error


def _findings(verdict: Verdict) -> set[str]:
    """What two engines must agree on. The text of their errors may differ."""
    return {
        f"status {verdict.status}",
        *(f"{step['path']} = {step['value']}" for step in verdict.patch),
        *(f"{outcome.rule} {outcome.result}" for outcome in verdict.outcomes),
        *(" ".join(found).strip() for outcome in verdict.outcomes for found in outcome.violations),
    }
