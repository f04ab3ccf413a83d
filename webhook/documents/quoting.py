"""Find an unquoted value that YAML misreads as its own syntax, and show it in quotes."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

_ENTRY = re.compile(r"(?P<head>(?P<indent> *(?:- +)*)[\w.-]+: +)(?P<value>\S.*?)\s*$")
_KEY_ALONE = re.compile(r"(?P<indent> *(?:- +)*)[\w.-]+: *$")
_VALUE_ALONE = re.compile(r"""(?P<head> +)(?P<value>(?:!|(['"])[^'"]*\3(?! *:)).*?)\s*$""")
_FLOW_START = re.compile(r" *(?:- +)*(?:[\w.-]+: +)?(?:\[ *)?\{ *[\w.-]+: +")
_FLOW_TOKEN = re.compile(r"""(?P<next>, *[\w.-]+: +)|\B'[^']*'|\B"[^"]*"|[()\[\]{}]""")
_LOOKS_LIKE_ENTRY = re.compile(r" *(?:- |[\w.-]+:(?: |$))")
_COMMENT = re.compile(r"""((?:[^'"]|'[^']*'|"[^"]*")*?)\s+#\s""")
_CAUSES = (
    (r"!", "YAML reads a leading ! as a tag, not as text"),
    (r"""(['"]).*\1\s*[^\s#]""", "YAML ends the value at the closing quote, and text follows it"),
    (r"\[.*\]\s*[^\s#\]]", "YAML reads a leading [ as a list, and text follows it"),
    (r"\{.*\}\s*[^\s#}]", "YAML reads a leading { as a map, and text follows it"),
    (r"[`@%]|\*\S* +[^\s#]", "YAML does not let a plain value start with this character"),
    (r"""[^'"\[{|>&*].*:(?: |$)""", "YAML reads ': ' as the start of a nested key"),
)
_FLOW_CAUSES = (
    *_CAUSES,
    (r"""[^'"\[{&*].*[,\[\]{}]""", "within {...}, YAML ends a value at a comma or a bracket"),
)


class Misread(NamedTuple):
    """An unquoted value that YAML misreads, with its lines as they should be."""

    line: int
    column: int
    cause: str
    repaired: list[str]  # as many lines as the value had, so that later line numbers do not change


def quote(text: str) -> str:
    if '"' in text or "\\" in text:
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)


def find_misread(lines: Sequence[str], line: int, column: int) -> Misread | None:
    """The `key: value` entry around a syntax error, if quoting its value would fix the error."""
    start = min(line, len(lines) - 1)
    while start > 0 and not _LOOKS_LIKE_ENTRY.match(lines[start]):
        start -= 1
    if start == line and (misread := _in_flow_map(lines[line], line, column)):
        return misread
    key = entry = _ENTRY.match(lines[start])
    if start < line and not key and (key := _KEY_ALONE.match(lines[start])):
        start += 1
        entry = _VALUE_ALONE.match(lines[start])
    if not (key and entry) or (start == line and column < entry.start("value")):
        return None
    end, deeper = start + 1, " " * (len(key["indent"]) + 1)
    while end < len(lines) and lines[end].startswith(deeper) and lines[end].strip():
        if _LOOKS_LIKE_ENTRY.match(lines[end]):
            break
        end += 1
    if line >= end:
        return None
    value = " ".join([entry["value"], *(text.strip() for text in lines[start + 1 : end])])
    if commented := _COMMENT.match(value[:1000]):
        value = commented[1]
    for pattern, cause in _CAUSES:
        if re.match(pattern, value[:1000]):
            repaired = [entry["head"] + quote(value), *[""] * (end - start - 1)]
            return Misread(start, entry.start("value"), cause, repaired)
    return None


def _in_flow_map(text: str, line: int, column: int) -> Misread | None:
    """Like `find_misread`, for a `{key: value, ...}` on one line.

    A value is taken to go on past any comma that is inside its own brackets or quotes.
    """
    opening = _FLOW_START.match(text)
    if not opening:
        return None
    start, depth = opening.end(), 0
    for token in _FLOW_TOKEN.finditer(text, start):
        if depth or not (token["next"] or token[0] == "}"):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            continue
        value = text[start : token.start()].rstrip()
        if start <= column <= token.end() - 1:
            for pattern, cause in _FLOW_CAUSES:
                if re.match(pattern, value[:1000]):
                    repaired = text[:start] + quote(value) + text[start + len(value) :]
                    return Misread(line, start, cause, [repaired])
        if not token["next"]:
            break
        start = token.end()
    return None
