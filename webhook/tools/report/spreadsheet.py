"""CSV that a spreadsheet shows as text, whatever users have called their servers."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TextIO

from webhook.model import Json
from webhook.tools.report.outcomes import MEASURES, Reason

_MAX_CELL_CHARS = 32_000  # Excel's limit is 32,767, and what is beyond it spills into other cells
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")

# The HTML page saves its view as CSV, with the same care.
FOR_THE_PAGE = {"control": _CONTROL.pattern, "formula": _FORMULA.pattern, "chars": _MAX_CELL_CHARS}

OUTCOME_COLUMNS = (*(f"rules_{measure}" for measure in MEASURES), "exceptions")


def outcome_cells(reasons: Sequence[Reason]) -> dict[str, str]:
    """A row's outcomes: each rule is named in the column of each measure that it counts under."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for reason in reasons:
        for measure in reason.outcome.measures:
            names[f"rules_{measure}"][reason.outcome.rule] = None
        names["exceptions"] |= dict.fromkeys(reason.outcome.exceptions)
    return {column: " ".join(found) for column, found in names.items()}


def cell(value: object) -> str:
    text = "" if value is None else str(value)
    # The two tests spare most cells the patterns, which are slow.
    if not text.isprintable():
        text = _CONTROL.sub(" ", text)
    if text and (";" in text or not text[0].isalnum()):
        text = _FORMULA.sub(r"\1'", text)
    return text[:_MAX_CELL_CHARS]


class Sheet:
    def __init__(self, out: TextIO, columns: Sequence[str]) -> None:
        if isinstance(out, io.TextIOWrapper):  # the output must not depend on the locale
            out.reconfigure(encoding="utf-8", errors="backslashreplace")
        self._writer = csv.writer(out, lineterminator="\n")
        self._columns = columns
        self._writer.writerow(columns)

    def write(self, values: dict[str, Json]) -> None:
        self._writer.writerow([cell(values.get(column)) for column in self._columns])
