"""Read YAML 1.2, and so JSON, into Documents, and report as many errors as possible in one pass."""

import re
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError

from webhook.documents.document import Document, PlaceInFile
from webhook.documents.quoting import find_misread
from webhook.documents.text import read_text
from webhook.model import Diagnostic, Json, LoadError
from webhook.model.limits import MAX_POLICY_FILE_BYTES, MAX_YAML_ALIAS_VALUES, MAX_YAML_DEPTH

INVALID_YAML = "invalid-yaml"  # the code of a syntax error, after which a document is left out
NEEDS_QUOTES = "needs-quotes"  # the code of a diagnostic whose hint repeats the value, in quotes

# The parser quotes a misread value and starts again, to find later errors. This bounds the retries.
_MAX_REPAIRS = 50
_SEPARATOR = re.compile(r"---(\s|$)")
_CORE = "tag:yaml.org,2002:"
_TAGS = {_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq")}
_TEXT_FOR_HEAT = re.compile(r"[yYnN]|[-+]?[\d_]+[eE][-+]?\d+|[-+]?[\d_]*\.[\d_]*[eE]\d+")
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "unknown escape": "In double quotes a backslash starts an escape: use single quotes, or \\\\.",
    "mapping values": "Check the indentation, and quote text that holds ': '.",
    "block end": "Check the indentation of this line and the one before it.",
    "quoted scalar": "Close the quote.",
}

# For each value that was put in quotes, by line and column: how many characters that added.
_Quoted: TypeAlias = dict[int, dict[int, int]]


class _Stop(Exception):
    """Parsing cannot go on from this place."""

    def __init__(self, code: str, line: int, column: int, message: str, hint: str = "") -> None:
        self.code = code
        self.line, self.column, self.message, self.hint = line, column, message, hint


class _Value(NamedTuple):
    data: Json
    place: PlaceInFile
    size: int = 1  # how many values it holds, with aliases expanded
    height: int = 0


def load(
    path: Path, max_bytes: int | None = MAX_POLICY_FILE_BYTES, *, yaml_1_1: bool = False
) -> tuple[list[Document], list[Diagnostic]]:
    """Read and parse a file."""
    try:
        return parse(read_text(path, max_bytes), str(path), yaml_1_1=yaml_1_1)
    except LoadError as error:
        return [], list(error.diagnostics)


def parse(
    text: str, name: str, *, yaml_1_1: bool = False
) -> tuple[list[Document], list[Diagnostic]]:
    """The documents that are not empty, and every error.

    With `yaml_1_1` the text is read as Heat reads it: `yes` and `off` are booleans, and a
    repeated key is no error: the last one wins.
    """
    lines = [line.removeprefix("\ufeff") for line in re.split(r"\r\n|\r|\n", text)]
    # Inside JSON a tab is only white space, but YAML refuses it at the start of a line.
    is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "["))
    repaired = [line.replace("\t", " ") if is_json or line.isspace() else line for line in lines]
    diagnostics: list[Diagnostic] = []
    quoted: _Quoted = {}
    for repairs_left in range(_MAX_REPAIRS, -1, -1):
        builder = _Builder(name, lines, repaired, quoted, yaml_1_1)
        try:
            builder.run()
        except _Stop as stop:
            misread = find_misread(repaired, stop.line, stop.column)
            if misread and repairs_left:
                hint = f"Quote it: {misread.repaired[0].strip()}"
                diagnostics.append(
                    builder.diagnostic(
                        NEEDS_QUOTES, misread.line, misread.column, misread.cause, hint
                    )
                )
                growth = len(misread.repaired[0]) - len(repaired[misread.line])
                quoted.setdefault(misread.line, {})[misread.column] = growth
                repaired[misread.line : misread.line + len(misread.repaired)] = misread.repaired
                continue
            diagnostics += builder.diagnostics
            diagnostics.append(
                builder.diagnostic(stop.code, stop.line, stop.column, stop.message, stop.hint)
            )
            if stop.code == INVALID_YAML and _blank_document(repaired, stop.line):
                continue
        break
    return builder.documents, list(dict.fromkeys(diagnostics + builder.diagnostics))


def _blank_document(lines: list[str], line: int) -> bool:
    """Blank the broken document at a line, so that those after it parse. False if none follow."""
    separators = [number for number, text in enumerate(lines) if _SEPARATOR.match(text)]
    start = max((number for number in separators if number < line), default=0)
    end = min((number for number in separators if number >= line), default=0)
    had_text = any(lines[start:end])
    lines[start:end] = [""] * (end - start)
    return had_text


