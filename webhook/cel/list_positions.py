"""The part of the list functions that runs in Python, on plain values. See lists.py.

These mostly give positions, so that items need not leave the engine and lose their CEL types.
"""

import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any


def _sorted_positions(keys: list[Any], may_mix_numbers: bool) -> list[int]:
    """The positions of the keys, from the least key up. Equal keys keep their order."""
    kinds = {bytes if type(key) is bytearray else type(key) for key in keys}
    is_one_kind = len(kinds) <= 1 or (may_mix_numbers and kinds == {int, float})
    if not (is_one_kind and kinds <= {bool, int, float, str, bytes}):
        raise ValueError("only numbers, strings, bytes or booleans of one type can be put in order")
    if any(key != key for key in keys):
        raise ValueError("NaN cannot be put in order")
    return sorted(range(len(keys)), key=keys.__getitem__)


def equality_key(value: Any) -> Hashable:
    """The same for two values if they are equal in CEL, where 1 is 1.0 but is not true."""
    if isinstance(value, list):
        return tuple(map(equality_key, value))
    if isinstance(value, dict):
        return frozenset((equality_key(key), equality_key(item)) for key, item in value.items())
    if not (value is None or isinstance(value, str | int | float | bytes | bytearray)):
        # One engine has rounded a time by now.
        raise ValueError("distinct takes times only in a list of timestamps or of durations")
    if isinstance(value, bool):
        return repr(value), bool
    if value != value:
        return object()
    return bytes(value) if isinstance(value, bytearray) else value


def _first_positions(items: list[Any]) -> list[int]:
    first: dict[Hashable, int] = {}
    for position, item in enumerate(items):
        first.setdefault(equality_key(item), position)
    return list(first.values())


def _position_of(items: list[Any], wanted: list[Any], is_last: bool) -> int:
    """`wanted` holds one value, since an engine has no overload for a value of any type."""
    key = equality_key(wanted[0])
    found = [position for position, item in enumerate(items) if equality_key(item) == key]
    return found[-1 if is_last else 0] if found else -1


def _slice_positions(size: int, start: int, end: int) -> list[int]:
    if not 0 <= start <= end <= size:
        raise ValueError(f"cannot slice({start}, {end}) a list of {size} items")
    return list(range(start, end))


def _cells(sizes: list[int]) -> list[list[int]]:
    """The outer and inner position of each item of some lists. -1 stands for what is no list."""
    return [
        [outer, inner]
        for outer, size in enumerate(sizes)
        for inner in (range(size) if size >= 0 else [-1])
    ]


def _flattened_to(items: list[Any], depth: int) -> list[Any]:
    if depth < 0:
        raise ValueError("flatten takes a depth of 0 or more")
    _require_json(items)
    while depth and any(isinstance(item, list) for item in items):
        items = [each for item in items for each in (item if isinstance(item, list) else [item])]
        depth -= 1
    return items


def _require_json(value: Any) -> None:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _require_json(item)
    elif not (value is None or isinstance(value, str | int | float)):
        raise ValueError("flatten with this depth takes no times or bytes")
    elif isinstance(value, int) and value >= 2**63:
        raise ValueError("integer overflow")


def _seconds(duration: str) -> Decimal:
    return Decimal(duration.removesuffix("s"))


def _time_ranks(texts: list[str]) -> list[int]:
    """Numbers that compare as these timestamps or durations do. As text they keep nanoseconds."""

    def key(text: str) -> list[Decimal]:
        if text.endswith("s"):
            return [_seconds(text)]
        return [Decimal(part) for part in re.findall(r"[\d.]+", text)]

    keys = [tuple(key(text)) for text in texts]
    ranks = {each: rank for rank, each in enumerate(sorted(keys))}
    return [ranks[each] for each in keys]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sorted_positions": _sorted_positions,
    "first_positions": _first_positions,
    "slice_positions": _slice_positions,
    "reversed_positions": lambda size: list(reversed(range(size))),
    "position_of": _position_of,
    "picked": lambda items, positions: [items[position] for position in positions],
    "cells": _cells,
    "flattened_to": _flattened_to,
    "time_ranks": _time_ranks,
    "total_duration": lambda texts: f"{sum(map(_seconds, texts), Decimal(0)):f}s",
}
