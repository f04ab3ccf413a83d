"""Collect a replay's rows, and write them in the chosen format."""

import json
import math
import sys
from collections import Counter
from collections.abc import Mapping

from webhook.model import Json
from webhook.model.text import printable
from webhook.tools.replay.filters import ReplayFilters
from webhook.tools.replay.joins import Responses
from webhook.tools.replay.report import spreadsheet, text
from webhook.tools.replay.report.page import ReplayPage
from webhook.tools.replay.report.summary import summarize
from webhook.tools.replay.stats import ALL_KINDS, Category, ReplayStats, Row, Wanted, minute_of
from webhook.tools.report.origin import Origin
from webhook.tools.report.spreadsheet import Sheet

# How many requests of each kind are shown.
EXAMPLES = {"text": 3, "json": 100, "html": 100_000}
LISTED = 1000  # as text or JSON, when filters pick the requests out
ORDINARY_IN_HTML = 10_000  # of those that every rule passes, then and now


class Output:
    """CSV goes to stdout a row at a time. The other formats are made at the end."""

    def __init__(
        self,
        form: str,
        examples: int | None,
        origin: Origin,
        responses: Responses,
        project_names: Mapping[str, str],
        user_names: Mapping[str, str],
        *,
        is_listing: bool,
    ) -> None:
        self._form, self._examples, self._is_listing = form, examples, is_listing
        self._origin, self._filters, self._responses = origin, origin.query, responses
        self._project_names, self._user_names = dict(project_names), dict(user_names)
        self._sheet = Sheet(sys.stdout, spreadsheet.COLUMNS) if form == "csv" else None
        self._page = ReplayPage()
        self._rows: list[Json] = []
        self._room = {kind: limit for kind in ALL_KINDS if (limit := self._limit(kind))}

    def wanted(self, filters: ReplayFilters) -> Wanted:
        return Wanted(frozenset(self._room), filters, self._form == "html")

    def add(self, batch: ReplayStats) -> None:
        """Take a batch's rows, for as long as there is room for their kind."""
        unlisted = Counter(batch.unlisted)
        for row in batch.rows:
            kind = row.group.kind
            if room := self._room.pop(kind, 0):
                self._add_row(row)
                if room > 1:
                    self._room[kind] = room - 1
            elif self._form == "html":
                unlisted[row.group, minute_of(row.time)] += 1
        self._page.unlisted.add(unlisted)

    def finish(self, stats: ReplayStats, candidate: str | None) -> tuple[Json, str]:
        """The summary, and what is left to print."""
        stats.project_names = self._project_names | stats.project_names
        stats.user_names = self._user_names | stats.user_names
        summary = summarize(stats, candidate, self._origin, self._rows)
        if self._sheet:
            spreadsheet.write_damage(self._sheet, summary["damage"])
            return summary, ""
        if self._form == "json":
            return summary, json.dumps(summary, indent=2)
        if self._form == "html":
            return summary, self._page.render(summary, stats, self._origin)
        lines = text.lines(summary, self._origin, listing=self._is_listing)
        return summary, "\n".join(map(printable, lines))

    def _limit(self, kind: Category) -> float:
        if self._sheet:
            return math.inf
        if self._examples is not None:
            return self._examples
        if self._form == "html" and kind.is_ordinary:
            return ORDINARY_IN_HTML
        return max(EXAMPLES[self._form], LISTED * self._is_listing)

    def _add_row(self, row: Row) -> None:
        data = row.data
        self._responses.join(data)
        if self._sheet:
            for of, names in (("project", self._project_names), ("user", self._user_names)):
                if id_ := data[f"{of}_id"]:
                    data[f"{of}_name"] = names[id_] = data[f"{of}_name"] or names.get(id_, "")
            spreadsheet.write_request(self._sheet, row, self._filters)
        elif self._form == "html":
            self._page.add(row)
        else:
            self._rows.append(data | {"outcomes": [reason.to_json() for reason in row.reasons]})
