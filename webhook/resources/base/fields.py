"""Readers of one field of an API object. A field that is absent, null or "" reads as empty."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeAlias, TypeVar

from webhook.bodies.redaction import Redaction
from webhook.bodies.values import (
    JSON_PROPERTIES,
    ParseError,
    amount,
    boolean,
    clean,
    clean_text,
    mask_json_text,
    real,
)
from webhook.model import Json

_T = TypeVar("_T")

# By a fact's key: the API's key that gives it, and the reader of that.
FieldTable: TypeAlias = Mapping[str, tuple[str, Callable[[Json, str], object]]]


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


def name(data: Json, redaction: Redaction) -> str:
    return redaction.mask_secrets(text(data, "name"))


def switch(data: Json, key: str) -> bool:
    return flag(data, key, False)


def keyword(data: Json, key: str) -> str:
    return text(data, key).strip().lower()


def texts(data: Json, key: str) -> list[str]:
    """A list of strings, sorted and without repeats."""
    items = data.get(key) or []
    if not (isinstance(items, list) and all(type(each) in (str, int, float) for each in items)):
        raise InvalidResource("must be a list of strings", key)
    return sorted({clean_text(str(each)) for each in items})


def time(data: Json, key: str) -> str:
    """As RFC 3339 in UTC. A time with no zone is in UTC."""
    try:
        parsed = datetime.fromisoformat(text(data, key).strip().upper())
        utc = parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed
    except (ValueError, OverflowError):
        raise InvalidResource("must be a time such as 2031-01-31T18:00:00Z", key) from None
    return f"{utc.isoformat()}Z"


def given(data: Json, table: FieldTable) -> Any:
    """The table's fields that `data` has. One that cannot be read is left out, so is unknown."""
    found = {}
    for field, (key, read) in table.items():
        if key in data:
            try:
                found[field] = read(data, key)
            except InvalidResource:
                continue
    return found


def unreadable(data: Json, table: FieldTable) -> Iterator[InvalidResource]:
    """Why `given` leaves out fields that `data` has."""
    for key, read in table.values():
        if key in data:
            try:
                read(data, key)
            except InvalidResource as error:
                yield error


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
            label = clean_text(str(key))
            try:
                if label in JSON_PROPERTIES and isinstance(value, str):
                    plain = mask_json_text(clean_text(value), redaction)
                else:
                    plain = clean(value, redaction)
            except ParseError as error:
                raise InvalidResource(f"has a value that {error}") from None
            shown = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
            found[label] = redaction.mask_under(label, shown)
    return dict(sorted(found.items()))
