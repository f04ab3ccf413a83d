"""How one verdict differs from another, for shadow policies and for replay."""

from typing import Literal

from webhook.model.verdict import Verdict, Violation

Change = Literal[
    "newly_allowed", "newly_denied", "other_reasons", "other_defaults", "other_warnings"
]


def compare(before: Verdict, after: Verdict, *, ignore_order: bool = False) -> Change | None:
    """The most important difference that a caller would see, or None if there is none."""

    def differ(old: tuple[Violation, ...], new: tuple[Violation, ...]) -> bool:
        return old != new and not (ignore_order and set(old) == set(new))

    if before.allowed != after.allowed:
        return "newly_allowed" if after.allowed else "newly_denied"
    if before.status != after.status or differ(before.violations, after.violations):
        return "other_reasons"
    if after.allowed and before.patch != after.patch:
        return "other_defaults"
    return "other_warnings" if differ(before.warnings, after.warnings) else None


def differing_rules(before: Verdict, after: Verdict) -> list[str]:
    """The rules with a violation or a warning that only one of the verdicts has."""
    differing = {*before.violations} ^ {*after.violations} | {*before.warnings} ^ {*after.warnings}
    names = {violation.rule for violation in differing}
    return sorted(names.union(differing_defaults(before, after)))


def differing_defaults(before: Verdict, after: Verdict) -> tuple[str, ...]:
    """The defaults that fill in other fields. If only values differ, all that fill any in."""
    if before.patch == after.patch:
        return ()
    old, new = before.filled, after.filled
    return tuple(sorted({name for name in old | new if old.get(name) != new.get(name)} or new))
