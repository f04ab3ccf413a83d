"""The result of replaying one request."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from webhook.audit.inputs import LogPlace
from webhook.audit.reader import Record
from webhook.model import Caller, Decision, Facts, Json, Request, Verdict, Violation
from webhook.model.comparison import Change, compare, differing_defaults
from webhook.model.gap import NotRecorded
from webhook.model.variables import overlaps
from webhook.policy import PolicySet
from webhook.resources.project import PROJECT


class ReplayResult(StrEnum):
    """How a replayed verdict compares with the logged one. Reports use this order."""

    DIFFERENT = "different"  # the same policy set now gives another verdict
    NEWLY_DENIED = "newly_denied"
    NEWLY_ALLOWED = "newly_allowed"
    OTHER_REASONS = "other_reasons"
    OTHER_DEFAULTS = "other_defaults"
    OTHER_WARNINGS = "other_warnings"
    UNDECIDABLE = "undecidable"
    UNCHANGED = "unchanged"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


NO_DIFFERENCE = (ReplayResult.UNCHANGED, ReplayResult.UNDECIDABLE)


class Replayed(NamedTuple):
    place: LogPlace
    id: str
    time: datetime | None
    project_id: str
    caller: Caller | None
    result: ReplayResult
    before: Verdict | None  # for imported traffic, Nova's answer if its log shows it
    decision: Decision
    policies: PolicySet
    rules: tuple[str, ...] = ()  # the rules that caused the result
    note: str = ""
    record: Record | None = None  # None for imported traffic

    @property
    def dry_run(self) -> bool:
        return self.record is not None and self.record.dry_run

    @property
    def shadow_change(self) -> Change | None:
        """How the shadow set's verdict differed at the time."""
        record = self.record
        return compare(record.verdict, record.shadow) if record and record.shadow else None

    @property
    def project_name(self) -> str:
        if self.caller and self.caller.project_id == self.project_id:
            return self.caller.project_name
        answers = self.record.answers if self.record else self.decision.facts.answers
        project: Json = answers.get(f"{PROJECT}/{self.project_id}")
        return str(project.get("name", "")) if isinstance(project, dict) else ""

    @property
    def after(self) -> Verdict | None:
        return None if self.result is ReplayResult.UNDECIDABLE else self.decision.verdict

    @property
    def denied(self) -> bool:
        after = self.after
        return after is not None and not after.allowed

    def to_json(self) -> dict[str, Json]:
        request, record = self.decision.request, self.record
        shadow = record and record.shadow
        return {
            "result": self.result.value,
            "id": self.id,
            "time": self.time and self.time.isoformat().replace("+00:00", "Z"),
            "file": self.place.file,
            "line": self.place.line,
            "service": request.service,
            "operation": request.operation,
            "project_id": self.project_id,
            "project_name": self.project_name,
            "user_id": self.caller.user_id if self.caller else "",
            "user_name": self.caller.user_name if self.caller else "",
            "method": request.method,
            "path": request.call.path,
            "name": self._name(),
            "rules": list(self.rules),
            "note": self.note,
            "before": _brief(self.before),
            "after": _brief(self.after),
            "dry_run": self.dry_run,
            "shadow": shadow and {**_brief(shadow), "change": self.shadow_change},
            "host": record.host if record else "",
            "revision": record.revision if record else "",
            "nova_status": None,  # until its response is joined
            "server_id": server_of(request),
        }

    def _name(self) -> str:
        """The name of the thing that the request is about, such as a server or a volume."""
        request, answers = self.decision.request, self.decision.facts.answers
        # The path gives the kind: /security-groups holds a security-group.
        kind = request.path.removeprefix("/").partition("/")[0].removesuffix("s")
        holders: list[Json] = [
            answers.get(f"{lookup}/{request.target}") for lookup in (kind, f"shown-{kind}")
        ]
        if isinstance(body := request.body, dict):
            holders += [body.get(kind.replace("-", "_")), body.get("server"), body]
        names = (holder.get("name") for holder in holders if isinstance(holder, dict))
        return next((name[:255] for name in names if isinstance(name, str)), "")


def server_of(request: Request) -> str:
    """The id of the server that a call acts on, else ""."""
    return request.target if request.path.startswith("/servers/") else ""


def _brief(verdict: Verdict | None) -> Json:
    return verdict and {
        "allowed": verdict.allowed,
        "status": verdict.status,
        "violations": [violation._asdict() for violation in verdict.violations],
        "warnings": [warning._asdict() for warning in verdict.warnings],
        **({"patch": list(verdict.patch), "defaults": verdict.filled} if verdict.patch else {}),
    }


def change(before: Verdict, after: Verdict) -> tuple[ReplayResult, tuple[str, ...]]:
    """How two answers differ for the caller, and the rules that account for it."""
    match compare(before, after, ignore_order=True):
        case "newly_denied":
            return ReplayResult.NEWLY_DENIED, rules_of(after.violations)
        case "newly_allowed":
            return ReplayResult.NEWLY_ALLOWED, rules_of(before.violations)
        case "other_reasons":
            changed = {*before.violations} ^ {*after.violations}
            return ReplayResult.OTHER_REASONS, rules_of(changed or after.violations)
        case "other_defaults":
            return ReplayResult.OTHER_DEFAULTS, differing_defaults(before, after)
        case "other_warnings":
            return ReplayResult.OTHER_WARNINGS, rules_of({*before.warnings} ^ {*after.warnings})
    return ReplayResult.UNCHANGED, rules_of(after.violations) if after.violations else ()


def rules_of(violations: Iterable[Violation]) -> tuple[str, ...]:
    return tuple(sorted({violation.rule for violation in violations}))


def unknowns(decision: Decision, policies: PolicySet) -> tuple[tuple[str, ...], str] | None:
    """The rules that needed an unrecorded fact, and a note on which. None if no rule did."""
    facts, outcomes = decision.facts, decision.verdict.outcomes
    if lacks := [use for use in decision.verdict.defaults if use.gap == "unrecorded"]:
        return tuple(use.name for use in lacks), lacks[0].error
    if not (facts.gaps or facts.subjects or facts.choices):
        return None
    lacking = _unrecorded([facts, *(subject.after for subject in facts.subjects)])
    rules = [outcome.rule for outcome in outcomes if outcome.gap == "unrecorded"]
    # A failure that the server already had does not deny a call. Telling that needs the server's
    # values before the call, so a rule that failed is undecidable if those were not recorded.
    if old := _unrecorded(subject.before for subject in facts.subjects if subject.before):
        lacking |= old
        rules += (
            outcome.rule
            for outcome in outcomes
            if outcome.result == "failed"
            and not (outcome.gap or outcome.exception)
            and any(overlaps(path, at) for path in policies.rule(outcome.rule).reads for at in old)
        )
    if rules or "caller" in lacking:  # a bad token is refused even if no rule reads the caller
        return tuple(rules), " ".join(dict.fromkeys(lacking.values()))
    return None


def _unrecorded(every: Iterable[Facts]) -> dict[str, str]:
    return {
        path: gap.message
        for facts in every
        for part in facts.with_options()
        for path, gap in part.gaps.items()
        if isinstance(gap, NotRecorded)
    }
