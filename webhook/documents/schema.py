"""Check a value against a JSON Schema, with errors that read as sentences."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from webhook.documents.validators import mended, validator_of
from webhook.model import Json, did_you_mean, nearest
from webhook.model.text import path_text

_TYPES = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "object": "a map",
    "array": "a list",
    "null": "null",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "multipleOf": "must be a multiple of {}",
    "const": "must be {}",
}
_SIZES = {
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
}


MISSING_KEY = "missing-key"


class SchemaProblem(NamedTuple):
    """One way in which a value does not fit a schema."""

    path: tuple[str | int, ...]
    message: str
    hint: str = ""
    at_key: bool = False  # the key is wrong, not its value
    meant: tuple[str | int, ...] | None = None  # the path that an unknown key is nearest to
    code: str = "invalid-value"
    types: Sequence[str] = ()  # for a value of the wrong type: the types that the schema takes
    keyword: str = ""  # for an invalid value: the keyword that it breaks


class Schema:
    """A schema, ready to check values."""

    def __init__(self, schema: Json, dialect: Any = Draft202012Validator) -> None:
        self._validator = validator_of(schema, mended(dialect))

    def problems(
        self, value: Json, at: tuple[str | int, ...] = (), *, whole: str = "the body"
    ) -> Iterator[SchemaProblem]:
        """Validate `value`. Messages give paths below `at`, and call the root `whole`."""
        return problems_of(self._validator.iter_errors(value), at, whole)


def problems_of(
    found: Iterable[ValidationError], at: tuple[str | int, ...], whole: str
) -> Iterator[SchemaProblem]:
    errors = [cause for error in found for cause in causes(error)]
    errors.sort(key=_order)  # the order of keys in the value or schema must not matter
    return (describe(error, at, whole) for error in errors)


def _order(error: ValidationError) -> tuple[object, ...]:
    path = [(isinstance(step, str), step) for step in error.absolute_path]
    return path, str(error.validator), error.message, str(error.absolute_schema_path)


def causes(error: ValidationError) -> Iterator[ValidationError]:
    """The errors that are most useful to show for one error.

    If it is from anyOf or oneOf, and only one branch takes the value's type, the author probably
    meant that branch, so its errors are given. Otherwise it is the error itself.
    """
    branches: dict[object, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.relative_schema_path[0] if inner.schema_path else 0, []).append(
            inner
        )
    meant = [
        branch
        for branch in branches.values()
        if not any(inner.validator == "type" and not inner.path for inner in branch)
    ]
    if len(meant) != 1:
        yield error
        return
    for inner in meant[0]:
        yield from causes(inner)


def _shown(value: Json) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."


def describe(error: ValidationError, at: tuple[str | int, ...], whole: str) -> SchemaProblem:
    """A validator's error as a sentence about a field."""
    path = (*at, *error.absolute_path)
    subject = path_text(path) or whole
    schema = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties":
        known = schema.get("properties", ())
        inside = f" in {path_text(path[:-1])}" if path[:-1] else ""
        hint = did_you_mean(str(path[-1]), known)
        meant = (*path[:-1], nearest(str(path[-1]), known))
        return SchemaProblem(
            path, f"unknown key {_shown(path[-1])}{inside}", hint, True, meant, "unknown-key"
        )
    if error.validator == "required":
        about = schema.get("properties", {}).get(path[-1])
        hint = about.get("description", "") if isinstance(about, dict) else ""
        return SchemaProblem(path, f"{subject} is required", hint, code=MISSING_KEY)
    complaint, hint = _complaint(error, schema)
    if "propertyNames" in error.absolute_schema_path and isinstance(error.instance, str):
        message = f"the key {_shown(error.instance)} in {subject} {complaint}"
        return SchemaProblem((*path, error.instance), message, hint, at_key=True)
    if error.validator == "type":
        types = (schema["type"],) if isinstance(schema["type"], str) else tuple(schema["type"])
        return SchemaProblem(path, f"{subject} {complaint}", hint, code="wrong-type", types=types)
    return SchemaProblem(path, f"{subject} {complaint}", hint, keyword=str(error.validator))


def _complaint(error: ValidationError, schema: Json) -> tuple[str, str]:
    keyword, value, about = str(error.validator), error.instance, schema.get("description", "")
    limit: Json = error.validator_value
    if keyword == "type":
        return _wrong_type([limit] if isinstance(limit, str) else limit, value, about)
    if keyword in ("anyOf", "oneOf") and error.context:
        if all(inner.validator == "type" and not inner.path for inner in error.context):
            types: list[Json] = [inner.validator_value for inner in error.context]
            names = [name for kind in types for name in ([kind] if isinstance(kind, str) else kind)]
            return _wrong_type(names, value, about)
        closest = describe(best_match(error.context), (), "it")
        return "has none of the allowed forms", about or f"For one of them, {closest.message}."
    if keyword == "enum":
        words = [word for word in limit if isinstance(word, str)]
        hint = did_you_mean(value, words) if isinstance(value, str) else about
        choices = ", ".join(word if isinstance(word, str) else _shown(word) for word in limit)
        return f"must be one of {choices}, not {_shown(value)}", hint
    if keyword in _BOUNDS:
        return f"{_BOUNDS[keyword].format(_shown(limit))}, not {_shown(value)}", about
    if keyword in _SIZES:
        if keyword.startswith("min") and limit == 1:
            return "must not be empty", about
        return f"{_SIZES[keyword].format(limit)}, not {len(value)}", about  # type: ignore[arg-type]
    if keyword == "pattern":
        return f"must match {limit}, and {_shown(value)} does not", about
    if keyword == "format":
        return f"must be in the format {limit}, and {_shown(value)} is not", about
    if keyword == "uniqueItems":
        return "must not repeat an item", about
    if keyword in ("not", "None"):
        return "is not allowed", about
    if keyword == "oneOf":
        return "has more than one of the allowed forms", about
    return f"is not valid: {error.message[:200]}", about


def _wrong_type(names: list[str], value: Json, about: str) -> tuple[str, str]:
    if names == ["string"] and isinstance(value, bool | int | float):
        text = _shown(value)
        return f'must be the string "{text}", not {text}', "Put it in quotes."
    wanted = " or ".join(_TYPES.get(name, name) for name in dict.fromkeys(names))
    if "array" in names and isinstance(value, str):
        about = f"Write it as a list: [{value[:60]}]"
    return f"must be {wanted}, not {_shown(value)}", about
