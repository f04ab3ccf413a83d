"""One language, CEL with the extensions that Kubernetes users know, on two engines.

An expression goes through `parse`, `check` and `lower`, and an Engine compiles the result.
"""

from webhook.cel.checker import check
from webhook.cel.engine import Engine, EvaluationError, Program, open_engine
from webhook.cel.lowering import Bindings, lower
from webhook.cel.parser import parse
from webhook.cel.syntax import ExpressionError, Node

__all__ = [
    "Bindings",
    "Engine",
    "EvaluationError",
    "ExpressionError",
    "Node",
    "Program",
    "check",
    "lower",
    "open_engine",
    "parse",
]
