"""A replay as the HTML page."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from webhook.model import Json
from webhook.tools.replay.report.rows import answers, notes, reasons
from webhook.tools.replay.report.summary import CHANGES, changed, remarks
from webhook.tools.replay.results import ReplayResult
from webhook.tools.replay.stats import Category, Group, ReplayStats
from webhook.tools.report import page
from webhook.tools.report.words import plural

MAX_COLUMNS = 72  # of the chart

_STEPS = {
    1: "minute", 5: "5 minutes", 15: "15 minutes", 60: "hour", 360: "6 hours", 1440: "day",
    7 * 1440: "week", 30 * 1440: "30 days", 365 * 1440: "year", 365_000 * 1440: "millennium",
}  # fmt: skip
_CHANGED = tuple(result.value for result in CHANGES)
_UNCHANGED = {"denied": "denied", "would_deny": "would deny (dry run)", "allowed": "allowed"}
_LEFT_OUT = "Narrow the replay with a filter, raise --examples, or use --format csv, which has all."


class ReplayPage:
    def __init__(self) -> None:
        self._rows = page.Rows()

    def add(self, group: Group, row: Json) -> None:
        told = [(reason["rule"], reason["message"]) for reason in reasons(row)]
        ids = (row["id"] or f"{row['file']}:{row['line']}", row["server_id"])
        origin = " ".join(filter(None, (row["host"], row["revision"])))
        self._rows.add(
            group,
            page.Row(
                row["time"] or "",
                answers(row),
                row["operation"],
                row["name"],
                [text for text in (*ids, origin) if text],
                told or [(rule, "") for rule in row["rules"]],
                list(notes(row)),
            ),
        )

    def render(self, summary: Json, stats: ReplayStats) -> str:
        has_changes = bool(changed(summary))
        still = "still " if has_changes else ""
        step, columns = _timeline(stats)
        measures = {"changed": _CHANGED} if has_changes else {}
        measures[f"{still}denied"] = ("denied",)
        measures |= {"would deny": ("would_deny",)} if summary["would_deny"] else {}
        shown = page.Page(
            command="replay",
            heading=_heading(summary),
            noun="request",
            series={
                **{result.value: result.label for result in CHANGES},
                **{name: still + label for name, label in _UNCHANGED.items()},
                "shadow": "the shadow set differed",
            },
            measures=measures,
            tables=[
                page.Table("rule", {}),
                page.Table("project", stats.project_names, in_rows=True),
                page.Table("user", stats.user_names, in_rows=True),
                page.Table("operation", {}),
            ],
            counts=stats.groups,
            cell_of=_cell,
            rows=self._rows,
            remarks=[_scope(summary), *remarks(summary)],
            left_out=_LEFT_OUT,
            trouble=list(_trouble(summary)),
            chart_step=step,
            chart=columns,
            lists={
                "Rules that never fired": summary["never_fired"],
                "Exceptions never used": summary["exceptions_never_used"],
            },
        )
        return page.render(shown)


def _cell(group: Group) -> page.Cell:
    series = (_series(group.kind), *["shadow"] * bool(group.kind.shadow))
    return page.Cell(
        series, (group.rules, (group.project_id,), (group.user_id,), (group.operation,))
    )


def _series(kind: Category) -> str:
    if kind.result is not ReplayResult.UNCHANGED:
        return kind.result.value
    return "denied" if kind.denied else "would_deny" if kind.would_deny else "allowed"


def _heading(summary: Json) -> str:
    count, decisions = changed(summary), plural(summary["records"], "decision")
    if not summary["records"]:
        return "No requests were replayed"
    if summary["candidate"] or summary["imported"]:
        return f"{count - summary['undecidable']:,} of {decisions} would change"
    return (
        f"{count:,} of {decisions} could not be reproduced" if count else f"{decisions} reproduced"
    )


def _scope(summary: Json) -> str:
    days = f"{summary['first_day']} to {summary['last_day']}" if summary["first_day"] else ""
    sets = plural(len(summary["policy_sets"]), "policy set")
    sets = f"candidate {summary['candidate']}" if summary["candidate"] else sets
    return " \N{MIDDLE DOT} ".join(filter(None, (days, sets, f"version {summary['version']}")))


def _trouble(summary: Json) -> Iterator[str]:
    for lost in summary["lost_policy_sets"]:
        yield f"{plural(lost['records'], 'record')}: {lost['message']}"
    if summary["damaged"]:
        yield f"{plural(summary['damaged'], 'damaged line')}:"
    for damage in summary["damage"]:
        yield f"{damage['file']}:{damage['line']} {damage['message']}"


def _timeline(stats: ReplayStats) -> tuple[str, list[page.Column]]:
    minutes = [minute for minute, _ in stats.by_minute]
    if not minutes:
        return "", []
    first, last = min(minutes), max(minutes)
    step = next(
        step
        for step in _STEPS
        if step >= stats.minutes_per_bucket and last // step - first // step < MAX_COLUMNS
    )
    counts: Counter[tuple[int, str]] = Counter()
    for (minute, kind), count in stats.timeline(step).items():
        counts[minute, _series(kind)] += count
    from_the_bottom = (*_CHANGED, *_UNCHANGED)[::-1]
    columns = []
    for minute in range(first - first % step, last + 1, step):
        start = datetime.fromtimestamp(max(minute, first if step > 1440 else minute) * 60, UTC)
        parts = [(name, counts[minute, name]) for name in from_the_bottom if counts[minute, name]]
        label = start.strftime("%Y-%m-%d" if step >= 1440 else "%Y-%m-%d %H:%M")
        columns.append(page.Column(label, parts, sum(count for _, count in parts)))
    return _STEPS[step], columns