class _Builder:
    """Turns the parser's events into data and places."""

    def __init__(
        self, name: str, lines: list[str], repaired: list[str], quoted: _Quoted, yaml_1_1: bool
    ) -> None:
        self.quoted = quoted
        self.name, self.lines, self.repaired, self.yaml_1_1 = name, lines, repaired, yaml_1_1
        self.documents: list[Document] = []
        self.diagnostics: list[Diagnostic] = []
        self.anchors: dict[str, _Value] = {}
        self.aliased = 0
        self.yaml = YAML(typ="safe", pure=True)
        if yaml_1_1:
            self.yaml.version = (1, 1)

    def diagnostic(
        self, code: str, line: int, column: int, message: str, hint: str = ""
    ) -> Diagnostic:
        line = min(line, len(self.lines) - 1)
        column = self._place(line, column).column
        return Diagnostic(
            self.name, line + 1, column + 1, message, hint, self.lines[line], code=code
        )

    def _place(self, line: int, column: int, style: str = "") -> PlaceInFile:
        """Convert a position in the repaired text, which has added quotes, to one in the file."""
        if not (quoted := self.quoted.get(line)):
            return PlaceInFile(line, column, style=style)
        added = sum(growth for start, growth in quoted.items() if start < column)
        return PlaceInFile(line, column - added, style="" if column in quoted else style)

    def run(self) -> None:
        text = "\n".join(self.repaired)
        try:
            stream = self.yaml.parse(text)
            for event in stream:
                if isinstance(event, events.DocumentStartEvent):
                    self.anchors = {}
                    value = self._value(next(stream), stream, 0)
                    if value.data is not None:
                        document = Document(self.name, value.data, value.place, self.lines)
                        self.documents.append(document)
        except MarkedYAMLError as error:
            said = f"{error.problem} {error.context or ''}".strip()
            unclosed = "quoted scalar" in said and "escape" not in said
            mark = error.context_mark if unclosed else error.problem_mark
            hint = next((hint for words, hint in _HINTS.items() if words in said), "")
            raise _Stop(
                INVALID_YAML, mark.line, mark.column, f"not valid YAML: {said}", hint
            ) from None
        except ReaderError as error:
            before = text[: error.position].split("\n")
            message = f"the control character U+{error.character:04X} is not allowed"
            raise _Stop(
                "invalid-character", len(before) - 1, len(before[-1]), message, "Remove it."
            ) from None
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:
            raise _Stop(INVALID_YAML, 0, 0, f"not valid YAML: {error}") from None

    def _value(self, event: Any, stream: Iterator[Any], depth: int) -> _Value:
        line, column = event.start_mark.line, event.start_mark.column
        if isinstance(event, events.AliasEvent):
            value = self._alias(event.anchor, line, column)
        elif event.tag is not None and str(event.tag) not in _TAGS:
            hint = "Put the value in quotes."
            raise _Stop(
                "yaml-tag", line, column, "YAML reads a leading ! as a tag, not as text", hint
            )
        elif isinstance(event, events.ScalarEvent):
            value = _Value(self._scalar(event), self._place(line, column, event.style or ""))
        elif depth >= MAX_YAML_DEPTH:
            value = _Value(None, PlaceInFile(line, column), height=1)
        elif isinstance(event, events.SequenceStartEvent):
            value = self._sequence(self._place(line, column), stream, depth + 1)
        else:
            value = self._mapping(self._place(line, column), stream, depth + 1)
        if depth + value.height > MAX_YAML_DEPTH:
            raise _Stop(
                "too-large", line, column, f"values are nested more than {MAX_YAML_DEPTH} deep"
            )
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _alias(self, anchor: str, line: int, column: int) -> _Value:
        if anchor not in self.anchors:
            hint = "Define it first, or quote text that starts with *."
            raise _Stop(
                "unknown-alias", line, column, f"the alias *{anchor} has no anchor before it", hint
            )
        value = self.anchors[anchor]
        self.aliased += value.size
        if self.aliased > MAX_YAML_ALIAS_VALUES:
            message = f"aliases expand to more than {MAX_YAML_ALIAS_VALUES:,} values"
            raise _Stop("too-large", line, column, message, "Use fewer aliases, or a param.")
        return value

    def _scalar(self, event: Any) -> Json:
        text: str = event.value
        line, column = event.start_mark.line, event.start_mark.column
        tag = str(event.tag or self.yaml.resolver.resolve(ScalarNode, text, event.implicit))
        kind = tag.removeprefix(_CORE)
        if self.yaml_1_1 and not event.tag and _TEXT_FOR_HEAT.fullmatch(text):
            kind = "str"
        try:
            if kind not in ("int", "float", "bool", "null"):
                if "\0" in text:
                    raise ValueError
                return text.encode("utf-16", "surrogatepass").decode("utf-16")  # joins surrogates
            construct = getattr(self.yaml.constructor, f"construct_yaml_{kind}")
            value = construct(ScalarNode(tag, text, event.start_mark, event.end_mark))
            if (kind == "int" and abs(value) >= 2**63) or (kind == "float" and not isfinite(value)):
                raise OverflowError
        except (OverflowError, ValueError, KeyError, IndexError):
            if kind == "str":
                problem = "this text holds a NUL or half a surrogate pair", "Remove it."
            else:
                problem = f"{text[:40]} is not a usable {kind}", "If it is text, put it in quotes."
            self.diagnostics.append(self.diagnostic("invalid-value", line, column, *problem))
            return text.encode(errors="replace").decode().replace("\0", "?")
        return value

    def _sequence(self, place: PlaceInFile, stream: Iterator[Any], depth: int) -> _Value:
        items = []
        while not isinstance(event := next(stream), events.SequenceEndEvent):
            items.append(self._value(event, stream, depth))
        children: dict[str | int, PlaceInFile] = {n: item.place for n, item in enumerate(items)}
        return _parent([item.data for item in items], place._replace(children=children), items)

    def _mapping(self, place: PlaceInFile, stream: Iterator[Any], depth: int) -> _Value:
        data: dict[str, Json] = {}
        children: dict[str | int, PlaceInFile] = {}
        stated: dict[str, int] = {}
        values: list[_Value] = []
        while not isinstance(event := next(stream), events.MappingEndEvent):
            line, column = event.start_mark.line, event.start_mark.column
            if not isinstance(event, events.ScalarEvent):
                hint = "Quote text that starts with { or [."
                raise _Stop("invalid-key", line, column, "a key must be plain text", hint)
            is_merge = event.value == "<<" and not event.style
            event.implicit = (False, True)  # a key is text, even `10` or `on`
            key = self._value(event, stream, depth).data
            value = self._value(first := next(stream), stream, depth)
            if value.data is None and not getattr(first, "value", True):  # nothing was written
                if values and not self.yaml_1_1 and _is_cut_short(values[-1], line):
                    hint = "Put the value in quotes."
                    message = "within {...}, YAML ends a value at a comma"
                    raise _Stop("yaml-comma", line, column, message, hint)
                value = value._replace(place=self._place(line, column))
            values.append(value)
            if is_merge:
                self._merge(value, data, children)
            elif key in stated and not self.yaml_1_1:
                hint = f"It is also on line {stated[key] + 1}: keep one."
                self.diagnostics.append(
                    self.diagnostic("duplicate-key", line, column, f"duplicate key {key!r}", hint)
                )
            else:
                stated[key], data[key] = line, value.data
                children[key] = value.place._replace(key=self._place(line, column))
        return _parent(data, place._replace(children=children), values)

    def _merge(
        self, value: _Value, data: dict[str, Json], places: dict[str | int, PlaceInFile]
    ) -> None:
        sources = [(value.data, value.place)]
        if isinstance(value.data, list):
            sources = list(zip(value.data, (value.place.children or {}).values(), strict=True))
        for source, place in sources:
            if not isinstance(source, dict):
                raise _Stop("invalid-merge", place.line, place.column, "<< can merge only maps")
            for key, child in (place.children or {}).items():
                data.setdefault(str(key), source[key])
                places.setdefault(key, child)


def _is_cut_short(value: _Value, line: int) -> bool:
    """Whether a comma ended the value too early, as in `{a: f(x, y)}`, where YAML reads `f(x`."""
    is_plain = isinstance(value.data, str) and not value.place.style
    return is_plain and value.place.line == line and value.data.count("(") > value.data.count(")")


def _parent(data: Json, place: PlaceInFile, children: list[_Value]) -> _Value:
    size = 1 + sum(child.size for child in children)
    return _Value(data, place, size, 1 + max((child.height for child in children), default=0))
