"""The values that a model gives to the variables that a question reads."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import z3

from webhook.model import Json
from webhook.model.variables import ListOf, MapOf
from webhook.tools.diff.space import JSON_KINDS, ModelReader, Space

# By variable, nested as rules see them, with only the fields and keys that matter.
Wanted: TypeAlias = dict[str, Json]

ABSENT = object()  # stands under a key that a map must not have
MAX_ITEMS = 1000


@dataclass
class _Part:
    aspects: dict[tuple[str, str], Any] = field(default_factory=dict)
    children: dict[Any, "_Part"] = field(default_factory=lambda: defaultdict(_Part))


def read_model(space: Space, read: ModelReader) -> Wanted:
    root = _Part()
    for ref, aspect, kind, term in space.leaves.values():
        if not ref.is_input:
            continue
        part = root
        for step in ref.steps:
            is_name = isinstance(step, str)
            key = step if is_name else read(step, "int" if z3.is_int(step) else "string")
            part = part.children[key]
        is_list = aspect == "size" and isinstance(ref.type, ListOf)
        part.aspects["length" if is_list else aspect, kind] = read(term, kind)
    return _map(root)


def _value(part: _Part) -> Json:
    aspects = part.aspects
    if aspects.get(("present", "bool")) is False:
        return ABSENT
    values = {kind: value for (aspect, kind), value in aspects.items() if aspect == "value"}
    if ("kind", "int") in aspects:
        kind = JSON_KINDS[aspects["kind", "int"]]
        if not isinstance(kind, ListOf | MapOf):
            return values.get(str(kind))
        return _list(part) if isinstance(kind, ListOf) else _map(part)
    if values:
        return next(iter(values.values()))
    if ("length", "int") in aspects:
        return _list(part)
    return _map(part) if part.children or ("size", "int") in aspects else None


def _list(part: _Part) -> list[Json]:
    """An item that nothing was said of is None."""
    length = min(part.aspects.get(("length", "int"), 0), MAX_ITEMS)
    return [_value(part.children[index]) for index in range(length)]


def _map(part: _Part) -> dict[str, Json]:
    entries = {key: _value(child) for key, child in part.children.items() if isinstance(key, str)}
    missing = min(part.aspects.get(("size", "int"), 0), MAX_ITEMS) - len(present(entries))
    return entries | {f"key{number}": None for number in range(missing)}


def present(wanted: Json, default: Json = "example") -> dict[str, Json]:
    """The entries that a wanted map has."""
    entries = (wanted or {}).items()
    return {k: default if v is None else v for k, v in entries if v is not ABSENT}


def texts(wanted: Json) -> list[str]:
    return [f"item{n}" if each is None else each for n, each in enumerate(wanted or ())]
