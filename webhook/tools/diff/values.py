"""What an expression's value can be, when the request is not known."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

import z3

from webhook.cel.types import CelType, list_of, map_of, type_of
from webhook.model.variables import ListOf, MapOf, Struct
from webhook.tools.diff.logic import Formula, Term, Untranslatable, and_, literal, or_


class TypeName(NamedTuple):
    """The value of `type(x)`, or of `map`."""

    name: str


@dataclass(frozen=True, eq=False)
class Known:
    value: Any


@dataclass(frozen=True, eq=False)
class Symbol:
    type: str
    term: Term
    is_masked: Formula = False  # it is a text that was masked as a secret; see masks.py


@dataclass(frozen=True, eq=False)
class Ref:
    """An object, list, map or JSON value. Its parts are unknown functions of its keys."""

    steps: tuple[Any, ...]  # names of fields, and terms for keys and indexes
    type: CelType
    is_input: bool = True  # else it is the result of what has no formula

    @property
    def name(self) -> str:
        return ".".join(step if isinstance(step, str) else "*" for step in self.steps)

    @property
    def keys(self) -> list[Term]:
        return [step for step in self.steps if not isinstance(step, str)]


class Member(NamedTuple):
    present: Formula
    value: Value


class Spread(NamedTuple):
    """An item for each index of a list of unknown length, or for each key of a map."""

    over: Ref
    at: Callable[[Term], Member]


@dataclass(frozen=True, eq=False)
class Members:
    """A list."""

    parts: Sequence[Member | Spread]
    is_ordered: bool = True


@dataclass(frozen=True, eq=False)
class Entries:
    """A map with known keys."""

    values: Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Either:
    """Values of different kinds. At most one is present."""

    cases: Sequence[Member]


Value: TypeAlias = Known | Symbol | Ref | Members | Entries | Either


class Evaluated(NamedTuple):
    """An error is a third value beside true and false. With it, `value` means nothing."""

    value: Value
    error: Formula = False


ERROR = Evaluated(Either(()), True)
_OTHER_TYPES: dict[type, CelType] = {
    type(None): "null",
    TypeName: "type",
    datetime: "timestamp",
    timedelta: "duration",
}


def boolean(formula: Formula) -> Value:
    return Known(formula) if isinstance(formula, bool) else Symbol("bool", formula)


def kind_of(value: Value) -> str:
    """For any value but an Either: a scalar's type, or list, map, object or dyn."""
    kind: CelType
    match value:
        case Known(held):
            kind = _OTHER_TYPES.get(type(held)) or type_of(held)
        case Symbol() | Ref():
            kind = value.type  # type: ignore[assignment]
        case _:
            kind = list_of("dyn") if isinstance(value, Members) else map_of("dyn")
    names = {ListOf: "list", MapOf: "map", Struct: "object"}
    return kind if isinstance(kind, str) else names[type(kind)]


def term_of(value: Value) -> Term:
    """For a string, use `Space.term`."""
    if isinstance(value, Known):
        return literal(value.value)
    if isinstance(value, Symbol):
        return value.term
    raise Untranslatable


def identity(value: Value) -> Hashable:
    """Equal for two values only if they are sure to be the same."""
    if isinstance(value, Known):
        return repr(value.value)
    if isinstance(value, Symbol):
        return value.type, value.term.get_id(), value.is_masked is False
    if isinstance(value, Ref):
        return value.name, value.type, *(key.get_id() for key in value.keys)
    return value


def merged(cases: Sequence[tuple[Formula, Evaluated]]) -> Evaluated:
    """The result of the one case whose condition holds."""
    error = or_(*(and_(condition, result.error) for condition, result in cases))
    live = [
        Member(c, result.value)
        for c, result in cases
        if c is not False and result.error is not True
    ]
    if len(live) == 1:
        return Evaluated(live[0].value, error)
    kinds = {kind_of(v) if isinstance(v, Known | Symbol) else "" for _, v in live}
    if len(kinds) != 1 or (kind := kinds.pop()) not in ("bool", "int"):
        return Evaluated(Either(live), error)
    if kind == "bool":
        return Evaluated(boolean(or_(*(and_(c, term_of(v)) for c, v in live))), error)
    term = term_of(live[-1].value)
    for condition, value in reversed(live[:-1]):
        term = z3.If(condition, term_of(value), term)
    return Evaluated(Symbol(kind, term), error)
