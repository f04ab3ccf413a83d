"""One document of a file: its data, and the place of each value."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from webhook.documents.schema import MISSING_KEY, Schema, SchemaProblem
from webhook.model import Diagnostic, Json
from webhook.model.diagnostics import Severity

DocumentPath: TypeAlias = tuple[str | int, ...]

_ESCAPE = re.compile(r"\\(?:x..|u[dD][89abAB]..\\u....|u....|U........|.|$)")


class PlaceInFile(NamedTuple):
    """Where a value starts, counting from 0, with the places of its key and its children."""

    line: int
    column: int
    key: PlaceInFile | None = None
    children: Mapping[str | int, PlaceInFile] | None = None
    style: str = ""  # how a scalar is written: one of ' " | > or plain


@dataclass(frozen=True, eq=False)
class Document:
    file: str
    data: Json
    root: PlaceInFile = field(default=PlaceInFile(0, 0), repr=False)
    lines: Sequence[str] = field(default=(), repr=False)

    def position(
        self, path: DocumentPath, *, key: bool = False, offset: int | None = None
    ) -> tuple[int, int]:
        """The line and column of a value, of its key, or of a character within a string.

        If the path does not exist, this is the position of its deepest parent that does.
        """
        place, value = self.root, self.data
        for step in path:
            if not place.children or step not in place.children:
                place, offset = place.key or place, None
                break
            place, value = place.children[step], value[step]
        if key and place.key:
            place = place.key
        elif offset is not None and isinstance(value, str):
            return self._within(place, value, offset)
        return place.line + 1, place.column + 1

    def diagnostic(
        self,
        code: str,
        path: DocumentPath,
        message: str,
        hint: str = "",
        *,
        key: bool = False,
        offset: int | None = None,
        severity: Severity = "error",
    ) -> Diagnostic:
        line, column = self.position(path, key=key, offset=offset)
        excerpt = self.lines[line - 1] if line <= len(self.lines) else ""
        return Diagnostic(self.file, line, column, message, hint, excerpt, severity, code)

    def check(self, schema: Json, at: DocumentPath = ()) -> list[Diagnostic]:
        """How the document, or the value at a path within it, departs from a JSON Schema."""
        value = self.data
        for step in at:
            value = value[step]
        return self.diagnostics(list(Schema(schema).problems(value, at, whole="the document")))

    def diagnostics(self, problems: Sequence[SchemaProblem]) -> list[Diagnostic]:
        """Give each problem its position. A misspelt key is not also reported as missing."""
        misspelt = {problem.meant for problem in problems}
        return [
            self.diagnostic(
                problem.code, problem.path, problem.message, problem.hint, key=problem.at_key
            )
            for problem in problems
            if not (problem.path in misspelt and problem.code == MISSING_KEY)
        ]

    def _within(self, place: PlaceInFile, value: str, offset: int) -> tuple[int, int]:
        """Find the line and column in the file of a character of a string value.

        YAML's quoting and folding change only white space and escapes. So this counts the visible
        characters before `offset`, and then counts as many in the file.
        """
        wanted = sum(not character.isspace() for character in value[:offset])
        at_end = not value[offset:].strip()
        last = place.line + 1, place.column + 1
        for count, (line, column) in enumerate(self._visible(place)):
            if count == wanted:
                return last if at_end else (line + 1, column + 1)
            last = line + 1, column + 2
        return last

    def _visible(self, place: PlaceInFile) -> Iterator[tuple[int, int]]:
        line, column = place.line, place.column
        if place.style in ("|", ">"):
            line, column = line + 1, 0
        elif place.style:
            column += 1
        for number in range(line, len(self.lines)):
            text = self.lines[number]
            while column < len(text):
                width, blank = 1, text[column].isspace()
                if place.style == "'" and text.startswith("''", column):
                    width = 2
                elif place.style == '"' and (escape := _ESCAPE.match(text, column)):
                    width, blank = len(escape[0]), escape[0][1:] in ("", "n", "t", "r", " ")
                if not blank:
                    yield number, column
                column += width
            column = 0
