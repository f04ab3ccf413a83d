"""Compares a verdict with what a test expects."""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple

from webhook.model import Json, Verdict

_PATH = itemgetter("path")


class Difference(NamedTuple):
    key: str
    expected: Json
    actual: Json


def observed(verdict: Verdict) -> dict[str, Json]:
    """What a verdict says, under the same keys as a test's `expect`."""
    reasons = verdict.violations + verdict.warnings
    return {
        "allowed": verdict.allowed,
        "status": verdict.status,
        "operation": verdict.operation,
        "rules": sorted({violation.rule for violation in verdict.violations}),
        "warnings": sorted({warning.rule for warning in verdict.warnings}),
        "audited": sorted(
            [
                o.rule
                for o in verdict.outcomes
                if o.mode == "audit" and o.result in ("failed", "errored")
            ]
            + [use.name for use in verdict.defaults if use.mode == "audit"]
        ),
        "exceptions": sorted({use.name for use in verdict.exceptions}),
        "defaults": sorted(verdict.filled),
        "patch": list(verdict.patch),
        "fields": sorted({reason.field for reason in reasons if reason.field}),
        "message": [f"{reason.message} {reason.hint}".strip() for reason in reasons],
    }


def differences(expect: Mapping[str, Json], verdict: Verdict) -> Iterator[Difference]:
    actual = observed(verdict)
    for key, expected in expect.items():
        if key == "message":
            for text in [expected] if isinstance(expected, str) else expected:
                if not any(_one_line(text) in _one_line(said) for said in actual[key]):
                    yield Difference(key, text, actual[key])
        elif key == "patch":
            if sorted(expected, key=_PATH) != sorted(actual[key], key=_PATH):
                yield Difference(key, expected, actual[key])
        elif (sorted(expected) if isinstance(expected, list) else expected) != actual[key]:
            yield Difference(key, expected, actual[key])


def _one_line(text: str) -> str:
    """Collapse white space, so that line breaks from YAML's block styles do not matter."""
    return " ".join(text.split())


def accident(expect: Mapping[str, Json], verdict: Verdict) -> str:
    """The reason if a test passed only by accident, or else "".

    For example, it expected a denial and got one, but only because it mistyped a flavor's id.
    """
    if "message" in expect or expect.get("status", 400) not in (200, 400):
        return ""
    named = {rule for key in ("rules", "warnings", "audited") for rule in expect.get(key, ())}
    for outcome in verdict.outcomes:
        if outcome.rule in named and outcome.result == "errored":
            return f"{outcome.rule} did not fail: it could not be evaluated"
    for use in verdict.defaults:
        if use.name in named and use.error:
            return f"{use.name} could not be evaluated"
    by_rule = any(
        outcome.mode == "deny" and outcome.result == "failed" and not outcome.exception
        for outcome in verdict.outcomes
    )
    if verdict.allowed or by_rule or "rules" in expect:
        return ""
    return "the request is denied, but not by a rule that failed"
