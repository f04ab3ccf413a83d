"""The summary as one HTML page that needs no other file and no network."""

import base64
import hashlib
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import jinja2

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
from webhook.replay.stats import Kind, ReplayStats

TOP = 8  # bars in each list
MAX_COLUMNS = 72  # of the chart
SERIES = ("allowed", "denied", *(result.value for result in reversed(CHANGES)))  # from the bottom

_STEPS = {
    1: "minute", 5: "5 minutes", 15: "15 minutes", 60: "hour", 360: "6 hours", 1440: "day",
    7 * 1440: "week", 30 * 1440: "30 days", 365 * 1440: "year", 365_000 * 1440: "millennium",
}  # fmt: skip


class Column(NamedTuple):
    label: str
    parts: list[tuple[str, int]]
    total: int


@cache
def _template() -> jinja2.Template:
    folder = files("webhook.replay.report")
    style, script, html = (
        (folder / f"page.{suffix}").read_text(encoding="utf-8") for suffix in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        number="{:,}".format,
        answer=answer,
        reasons=reasons,
        plural=plural,
        parts=_parts,
        operation_of=operation_of,
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    fixed = {"style": style, "script": script, "script_hash": script_hash, "top": TOP}
    return environment.from_string(html, fixed)


def render(summary: Json, stats: ReplayStats) -> str:
    step, columns = _timeline(stats)
    unchanged = [row for kind, row in stats.rows if kind.result is Result.UNCHANGED]
    page = _template().render(
        summary=summary,
        changed=changed(summary),
        remarks=remarks(summary),
        step=step,
        columns=columns,
        rows=summary["changes"] + sorted(unchanged, key=lambda row: row["after"]["allowed"]),
    )
    return page.encode(
        "ascii", "xmlcharrefreplace"
    ).decode()  # ASCII prints correctly in any locale


def _series(kind: Kind) -> str:
    if kind.result is Result.UNCHANGED:
        return "denied" if kind.denied else "allowed"
    return kind.result.value


def _parts(group: Json) -> list[tuple[str, int]]:
    """Count a group's requests by chart series. A changed one counts only as changed."""
    counts = {
        "allowed": group["unchanged"] - group["unchanged_denied"],
        "denied": group["unchanged_denied"],
        **{result.value: group[result] for result in CHANGES},
    }
    return [(name, counts[name]) for name in SERIES if counts[name]]


def _timeline(stats: ReplayStats) -> tuple[str, list[Column]]:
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
    columns = []
    for minute in range(first - first % step, last + 1, step):
        start = datetime.fromtimestamp(max(minute, first if step > 1440 else minute) * 60, UTC)
        parts = [(name, counts[minute, name]) for name in SERIES if counts[minute, name]]
        label = start.strftime("%Y-%m-%d" if step >= 1440 else "%Y-%m-%d %H:%M")
        columns.append(Column(label, parts, sum(count for _, count in parts)))
    return _STEPS[step], columns
