"""Decide again on one record or imported call, and compare."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import orjson

from webhook import __version__
from webhook.audit.inputs import Damage, LogPlace
from webhook.audit.older import newer_variables, unrecorded_variables
from webhook.audit.policy_store import MissingSet, PolicyStore
from webhook.audit.reader import Record
from webhook.audit.writer import project_of, reading_of, render_outcomes
from webhook.calls import NO_REDACTION, read
from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import READ, Call, Caller, Decision, Json, Verdict
from webhook.policy import PolicySet, load, restore
from webhook.services.nova.microversions import VERSION_HEADER
from webhook.tools.replay.filters import ReplayFilters
from webhook.tools.replay.importers.imported import Imported
from webhook.tools.replay.importers.source import ImportSource
from webhook.tools.replay.results import (
    Replayed,
    ReplayResult,
    change,
    rules_of,
    server_of,
    unknowns,
)
from webhook.tools.replay.unrecorded import (
    with_nameless_caller,
    with_older_facts,
    without_variables,
)

FIRED = ("failed", "errored")
_NO_VERSION = "The log does not give the call's microversion, and the verdict depends on it."


@dataclass(frozen=True)
class Settings:
    """All that a replay depends on, as plain values that can be sent to another process."""

    candidate: Json = None  # a policy set's snapshot; None replays each record with its own set
    engine: str | None = None
    set_folders: tuple[Path, ...] = ()
    inventory: Inventory | None = None  # None is the built-in sample
    caller: Caller | None = None  # for imported calls whose log does not say
    filters: ReplayFilters = field(default_factory=ReplayFilters)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))  # for calls with no time


class Unreplayable(NamedTuple):
    """A record whose policy set is missing or was altered."""

    place: LogPlace
    why: MissingSet


class Replayer:
    """Each method gives None for a request that the filters leave out."""

    def __init__(self, settings: Settings, candidate: PolicySet | None = None) -> None:
        self._settings = settings
        self._filters = settings.filters
        self._sets = PolicyStore(settings.set_folders)
        if candidate is None and settings.candidate is not None:
            candidate = restore(settings.candidate, settings.engine)
        self._candidate = candidate and Judge(candidate, redaction=NO_REDACTION)
        self._own: Judge | None = None

    def record(
        self, record: Record, packed: Mapping[str, str]
    ) -> Replayed | Unreplayable | Damage | None:
        caller = record.caller if isinstance(record.caller, Caller) else None
        before, filters = record.verdict, self._filters
        if not filters.admits_verdict(before.allowed) or not filters.admits_call(
            record.id, record.time, record.project_id, caller
        ):
            return None
        try:
            if not filters.admits_operation(before.operation):
                return None
            if filters.servers and not filters.admits_server(record.id, _server(record)):
                return None
            judge = self._candidate or self._judge_of(record, packed)
            if isinstance(judge, MissingSet):
                return Unreplayable(record.place, judge)
            decision = judge.judge_beside(record.pending, record.call, record, record.time)
            if self._candidate and (unrecorded := unrecorded_variables(record.version)):
                decision = with_older_facts(decision, judge.policies, unrecorded)
            elif not self._candidate and record.version != __version__:
                newer = newer_variables(record.version)
                decision = without_variables(decision, judge.policies, newer)
            if filters.rules and not filters.admits_rules(_fired(decision.verdict, record)):
                return None
            result, rules, note = self._compare(record, decision, judge.policies, packed)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            # Checking the shape of every fact beforehand would cost more than the replay does.
            return Damage(record.place, f"The record's content is malformed ({error!r:.200}).")
        return Replayed(
            record.place, record.id, record.time, record.project_id, caller,
            result, before, decision, judge.policies, rules, note, record,
        )  # fmt: skip

    def imported(self, imported: Imported) -> Replayed | None:
        source = ImportSource(imported, self._inventory, self._settings.caller)
        judge = self._import_judge
        call = imported.call._replace(caller=source.caller)
        decision = judge.judge(call, source, imported.time or self._settings.now)
        decision = with_nameless_caller(decision, judge.policies)
        verdict, project, filters = decision.verdict, project_of(decision), self._filters
        project = project or (source.caller.project_id if source.caller else "")
        if (
            verdict.operation == READ
            or not filters.admits_verdict(verdict.allowed)
            or not filters.admits_operation(verdict.operation)
            or not filters.admits_call(imported.id, imported.time, project, source.caller)
            or (filters.servers and not filters.admits_server("", server_of(decision.request)))
            or (filters.rules and not filters.admits_rules(_fired(verdict)))
        ):
            return None
        status = imported.status
        before = Verdict(status < 400, status, verdict.operation, "") if status else None
        needs = judge.policies.needs(decision.request.service, verdict.operation)
        result, rules, note = (
            ReplayResult.UNCHANGED,
            rules_of(verdict.violations),
            source.assumption,
        )
        if before and not before.allowed:
            note = f"Nova refused it with {status}."
        elif imported.lacks and (needs is not None or not verdict.allowed):
            result, rules, note = ReplayResult.UNDECIDABLE, (), imported.lacks
        elif unknown := unknowns(decision, judge.policies):
            result, (rules, note) = ReplayResult.UNDECIDABLE, unknown
        elif imported.lacks_version and _depends_on_version(decision, call, judge, source):
            result, rules, note = ReplayResult.UNDECIDABLE, (), _NO_VERSION
        elif not verdict.allowed:
            result = ReplayResult.NEWLY_DENIED
        elif verdict.warnings:
            result, rules = ReplayResult.OTHER_WARNINGS, rules_of(verdict.warnings)
        return Replayed(
            imported.place, imported.id, imported.time, project, source.caller,
            result, before, decision, judge.policies, rules, note,
        )  # fmt: skip

    @cached_property
    def _inventory(self) -> Inventory:
        return self._settings.inventory or load_inventory([])

    @cached_property
    def _import_judge(self) -> Judge:
        candidate = self._candidate
        return Judge(candidate.policies if candidate else load(["builtin"], self._settings.engine))

    def _judge_of(self, record: Record, packed: Mapping[str, str]) -> Judge | MissingSet:
        found = self._set(record.verdict.policy_set, record, packed)
        if isinstance(found, MissingSet):
            return found
        if self._own is None or self._own.policies is not found:
            self._own = Judge(found, redaction=NO_REDACTION)
        return self._own

    def _set(self, name: str, record: Record, packed: Mapping[str, str]) -> PolicySet | MissingSet:
        recorded = record.engine if record.engine == "portable" else None  # native, if installed
        return self._sets.find(name, self._settings.engine or recorded, packed.get(name))

    def _compare(
        self, record: Record, decision: Decision, policies: PolicySet, packed: Mapping[str, str]
    ) -> tuple[ReplayResult, tuple[str, ...], str]:
        before, after = record.verdict, decision.verdict
        if self._candidate:
            if unknown := unknowns(decision, policies):
                return ReplayResult.UNDECIDABLE, *unknown
            result, rules = change(before, after)
            is_doubtful = result is not ReplayResult.UNCHANGED and record.version != __version__
            return result, rules, _other_version(record.version) if is_doubtful else ""
        rules = _changed_outcomes(record, after)
        unknown = unknowns(decision, policies)
        is_same = _comparable(before) == _comparable(after)
        if is_same and not rules and not unknown:
            return (
                ReplayResult.UNCHANGED,
                rules_of(after.violations) if after.violations else (),
                "",
            )
        cause = self._cause(record, policies, packed)
        return ReplayResult.DIFFERENT, rules, f"{cause} {unknown[1]}" if unknown else cause

    def _cause(self, record: Record, policies: PolicySet, packed: Mapping[str, str]) -> str:
        """The likely reason why a record's own policy set now gives another result."""
        if record.version != __version__:
            return _other_version(record.version)
        # The record's checksum covers only the variables that were gathered, and the record does
        # not say whether `--gather all` was set. So try both ways.
        shadow = record.shadow and self._set(record.shadow.policy_set, record, packed)
        ways = [
            Judge(policies, None if isinstance(shadow, MissingSet) else shadow, NO_REDACTION),
            Judge(policies, None, NO_REDACTION, gather_all=True),
        ]
        readings = (reading_of(way.judge(record.call, record, record.time)) for way in ways)
        same_reading = record.reading in readings
        if same_reading and record.engine != policies.engine:
            return f"The {record.engine} engine decided it; this is the {policies.engine} one."
        part = "verdict" if same_reading else "call or facts"
        return f"This same version wrote the record, so its {part} may have been edited."


