"""The portable engine: an interpreter in Python, over cel-python's values and functions.

cel-python's own interpreter is not used. Its has() turns any error into false, its macros take any
value as a condition, nothing bounds its loops, and its errors quote every input.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from celpy import celtypes
from celpy.evaluation import CELEvalError

from webhook.cel.engine import EvaluationError, Program
from webhook.cel.parser import parse
from webhook.cel.portable_functions import FUNCTIONS, TYPES, index, new_map, to_cel, to_plain, truth
from webhook.cel.syntax import Node
from webhook.model import Json
from webhook.model.limits import MAX_ITERATIONS


class _OverBudget(Exception):
    """The step limit was reached. Unlike other errors, && and || do not absorb it."""


class _Interpreter:
    def __init__(self, inputs: Mapping[str, Json]) -> None:
        self.inputs = inputs
        self.converted: dict[str, Any] = dict(TYPES)
        self.scope: dict[str, Any] = {}  # the variables of macros
        self.steps = 0

    def visit(self, node: Node) -> Any:
        """Evaluate a node. cel-python returns some errors as values, and this raises them."""
        try:
            value = self._value(node)
        except (EvaluationError, _OverBudget):
            raise
        except Exception as error:
            raise EvaluationError(str(error)[:200] or type(error).__name__) from None
        if isinstance(value, CELEvalError):
            raise EvaluationError(str(value.args[0])[:200])
        return value

    def _value(self, node: Node) -> Any:
        args = node.args
        match node.kind, node.name:
            case "value" | "verbatim", _:
                return celtypes.UintType(node.value) if node.type == "uint" else to_cel(node.value)
            case "name", name:
                return self._variable(name)
            case "select", name:
                return index(self._map(args[0]), to_cel(name))
            case "has", name:
                return FUNCTIONS["in"](to_cel(name), self._map(args[0]))
            case "list", _:
                return celtypes.ListType([*map(self.visit, args)])
            case "map", _:
                return new_map([*map(self.visit, args)])
            case "macro", _:
                return self._macro(node)
            case "operator", "?:":
                return self.visit(args[1] if truth(self.visit(args[0])) else args[2])
            case "operator", "&&" | "||":
                return _decide(node.name == "||", [partial(self.visit, arg) for arg in args])
            case "method", "quote":  # strings.quote(text)
                args = args[1:]
            case "method", name if (args[0].kind, args[0].name) == ("name", "math"):
                return FUNCTIONS[f"math.{name}"](*map(self.visit, args[1:]))
        return FUNCTIONS[node.name](*map(self.visit, args))

    def _variable(self, name: str) -> Any:
        if name in self.scope:
            return self.scope[name]
        if name not in self.converted:
            if name not in self.inputs:
                raise EvaluationError(f"no value for {name}")
            self.converted[name] = to_cel(self.inputs[name])
        return self.converted[name]

    def _map(self, node: Node) -> Any:
        if not isinstance(value := self.visit(node), celtypes.MapType):
            raise EvaluationError("only a map has fields")
        return value

    def _macro(self, node: Node) -> Any:
        name, items, first, last = node.name, self.visit(node.args[0]), node.args[1], node.args[-1]
        if not isinstance(items, celtypes.ListType | celtypes.MapType):
            raise EvaluationError(f"{name} needs a list or a map")

        def on(item: Any, body: Node) -> Any:
            outer = self.scope
            self.scope = {**outer, node.value: item}
            try:
                return self.visit(body)
            finally:
                self.scope = outer

        counted = self._counted(items)
        if name in ("all", "exists"):
            return _decide(name == "exists", (partial(on, item, first) for item in counted))
        if name != "map" or len(node.args) == 3:
            counted = (item for item in counted if truth(on(item, first)))
        if name == "exists_one":
            return celtypes.BoolType(len(list(counted)) == 1)
        return celtypes.ListType([on(item, last) if name == "map" else item for item in counted])

    def _counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.steps += 1
            if self.steps >= MAX_ITERATIONS:
                raise _OverBudget
            yield item


def _decide(deciding: bool, operands: Iterable[Callable[[], Any]]) -> Any:
    """`||` is true if any operand is, even if another is an error. Likewise `&&` and false."""
    failure = None
    for operand in operands:
        try:
            if truth(operand()) is deciding:
                return celtypes.BoolType(deciding)
        except EvaluationError as error:
            failure = failure or error
    if failure:
        raise failure
    return celtypes.BoolType(not deciding)


def compile_text(text: str, constants: Mapping[str, Json]) -> Program:
    tree = parse(text)

    def run(inputs: dict[str, Json]) -> Any:
        try:
            return to_plain(_Interpreter({**inputs, **constants}).visit(tree))
        except _OverBudget:
            raise EvaluationError("Iteration budget exceeded") from None

    return run
