"""A rule's JSON Schema, ready to check a caller's body.

Unlike a check of the operator's files, this one is bounded in its work, and it never takes a mask
for the secret that it hides.
"""

import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

import orjson
from jsonschema import ValidationError, validators

from webhook.cel import EvaluationError
from webhook.cel.mask_guards import equal
from webhook.documents.schema import Schema, SchemaProblem, problems_of
from webhook.documents.validators import mended, validator_of
from webhook.model import Json
from webhook.model.limits import MAX_SCHEMA_STEPS
from webhook.model.masks import holds_mask, is_masked, is_masked_number, masks_in
from webhook.policy.masked_reads import MaskedValueError
from webhook.policy.schema_rules import dialect_of

_MAX_ERRORS = 100  # several times as many as a verdict shows
_STEPS_OF_AN_ERROR = 3  # building an error takes about as long as checking three keywords
# The cost, in steps, of the keywords that are slower than the rest. Any other costs one step.
_STEPS = {"$ref": 2, "$dynamicRef": 2, "unevaluatedProperties": 4}

_steps: ContextVar[int] = ContextVar("steps")


class RuleSchema(Schema):
    def __init__(self, schema: Json) -> None:
        dialect = dialect_of(schema)
        super().__init__(schema, dialect)
        # A check can stop early. Keys are sorted so that it stops at the same place in a replay.
        in_order = json.loads(json.dumps(schema, sort_keys=True))
        self._guarded = validator_of(in_order, _with_guards(dialect))

    def problems_in_body(self, body: Json) -> Iterator[SchemaProblem]:
        """Raises EvaluationError if the check cannot be finished and has found no problem."""
        body = orjson.loads(orjson.dumps(body, option=orjson.OPT_SORT_KEYS))
        errors: list[ValidationError] = []
        _steps.set(0)
        try:
            for error in self._guarded.iter_errors(body):
                errors.append(error)
                if len(errors) == _MAX_ERRORS:
                    break
        except _NeedsSecret as stop:
            if not errors:
                paths = [path for path, mask in masks_in(body) if mask is stop.args[0]]
                raise MaskedValueError(paths) from None
        except EvaluationError:
            if not errors:
                raise
        return problems_of(errors, (), "the body")


class _NeedsSecret(Exception):
    """Raised with a mask whose secret the schema would have to read.

    It is not a ValidationError, because `not` or `if` could turn one of those into a pass.
    """


def _spend(steps: int) -> None:
    _steps.set(spent := _steps.get() + steps)
    if spent > MAX_SCHEMA_STEPS:
        raise EvaluationError(f"the schema needs over {MAX_SCHEMA_STEPS} steps for this body")


# Each function below is given a value and what the schema says under a keyword. It returns the mask
# that keeps the keyword from being checked, or something false if there is none.


def _if_masked(value: Json, terms: Json) -> object:
    return is_masked(value) and value


def _if_masked_number(value: Json, terms: Json) -> object:
    return is_masked_number(value) and value


def _if_may_be_among(value: Json, choices: Json) -> object:
    if not holds_mask(value):
        return None
    _spend(len(choices))
    results = (equal(value, choice) for choice in choices)
    return next((result for result in results if isinstance(result, str)), None)


def _if_may_repeat(items: Json, is_on: Json) -> object:
    if not (is_on and isinstance(items, list)):
        return None
    masked = [item for item in items if holds_mask(item)]
    for item, other in _pairs(masked, items):
        _spend(1)
        if isinstance(result := equal(item, other), str):
            return result
    return None


def _pairs(masked: list[Json], items: list[Json]) -> Iterator[tuple[Json, Json]]:
    return ((item, other) for item in masked for other in items if other is not item)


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
        find_mask, validate = _GUARDS.get(keyword), plain.VALIDATORS[keyword]

        def check(validator: Any, terms: Json, value: Json, schema: Json) -> Iterator[Any]:
            is_search = keyword == "patternProperties" and isinstance(value, dict)
            _spend(len(terms) * len(value) if is_search else _STEPS.get(keyword, 1))
            if find_mask and (mask := find_mask(value, terms)):
                raise _NeedsSecret(mask)
            for error in validate(validator, terms, value, schema) or ():
                # Count an error only where it is made, and not again as it passes upward.
                _spend(0 if error.schema_path else _STEPS_OF_AN_ERROR)
                yield error

        return check

    keywords = {name: guarded(name) for name in plain.VALIDATORS}
    return validators.extend(plain, keywords)  # type: ignore[no-untyped-call]
