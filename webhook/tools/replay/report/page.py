"""A replay as the HTML page."""

from collections.abc import Iterator

from webhook.model import Json
from webhook.tools.replay.report.rows import answers, notes
from webhook.tools.replay.report.summary import CHANGES, cell_of, changed, remarks
from webhook.tools.replay.stats import Group, ReplayStats, Row
from webhook.tools.report import page
from webhook.tools.report.origin import Origin
from webhook.tools.report.timeline import Timeline
from webhook.tools.report.words import plural

_UNCHANGED = {"denied": "denied", "would_deny": "let through by a dry run", "allowed": "allowed"}
_IDS = ("id", "server_id")
_FACTS = ("method", "path", "host", "revision", "file", "line")
_LEFT_OUT = "Narrow the replay with a filter, raise --examples, or use --format csv, which has all."


class ReplayPage:
    def __init__(self) -> None:
        self._rows = page.Rows()
        self.unlisted = Timeline[Group]()

    def add(self, row: Row) -> None:
        data = row.data
        shown = page.Row(
            row.time,
            data["name"],
            [data[key] for key in _IDS],
            answers(data),
            row.reasons,
            list(notes(data, shadow_reasons=False)),
            [str(data[key]) for key in _FACTS],
        )
        self._rows.add(cell_of(row.group), shown)

    def render(self, summary: Json, stats: ReplayStats, origin: Origin) -> str:
        still = "still " if changed(summary) else ""
        shown = page.Page(
            command="replay",
            heading=_heading(summary),
            origin=origin,
            noun="request",
            results={
                **{result.value: result.label for result in CHANGES},
                **{f"unchanged_{name}": still + label for name, label in _UNCHANGED.items()},
                "shadow_differs": "the shadow set differed",
            },
            fields=[
                page.Field("project", stats.project_names),
                page.Field("user", stats.user_names),
                page.Field("operation"),
                page.Field("service", is_minor=True),
            ],
            ids=_IDS,
            facts=_FACTS,
            rows=self._rows,
            unlisted=[(cell_of(group), start, n) for group, start, n in self.unlisted.spans()],
            minutes_per_span=self.unlisted.minutes_per_span,
            left_out=_LEFT_OUT,
            expiries=stats.expiries,
            rules=None if origin.filters else stats.rules,
            remarks=[_scope(summary), *remarks(summary)],
            trouble=list(_trouble(summary)),
        )
        return page.render(shown)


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
