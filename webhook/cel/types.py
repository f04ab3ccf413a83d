"""The types of expressions: those of declared variables, and CEL's other scalars."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, Literal, TypeAlias

from webhook.model import Json
from webhook.model.variables import ListOf, MapOf, Struct, Type

CelType: TypeAlias = Type | Literal["uint", "bytes", "duration", "null", "type"]

NUMBERS = ("int", "uint", "double")
_SCALARS: dict[type, CelType] = {bool: "bool", int: "int", float: "double", str: "string"}


def list_of(item: Any) -> ListOf:
    return ListOf(item)


def map_of(value: Any) -> MapOf:
    return MapOf(value)


def type_name(kind: CelType) -> str:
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
    return left if left == right else "dyn"


def join(kinds: Iterable[CelType]) -> CelType:
    """The narrowest type that holds values of them all."""
    return reduce(_join, list(kinds) or ["dyn"])


def comparable(left: CelType, right: CelType) -> bool:
    """Could values of these types ever be equal?"""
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
