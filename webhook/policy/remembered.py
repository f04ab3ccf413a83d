"""The results of an operation's rules, kept for calls that give them the same inputs.

Calls differ in names and ids, but rules mostly read flavors, images, sizes and roles, which repeat.
An expression is pure, so a kept result is never stale.
"""

from typing import Any

import orjson

from webhook.cel import EvaluationError
from webhook.cel.engine import Program
from webhook.cel.printer import input_name
from webhook.model import Json

MAX_RESULTS = 512  # of one expression
MAX_KEY_BYTES = 2048

# These never repeat, so a result is kept only if it can be had without them.
_BODY, _NOW = input_name("request.body"), input_name("now")
_NOT_KEPT = object()


def remembering(program: Program) -> Program:
    """Its results are shared, so they must not be changed."""
    results: dict[bytes, Any] = {}

    def run(inputs: dict[str, Json]) -> Any:
        steady = inputs.copy()
        steady.pop(_BODY, None)
        steady.pop(_NOW, None)
        try:
            key = orjson.dumps(steady)
        except TypeError:  # such as a huge integer, which the engine will refuse too
            return program(inputs)
        if (result := results.get(key)) is None:
            if len(key) > MAX_KEY_BYTES:
                return program(inputs)
            if len(results) >= MAX_RESULTS:
                results.clear()
            try:
                result = results[key] = program(steady)  # reading an absent input is an error
            except EvaluationError:
                result = results[key] = _NOT_KEPT
        return program(inputs) if result is _NOT_KEPT else result

    return run
