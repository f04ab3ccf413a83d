"""JSON Schema validators whose patterns run on RE2, and whose errors name the key at fault."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from webhook.documents.formats import FORMATS
from webhook.model import Json
from webhook.model.patterns import searcher

# By the part of `$schema` that names a draft. People write the rest of that URL in several ways.
_DIALECTS = {
    "draft-04": validators.Draft4Validator,
    "draft-06": validators.Draft6Validator,
    "draft-07": validators.Draft7Validator,
    "draft/2019-09": validators.Draft201909Validator,
    "draft/2020-12": Draft202012Validator,
}
_SCHEMA_URL = re.compile(r"https?://json-schema\.org/(.+)/schema#?")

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


def as_re2(pattern: str) -> str:
    """Convert a pattern from ECMAScript's syntax, which JSON Schema uses, to RE2's.

    They differ in the escapes for a Unicode code point and for a Unicode category.
    """

    def respelt(escape: re.Match[str]) -> str:
        if escape[2]:
            return f"\\{escape[2]}{{{_CATEGORIES.get(escape[3], escape[3])}}}"
        return f"\\x{{{escape[1]}}}" if escape[1] else escape[0]

    return _ESCAPE.sub(respelt, pattern) if "\\" in pattern else pattern


def declared_dialect(schema: Json) -> Any:
    """The library's validator for a schema's $schema: 2020-12's if it has none, None if unknown."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    url = _SCHEMA_URL.fullmatch(schema["$schema"])
    return _DIALECTS.get(url[1]) if url else None


def validator_of(schema: Json, kind: Any) -> Any:
    """A validator of this class, which checks formats and never fetches a `$ref`."""
    if isinstance(schema, dict):  # `$schema` would select the stock validator at `$ref: "#"`
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return kind(schema, registry=Registry(), format_checker=FORMATS)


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


def _enum(_: Any, choices: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    """Check `enum`, faster than the library does for a long list.

    Only a string can be tested with `in` alone, because Python takes true to equal 1.
    """
    if isinstance(value, str):
        is_among = value in choices
    else:
        is_among = any(_hashable(each) == _hashable(value) for each in choices if each == value)
    if not is_among:
        yield ValidationError("enum")


def _unique_items(_: Any, is_on: bool, value: Json, schema: Json) -> Iterator[ValidationError]:
    """Check `uniqueItems` by hashing. The library compares every pair, which can take seconds."""
    if is_on and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("uniqueItems")


def _hashable(value: Json) -> Hashable:
    """A hashable form that is equal when JSON Schema says so: 1 equals 1.0, but not true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


def _unevaluated_properties(
    validator: Any, subschema: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    """Check `unevaluatedProperties` with RE2. The library would use `re`, which can backtrack."""
    if isinstance(value, dict):
        others = {key: terms for key, terms in schema.items() if key != "unevaluatedProperties"}
        named = dict.fromkeys(_evaluated_keys(validator, value, others), True)
        yield from Draft202012Validator.VALIDATORS["unevaluatedProperties"](
            validator, subschema, value, {"properties": named, "unevaluatedProperties": subschema}
        )


def _evaluated_keys(validator: Any, value: Json, schema: Json) -> Iterator[str]:
    """The keys of `value` that are checked by the schema, or by a subschema that `value` fits."""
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
def mended(dialect: Any) -> Any:
    """The library's validator class for a draft, with the keywords of this module."""
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": _unevaluated_properties,
        "properties": _properties,
        "required": _required,
        "enum": _enum,
        "uniqueItems": _unique_items,
    }
    known = {name: keyword for name, keyword in keywords.items() if name in dialect.VALIDATORS}
    return validators.extend(dialect, known)  # type: ignore[no-untyped-call]
