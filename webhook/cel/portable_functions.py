"""cel-python's operators and functions, corrected where they depart from the CEL specification."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from celpy import celtypes
from celpy.evaluation import base_functions

from webhook.cel import portable_math, portable_strings, portable_time, signatures, standard
from webhook.cel.engine import EvaluationError
from webhook.cel.portable_time import Duration, Timestamp
from webhook.cel.types import NUMBERS, CelType, list_of, map_of

_BY_KIND: dict[CelType, type] = {
    "bool": celtypes.BoolType,
    "int": celtypes.IntType,
    "uint": celtypes.UintType,
    "double": celtypes.DoubleType,
    "string": celtypes.StringType,
    "bytes": celtypes.BytesType,
    "timestamp": Timestamp,
    "duration": Duration,
    "null": type(None),
    list_of("dyn"): celtypes.ListType,
    map_of("dyn"): celtypes.MapType,
    "type": type,
}
_KINDS = {cel_type: kind for kind, cel_type in _BY_KIND.items()}
_PLAIN: dict[type, type] = {
    celtypes.BoolType: bool,
    celtypes.IntType: int,
    celtypes.UintType: int,
    celtypes.DoubleType: float,
    celtypes.StringType: str,
    celtypes.BytesType: bytes,
}
_WRAPPED = {plain: wrapped for wrapped, plain in reversed(_PLAIN.items())}
_INTEGER = re.compile(r"\s*[+-]?[0-9]+\s*", re.A)
_TRUTHS = {"1": True, "t": True, "true": True, "TRUE": True, "True": True}
_TRUTHS |= {"0": False, "f": False, "false": False, "FALSE": False, "False": False}

TYPES: dict[str, type] = {
    **{kind: cel_type for kind, cel_type in _BY_KIND.items() if isinstance(kind, str)},
    "list": celtypes.ListType,
    "map": celtypes.MapType,
    "null_type": type(None),
}
_TYPE_NAMES = {cel_type: name for name, cel_type in TYPES.items()}
_TYPE_NAMES |= {Timestamp: "google.protobuf.Timestamp", Duration: "google.protobuf.Duration"}


def to_cel(value: Any) -> Any:
    if type(value) is list:
        return celtypes.ListType([to_cel(item) for item in value])
    if type(value) is dict:
        return celtypes.MapType({to_cel(key): to_cel(item) for key, item in value.items()})
    return _WRAPPED[type(value)](value) if type(value) in _WRAPPED else value


def to_plain(value: Any, *, exact: bool = False) -> Any:
    """With `exact`, times keep their nanoseconds, and a type becomes its name."""
    if isinstance(value, list):
        return [to_plain(item, exact=exact) for item in value]
    if isinstance(value, dict):
        return {to_plain(key): to_plain(item, exact=exact) for key, item in value.items()}
    if isinstance(value, Timestamp | Duration):
        return value if exact else value.plain()
    if isinstance(value, str):
        return str.__str__(value)
    if exact and isinstance(value, type):
        return _TYPE_NAMES[value]
    return _PLAIN[type(value)](value) if type(value) in _PLAIN else value


def _kind(value: Any) -> CelType:
    return _KINDS.get(type(value), "type")


def truth(value: Any) -> bool:
    if type(value) is not celtypes.BoolType:
        raise EvaluationError("a condition must be true or false")
    return bool(value)


def _equal(left: Any, right: Any) -> bool:
    """Values of different types are unequal, except numbers."""
    if type(left) is not type(right) and not (_kind(left) in NUMBERS and _kind(right) in NUMBERS):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict):
        return len(left) == len(right) and all(
            _contains(key, right) and _equal(item, index(right, key)) for key, item in left.items()
        )
    return _compared(operator.eq)(to_plain(left, exact=True), to_plain(right, exact=True))


def _compared(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Compare as CEL does, which rounds an integer to a double if the other side is one."""
    return lambda *pair: compare(*(map(float, pair) if float in map(type, pair) else pair))


def _contains(item: Any, container: Any) -> bool:
    if not isinstance(container, list | dict):
        raise EvaluationError("`in` needs a list or a map")
    if isinstance(container, dict):
        if isinstance(item, str):
            return dict.__contains__(container, item)
        if _kind(item) not in ("bool", *NUMBERS):
            raise EvaluationError("not a possible key of a map")
    return any(_equal(item, other) for other in container)


