"""What both engines must agree on: functions that they share, and forms of text that they parse."""

import base64
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from webhook.cel import list_positions, mask_guards, network, regex, signatures, tables
from webhook.cel.signatures import Signature
from webhook.cel.types import plain
from webhook.model import nearest
from webhook.model.limits import MAX_ITERATIONS

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)", re.A)
DURATION = re.compile(r"[+-]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|ms|s|m|h))+)", re.A)
# The native engine's `map` and `filter` take quadratic time and memory, so long lists are split
# into chunks of this size.
CHUNK_ITEMS = 100


def chunks(items: list[Any]) -> list[list[Any]]:
    return [items[at : at + CHUNK_ITEMS] for at in range(0, len(items), CHUNK_ITEMS)]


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


def _merged(maps: list[Any]) -> dict[Any, Any]:
    merged = {key: value for each in maps for key, value in each.items()}
    if len(merged) != sum(map(len, maps)):
        raise ValueError("a map cannot have a key twice")
    return merged


def _extreme(numbers: list[Any], least: bool) -> int:
    """The index of the least or the greatest."""
    if not numbers or not _numbers(numbers):
        raise ValueError("math.least and math.greatest take one or more numbers")
    return (min if least else max)(range(len(numbers)), key=numbers.__getitem__)


def _decoded(text: str) -> bytes:
    """The padding may be left out."""
    return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)


# On plain values. A method's name starts with a dot.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": sum_of,
    "sorted": sorted_of,
    "nearest": nearest_of,
    "range": lambda count: list(range(min(count, MAX_ITERATIONS + 1))),
    "merged": _merged,
    "chunks": chunks,
    "flattened": lambda lists: [item for each in lists for item in each],
    "extreme": _extreme,
    "base64.encode": lambda data: base64.b64encode(data).decode(),
    "base64.decode": _decoded,
    **list_positions.FUNCTIONS,
    **mask_guards.FUNCTIONS,
    **network.FUNCTIONS,
    **regex.FUNCTIONS,
    **tables.FUNCTIONS,
}


def engine_name(name: str, *, is_method: bool) -> str | None:
    """What the engines call a function that they share, or None if each has its own."""
    key = f".{name}" if is_method else name
    return key.replace(".", "_") if key in _FUNCTIONS else None


def functions() -> Iterator[tuple[str, Callable[..., Any], list[Signature]]]:
    """Each shared function, with its `engine_name` and the types that engines give it."""
    known = signatures.FUNCTIONS | signatures.HELPERS
    known |= {f".{name}": table for name, table in signatures.METHODS.items()}
    for key, function in _FUNCTIONS.items():
        table = [(tuple(map(plain, wanted)), plain(result)) for wanted, result in known[key]]
        yield key.replace(".", "_"), function, table
