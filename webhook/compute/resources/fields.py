"""Readers of one field of an API object. A field that is absent, null or "" reads as empty."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from webhook.compute.redaction import Redaction
from webhook.compute.values import (
    ParseError,
    amount,
    boolean,
    clean,
    clean_text,
    mask,
    real,
)
from webhook.model import Json

_T = TypeVar("_T")


class InvalidResource(ValueError):
    """A field of an API object has no meaning. `path` leads to it."""

    def __init__(self, problem: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path) or 'the entry'} {problem}")
        self.problem = problem
        self.path = path


@contextmanager
def inside(key: str) -> Iterator[None]:
    """While reading the object under `key`, put that key before the path of any error."""
    try:
        yield
    except InvalidResource as error:
        raise InvalidResource(error.problem, key, *error.path) from None


def _field(data: Json, key: str, convert: Callable[[Json], _T | None], noun: str, empty: _T) -> _T:
    value = data.get(key)
    if value is None or value == "":
        return empty
    converted = convert(value)
    if converted is None:
        raise InvalidResource(f"must be {noun}", key)
    return converted


def size(data: Json, key: str) -> int:
    return _field(data, key, amount, "a whole number, 0 or more", 0)


def number(data: Json, key: str, default: float) -> float:
    return _field(data, key, real, "a number", default)


def flag(data: Json, key: str, default: bool) -> bool:
    return _field(data, key, boolean, "true or false", default)


def text(data: Json, key: str) -> str:
    value = data.get(key)
    if value is None:
        return ""
    if type(value) not in (str, int, float):
        raise InvalidResource("must be a string", key)
    return clean_text(str(value))


def mapping(data: Json, key: str) -> dict[str, Json]:
    return _field(data, key, lambda value: value if type(value) is dict else None, "an object", {})


def identifier(data: Json, key: str = "id") -> str:
    if not isinstance(data, dict):
        raise InvalidResource("must be an object")
    if not (found := text(data, key)):
        raise InvalidResource("is required", key)
    return found


def strings(data: Mapping[str, Json], redaction: Redaction) -> dict[str, str]:
    """A map of redacted strings, in order of key."""
    found = {}
    for key, value in data.items():
        if value is not None:
            name = clean_text(str(key))
            try:
                plain = clean(value, redaction)
            except ParseError as error:
                raise InvalidResource(f"has a value that {error}") from None
            shown = plain if isinstance(plain, str) else json.dumps(plain)
            found[name] = mask(shown) if redaction.hides(name) else shown
    return dict(sorted(found.items()))
