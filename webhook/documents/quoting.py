"""Text that YAML took for its own syntax, and how to quote it."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

_ENTRY = re.compile(r"(?P<head>(?P<indent> *(?:- +)*)[\w.-]+: +)(?P<value>\S.*?)\s*$")
_LOOKS_LIKE_ENTRY = re.compile(r" *(?:- |[\w.-]+:(?: |$))")
_COMMENT = re.compile(r"""((?:[^'"]|'[^']*'|"[^"]*")*?)\s+#\s""")
_CAUSES = (
    (r"!", "YAML reads a leading ! as a tag, not as text"),
    (r"""(['"]).*\1\s*[^\s#]""", "YAML ends the value at the closing quote, and text follows it"),
    (r"\[.*\]\s*[^\s#\]]", "YAML reads a leading [ as a list, and text follows it"),
    (r"\{.*\}\s*[^\s#}]", "YAML reads a leading { as a map, and text follows it"),
    (r"[`@%]", "YAML does not let a plain value start with this character"),
    (r"""[^'"\[{|>&*].*:(?: |$)""", "YAML reads ': ' as the start of a nested key"),
)


class Misread(NamedTuple):
    """An unquoted value that YAML misreads, with its lines as they should be."""

    line: int
    column: int
    cause: str
    mended: list[str]  # as many lines as the value had, so that later places stay true


def quote(text: str) -> str:
    if '"' in text or "\\" in text:
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)


def find_misread(lines: Sequence[str], line: int, column: int) -> Misread | None:
    """The `key: value` entry that a fault at this place is in, if quotes would mend it."""
    start = min(line, len(lines) - 1)
    while start > 0 and not _LOOKS_LIKE_ENTRY.match(lines[start]):
        start -= 1
    entry = _ENTRY.match(lines[start])
    if not entry or (start == line and column < entry.start("value")):
        return None
    end, deeper = start + 1, " " * (len(entry["indent"]) + 1)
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
            mended = [entry["head"] + quote(value), *[""] * (end - start - 1)]
            return Misread(start, entry.start("value"), cause, mended)
    return None
