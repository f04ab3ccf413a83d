"""The summary for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from webhook.model import Json
from webhook.tools.replay.report.rows import answers, notes
from webhook.tools.replay.report.summary import CHANGES, changed, remarks
from webhook.tools.replay.results import ReplayResult
from webhook.tools.report.origin import Origin
from webhook.tools.report.text import TOP, more, outcome_lines, tables
from webhook.tools.report.words import named, plural

_UNENFORCED = {  # outcomes that the verdicts do not show
    "audited": "Rules in audit mode would have denied",
    "warned": "Rules in warn mode would have denied",
    "shadow_denied": "The shadow set would have denied",
    "exempt": "Exceptions exempted",
}


def lines(summary: Json, origin: Origin, *, listing: bool = False) -> Iterator[str]:
    """The lines hold users' text unescaped, so escape each line before printing it.

    With `listing`, the requests that were reproduced are shown too.
    """
    yield from _headline(summary)
    yield from ("", *origin.sentences())
    fields = ["rule", "project", "user", "operation", "exception"]
    fields += ["service"] * (len(summary["by_service"]) > 1)
    yield from tables(summary, fields, {result.value: result.label for result in CHANGES})
    for name, group in groupby(summary["changes"], lambda row: str(row["result"])):
        yield from _section(ReplayResult(name).label.capitalize(), list(group), summary[name])
    if listing:
        yield from _section("Requests", summary["requests"], summary["unchanged"])
    elif shadowed := [row for row in summary["requests"] if (row["shadow"] or {}).get("change")]:
        yield from _section("The shadow set differed", shadowed, summary["shadow_differs"])
    if summary["candidate"] or summary["imported"]:
        yield from _unused(summary)
    yield from _trouble(summary)
    if caveats := remarks(summary):
        yield from ("", *caveats)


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
    let_through = f", {summary['would_deny']:,} let through by a dry run" * bool(
        summary["would_deny"]
    )
    yield f"{summary['allowed']:,} allowed, {summary['denied']:,} denied{let_through}."
    for effect, words in _UNENFORCED.items():
        if count := summary["outcomes"][effect]:
            yield f"{words} {plural(count, 'request')}."
    if not changed(summary):
        is_trial = summary["candidate"] or summary["imported"]
        yield "Nothing would change." if is_trial else "0 differences: each decision is reproduced."
        return
    yield ""
    width = len(f"{summary['records']:,}") + 2
    for result in ReplayResult:
        if summary[result]:
            yield f"{summary[result]:>{width},}  {result.label}"


def _section(heading: str, rows: Sequence[Json], total: int) -> Iterator[str]:
    if rows:
        yield from ("", heading, *(line for row in rows for line in _example(row)))
        yield from more(total, len(rows))


def _example(row: Json) -> Iterator[str]:
    name = f'"{row["name"]}"' if row["name"] else ""
    project, user = (named(row[f"{each}_name"], row[f"{each}_id"]) for each in ("project", "user"))
    who = (project and f"in project {project}", user and f"by {user}")
    yield "  " + " ".join(filter(None, [row["id"], row["operation"], name, *who]))
    host, revision = (
        row["host"] and f"on {row['host']}",
        row["revision"] and f"at {row['revision']}",
    )
    if origin := " ".join(
        filter(None, [(row["time"] or "")[:19].replace("T", " "), host, revision])
    ):
        yield f"    {origin}"
    yield f"    {row['file']}:{row['line']}: {answers(row)}"
    own = [each for each in row["outcomes"] if not each["effect"].startswith("shadow")]
    yield from (f"    {line}" for line in outcome_lines(own))
    yield from (f"    {note}" for note in notes(row))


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
        yield from more(summary["damaged"], TOP * 2)
    for lost in summary["lost_policy_sets"]:
        yield from ("", f"{plural(lost['records'], 'record')} not replayed: {lost['message']}")
