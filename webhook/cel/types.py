"""The types of expressions: those of declared variables, and CEL's other scalars."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, TypeAlias

from webhook.model import Json
from webhook.model.variables import ListOf, MapOf, Struct, Type


@dataclass(frozen=True)
class OptionalOf:
    item: "CelType"


CelType: TypeAlias = (
    Type | OptionalOf | Literal["uint", "bytes", "duration", "null", "type", "ip", "cidr"]
)

NUMBERS = ("int", "uint", "double")
_SCALARS: dict[type, CelType] = {bool: "bool", int: "int", float: "double", str: "string"}


def list_of(item: Any) -> ListOf:
    return ListOf(item)


def map_of(value: Any) -> MapOf:
    return MapOf(value)


def item_type(kind: CelType) -> CelType | None:
    """What iterating gives: a list's items or a map's keys. None if it cannot be iterated."""
    if isinstance(kind, ListOf):
        return kind.item
    return "string" if isinstance(kind, MapOf) else "dyn" if kind == "dyn" else None


def plain(kind: CelType) -> CelType:
    """The type that engines see: an optional is a list, and an address or a range is text."""
    if isinstance(kind, ListOf | OptionalOf):
        return list_of(plain(kind.item))
    if isinstance(kind, MapOf):
        return map_of(plain(kind.value))
    return "string" if kind in ("ip", "cidr") else kind


def type_name(kind: CelType) -> str:
    if isinstance(kind, OptionalOf):
        return "optional" if kind.item == "dyn" else f"optional {type_name(kind.item)}"
    if isinstance(kind, ListOf):
        return "list" if kind.item == "dyn" else f"list of {type_name(kind.item)}"
    if isinstance(kind, MapOf):
        return "map" if kind.value == "dyn" else f"map of {type_name(kind.value)}"
    return kind.name if isinstance(kind, Struct) else kind


def _join(left: CelType, right: CelType) -> CelType:
    if isinstance(left, ListOf) and isinstance(right, ListOf):
        return list_of(_join(left.item, right.item))
    if isinstance(left, MapOf) and isinstance(right, MapOf):
        return map_of(_join(left.value, right.value))
    if isinstance(left, OptionalOf) and isinstance(right, OptionalOf):
        return OptionalOf(_join(left.item, right.item))
    return left if left == right else "dyn"


def join(kinds: Iterable[CelType]) -> CelType:
    """The narrowest type that holds values of them all."""
    return reduce(_join, list(kinds) or ["dyn"])


def comparable(left: CelType, right: CelType) -> bool:
    """Could values of these types ever be equal?"""
    if isinstance(left, OptionalOf) and isinstance(right, OptionalOf):
        return comparable(left.item, right.item)
    if isinstance(left, OptionalOf) or isinstance(right, OptionalOf):
        return False
    if "dyn" in (left, right) or (left in NUMBERS and right in NUMBERS):
        return True
    if isinstance(left, ListOf) and isinstance(right, ListOf):
        return comparable(left.item, right.item)
    if isinstance(left, MapOf) and isinstance(right, MapOf):
        return comparable(left.value, right.value)
    return left == right or (isinstance(left, Struct) and isinstance(right, Struct))


def type_of(value: Json) -> CelType:
    if isinstance(value, list):
        return list_of(join(map(type_of, value)))
    if isinstance(value, dict):
        return map_of(join(map(type_of, value.values())))
    return _SCALARS.get(type(value), "dyn")
