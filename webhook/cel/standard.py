"""What both engines must agree on: our own functions, and the forms of text that they parse."""

import math
import re
from typing import Any

from webhook.model import nearest
from webhook.model.patterns import searcher

# What `matches` is lowered to. The native engine's own recompiles its pattern at each call.
SEARCH = "search"

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)", re.A)
DURATION = re.compile(r"[+-]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|ms|s|m|h))+)", re.A)


def search(text: str, pattern: str) -> bool:
    return searcher(pattern)(text) is not None


def _numbers(items: list[Any]) -> bool:
    return all(type(item) in (int, float) for item in items)


def sum_of(items: list[Any]) -> int | float:
    if not _numbers(items):
        raise ValueError("sum takes a list of numbers")
    if any(isinstance(item, float) for item in items):
        return math.fsum(items)  # the built-in sum rounds differently from Python 3.12 on
    total: int = sum(items)
    if not -(2**63) <= total < 2**63:
        raise ValueError("integer overflow")
    return total


def sorted_of(items: list[Any] | dict[Any, Any]) -> list[Any]:
    """A list in order, or a map's keys in order."""
    if isinstance(items, dict):
        return sorted(items, key=lambda key: (type(key).__name__, key))
    if not (_numbers(items) or all(isinstance(item, str) for item in items)):
        raise ValueError("sorted takes a list of numbers or a list of strings")
    return sorted(items)


def nearest_of(word: str, names: list[Any]) -> str:
    if not (isinstance(word, str) and all(isinstance(name, str) for name in names)):
        raise ValueError("nearest takes a string and a list of strings")
    return nearest(word, names)
