"""The types that the list functions take and give. They depend on the type of the items."""

from collections.abc import Sequence

from webhook.cel.types import NUMBERS, CelType, OptionalOf, comparable, list_of
from webhook.model.variables import ListOf

ORDERED = (*NUMBERS, "bool", "string", "bytes", "timestamp", "duration", "dyn")

_OF_ORDERED = "a list of numbers, strings, booleans, bytes or times"
# What each method takes, in the words of a hint.
TAKES = {
    "sort": f"{_OF_ORDERED}. For other items, write list.sortBy(item, key)",
    **dict.fromkeys(("min", "max"), _OF_ORDERED),
    "sum": "a list of numbers or of durations",
    **dict.fromkeys(("distinct", "reverse"), "a list"),
    "flatten": "a list of lists, and perhaps a depth",
    "slice": "a list, a start and an end",
    **dict.fromkeys(("indexOf", "lastIndexOf"), "a list and a value of its items' type"),
}


def result_type(name: str, given: Sequence[CelType]) -> CelType | None:
    """What the method gives, or None if it does not take these arguments."""
    first, *rest = given
    if not (isinstance(first, ListOf) or first == "dyn"):
        return None
    item: CelType = first.item if isinstance(first, ListOf) else "dyn"
    are_ints = all(kind in ("int", "dyn") for kind in rest)
    match name, len(rest):
        case ("distinct" | "reverse", 0) | ("slice", 2) if are_ints:
            return list_of(item)
        case "sort", 0 if item in ORDERED:
            return list_of(item)
        case "min" | "max", 0 if item in ORDERED:
            return item
        case "sum", 0 if item in (*NUMBERS, "duration", "dyn"):
            return item
        case "indexOf" | "lastIndexOf", 1 if comparable(item, rest[0]):
            return "int"
        case "flatten", 0 if not isinstance(item, OptionalOf):  # an engine sees one as a list
            return item if isinstance(item, ListOf) else list_of(item)
        case "flatten", 1 if are_ints and not _holds_optional(item):
            return list_of("dyn")
    return None


def _holds_optional(kind: CelType) -> bool:
    return _holds_optional(kind.item) if isinstance(kind, ListOf) else isinstance(kind, OptionalOf)
