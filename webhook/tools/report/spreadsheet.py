"""CSV that a spreadsheet shows as text, whatever users have called their servers."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TextIO

from webhook.model import Json

_MAX_CELL_CHARS = 32_000  # Excel's limit is 32,767, and what is beyond it spills into other cells
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def cell(value: object) -> str:
    text = _CONTROL.sub(" ", "" if value is None else str(value))
    return _FORMULA.sub(r"\1'", text)[:_MAX_CELL_CHARS]


class Sheet:
    def __init__(self, out: TextIO, columns: Sequence[str]) -> None:
        if isinstance(out, io.TextIOWrapper):  # the output must not depend on the locale
            out.reconfigure(encoding="utf-8", errors="backslashreplace")
        self._writer = csv.writer(out, lineterminator="\n")
        self._columns = columns
        self._writer.writerow(columns)

    def write(self, values: dict[str, Json]) -> None:
        self._writer.writerow([cell(values.get(column)) for column in self._columns])
