"""The parts from which an operation describes its body.

A shape is not Nova's schema. It checks only the types of the fields that variables are made from
and leaves the rest for Nova to judge, so that no call that Nova accepts is refused here.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from webhook.bodies.values import amount, boolean
from webhook.model import Gap, Json
from webhook.model.limits import MAX_COLLECTION_ITEMS, MAX_EXTRA_SPECS, MAX_VALUE_CHARS
from webhook.model.text import path_text

Shape: TypeAlias = Callable[[Json], None]


class ValidationError(Exception):
    """A field is not what it must be. Containers add their keys to `path` as it passes them."""

    def __init__(self, problem: str, *path: str | int) -> None:
        self.problem = problem
        self.path = list(path)


def shape_error(shape: Shape | None, body: Json) -> Gap | None:
    if not shape:
        return None
    if body is None:
        return Gap("invalid", 400, "The request needs a JSON body.")
    try:
        shape(body)
    except ValidationError as error:
        field = path_text(error.path)[:MAX_VALUE_CHARS]
        subject = f"The field {field}" if field else "The request body"
        return Gap("invalid", 400, f"{subject} {error.problem}.", field)
    return None


def value_that(noun: str, test: Callable[[Json], object]) -> Shape:
    def check(value: Json) -> None:
        if not test(value):
            raise ValidationError(f"must be {noun}")

    return check


def _text(value: Json) -> None:
    if type(value) is not str:
        raise ValidationError("must be a string")


def _amount(value: Json) -> None:
    if amount(value) is None:
        raise ValidationError("must be a whole number, 0 or more")


def one_of(*words: str) -> Shape:
    return value_that(f"one of {', '.join(words)}", words.__contains__)


def or_null(check: Shape) -> Shape:
    return lambda value: None if value is None else check(value)


def object_of(
    fields: Mapping[str, Shape], *, required: tuple[str, ...] = (), others: Shape | None = None
) -> Shape:
    def check(value: Json) -> None:
        if type(value) is not dict:
            raise ValidationError("must be an object")
        for key in required:
            if key not in value:
                raise ValidationError("is required", key)
        for key, item in value.items():
            check_item = fields.get(key, others)
            if check_item and not (check_item is _text and type(item) is str):  # spares most calls
                try:
                    check_item(item)
                except ValidationError as error:
                    error.path.insert(0, key)
                    raise

    return check


def list_of(check_item: Shape, most: int = MAX_COLLECTION_ITEMS) -> Shape:
    def check(value: Json) -> None:
        if type(value) is not list:
            raise ValidationError("must be a list")
        if len(value) > most:
            raise ValidationError(f"must have at most {most} items")
        for index, item in enumerate(value):
            try:
                check_item(item)
            except ValidationError as error:
                error.path.insert(0, index)
                raise

    return check


def under(key: str, check: Shape) -> Shape:
    return object_of({key: check}, required=(key,))


TEXT: Shape = _text
AMOUNT: Shape = _amount
BOOLEAN = value_that("a boolean", lambda value: boolean(value) is not None)
TEXT_OR_NUMBER = value_that("a string or a number", lambda value: type(value) in (str, int, float))
TEXT_MAP = object_of({}, others=_text)


def few_keys(value: Json) -> None:
    if type(value) is dict and len(value) > MAX_EXTRA_SPECS:
        raise ValidationError(f"must have at most {MAX_EXTRA_SPECS} keys")
