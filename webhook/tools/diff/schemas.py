"""Whether a value fits a JSON Schema, as a formula."""

import json
from functools import partial

import z3
from jsonschema import Draft202012Validator

from webhook.documents.validators import as_re2, declared_dialect
from webhook.model import Json
from webhook.tools.diff import masks, patterns
from webhook.tools.diff.encoder import Encoder
from webhook.tools.diff.functions import equal, look_up
from webhook.tools.diff.logic import Formula, Untranslatable, and_, implies, literal, not_, or_
from webhook.tools.diff.values import Known, Value, kind_of, term_of

_NOTES = ("title", "description", "default", "examples", "$comment", "$schema")
_KINDS = {"object": "map", "array": "list", "boolean": "bool", "integer": "int", "number": "int"}
_SIZED = {"Length": "string", "Items": "list", "Properties": "map"}
_ON_NUMBERS = ("type", "minLength", "maxLength", "minimum", "maximum")
_READS_CONTENT = (
    *_ON_NUMBERS, "pattern", "format", "enum", "const", "uniqueItems",
    "multipleOf", "exclusiveMinimum", "exclusiveMaximum",
)  # fmt: skip
# The meaning of these depends on the rest of the schema.
_ENTANGLED = ('"$ref"', '"$dynamicRef"', '"unevaluated', '"patternProperties"', '"prefixItems"')


def fits(encoder: Encoder, schema: Json, value: Value) -> Formula:
    text = json.dumps(schema, sort_keys=True)
    is_older_draft = declared_dialect(schema) not in (None, Draft202012Validator)
    if is_older_draft or any(keyword in text for keyword in _ENTANGLED):
        return _opaque(encoder, schema, value)
    return _fits(encoder, schema, value)


def _opaque(encoder: Encoder, schema: Json, value: Value) -> Formula:
    name, *terms = encoder.named(json.dumps(schema, sort_keys=True), [value])
    return encoder.space.unknown(name, "bool", terms)


def _fits(encoder: Encoder, schema: Json, value: Value) -> Formula:
    if isinstance(schema, bool):
        return schema
    checks = []
    for present, case in encoder.space.cases(value):
        for keyword in sorted(schema.keys() - set(_NOTES)):
            try:
                check = keyword.startswith("x-") or _check(encoder, schema, keyword, case)
            except Untranslatable:
                check = _opaque(encoder, {"": keyword, **schema}, case)
            is_refused = encoder.with_masks and _needs_a_secret(
                encoder, keyword, schema[keyword], case
            )
            checks.append(implies(present, and_(check, not_(is_refused))))
    return and_(*checks)


def _needs_a_secret(encoder: Encoder, keyword: str, terms: Json, value: Value) -> Formula:
    """Whether a keyword meets a masked value that it cannot judge. The body is then refused."""
    space = encoder.space
    if keyword in ("pattern", "format", "enum", "const"):
        return masks.is_masked(value)  # for the last two, a mask is at best none of the choices
    if keyword in _ON_NUMBERS:
        return masks.is_masked_number(space, value)
    if keyword not in ("not", "anyOf") or space.for_example:
        return False
    # These two would turn the refusal of a part into a pass.
    text = json.dumps(terms)
    if not any(f'"{each}"' in text for each in _READS_CONTENT):
        return False
    may_meet_one = kind_of(value) in ("list", "map") or masks.is_masked(value)
    return and_(may_meet_one, _opaque(encoder, {"needs a secret": {keyword: terms}}, value))


def _check(encoder: Encoder, schema: Json, keyword: str, value: Value) -> Formula:
    space, terms, kind = encoder.space, schema[keyword], kind_of(value)
    fit, get = partial(_fits, encoder), partial(look_up, space, value)
    match keyword:
        case "type":
            names = [terms] if isinstance(terms, str) else terms
            if kind == "double":
                return "number" in names or ("integer" in names and z3.IsInt(term_of(value)))
            return kind in [_KINDS.get(name, name) for name in names]
        case "enum" | "const":
            choices = terms if keyword == "enum" else [terms]
            return or_(*(equal(space, value, Known(choice)) for choice in choices))
        case "allOf" | "anyOf":
            return (and_ if keyword == "allOf" else or_)(*(fit(part, value) for part in terms))
        case "not":
            return not_(fit(terms, value))
        case "required":
            return kind != "map" or and_(*(not_(get(Known(key)).error) for key in terms))
        case "properties":
            found = [(get(Known(key)), part) for key, part in terms.items() if kind == "map"]
            return and_(*(or_(item.error, fit(part, item.value)) for item, part in found))
        case "additionalProperties" | "propertyNames" | "items":

            def misfit(item: Value) -> Formula:
                if keyword != "additionalProperties":
                    return not_(fit(terms, item))
                named = (equal(space, item, Known(key)) for key in schema.get("properties", ()))
                return not_(or_(*named, fit(terms, get(item).value)))

            applies = kind == ("list" if keyword == "items" else "map")
            return not applies or not_(space.exists(space.items(value), misfit))
        case "pattern":
            return kind != "string" or z3.InRe(
                space.texts.spelt(space.term(value)), patterns.searched(as_re2(terms))
            )
        case "minimum" | "maximum":
            return kind not in ("int", "double") or _within(keyword, term_of(value), terms)
        case _ if keyword[:3] in ("min", "max") and keyword[3:] in _SIZED:
            if kind != _SIZED[keyword[3:]]:
                return True
            size = (
                z3.Length(space.texts.spelt(space.term(value)))
                if kind == "string"
                else space.size(value)
            )
            return _within(keyword, size, terms)
    raise Untranslatable


def _within(keyword: str, term: Json, limit: float) -> Formula:
    return term >= literal(limit) if keyword.startswith("min") else term <= literal(limit)
