"""Template values: JSON, with an Unknown wherever only Heat can know the value."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from webhook.documents import Document, DocumentPath
from webhook.model import Json
from webhook.model.limits import MAX_YAML_DEPTH

MAX_VALUE_SIZE = 1_000_000  # characters and items in one result: twice Heat's largest template


@dataclass(frozen=True)
class Unknown:
    """A value that is not known yet. `placeholder` has its type, and fills its place in a call."""

    why: str
    placeholder: Json = "unknown"


TOO_LARGE = Unknown("the value is too large to work out")


class Location(NamedTuple):
    """A place in a template or an environment file."""

    document: Document
    path: DocumentPath = ()

    def at(self, *steps: str | int) -> Location:
        return Location(self.document, (*self.path, *steps))


def made_up_id(seed: str) -> str:
    """An id that no cloud has, and that is the same on every run."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(seed)))


def leaves(value: Json, path: DocumentPath = ()) -> Iterator[tuple[DocumentPath, Json]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))
    else:
        yield path, value


def first_unknown(value: Json) -> Unknown | None:
    return next((leaf for _, leaf in leaves(value) if isinstance(leaf, Unknown)), None)


def with_placeholders(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: with_placeholders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_placeholders(item) for item in value]
    return value.placeholder if isinstance(value, Unknown) else value


def is_too_large(value: Json) -> bool:
    return size(value) > MAX_VALUE_SIZE


def size(value: Json) -> int:
    """The number of characters and items in a value. Counting stops beyond MAX_VALUE_SIZE."""
    total, waiting = 0, [(value, 0)]
    while waiting and total <= MAX_VALUE_SIZE:
        item, depth = waiting.pop()
        if depth > MAX_YAML_DEPTH:
            return MAX_VALUE_SIZE + 1
        if isinstance(item, str | dict | list):
            total += len(item)
        if isinstance(item, dict | list):
            children = item.values() if isinstance(item, dict) else item
            waiting += ((child, depth + 1) for child in children)
    return total + 1


def replaced(value: Json, old: str, new: str, *, keys: bool = False) -> Json:
    """`value` with `old` replaced in each string, and optionally in each key."""
    if isinstance(value, str):
        if value.count(old) * len(new) > MAX_VALUE_SIZE:
            raise OverflowError
        return value.replace(old, new)
    if isinstance(value, list):
        return [replaced(item, old, new, keys=keys) for item in value]
    if isinstance(value, dict):
        return {
            replaced(key, old, new) if keys else key: replaced(item, old, new, keys=keys)
            for key, item in value.items()
        }
    return value
