"""The types of the variables that rules read. webhook/variables/ declares the variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from webhook.model.resources import Kind


@dataclass(frozen=True)
class ListOf:
    item: Type


@dataclass(frozen=True)
class MapOf:
    """A map with string keys."""

    value: Type


@dataclass(frozen=True, eq=False)
class Struct:
    name: str
    fields: Mapping[str, Field]


Scalar: TypeAlias = Literal["string", "int", "double", "bool", "timestamp", "dyn"]
Type: TypeAlias = Scalar | ListOf | MapOf | Struct


@dataclass(frozen=True)
class Field:
    """A variable, or a field of one. variables/declare.py explains each part."""

    type: Type
    doc: str = ""
    values: tuple[str, ...] = ()
    lower_case: bool = False
    lookups: tuple[Kind, ...] = ()
    body: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    stored: bool = False
    changed_by: str = ""
    usual: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    @property
    def children(self) -> Mapping[str, Field]:
        """The fields of an object, or of a list's objects."""
        inner = self.type.item if isinstance(self.type, ListOf) else self.type
        return inner.fields if isinstance(inner, Struct) else {}


def walk(fields: Mapping[str, Field], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Each field with its dotted path, parents before their children."""
    for name, field in fields.items():
        yield prefix + name, field
        yield from walk(field.children, f"{prefix}{name}.")


def overlaps(path: str, other: str) -> bool:
    """Whether one dotted path is the other, or lies within it."""
    return f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.")


def any_overlap(paths: Iterable[str], others: Sequence[str]) -> bool:
    return any(overlaps(path, other) for path in paths for other in others)
