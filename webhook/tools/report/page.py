"""Render a report as one HTML page, which needs no other file and no network.

The page holds the report's cells and rows as JSON, and its scripts count and draw them. Rows that
are not listed are still there as numbers, by cell and time, so the counts are right without them.
"""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib.resources import files
from itertools import count
from typing import NamedTuple, TypeVar

import jinja2

from webhook.model import Json
from webhook.tools.report import spreadsheet, timeline
from webhook.tools.report.counts import Cell
from webhook.tools.report.origin import Origin
from webhook.tools.report.outcomes import FIRED, MEASURES, Reason, RuleOutcome

_T = TypeVar("_T", bound=Hashable)
# They are joined in this order into one script.
_SCRIPTS = ("data", "view", "search", "counts", "summary", "rows", "export", "main")


class Row(NamedTuple):
    time: datetime | None
    name: str  # of its server, flavor or other thing
    ids: Sequence[str]  # one for each of the page's `ids`
    answer: str
    reasons: Sequence[Reason]
    notes: Sequence[str]
    facts: Sequence[str] = ()  # one for each of the page's `facts`


class Field(NamedTuple):
    """One of the keys of a cell, such as the project. The page has a table for each."""

    name: str
    names: Mapping[str, str] | None = None  # by id, if the keys are ids; a row then shows its own
    is_minor: bool = False  # it has no table unless it has several values


def _numbering() -> dict[_T, int]:
    """A map that gives each new key the next number."""
    return defaultdict(count().__next__)


class Rows:
    """The page's rows, in the form that static/data.js describes.

    Each distinct text is stored once, which keeps 100,000 rows small and fast.
    """

    def __init__(self) -> None:
        self.cells: dict[Cell, int] = _numbering()
        self.outcomes: dict[RuleOutcome, int] = _numbering()
        self.texts: dict[str, int] = _numbering()
        self.ids: dict[str, int] = _numbering()
        self.details: dict[Hashable, int] = _numbering()
        self.rows: list[Json] = []

    def add(self, cell: Cell, row: Row) -> None:
        texts, details = self.texts, self.details
        reasons = [
            (
                self.outcomes[reason.outcome],
                texts["\n".join(dict.fromkeys(each.message for each in reason.violations))],
                details[reason.why, *reason.notes()],
                details[reason.values],
            )
            for reason in row.reasons
        ]
        self.rows.append(
            (
                self.cells[cell],
                row.time and int(row.time.timestamp() // 1),
                texts[row.name],
                tuple(self.ids[id_] for id_ in row.ids),
                details[row.answer],
                reasons or (),
                tuple(texts[note] for note in row.notes),
                tuple(details[fact] for fact in row.facts),
            )
        )


@dataclass(kw_only=True)
class Page:
    command: str
    heading: str
    origin: Origin
    noun: str  # what a row is
    results: Mapping[str, str]  # the label of each that gets a card; rows are listed in this order
    fields: Sequence[Field]
    ids: Sequence[str]  # the names of a row's ids, which the search finds
    facts: Sequence[str] = ()  # the names of the other values that an open row shows
    rows: Rows
    # The rows that are counted but not listed: a cell, the minute that a span starts at, and their
    # number. Each span is `minutes_per_span` long.
    unlisted: Sequence[tuple[Cell, int | None, int]] = ()
    minutes_per_span: int = 1
    left_out: str = ""  # advice on how to list them
    expiries: Mapping[str, str] = field(default_factory=dict)  # by the name of each Exception
    # The rules in force. If given, the page lists those that never fire, and the unused Exceptions.
    rules: Iterable[str] | None = None
    remarks: Sequence[str] = ()
    trouble_heading: str = "Part of the log was not replayed"
    trouble: Sequence[str] = ()
    first_csv_rows: Sequence[Mapping[str, str]] = ()  # saved with every view; cells by column


def render(page: Page) -> str:
    # "<" could end the script element. ASCII prints correctly in any locale.
    data = json.dumps(_data(page), separators=(",", ":")).replace("<", "\\u003c")
    html = _template().render(page=page, data=data)
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _data(page: Page) -> Json:
    rows, results, measures = page.rows, list(page.results), list(MEASURES)
    unlisted = [(rows.cells[cell], minute, number) for cell, minute, number in page.unlisted]
    keys: list[dict[str, int]] = [_numbering() for _ in page.fields]
    cells = [
        (
            [results.index(result) for result in cell.results if result in page.results],
            [known[key] for known, key in zip(keys, cell.keys, strict=True)],
            [rows.outcomes[outcome] for outcome in cell.outcomes],
        )
        for cell in rows.cells
    ]
    rules: dict[str, int] = _numbering()
    exceptions: dict[str, int] = _numbering()
    outcomes = [
        (
            rules[outcome.rule],
            outcome.mode,
            [measures.index(measure) for measure in outcome.measures],
            [exceptions[name] for name in outcome.exceptions],
        )
        for outcome in rows.outcomes
    ]

    def order(row: Json) -> tuple[int, bool, int]:
        its_results, _, its_outcomes = cells[row[0]]
        return its_results[0], not its_outcomes, row[1] or 0

    return {
        "command": page.command,
        "noun": page.noun,
        "filters": page.origin.query,
        "results": list(page.results.items()),
        "measures": list(MEASURES.items()),
        "fired": FIRED,
        "fields": [
            {
                "name": each.name,
                "hasIds": each.names is not None,
                "isMinor": each.is_minor,
                "groups": [(key, (each.names or {}).get(key, "")) for key in known],
            }
            for each, known in zip(page.fields, keys, strict=True)
        ],
        "rules": list(rules),
        "exceptions": list(exceptions),
        "expiries": list(page.expiries.items()),
        "rulesInForce": None if page.rules is None else sorted(page.rules),
        "outcomes": outcomes,
        "cells": cells,
        "unlisted": unlisted,
        "minutesPerSpan": page.minutes_per_span if unlisted else 1,
        "steps": list(timeline.STEPS.items()),
        "firstMonday": timeline.FIRST_MONDAY,
        "leftOut": page.left_out,
        "idNames": page.ids,
        "factNames": page.facts,
        "csv": spreadsheet.FOR_THE_PAGE,
        "firstCsvRows": page.first_csv_rows,
        "texts": list(rows.texts),
        "ids": list(rows.ids),
        "details": list(rows.details),
        "rows": sorted(rows.rows, key=order),
    }


@cache
def _template() -> jinja2.Template:
    def read(name: str) -> str:
        return (files(__package__) / "static" / name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    fixed = {"style": read("page.css"), "script": script, "script_hash": script_hash}
    return environment.from_string(read("page.html"), fixed)
