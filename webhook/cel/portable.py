"""The portable engine: cel-python's interpreter, made strict where it would hide an error.

As shipped, its has() turns any error into false, its macros take any value as a condition,
&& and || evaluate both sides, nothing bounds its loops, and its errors quote every input.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from celpy import celtypes
from celpy.evaluation import Activation, CELEvalError, Evaluator
from lark import Tree

from webhook.cel.engine import EvaluationError, Program
from webhook.cel.parser import grammar_tree
from webhook.cel.portable_functions import FUNCTIONS, TYPES, index, to_cel, to_plain, truth
from webhook.cel.syntax import MACROS
from webhook.model import Json
from webhook.model.limits import MAX_ITERATIONS

_ACTIVATION = Activation(functions=FUNCTIONS)


class _OverBudget(Exception):
    """The step limit was reached. Unlike other errors, && and || do not absorb it."""


class _Interpreter(Evaluator):
    def __init__(self, tree: Any, inputs: Mapping[str, Json]) -> None:
        super().__init__(tree, _ACTIVATION)
        self.inputs = inputs
        self.scope: dict[str, Any] = dict(TYPES)
        self.steps = 0

    def visit(self, tree: Any) -> Any:
        """Raise errors, rather than pass them along as values."""
        try:
            value = getattr(self, tree.data)(tree)
        except (EvaluationError, _OverBudget):
            raise
        except Exception as error:
            raise EvaluationError(str(error)[:200] or type(error).__name__) from None
        if isinstance(value, CELEvalError):
            raise EvaluationError(str(value.args[0])[:200])
        return value

    def visit_children(self, tree: Any) -> Any:
        return [self.visit(child) if isinstance(child, Tree) else child for child in tree.children]

    def __getattr__(self, name: str) -> Any:
        return self.visit_children  # an operator's node, which only holds its left operand

    def ident(self, tree: Any) -> Any:
        name = str(tree.children[0])
        if name not in self.scope:
            if name not in self.inputs:
                raise EvaluationError(f"no value for {name}")
            self.scope[name] = to_cel(self.inputs[name])
        return self.scope[name]

    def list_lit(self, tree: Any) -> Any:
        return self.primary(Tree("primary", [tree]))

    map_lit = list_lit

    def ident_arg(self, tree: Any) -> Any:
        name, *rest = tree.children
        if name == "has":
            target, key = rest[0].children[0].children
            return FUNCTIONS["_in_"](to_cel(str(key)), self._map(target))
        return FUNCTIONS[name](*self.visit(rest[0]))

    def _map(self, tree: Any) -> Any:
        if not isinstance(value := self.visit(tree), celtypes.MapType):
            raise EvaluationError("only a map has fields")
        return value

    def member_dot(self, tree: Any) -> Any:
        return index(self._map(tree.children[0]), to_cel(str(tree.children[1])))

    def member_index(self, tree: Any) -> Any:
        return index(*self.visit_children(tree))

    def expr(self, tree: Any) -> Any:
        condition, yes, no = tree.children
        return self.visit(yes if truth(self.visit(condition)) else no)

    def conditionalor(self, tree: Any) -> Any:
        return _decide(True, self._operands(tree))

    def conditionaland(self, tree: Any) -> Any:
        return _decide(False, self._operands(tree))

    def _operands(self, tree: Any) -> list[Callable[[], Any]]:
        kind, operands = tree.data, []
        while tree.data == kind:
            tree, last = tree.children
            operands.append(last)
        return [partial(self.visit, operand) for operand in (tree, *reversed(operands))]

    def member_dot_arg(self, tree: Any) -> Any:
        target, name, *rest = tree.children
        arguments = rest[0].children if rest else []
        if name in MACROS:
            return self._macro(name, self.visit(target), arguments)
        targets = [] if name == "quote" else [target]  # strings.quote(text)
        return FUNCTIONS[name](*map(self.visit, [*targets, *arguments]))

    def _macro(self, name: str, items: Any, arguments: list[Any]) -> Any:
        if not isinstance(items, celtypes.ListType | celtypes.MapType):
            raise EvaluationError(f"{name} needs a list or a map")
        variable, first, last = str(arguments[0].children[0]), arguments[1], arguments[-1]

        def on(item: Any, body: Any) -> Any:
            outer = self.scope
            self.scope = {**outer, variable: item}
            try:
                return self.visit(body)
            finally:
                self.scope = outer

        counted = self._counted(items)
        if name in ("all", "exists"):
            return _decide(name == "exists", (partial(on, item, first) for item in counted))
        if name != "map" or len(arguments) == 3:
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
    tree = grammar_tree(text)

    def run(inputs: dict[str, Json]) -> Any:
        try:
            return to_plain(_Interpreter(tree, {**inputs, **constants}).visit(tree))
        except _OverBudget:
            raise EvaluationError("Iteration budget exceeded") from None

    return run
