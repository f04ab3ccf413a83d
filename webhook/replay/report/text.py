"""The summary for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from webhook.model import Json
from webhook.replay.report.summary import (
    CHANGES,
    answer,
    changed,
    operation_of,
    plural,
    reasons,
    remarks,
)
from webhook.replay.results import Result

TOP = 10  # rows of each table; the other formats have them all

_TABLES = {  # by key of the summary: the heading, and the field that names a row
    "by_rule": ("By rule", "rule"),
    "by_project": ("By project", "project_id"),
    "by_request_operation": ("By operation", "request_operation"),
}


def lines(summary: Json) -> Iterator[str]:
    """The lines hold users' text unescaped, so escape each line before printing it."""
    yield from _headline(summary)
    shown = [result for result in CHANGES if summary[result]]
    for key, (heading, label) in _TABLES.items():
        groups = [group for group in summary[key] if changed(group)]
        if groups:
            header = [heading, *(result.label for result in shown)]
            rows = [[g[label] or "(unknown)", *(f"{g[r]:,}" for r in shown)] for g in groups[:TOP]]
            yield from ("", *_table([header, *rows]), *_more(len(groups), TOP))
    if not shown and (denying := [group for group in summary["by_rule"] if group["denied"]]):
        rows = [[group["rule"], f"{group['denied']:,}"] for group in denying[:TOP]]
        yield from ("", *_table([["By rule", "denied"], *rows]), *_more(len(denying), TOP))
    for name, group in groupby(summary["changes"], lambda row: str(row["result"])):
        examples = list(group)
        yield from ("", Result(name).label.capitalize())
        for row in examples:
            yield from _example(row)
        yield from _more(summary[name], len(examples))
    if summary["candidate"] or summary["imported"]:
        yield from _unused(summary)
    yield from _trouble(summary)
    if notes := remarks(summary):
        yield from ("", *notes)


def _headline(summary: Json) -> Iterator[str]:
    first, last = summary["first_day"], summary["last_day"]
    when = "" if not first else f" of {first}" if first == last else f" from {first} to {last}"
    if summary["candidate"] or summary["imported"] == summary["records"]:
        how = f"the policy set {summary['candidate'] or next(iter(summary['policy_sets']), '')}"
    else:
        sets = len(summary["policy_sets"])
        how = f"the {'policy set' if sets == 1 else plural(sets, 'policy set')} of the time"
    if not summary["records"]:
        yield "Replayed no requests."
        return
    yield f"Replayed {plural(summary['records'], 'request')}{when} with {how}."
    yield f"{summary['allowed']:,} allowed, {summary['denied']:,} denied."
    if not changed(summary):
        is_trial = summary["candidate"] or summary["imported"]
        yield "Nothing would change." if is_trial else "0 differences: each decision is reproduced."
        return
    yield ""
    width = len(f"{summary['records']:,}") + 2
    for result in Result:
        if summary[result]:
            yield f"{summary[result]:>{width},}  {result.label}"


def _example(row: Json) -> Iterator[str]:
    name = f'"{row["name"]}"' if row["name"] else ""
    project = f"in project {row['project_id']}" if row["project_id"] else ""
    yield "  " + " ".join(filter(None, [row["id"], operation_of(row), name, project]))
    before = f"{answer(row['before'])} -> " if row["before"] else ""
    yield f"    {row['file']}:{row['line']}: {before}{answer(row['after'])}"
    told = reasons(row)
    for reason in told:
        yield f"    {reason['rule']}: {reason['message']}"
    if not told and row["rules"]:
        yield f"    {', '.join(row['rules'])}"
    if row["note"]:
        yield f"    {row['note']}"


def _unused(summary: Json) -> Iterator[str]:
    if never := summary["never_fired"]:
        yield from ("", f"Rules that never fired ({len(never)})")
        for policy, rules in groupby(never, lambda rule: str(rule).partition("/")[0]):
            yield f"  {policy}: {', '.join(rule.partition('/')[2] for rule in rules)}"
    if unused := summary["exceptions_never_used"]:
        yield from ("", f"Exceptions never used ({len(unused)})", *(f"  {n}" for n in unused))


def _trouble(summary: Json) -> Iterator[str]:
    if summary["damaged"]:
        yield from ("", plural(summary["damaged"], "damaged line"))
        for damage in summary["damage"][: TOP * 2]:
            yield f"  {damage['file']}:{damage['line']}: {damage['message']}"
        yield from _more(summary["damaged"], TOP * 2)
    for lost in summary["lost_policy_sets"]:
        yield from ("", f"{plural(lost['records'], 'record')} not replayed: {lost['message']}")


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    header, *body = rows
    rows = [header, *([f"  {first}", *rest] for first, *rest in body)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _more(total: int, shown: int) -> Iterator[str]:
    if total > shown:
        yield f"  and {total - shown:,} more"
