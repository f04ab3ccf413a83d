"""The native engine: cel-expr-python, Google's C++ runtime."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings

from webhook.cel import standard
from webhook.cel.engine import EvaluationError, Program
from webhook.cel.signatures import Signature
from webhook.cel.types import type_name
from webhook.model import Json


def _declare(name: str, function: Callable[..., Any], table: list[Signature]) -> Any:
    # At run time a dyn parameter matches no value, so each type gets an overload of its own.
    overloads = dict.fromkeys(
        tuple(type_name(kind).partition(" ")[0].upper() for kind in wanted) for wanted, _ in table
    )
    return cel.FunctionDecl(
        name,
        [
            cel.Overload(
                f"{name}_{number}",
                cel.Type.DYN,
                [getattr(cel.Type, kind) for kind in kinds],
                impl=function,
            )
            for number, kinds in enumerate(overloads)
        ],
    )


_STATUS_CODE = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")
_ERROR = cel.Type.ERROR
_ENVIRONMENT = cel.NewEnv(
    extensions=[ext_math.ExtMath(), ext_strings.ExtStrings()],
    functions=[_declare(*function) for function in standard.functions()],
)


def _failure(text: object) -> EvaluationError:
    return EvaluationError(_STATUS_CODE.sub("", str(text).partition("\n")[0])[:200])


def compile_text(text: str, constants: Mapping[str, Json]) -> Program:
    try:
        evaluate = _ENVIRONMENT.compile(text, disable_check=True).eval
    except RuntimeError as error:
        raise _failure(error) from None

    def run(inputs: dict[str, Json]) -> Any:
        try:
            result = evaluate(None, {**inputs, **constants} if constants else inputs)
            value = result.plain_value()
        except Exception as error:  # over its iteration budget, or given a value that it refuses
            raise _failure(error) from None
        if type(value) is str and result.type() == _ERROR:  # errors are returned, not raised
            raise _failure(value)
        return value

    return run
