"""Render a report as one HTML page, which needs no other file and no network.

The rows are embedded as JSON, and the page's script draws only those that are on screen. Totals are
not counted from the rows. They come from cells, each of which counts the results that share the
same filter values, so they are right even when some rows are left out.
"""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any, NamedTuple

import jinja2

from webhook.model import Json


class Cell(NamedTuple):
    """The values that a row can be filtered by. Rows with the same values share a cell."""

    series: tuple[str, ...]  # its result, then any other series that it counts in
    groups: tuple[tuple[str, ...], ...]  # for each of the page's tables, the groups that it is in


class Row(NamedTuple):
    time: str
    answer: str
    what: str
    subject: str  # the name of its server or flavor
    details: Sequence[str]  # such as ids
    reasons: Sequence[tuple[str, str]]  # each a rule and its message
    notes: Sequence[str]


class Table(NamedTuple):
    """Counts by one field, such as the project."""

    field: str
    names: Mapping[str, str]  # by a group's id, where it has one
    in_rows: bool = False  # whether a row shows its group


class Column(NamedTuple):
    """One column of the chart."""

    label: str
    parts: list[tuple[str, int]]
    total: int


class Rows:
    """The page's rows.

    Each distinct text is stored once, which keeps 100,000 rows small and fast.
    """

    def __init__(self) -> None:
        self.texts: dict[str, int] = defaultdict(count().__next__)
        self.rows: list[tuple[str, Hashable, Json]] = []

    def add(self, key: Hashable, row: Row) -> None:
        """Add a row. `Page.cell_of(key)` must give the row's cell."""
        reasons = [text for reason in row.reasons for text in reason]
        texts = map(self.texts.__getitem__, (*row[:4], *row.details, *reasons, *row.notes))
        self.rows.append((row.time, key, (len(row.details), len(reasons), *texts)))


@dataclass(kw_only=True)
class Page:
    command: str
    heading: str
    noun: str  # what a row is
    series: Mapping[str, str]  # the label of each, by its name; rows are listed in this order
    measures: Mapping[str, Sequence[str]]  # the tables' columns, and the series that each sums
    tables: Sequence[Table]
    counts: Mapping[Any, int]  # of all rows, listed or not, by their key
    cell_of: Callable[[Any], Cell]  # gives the cell for a key of `counts`
    rows: Rows
    remarks: Sequence[str] = ()
    left_out: str = ""  # a note to show if some rows are left out
    trouble: Sequence[str] = ()
    chart_step: str = ""
    chart: Sequence[Column] = ()
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # lists of names, by heading


def render(page: Page) -> str:
    # "<" could end the script element. ASCII prints correctly in any locale.
    data = json.dumps(_data(page), separators=(",", ":")).replace("<", "\\u003c")
    html = _template().render(page=page, data=data, total=sum(page.counts.values()))
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _data(page: Page) -> Json:
    series = list(page.series)
    groups: list[dict[str, int]] = [defaultdict(count().__next__) for _ in page.tables]
    places: dict[Hashable, int] = {}
    cells: list[Json] = []
    for key, total in page.counts.items():
        cell, places[key] = page.cell_of(key), len(cells)
        within = [
            [known[id_] for id_ in ids] for known, ids in zip(groups, cell.groups, strict=True)
        ]
        cells.append([total, [series.index(name) for name in cell.series], within])
    rows = sorted(page.rows.rows, key=lambda row: (cells[places[row[1]]][1][0], row[0]))
    return {
        "series": list(page.series.items()),
        "measures": [
            [label, [*map(series.index, names)]] for label, names in page.measures.items()
        ],
        "tables": [
            {
                "field": table.field,
                "inRows": table.in_rows,
                "groups": [[id_, table.names.get(id_, "")] for id_ in known],
            }
            for table, known in zip(page.tables, groups, strict=True)
        ],
        "cells": cells,
        "texts": list(page.rows.texts),
        "rows": [[places[key], *parts] for _, key, parts in rows],
    }


@cache
def _template() -> jinja2.Template:
    style, script, html = (
        (files(__package__) / f"page.{suffix}").read_text(encoding="utf-8")
        for suffix in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = "{:,}".format
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    fixed = {"style": style, "script": script, "script_hash": script_hash}
    return environment.from_string(html, fixed)
