"""The functions and operators of the language, by the types that they take and give."""

from collections.abc import Sequence
from typing import TypeAlias

from webhook.cel.types import NUMBERS, CelType, join, list_of, map_of
from webhook.model.variables import ListOf, MapOf

Signature: TypeAlias = tuple[tuple[CelType, ...], CelType]

_NAMED: dict[str, CelType] = {
    "list": list_of("dyn"),
    "map": map_of("dyn"),
    "strings": list_of("string"),
    "ints": list_of("int"),
    "doubles": list_of("double"),
}


def _read(*texts: str) -> list[Signature]:
    """Each text is the argument types, then `>`, then the result; `a|b` gives one of each."""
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
    "string": _read("int|uint|double|string|bool|bytes|timestamp|duration > string"),
    "timestamp": _read("string|int|timestamp > timestamp"),
    "duration": _read("string|duration > duration"),
    "dyn": _read("dyn > dyn"),
    "type": _read("dyn > type"),
    "strings.quote": _CHANGE,
    "get": _read("map string dyn > dyn"),
    "sum": _read("ints > int", "doubles > double"),
    "sorted": _read("strings|map > strings", "ints > ints", "doubles > doubles"),
    "nearest": _read("string strings > string"),
}

METHODS = {
    "size": _SIZE,
    **dict.fromkeys(("contains", "startsWith", "endsWith", "matches"), _TEST),
    **dict.fromkeys(("lowerAscii", "upperAscii", "trim", "reverse"), _CHANGE),
    **dict.fromkeys(("indexOf", "lastIndexOf"), _FIND),
    "charAt": _read("string int > string"),
    "format": _read("string list > string"),
    "join": _read("strings > string", "strings string > string"),
    "replace": _read("string string string > string", "string string string int > string"),
    "split": _read("string string > strings", "string string int > strings"),
    "substring": _read("string int > string", "string int int > string"),
    **dict.fromkeys(("getFullYear", "getMonth", "getDate"), _DATE_PART),
    **dict.fromkeys(("getDayOfYear", "getDayOfMonth", "getDayOfWeek"), _DATE_PART),
    **dict.fromkeys(("getHours", "getMinutes", "getSeconds", "getMilliseconds"), _TIME_PART),
}


def _fits(given: CelType, wanted: CelType) -> bool:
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
