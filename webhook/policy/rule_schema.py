"""A rule's JSON Schema, ready to check a body that may hold masked values."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import orjson
from jsonschema import ValidationError, validators

from webhook.cel.mask_guards import equal
from webhook.documents.schema import Schema, SchemaProblem, problems_of
from webhook.documents.validators import mended, validator_of
from webhook.model import Json
from webhook.model.masks import holds_mask, is_masked, is_masked_number, masks_in
from webhook.policy.masked_reads import MaskedValueError
from webhook.policy.schema_rules import dialect_of


class RuleSchema(Schema):
    def __init__(self, schema: Json) -> None:
        self._schema, self._dialect = schema, dialect_of(schema)
        super().__init__(schema, self._dialect)

    def problems_in_body(self, body: Json) -> Iterator[SchemaProblem]:
        """Raises MaskedValueError if the result depends on the content of a masked value."""
        if not holds_mask(body):
            return self.problems(body)
        body = _with_sorted_keys(body)
        try:
            return problems_of(self._guarded, body, (), "the body")
        except _NeedsSecret as error:
            paths = [path for path, mask in masks_in(body) if mask is error.args[0]]
            raise MaskedValueError(paths) from None

    @cached_property
    def _guarded(self) -> Any:
        return validator_of(_with_sorted_keys(self._schema), _with_guards(self._dialect))


class _NeedsSecret(Exception):
    """Holds a mask. It is not a ValidationError, which `not` or `if` would turn into a pass."""


def _with_sorted_keys(value: Json) -> Json:
    """A validator may stop before it comes to a mask, so the order must be the same in a replay."""
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


# Each of these is given a value and a keyword's terms, and gives the mask that it cannot judge.


def _if_masked(value: Json, terms: Json) -> object:
    return is_masked(value) and value


def _if_masked_number(value: Json, terms: Json) -> object:
    return is_masked_number(value) and value


def _if_may_be_among(value: Json, choices: Json) -> object:
    results = (equal(value, choice) for choice in choices) if holds_mask(value) else ()
    return next((result for result in results if isinstance(result, str)), None)


def _if_may_repeat(items: Json, is_on: Json) -> object:
    if not (is_on and isinstance(items, list)):
        return None
    masked = [item for item in items if holds_mask(item)]
    for count, (item, other) in enumerate(_pairs(masked, items)):
        if count >= _MAX_COMPARISONS:
            return next(masks_in(item))[1]
        if isinstance(result := equal(item, other), str):
            return result
    return None


def _pairs(masked: list[Json], items: list[Json]) -> Iterator[tuple[Json, Json]]:
    return ((item, other) for item in masked for other in items if other is not item)


_MAX_COMPARISONS = 1000  # beyond this, a list with masked items is refused rather than searched
_GUARDS: dict[str, Callable[[Json, Json], object]] = {
    **dict.fromkeys(("pattern", "format"), _if_masked),
    **dict.fromkeys(("type", "minLength", "maxLength", "multipleOf"), _if_masked_number),
    **dict.fromkeys(("minimum", "maximum"), _if_masked_number),
    **dict.fromkeys(("exclusiveMinimum", "exclusiveMaximum"), _if_masked_number),
    "enum": _if_may_be_among,
    "const": lambda value, constant: _if_may_be_among(value, [constant]),
    "uniqueItems": _if_may_repeat,
}


@cache
def _with_guards(dialect: Any) -> Any:
    plain = mended(dialect)

    def guarded(keyword: str) -> Callable[..., Iterator[ValidationError]]:
        def check(validator: Any, terms: Json, value: Json, schema: Json) -> Any:
            if mask := _GUARDS[keyword](value, terms):
                raise _NeedsSecret(mask)
            return plain.VALIDATORS[keyword](validator, terms, value, schema)

        return check

    keywords = {name: guarded(name) for name in _GUARDS if name in plain.VALIDATORS}
    return validators.extend(plain, keywords)  # type: ignore[no-untyped-call]
