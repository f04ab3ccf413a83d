"""The functions and operators of the language, by the types that they take and give."""

from collections.abc import Sequence
from typing import TypeAlias

from webhook.cel.types import NUMBERS, CelType, OptionalOf, join, list_of, map_of
from webhook.model.variables import ListOf, MapOf

Signature: TypeAlias = tuple[tuple[CelType, ...], CelType]

_NAMED: dict[str, CelType] = {
    "list": list_of("dyn"),
    "map": map_of("dyn"),
    "strings": list_of("string"),
    "ints": list_of("int"),
    "doubles": list_of("double"),
    "string?": OptionalOf("string"),
}


def _read(*texts: str) -> list[Signature]:
    """Parse signatures such as "string int > string", which give the arguments and the result.

    A first argument written as `a|b` stands for two signatures, one for each type.
    """
    signatures: list[Signature] = []
    for text in texts:
        first, *rest, _, result = text.split()
        for choice in first.split("|"):
            kinds = [_NAMED.get(word, word) for word in (choice, *rest, result)]
            signatures.append((tuple(kinds[:-1]), kinds[-1]))  # type: ignore[arg-type]
    return signatures


def _closed(*kinds: str) -> list[Signature]:
    return _read(*(f"{kind} {kind} > {kind}" for kind in kinds))


_ORDERING = _read(
    *(f"int|uint|double {kind} > bool" for kind in NUMBERS),
    *(f"{kind} {kind} > bool" for kind in ("string", "bytes", "bool", "timestamp", "duration")),
)
_SIZE = _read("string|bytes|list|map > int")
_TEST = _read("string string > bool")
_CHANGE = _read("string > string")
_FIND = _read("string string > int", "string string int > int")
_REPLACE = _read("string string string > string", "string string string int > string")
_DATE_PART = _read("timestamp > int", "timestamp string > int")
_TIME_PART = _DATE_PART + _read("duration > int")

OPERATORS = {
    **dict.fromkeys(("<", "<=", ">", ">="), _ORDERING),
    "+": _closed(*NUMBERS, "string", "bytes", "duration", "list")
    + _read("timestamp duration > timestamp", "duration timestamp > timestamp"),
    "-": _closed(*NUMBERS, "duration")
    + _read("timestamp duration > timestamp", "timestamp timestamp > duration")
    + _read("int > int", "double > double"),
    "*": _closed(*NUMBERS),
    "/": _closed(*NUMBERS),
    "%": _closed("int", "uint"),
    "!": _read("bool > bool"),
}

FUNCTIONS = {
    "size": _SIZE,
    "matches": _TEST,
    "bool": _read("bool|string > bool"),
    "bytes": _read("bytes|string > bytes"),
    "int": _read("int|uint|double|string|bool|timestamp > int"),
    "uint": _read("int|uint|double|string > uint"),
    "double": _read("int|uint|double|string > double"),
    "string": _read("int|uint|double|string|bool|bytes|timestamp|duration|ip|cidr > string"),
    "timestamp": _read("string|int|timestamp > timestamp"),
    "duration": _read("string|duration > duration"),
    "dyn": _read("dyn > dyn"),
    "type": _read("dyn > type"),
    "strings.quote": _CHANGE,
    "get": _read("map string dyn > dyn"),
    "sum": _read("ints > int", "doubles > double"),
    "sorted": _read("strings|map > strings", "ints > ints", "doubles > doubles"),
    "nearest": _read("string strings > string"),
    "base64.encode": _read("bytes > string"),
    "base64.decode": _read("string > bytes"),
    "regex.extract": _read("string string > string?"),
    "regex.extractAll": _read("string string > strings"),
    "regex.replace": _REPLACE,
    **dict.fromkeys(
        ("sets.contains", "sets.equivalent", "sets.intersects"), _read("list list > bool")
    ),
    **dict.fromkeys(
        ("math.ceil", "math.floor", "math.round", "math.trunc"), _read("double > double")
    ),
    **dict.fromkeys(("math.abs", "math.sign"), _read(*(f"{kind} > {kind}" for kind in NUMBERS))),
    "math.sqrt": _read("int|uint|double > double"),
    **dict.fromkeys(("math.isInf", "math.isNaN", "math.isFinite"), _read("double > bool")),
    **dict.fromkeys(("math.bitAnd", "math.bitOr", "math.bitXor"), _closed("int", "uint")),
    "math.bitNot": _read("int > int", "uint > uint"),
    **dict.fromkeys(
        ("math.bitShiftLeft", "math.bitShiftRight"), _read("int int > int", "uint int > uint")
    ),
    "ip": _read("string > ip"),
    "cidr": _read("string > cidr"),
    **dict.fromkeys(("isIP", "isCIDR", "ip.isCanonical"), _read("string > bool")),
}

