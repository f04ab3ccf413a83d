"""The expressions of one document: typed once, then specialised for each operation."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from webhook import cel
from webhook.cel import Bindings, Engine, ExpressionError, Node
from webhook.cel.literals import check_constants
from webhook.cel.types import CelType, type_name, type_of
from webhook.compute.catalog import VARIABLES, operations_with
from webhook.documents import DocumentPath
from webhook.model import Json
from webhook.model.limits import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_NODES
from webhook.model.variables import Field, Struct
from webhook.policy.spec import Spec

_BROKEN = Node("input", "broken")  # stands for an expression whose error is already reported


class Expression(NamedTuple):
    node: Node
    text: str
    path: DocumentPath
    offset: int = 0  # of the text within the string at that path


class Target(NamedTuple):
    """What is known when an expression is specialised. The service is "" for checks."""

    service: str
    operation: str


class Scope:
    def __init__(
        self,
        spec: Spec,
        engine: Engine,
        defaults: Mapping[str, Json] | None = None,
        params: Mapping[str, Json] | None = None,
    ) -> None:
        """Types come from the params' `defaults`, so no Config can make a rule ill-typed."""
        self.spec, self.engine, self.params = spec, engine, dict(params or {})
        self.variables: dict[str, Expression] = {}
        self.names = dict(VARIABLES)
        self._declared = dict(spec.items("variables"))
        self._fields = {name: Field("dyn") for name in spec.keys("variables")}
        self._open: list[str] = []
        self._lowered: dict[tuple[str, Target], Node] = {}
        if defaults is not None:
            types = {name: Field(type_of(value)) for name, value in defaults.items()}  # type: ignore[arg-type]
            self.names["params"] = Field(Struct("params", types))
            self.names["variables"] = Field(Struct("variables", self._fields))
        for name in self._declared:
            self._define(name)

    def at(
        self, *path: str | int, local: Mapping[str, CelType] | None = None, boolean: bool = False
    ) -> Expression | None:
        """The expression at a path of the document, if there is one."""
        source = self.spec.get(*path)
        if source is None:
            return None
        text = source if isinstance(source, str) else json.dumps(source)
        expression = self.typed(text, path, 0, local or {})
        if boolean and expression.node.type not in ("bool", "dyn"):
            found = type_name(expression.node.type)
            message = f"{path[-1]} must be true or false, but this is of type {found}"
            self.report("wrong-type", expression, 0, message, "Compare it with something.")
            return expression._replace(node=_BROKEN)
        return expression

    def typed(
        self, text: str, path: DocumentPath, offset: int, local: Mapping[str, CelType]
    ) -> Expression:
        expression = Expression(_BROKEN, text, path, offset)
        try:
            node = cel.parse(text)
            for use in variable_uses(node):
                if use.name in self._open or len(self._open) > MAX_EXPRESSION_DEPTH:
                    chain = " -> ".join([*self._open, use.name][-6:])
                    raise ExpressionError(
                        use.at, f"variables refer to each other endlessly: {chain}"
                    )
                self._define(use.name)
            node, errors = cel.check(node, text, self.names, local)
            if not errors and (excess := _excess(node)):
                errors = [excess]
        except ExpressionError as error:
            node, errors = _BROKEN, [error]
        for found in errors:
            self.report("invalid-expression", expression, found.offset, found.message, found.hint)
        return expression if errors else expression._replace(node=node)

    def report(
        self, code: str, expression: Expression, offset: int, message: str, hint: str = ""
    ) -> None:
        self.spec.report(code, expression.path, message, hint, offset=expression.offset + offset)

    def lower(self, expression: Expression, target: Target) -> Node:
        constants: dict[str, Json] = {"operation": target.operation}
        if target.service:
            constants |= {"params": self.params, "request.service": target.service}

        def variable(name: str) -> Node:
            if (name, target) not in self._lowered:
                defined = self.variables.get(name)
                self._lowered[name, target] = self.lower(defined, target) if defined else _BROKEN
            return self._lowered[name, target]

        node = cel.lower(expression.node, Bindings(constants, variable, self.engine))
        if excess := _excess(node):
            self.report("too-large", expression, 0, excess.message, excess.hint)
            return _BROKEN
        return node

    def check_applies(self, expression: Expression, operation: str) -> None:
        """Report each variable that the expression can read but the operation does not have."""
        for name, operations in self._lacking(expression, operation).items():
            reads = (
                node
                for node in expression.node.walk()
                if all(part.kind in ("name", "select") for part in node.walk())
                and name in self._lacking(expression._replace(node=node), operation)
            )
            hint = (
                f"It is there for {', '.join(operations)}. Change the rule's operations, or test "
                f"`operation == '{operations[0]}'` first."
            )
            message = f"{name} does not apply to {operation}"
            self.report(
                "inapplicable-variable",
                expression,
                next(reads, expression.node).start,
                message,
                hint,
            )

    def check_constants(self, lowered: Node, path: DocumentPath) -> None:
        """Report an invalid pattern or time that comes from a param. It would fail every call."""
        for error in check_constants(lowered):
            hint = f"It comes from a param or a variable, or from a Config. {error.hint}"
            self.spec.report("invalid-constant", path, error.message, hint)

    def _lacking(self, expression: Expression, operation: str) -> dict[str, tuple[str, ...]]:
        nodes = self.lower(expression, Target("", operation)).walk()
        found = (_not_applicable(node.name, operation) for node in nodes if node.kind == "input")
        return dict(filter(None, found))

    def _define(self, name: str) -> None:
        if name in self.variables or name not in self._declared:
            return
        self._open.append(name)
        expression = self.at("variables", name)
        self._open.pop()
        assert expression is not None
        self.variables[name] = expression
        self._fields[name] = replace(self._fields[name], type=expression.node.type)  # type: ignore[arg-type]


def variable_uses(node: Node) -> Iterator[Node]:
    """Each `variables.NAME` in a tree that is not yet lowered."""
    for part in node.walk():
        if part.kind == "select" and (part.args[0].kind, part.args[0].name) == (
            "name",
            "variables",
        ):
            yield part


def _excess(node: Node) -> ExpressionError | None:
    if node.depth > MAX_EXPRESSION_DEPTH:
        problem = f"is nested more than {MAX_EXPRESSION_DEPTH} deep"
    elif node.size > MAX_EXPRESSION_NODES:
        problem = f"has more than {MAX_EXPRESSION_NODES:,} parts"
    else:
        return None
    hint = "Variables count as if written out. Split the rule, or put long lists in params."
    return ExpressionError(0, f"the expression {problem}", hint)


def _not_applicable(path: str, operation: str) -> tuple[str, tuple[str, ...]] | None:
    """The start of a dotted path that an operation lacks, and the operations that have it."""
    steps = path.split(".")
    for start in (".".join(steps[:depth]) for depth in range(1, len(steps) + 1)):
        if (operations := operations_with(start)) and operation not in operations:
            return start, operations
    return None
