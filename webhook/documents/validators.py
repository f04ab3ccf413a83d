"""JSON Schema validators whose patterns run on RE2, and whose errors name the key at fault."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry

from webhook.model import Json
from webhook.model.patterns import searcher

# At the top of a schema, this asks for the dialect in its $schema, and for `format` to be checked.
# The first release did neither, and its verdicts must stay.
AS_WRITTEN = "x-as-written"

# A fixed list, since the library checks other formats only if some package happens to be installed.
FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])

_CATEGORIES = {
    "Letter": "L",
    "Uppercase_Letter": "Lu",
    "Lowercase_Letter": "Ll",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
}
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([pP])\{(\w+)\}|.)", re.S)
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.A | re.I)
_HOST_NAME = re.compile(r"(?!.{254})((?!-)[a-z0-9-]{1,63}(?<!-)(\.(?!\Z)|\Z))+", re.A | re.I)


@FORMATS.checks("date-time", raises=ValueError)
def _is_date_time(value: object) -> bool:
    if not isinstance(value, str):
        return True
    return bool(_DATE_TIME.fullmatch(value) and datetime.fromisoformat(value.upper()))


@FORMATS.checks("hostname")
def _is_host_name(value: object) -> bool:
    return not isinstance(value, str) or bool(_HOST_NAME.fullmatch(value))


def as_re2(pattern: str) -> str:
    """JSON Schema's patterns are ECMAScript's, which spell two kinds of escape differently."""

    def respelt(escape: re.Match[str]) -> str:
        if escape[2]:
            return f"\\{escape[2]}{{{_CATEGORIES.get(escape[3], escape[3])}}}"
        return f"\\x{{{escape[1]}}}" if escape[1] else escape[0]

    return _ESCAPE.sub(respelt, pattern) if "\\" in pattern else pattern


def declared_dialect(schema: Json) -> Any:
    """The library's validator for a schema's $schema: 2020-12's if it has none, None if unknown."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    with suppress(ValueError):
        found = validators.validator_for(schema, default=None)  # type: ignore[arg-type]
        return None if found is validators.Draft3Validator else found
    return None


def dialect_of(schema: Json) -> Any:
    """The library's validator for the dialect that a schema is read in."""
    return (is_as_written(schema) and declared_dialect(schema)) or Draft202012Validator


def is_as_written(schema: Json) -> bool:
    return isinstance(schema, dict) and schema.get(AS_WRITTEN) is True


def validator_of(schema: Json) -> Any:
    kind, formats = _mended(dialect_of(schema)), FORMATS if is_as_written(schema) else None
    if isinstance(schema, dict):  # `$schema` would select the stock validator at `$ref: "#"`
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return kind(schema, registry=Registry(), format_checker=formats)


def _searcher(pattern: str) -> Callable[[str], object]:
    return searcher(as_re2(pattern))


def _pattern(_: Any, pattern: str, value: Json, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _searcher(pattern)(value):
        yield ValidationError("pattern")


def _pattern_properties(
    validator: Any, patterns: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    for pattern, subschema in patterns.items() if isinstance(value, dict) else ():
        for key in filter(_searcher(pattern), value):
            yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _additional_properties(
    validator: Any, subschema: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value if isinstance(value, dict) else ():
        if key in named or any(_searcher(pattern)(key) for pattern in patterns):
            continue
        if subschema is False:
            yield ValidationError("additional", path=[key])
        else:
            yield from validator.descend(value[key], subschema, path=key)


def _properties(
    validator: Any, properties: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    """Replaces the library's version, which omits the path of a key whose schema is `false`."""
    for key, subschema in properties.items() if isinstance(value, dict) else ():
        if key in value:
            subschema = {"not": {}} if subschema is False else subschema
            yield from validator.descend(value[key], subschema, path=key, schema_path=key)


def _required(_: Any, keys: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    for key in keys if isinstance(value, dict) else ():
        if key not in value:
            yield ValidationError("required", path=[key])


def _unevaluated_properties(
    validator: Any, subschema: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    """The library's version would run `patternProperties` on Python's `re`, which backtracks."""
    if isinstance(value, dict):
        others = {key: terms for key, terms in schema.items() if key != "unevaluatedProperties"}
        named = dict.fromkeys(_evaluated_keys(validator, value, others), True)
        yield from Draft202012Validator.VALIDATORS["unevaluatedProperties"](
            validator, subschema, value, {"properties": named, "unevaluatedProperties": subschema}
        )


def _evaluated_keys(validator: Any, value: Json, schema: Json) -> Iterator[str]:
    """The keys that a schema, and those of its subschemas that hold, say something about."""
    if not isinstance(schema, dict):
        return

    def holds(subschema: Json, item: Json = value) -> bool:
        return next(validator.descend(item, subschema), None) is None

    patterns = [_searcher(pattern) for pattern in schema.get("patternProperties", ())]
    rests = [schema[k] for k in ("additionalProperties", "unevaluatedProperties") if k in schema]
    for key, item in value.items():
        is_named = key in schema.get("properties", ()) or any(match(key) for match in patterns)
        if is_named or any(holds(rest, item) for rest in rests):
            yield key
    parts = [part for k in ("allOf", "anyOf", "oneOf") for part in schema.get(k, ()) if holds(part)]
    parts += [part for key, part in schema.get("dependentSchemas", {}).items() if key in value]
    if "if" in schema:
        parts += [schema["if"], schema.get("then")] if holds(schema["if"]) else [schema.get("else")]
    for part in parts:
        yield from _evaluated_keys(validator, value, part)
    for keyword in {"$ref", "$dynamicRef"} & schema.keys():
        found = validator._resolver.lookup(schema[keyword])
        there = validator.evolve(schema=found.contents, _resolver=found.resolver)
        yield from _evaluated_keys(there, value, found.contents)


@cache
def _mended(dialect: Any) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": _unevaluated_properties,
        "properties": _properties,
        "required": _required,
    }
    known = {name: keyword for name, keyword in keywords.items() if name in dialect.VALIDATORS}
    return validators.extend(dialect, known)  # type: ignore[no-untyped-call]