METHODS = {
    "size": _SIZE,
    **dict.fromkeys(("contains", "startsWith", "endsWith", "matches"), _TEST),
    **dict.fromkeys(("lowerAscii", "upperAscii", "trim", "reverse"), _CHANGE),
    **dict.fromkeys(("indexOf", "lastIndexOf"), _FIND),
    "charAt": _read("string int > string"),
    "format": _read("string list > string"),
    "join": _read("strings > string", "strings string > string"),
    "replace": _REPLACE,
    "split": _read("string string > strings", "string string int > strings"),
    "substring": _read("string int > string", "string int int > string"),
    **dict.fromkeys(("getFullYear", "getMonth", "getDate"), _DATE_PART),
    **dict.fromkeys(("getDayOfYear", "getDayOfMonth", "getDayOfWeek"), _DATE_PART),
    **dict.fromkeys(("getHours", "getMinutes", "getSeconds", "getMilliseconds"), _TIME_PART),
    "find": _read("string string > string"),
    "findAll": _read("string string > strings", "string string int > strings"),
    "family": _read("ip > int"),
    **dict.fromkeys(("isUnspecified", "isLoopback", "isGlobalUnicast"), _read("ip > bool")),
    **dict.fromkeys(("isLinkLocalUnicast", "isLinkLocalMulticast"), _read("ip > bool")),
    "containsIP": _read("cidr ip > bool", "cidr string > bool"),
    "containsCIDR": _read("cidr cidr > bool", "cidr string > bool"),
    "ip": _read("cidr > ip"),
    "masked": _read("cidr > cidr"),
    "prefixLength": _read("cidr > int"),
}

# Functions that only lowering, indexing, masking and lists.py write.
HELPERS = {
    "search": _TEST,
    "range": _read("int > ints"),
    "merged": _read("list > dyn"),
    "extreme": _read("list bool > int"),
    "chunks": _read("list > list"),
    "flattened": _read("list > list"),
    "sorted_positions": _read("list bool > ints"),
    "first_positions": _read("list > ints"),
    "slice_positions": _read("int int int > ints"),
    "reversed_positions": _read("int > ints"),
    "position_of": _read("list list bool > int"),
    "picked": _read("list list > list"),
    "cells": _read("list > list"),
    "flattened_to": _read("list int > list"),
    "time_ranks": _read("list > ints"),
    "total_duration": _read("list > string"),
    "table_has": _read("int string > bool"),
    "table_get": _read("int string > dyn"),
    "table_matching": _read("int list > list"),
    **dict.fromkeys(
        ("require_unmasked", "require_text", "require_comparable", "require_unlisted"),
        _read("list > bool"),
    ),
}


def _fits(given: CelType, wanted: CelType) -> bool:
    if isinstance(given, OptionalOf):
        return False
    if isinstance(given, ListOf) and isinstance(wanted, ListOf):
        return _fits(given.item, wanted.item)
    if isinstance(given, MapOf) and isinstance(wanted, MapOf):
        return True
    return given == wanted or "dyn" in (given, wanted)


def result_type(signatures: Sequence[Signature], given: Sequence[CelType]) -> CelType | None:
    """What a call with these arguments gives, or None if no signature takes them."""
    results = [
        result
        for wanted, result in signatures
        if len(wanted) == len(given) and all(map(_fits, given, wanted))
    ]
    return join(results) if results else None
