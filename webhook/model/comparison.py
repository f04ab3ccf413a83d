"""How one verdict differs from another, for shadow policies and for replay."""

from typing import Literal

from webhook.model.verdict import Verdict, Violation

Change = Literal["newly_allowed", "newly_denied", "other_reasons", "other_warnings"]


def compare(before: Verdict, after: Verdict, *, ignore_order: bool = False) -> Change | None:
    """The most important difference that a caller would see, or None if there is none."""

    def differ(old: tuple[Violation, ...], new: tuple[Violation, ...]) -> bool:
        return old != new and not (ignore_order and set(old) == set(new))

    if before.allowed != after.allowed:
        return "newly_allowed" if after.allowed else "newly_denied"
    if before.status != after.status or differ(before.violations, after.violations):
        return "other_reasons"
    return "other_warnings" if differ(before.warnings, after.warnings) else None


def differing_rules(before: Verdict, after: Verdict) -> list[str]:
    """The rules with a violation or a warning that only one of the verdicts has."""
    differing = {*before.violations} ^ {*after.violations} | {*before.warnings} ^ {*after.warnings}
    return sorted({violation.rule for violation in differing})
