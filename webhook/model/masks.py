"""The text that stands in for a secret in rules, messages and the decision log.

A mask is as long as its secret and starts with MARK, as in `✱******`. The mark tells a mask from
asterisks that a user typed. So a log record alone says which of its values were masked, and a
replay refuses exactly where the service did.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import orjson

from webhook.model.request import Json

MARK = "\N{HEAVY ASTERISK}"

ValuePath: TypeAlias = tuple[str | int, ...]

_MARK_BYTES = MARK.encode()
_NUMBER_MASK = re.compile(f"{MARK}#+")


def mask(text: str) -> str:
    """Hide a text. Its length and the white space around it stay, so `size` and `trim` are exact.

    Masking twice changes nothing.
    """
    secret = text.strip()
    if not secret or is_masked_number(text):
        return text
    return text.replace(secret, MARK.ljust(len(secret), "*"), 1)


def mask_number(number: int | float) -> str:
    """Hide a number of two or more characters, in a form that says it was not a string."""
    return MARK.ljust(len(str(number)), "#")


def another_mask(masked: str) -> str:
    """A mask that is not equal to this one, and as long if that can be."""
    return masked.replace("*", MARK) if "*" in masked else masked + MARK


def is_masked(value: object) -> bool:
    """Whether a value is a string that is masked, wholly or in part.

    Two masked strings that are equal may stand for different secrets.
    """
    return isinstance(value, str) and MARK in value


def is_masked_number(value: object) -> bool:
    return isinstance(value, str) and _NUMBER_MASK.fullmatch(value) is not None


def repeats_a_mask(texts: Iterable[str]) -> bool:
    """Whether two masks are equal, so that it is not known how many different texts there are."""
    masks = [*filter(is_masked, texts)]
    return len(set(masks)) < len(masks)


def holds_mask(value: object) -> bool:
    """Whether a mask may be anywhere within a value. It is fast enough to ask on every request."""
    try:
        return _MARK_BYTES in orjson.dumps(value)
    except TypeError:  # CEL can compute values that are not JSON, such as bytes
        return any(masks_in(value))


def masks_in(value: Json, path: ValuePath = ()) -> Iterator[tuple[ValuePath, str]]:
    """Each masked string within a value, with the keys and indexes that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from masks_in(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from masks_in(item, (*path, index))
    elif is_masked(value):
        yield path, value
