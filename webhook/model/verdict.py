"""What the rules said about a request."""

from datetime import datetime
from typing import Literal, NamedTuple

from webhook.model.defaults import DefaultUse, Patch
from webhook.model.facts import Facts
from webhook.model.pending import CONFLICT_RETRY_SECONDS, PENDING
from webhook.model.request import Json, Request

Mode = Literal["deny", "warn", "audit", "off"]
Result = Literal["passed", "failed", "errored", "skipped"]


class Violation(NamedTuple):
    """One reason. `rule` is "policy/id", or "request" when the call itself is at fault."""

    rule: str
    message: str
    hint: str = ""
    field: str = ""


class ExceptionUse(NamedTuple):
    """An Exception that lifted a rule."""

    name: str
    rule: str
    reason: str
    expires: str


def as_objects(items: tuple[Violation, ...] | tuple[ExceptionUse, ...]) -> list[Json]:
    return [item._asdict() for item in items] if items else []


class Outcome(NamedTuple):
    """What one rule yielded, apart from what its mode then did with it."""

    rule: str
    mode: Mode
    result: Result
    violations: tuple[Violation, ...] = ()  # in every mode, exempt or not
    exception: str = ""  # the name of the Exception that lifted it
    gap: str = ""  # the kind of Gap that made it err, if one did
    error: str = ""  # the engine's words, for operators; replay does not compare them
    unchanged: bool = False  # skipped because the thing broke the rule before, and is no worse
    # About things that the caller may not see, and that the verdict therefore leaves out:
    subject: str = ""  # the id of the one that the violations are about
    project_id: str = ""  # its project
    hidden_exceptions: tuple[str, ...] = ()  # the Exceptions that lifted the rule for any of them


class Verdict(NamedTuple):
    """The result of `decide`: equal inputs give an equal one."""

    allowed: bool
    status: int
    operation: str
    policy_set: str
    violations: tuple[Violation, ...] = ()
    warnings: tuple[Violation, ...] = ()
    exceptions: tuple[ExceptionUse, ...] = ()
    outcomes: tuple[Outcome, ...] = ()  # each rule of the operation that is not off, in order
    patch: Patch = ()  # what the defaults add to the body, which the rules judged with it
    defaults: tuple[DefaultUse, ...] = ()

    @property
    def is_conflict(self) -> bool:
        """Whether only pending calls cause this denial, so that a later try may pass."""
        return bool(self.violations) and self.violations[0].rule == PENDING

    @property
    def filled(self) -> dict[str, list[str]]:
        """The fields that the patch fills in, by the name of their default."""
        return {use.name: list(use.fields) for use in self.defaults if use.is_applied}

    def to_json(self, request_id: str) -> dict[str, Json]:
        """The verdict as callers get it. Outcomes are for the log alone."""
        return {
            "allowed": self.allowed,
            "status": self.status,
            "operation": self.operation,
            "violations": as_objects(self.violations),
            "warnings": as_objects(self.warnings),
            "exceptions": as_objects(self.exceptions),
            "id": request_id,
            "policy_set": self.policy_set,
            **({"retry_after": CONFLICT_RETRY_SECONDS} if self.is_conflict else {}),
            **({"patch": list(self.patch), "defaults": self.filled} if self.patch else {}),
        }


class Decision(NamedTuple):
    """A verdict with all that it was made from."""

    id: str
    time: datetime
    request: Request
    facts: Facts
    verdict: Verdict
    shadow: Verdict | None = None  # what the candidate set said
    is_reserved: bool = False  # it left a reservation in the store
    shadow_case: tuple[Request, Facts] | None = None  # if its defaults gave it others to judge
