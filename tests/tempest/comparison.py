"""What differs between the direct run and the run through the proxy."""

from collections import Counter
from typing import NamedTuple

NOT_RUN = {"outcome": "not run", "why": "its class could not be set up"}


class Report(NamedTuple):
    problems: list[str]  # any of these fails the check
    notes: list[str]


def are_alike(direct, proxied):
    """Nova's router answers an unknown path with no fault name, so there only the status counts."""
    return len(direct) == len(proxied) and all(
        novas in (ours, f"{ours.rpartition(' ')[0]} (no fault)")
        for novas, ours in zip(direct, proxied, strict=True)
    )


def compare(direct, proxied, fewest_passes):
    """Each run is what runner.py wrote, or None if it was cut short."""
    runs = {"direct": direct, "proxied": proxied}
    if cut_short := [name for name, results in runs.items() if results is None]:
        return Report([f"The {name} run was cut short." for name in cut_short], [])

    passed = {test: result for test, result in direct.items() if result["outcome"] == "passed"}
    only_directly, answered_otherwise = [], []
    for test, expected in passed.items():
        got = proxied.get(test, NOT_RUN)
        if got["outcome"] != "passed":
            only_directly.append(f"Passes only directly: {test}\n  {got['outcome']}: {got['why']}")
        elif not are_alike(expected["answers"], got["answers"]):
            answered_otherwise.append(
                f"Passes with another status or fault name: {test}\n"
                f"  direct:  {expected['answers']}\n  proxied: {got['answers']}"
            )
    problems = only_directly + answered_otherwise
    if len(passed) < fewest_passes:
        problems.append(f"Only {len(passed)} tests passed directly; {fewest_passes} should.")

    notes = [
        f"Fails in the {name} run: {test}\n  {result['why']}"
        for name, results in runs.items()
        for test, result in results.items()
        if result["outcome"] == "failed" and test not in passed
    ]
    for name, results in runs.items():
        counts = Counter(result["outcome"] for result in results.values())
        shown = (f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))
        notes.append(f"{name}: {', '.join(shown)}")
    notes.append(
        f"{len(only_directly)} pass only directly, and "
        f"{len(answered_otherwise)} pass both ways with another status or fault name."
    )
    return Report(problems, notes)