def new_map(keys_and_values: list[Any]) -> Any:
    made = celtypes.MapType()
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        if _kind(key) not in ("bool", "int", "uint", "string") or _contains(key, made):
            raise EvaluationError("a map's keys are distinct strings, integers or booleans")
        dict.__setitem__(made, key, value)
    return made


def index(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        if not _contains(key, container):
            raise EvaluationError(f"Key not found in map: {str(to_plain(key))[:100]}")
        if not isinstance(key, str):
            key = next(other for other in container if _equal(key, other))
        return dict.__getitem__(container, key)
    if isinstance(container, list) and _kind(key) in NUMBERS:
        if to_plain(key) in range(len(container)):
            return container[int(key)]
        raise EvaluationError("index out of range")
    raise EvaluationError("only a list or a map has an index")


def _typed(name: str, table: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """Refuse arguments that no signature takes; Python would accept many, such as 'a' * 3."""

    def call(*arguments: Any) -> Any:
        if signatures.result_type(table, [_kind(argument) for argument in arguments]) is None:
            raise EvaluationError(f"No matching overloads found: {name}")
        return to_cel(function(*arguments))

    return call


def _plainly(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*(to_plain(each, exact=True) for each in arguments))


def _arithmetic(symbol: str, plain: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if _kind(left) in ("int", "uint"):  # these check for overflow, and round toward zero
            return base_functions[f"_{symbol}_"](left, right)
        if isinstance(left, list):
            return celtypes.ListType([*left, *right])
        return plain(to_plain(left, exact=True), to_plain(right, exact=True))

    return apply


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _integer(cel_type: type) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, str) and not _INTEGER.fullmatch(value):
            raise EvaluationError("cannot convert string to int")
        too_low = value < 0 if cel_type is celtypes.UintType and type(value) is float else False
        if too_low or (type(value) is float and value == -(2**63)):
            raise EvaluationError("integer overflow")
        return cel_type(int(value))

    return convert


def _double(value: Any) -> float:
    if isinstance(value, str) and ("_" in value or not value.isascii()):
        raise EvaluationError("cannot convert string to double")
    return (
        float.fromhex(value) if isinstance(value, str) and "0x" in value.lower() else float(value)
    )


_SUBTRACT = _arithmetic("-", operator.sub)
_ON_PLAIN_VALUES: dict[str, Callable[..., Any]] = {
    "<": _compared(operator.lt),
    "<=": _compared(operator.le),
    ">": _compared(operator.gt),
    ">=": _compared(operator.ge),
    "bool": lambda value: _TRUTHS[value] if isinstance(value, str) else value,
    "bytes": lambda value: value.encode() if isinstance(value, str) else value,
    "int": _integer(celtypes.IntType),
    "uint": _integer(celtypes.UintType),
    "double": _double,
    "string": portable_strings.string,
    **portable_time.FUNCTIONS,
    **portable_strings.METHODS,
}
_MENDED: dict[str, Callable[..., Any]] = {
    **{name: _plainly(function) for name, function in _ON_PLAIN_VALUES.items()},
    **portable_math.FUNCTIONS,
    "+": _arithmetic("+", operator.add),
    "-": lambda left, *right: _SUBTRACT(left, *right) if right else -left,
    "*": _arithmetic("*", operator.mul),
    "/": _arithmetic("/", _divide),
    "%": base_functions["_%_"],
    "!": operator.not_,
    "dyn": lambda value: value,
    "type": lambda value: _BY_KIND[_kind(value)],
}

FUNCTIONS: dict[str, Any] = {
    **{
        name: _typed(name, table, _MENDED.get(name) or base_functions[name])
        for name, table in (
            signatures.FUNCTIONS | signatures.METHODS | signatures.OPERATORS
        ).items()
        if name in _MENDED or name in base_functions
    },
    **{name: _typed(name, table, _plainly(run)) for name, run, table in standard.functions()},
    "quote": _typed("quote", signatures.FUNCTIONS["strings.quote"], portable_strings.quote),
    "==": lambda left, right: celtypes.BoolType(_equal(left, right)),
    "!=": lambda left, right: celtypes.BoolType(not _equal(left, right)),
    "in": lambda item, container: celtypes.BoolType(_contains(item, container)),
    "[]": index,
}