def _depends_on_version(oldest: Decision, call: Call, judge: Judge, source: ImportSource) -> bool:
    """Whether a call that was judged at the oldest microversion fares otherwise at the newest."""
    call = call._replace(headers={**call.headers, VERSION_HEADER: "compute latest"})
    newest = with_nameless_caller(judge.judge(call, source, oldest.time), judge.policies)
    return change(oldest.verdict, newest.verdict)[0] is not ReplayResult.UNCHANGED


def _comparable(verdict: Verdict) -> Verdict:
    """Outcomes are compared apart, and the words of an engine's errors not at all."""
    defaults = tuple(use._replace(error="") for use in verdict.defaults)
    return verdict._replace(outcomes=(), defaults=defaults)


def _other_version(version: str) -> str:
    return (
        f"Version {version} wrote this record, and this is {__version__}. "
        "CHANGELOG.md lists the verdicts that changed between them."
    )


def _server(record: Record) -> str:
    return server_of(read(record.call, NO_REDACTION))


def _changed_outcomes(record: Record, verdict: Verdict) -> tuple[str, ...]:
    rendered = render_outcomes(verdict.outcomes)
    if orjson.dumps(record.outcomes) == rendered:
        return ()
    old, new = (
        {str(outcome["rule"]): {**outcome, "error": ""} for outcome in outcomes}
        for outcomes in (record.outcomes, orjson.loads(rendered))
    )
    return tuple(sorted(rule for rule in old.keys() | new.keys() if old.get(rule) != new.get(rule)))


def _fired(verdict: Verdict, record: Record | None = None) -> Iterator[str]:
    """The rules that object now, or did then, in the enforced set or the shadow set."""
    yield from (outcome.rule for outcome in verdict.outcomes if outcome.result in FIRED)
    yield from (violation.rule for violation in verdict.violations)
    yield from (use.name for use in verdict.defaults)
    if record:
        yield from (use.name for use in record.verdict.defaults)
        yield from (outcome["rule"] for outcome in record.outcomes if outcome["result"] in FIRED)
        yield from (violation.rule for violation in record.verdict.violations)
        if shadow := record.shadow:
            yield from (violation.rule for violation in shadow.violations + shadow.warnings)
