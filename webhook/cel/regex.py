"""Regular expressions: CEL's `matches`, Kubernetes' `find`, and cel-go's `regex` functions."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from webhook.model.patterns import compiled, searcher

# What `matches` is lowered to. The native engine's own recompiles its pattern at each call.
SEARCH = "search"

_REFERENCE = re.compile(r"\\(.?)", re.S)


def _matches(text: str, pattern: str, most: int = -1) -> Iterator[Any]:
    return islice(_all_matches(text, pattern), most if most >= 0 else None)


def _all_matches(text: str, pattern: str) -> Iterator[Any]:
    """As in Go, an empty match just after another does not count."""
    end = -1
    for match in compiled(pattern).finditer(text):
        if match.end() != end:
            yield match
        end = match.end()


def _extract_all(text: str, pattern: str, most: int = -1) -> list[str]:
    """Each match, or the text of its one group. A group that holds nothing is left out."""
    groups = compiled(pattern).groups
    if groups > 1:
        raise ValueError("the pattern may have only one capturing group")
    found = (match[groups] for match in _matches(text, pattern, most))
    return [each for each in found if each or not groups]


def _replace(text: str, pattern: str, template: str, most: int = -1) -> str:
    groups = compiled(pattern).groups
    allowed = {"\\", *map(str, range(min(groups, 9) + 1))}
    if not allowed.issuperset(_REFERENCE.findall(template)):
        raise ValueError("a backslash must come before another, or before a group's number")
    parts, position = [], 0
    for match in _matches(text, pattern, most):
        texts = {"\\": "\\", **{str(n): match[n] or "" for n in range(groups + 1)}}
        pieces = _REFERENCE.split(template)
        pieces[1::2] = [texts[name] for name in pieces[1::2]]
        parts += [text[position : match.start()], *pieces]
        position = match.end()
    return "".join([*parts, text[position:]])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    SEARCH: lambda text, pattern: searcher(pattern)(text) is not None,
    ".find": lambda text, pattern: next((match[0] for match in _matches(text, pattern)), ""),
    ".findAll": lambda *arguments: [match[0] for match in _matches(*arguments)],
    "regex.extract": lambda text, pattern: _extract_all(text, pattern, 1),
    "regex.extractAll": _extract_all,
    "regex.replace": _replace,
}
