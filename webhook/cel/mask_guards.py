"""The guard functions that `masking` inserts before an operation. They take plain Python values.

Each is given the list of operands. It raises if the result would depend on a masked secret.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from webhook.model.masks import MARK, holds_mask, is_masked, is_masked_number, masks_in

# An engine passes on only the text of an error, so the text says which mask it was about.
_ERROR = re.compile(r"read a mask of length (\d+)")


def length_of_mask(error: Exception) -> int | None:
    """The length of the mask that a guard refused, or None if the error is not a guard's."""
    found = _ERROR.search(str(error))
    return int(found[1]) if found else None


def _refuse(mask: str) -> NoReturn:
    raise ValueError(f"read a mask of length {len(mask)}")


def _require_unmasked(operands: list[Any]) -> bool:
    if holds_mask(operands):
        for _, mask in masks_in(operands):
            _refuse(mask)
    return False


def _require_text(operands: list[Any]) -> bool:
    """Refuse a masked number. Its mask is a string, so it would be wrongly treated as text."""
    for operand in filter(is_masked_number, operands):
        _refuse(operand)
    return False


def _require_comparable(operands: list[Any]) -> bool:
    if holds_mask(operands) and isinstance(result := equal(*operands), str):
        _refuse(result)
    return False


def _require_unlisted(operands: list[Any]) -> bool:
    """Refuse a value that may be an item of a list, or a key of a map, that holds no mask."""
    value, collection = operands
    if holds_mask(value) and isinstance(collection, list | dict):
        for each in collection:
            _require_comparable([value, each])
    return False


def equal(left: Any, right: Any) -> bool | str:
    """Whether the real values are equal or, if that is not known, the mask that it depends on."""
    if is_masked(left) or is_masked(right):
        mask, other = (left, right) if is_masked(left) else (right, left)
        if isinstance(other, str):
            return _may_be_same_text(mask, other) and mask
        return mask if is_masked_number(mask) and type(other) in (int, float) else False
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and _all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        pairs = (equal(item, right[key]) for key, item in left.items())
        return left.keys() == right.keys() and _all(pairs)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _may_be_same_text(mask: str, other: str) -> bool:
    if is_masked_number(mask) and is_masked_number(other):
        return True  # numbers of different lengths may be equal, as 10 and 10.0 are
    shown = min(len(text.partition(MARK)[0]) for text in (mask, other))
    return len(mask) == len(other) and mask[:shown] == other[:shown]


def _all(results: Iterable[bool | str]) -> bool | str:
    """`all` of results of `equal`: one that is false settles it, whatever the masks hide."""
    found = list(results)
    return False not in found and next((each for each in found if each is not True), True)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "require_unmasked": _require_unmasked,
    "require_text": _require_text,
    "require_comparable": _require_comparable,
    "require_unlisted": _require_unlisted,
}
