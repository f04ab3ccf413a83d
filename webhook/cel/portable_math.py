"""CEL's math extension, which cel-python lacks, on its values."""

import math
import operator
from collections.abc import Callable
from typing import Any

from celpy import celtypes

_BITS = 64
_ALL_BITS = 2**_BITS - 1


def _rounding(to_whole: Callable[[float], int]) -> Callable[[Any], float]:
    def apply(number: Any) -> float:
        number = float(number)
        return math.copysign(to_whole(number), number) if math.isfinite(number) else number

    return apply


def _away_from_zero(number: float) -> int:
    """Python's own `round` takes a half to the even side."""
    fraction, whole = math.modf(abs(number))
    return int(whole) + (fraction >= 0.5)


def _in_own_type(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """cel-python's integers raise an error on overflow."""
    return lambda number: type(number)(
        function(float(number) if isinstance(number, float) else int(number))
    )


def _sign(number: float) -> float:
    return number if math.isnan(number) else (number > 0) - (number < 0)


def _on_bits(function: Callable[..., int]) -> Callable[..., Any]:
    """Work on an integer's 64 bits, so that a shift to the right never extends its sign."""

    def apply(first: Any, *rest: Any) -> Any:
        bits = function(int(first) & _ALL_BITS, *map(int, rest)) & _ALL_BITS
        is_negative = type(first) is celtypes.IntType and bits >> (_BITS - 1)
        return type(first)(bits - 2**_BITS if is_negative else bits)

    return apply


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "math.ceil": _rounding(math.ceil),
    "math.floor": _rounding(math.floor),
    "math.round": _rounding(_away_from_zero),
    "math.trunc": _rounding(math.trunc),
    "math.abs": _in_own_type(abs),
    "math.sign": _in_own_type(_sign),
    "math.sqrt": lambda number: math.nan if float(number) < 0 else math.sqrt(number),
    "math.isInf": math.isinf,
    "math.isNaN": math.isnan,
    "math.isFinite": math.isfinite,
    "math.bitAnd": _on_bits(operator.and_),
    "math.bitOr": _on_bits(operator.or_),
    "math.bitXor": _on_bits(operator.xor),
    "math.bitNot": _on_bits(operator.invert),
    "math.bitShiftLeft": _on_bits(lambda bits, count: bits << min(count, _BITS)),
    "math.bitShiftRight": _on_bits(operator.rshift),
}
