"""How a variable is declared: as a method of a View, marked with `@variable`.

The method's name is the variable's, its docstring is the reference text, and its return
annotation is the CEL type: a View is an object, and a Literal lists a string's fixed values.
It is called only when a rule reads it. If it raises GapError, the variable is unavailable.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from webhook.model.resources import Kind
from webhook.model.variables import Field, ListOf, MapOf, Scalar, Struct, Type

_Method = TypeVar("_Method", bound=Callable[..., object])

_SCALARS: dict[object, Scalar] = {
    str: "string",
    int: "int",
    float: "double",
    bool: "bool",
    datetime: "timestamp",
    Any: "dyn",
}
_DECLARED: dict[object, Field] = {}
_PER_OPERATION: set[object] = set()


class View:
    """An object that rules see. A subclass may override a variable, and keeps its declaration."""

    __slots__ = ()


def variable(
    *,
    lookups: tuple[Kind, ...] = (),
    body: tuple[str, ...] = (),
    ids: tuple[str, ...] = (),
    stored: bool = False,
    lower_case: bool = False,
    changed_by: str = "",
    usual: tuple[str, ...] = (),
    keys: tuple[str, ...] = (),
    per_operation: bool = False,
) -> Callable[[_Method], _Method]:
    """Declare a variable. What is said of an object holds for its fields too.

    lookups        the kinds of lookup that it may cause
    body           the places in a request body that it comes from, as dotted shell patterns;
                   a final `.**` means that the keys below that place are its own keys
    ids            the places in the body that hold the ids which it looks up
    stored         it describes a thing as it is before the call, so `body` does not apply within
    lower_case     its strings are in lower case, so a comparison with any other is a mistake
    changed_by     what can change it without a call that is judged, such as "Neutron"
    usual          the values that OpenStack defines for it; `check` warns of any other but ""
    keys           likewise, the keys of its map or maps
    per_operation  it exists only where a subclass overrides the method
    """

    def declare(method: _Method) -> _Method:
        _DECLARED[method] = Field(
            "dyn", "", (), lower_case, lookups, body, ids, stored, changed_by, usual, keys
        )
        if per_operation:
            _PER_OPERATION.add(method)
        return method

    return declare


def struct_of(view: type[View]) -> Struct:
    """The CEL type of a view: that of the nearest class which declares a variable."""
    return _struct(next(owner for owner in view.__mro__ if any(_declared_in(owner))))


def provided_paths(view: type[View], prefix: str = "") -> Iterator[str]:
    """The dotted path of each variable that this view, and the views that it returns, work out."""
    for name in struct_of(view).fields:
        method = getattr(view, name)
        if method not in _PER_OPERATION:
            yield prefix + name
            if inner := _view_in(_returns(method)):
                yield from provided_paths(inner, f"{prefix}{name}.")


@cache
def _struct(view: type[View]) -> Struct:
    fields = {
        method.__name__: _field(method)
        for owner in reversed(view.__mro__)
        for method in _declared_in(owner)
    }
    return Struct(view.__name__.removesuffix("View"), fields)


def _declared_in(owner: type) -> Iterator[Callable[..., object]]:
    return (each for each in vars(owner).values() if callable(each) and each in _DECLARED)


def _field(method: Callable[..., object]) -> Field:
    annotation = _returns(method)
    return replace(
        _DECLARED[method],
        type=_cel_type(annotation),
        doc=" ".join((method.__doc__ or "").split()),
        values=get_args(annotation) if get_origin(annotation) is Literal else (),
    )


@cache
def _returns(method: Callable[..., object]) -> Any:
    return get_type_hints(method)["return"]


def _view_in(annotation: Any) -> type[View] | None:
    inner = get_args(annotation)[0] if get_origin(annotation) is list else annotation
    return inner if isinstance(inner, type) and issubclass(inner, View) else None


def _cel_type(annotation: Any) -> Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return "string"
    if origin is list:
        return ListOf(_cel_type(arguments[0]))
    if origin is dict:
        return MapOf(_cel_type(arguments[1]))
    return _SCALARS.get(annotation) or struct_of(annotation)
