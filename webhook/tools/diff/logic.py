"""Formulas and terms. Whatever is already known stays a Python bool, which costs z3 nothing."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import z3

Term: TypeAlias = Any  # z3 has no type annotations
Formula: TypeAlias = Any  # a bool, or a term of z3's sort Bool

# Times are in microseconds. For strings, see texts.py.
SORTS = {"bool": z3.BoolSort, "string": z3.RealSort, "double": z3.RealSort} | dict.fromkeys(
    ("int", "timestamp", "duration"), z3.IntSort
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MAX_CHARACTER = "\U0002ffff"  # in z3's strings


class Untranslatable(Exception):
    """There is no exact formula for this."""


def and_(*parts: Formula) -> Formula:
    return _joined(parts, z3.Z3_mk_and, neutral=True)


def or_(*parts: Formula) -> Formula:
    return _joined(parts, z3.Z3_mk_or, neutral=False)


def not_(part: Formula) -> Formula:
    if isinstance(part, bool):
        return not part
    return z3.BoolRef(z3.Z3_mk_not(part.ctx_ref(), part.ast), part.ctx)


def is_negation(one: Formula, other: Formula) -> bool:
    """Whether `other` is plainly `not_(one)`."""
    if isinstance(one, bool) or isinstance(other, bool):
        return isinstance(one, bool) and other is (not one)
    return bool(z3.is_not(other) and other.arg(0).eq(one))


def implies(condition: Formula, consequence: Formula) -> Formula:
    return or_(not_(condition), consequence)


def _joined(parts: tuple[Formula, ...], join: Any, *, neutral: bool) -> Formula:
    """By z3's C interface, since And and Or spend ten times as long on checking their arguments."""
    rest = [part for part in parts if part is not neutral]
    if any(isinstance(part, bool) for part in rest):
        return not neutral
    if len(rest) < 2:
        return rest[0] if rest else neutral
    context, operands = rest[0].ctx, (z3.Ast * len(rest))(*(part.ast for part in rest))
    return z3.BoolRef(join(context.ref(), len(rest), operands), context)


@lru_cache(maxsize=4096, typed=True)
def _literal(value: Any) -> Term:
    match value:
        case bool():
            return value
        case int():
            return z3.IntVal(value)
        case float() if value - value == 0:  # neither NaN nor infinite
            return z3.RealVal(Fraction(value))
        case datetime():
            return z3.IntVal((value - _EPOCH) // _MICROSECOND)
        case timedelta():
            return z3.IntVal(value // _MICROSECOND)
    raise Untranslatable


def literal(value: Any) -> Term:
    """For any scalar but a string."""
    if isinstance(value, list | dict):
        raise Untranslatable
    return _literal(value)


def spelling_of(text: str) -> Term:
    if max(text, default="") > _MAX_CHARACTER:
        raise Untranslatable
    return z3.StringVal(text.replace("\\", "\\u{5c}"))


def plain(model: Any, term: Term, kind: str) -> Any:
    """A term's value in a model. The inverse of `literal`."""
    value: Term = term if isinstance(term, bool) else model.eval(term, model_completion=True)
    match kind:
        case "bool":
            return value is True or z3.is_true(value)
        case "double":
            return float(value.as_fraction())
        case "timestamp":
            return _EPOCH + value.as_long() * _MICROSECOND
        case "duration":
            return value.as_long() * _MICROSECOND
    return value.as_long()
