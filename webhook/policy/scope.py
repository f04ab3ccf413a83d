"""The expressions of one document, and the names that they can read.

Each expression is parsed and type-checked once. It is then lowered for each operation, which fills
in the params and the operation's name and simplifies the result.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

from webhook import cel
from webhook.calls.catalog import (
    RESOURCE_VARIABLES,
    SUBJECT_VARIABLES,
    VARIABLES,
    operations_with,
    subject_path,
)
from webhook.cel import Bindings, Engine, ExpressionError, Node
from webhook.cel.literals import check_constants
from webhook.cel.syntax import constant
from webhook.cel.types import CelType, type_name, type_of
from webhook.documents import Document, DocumentPath
from webhook.model import Json
from webhook.model.limits import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_NODES
from webhook.model.request import ResourceType, variable_of
from webhook.model.variables import Field, Struct
from webhook.policy.spec import Spec

_BROKEN = Node("input", "broken")  # stands for an expression whose error is already reported
_EXISTING = "existing "
_MAX_LISTED_OPERATIONS = 6


class Expression(NamedTuple):
    node: Node
    text: str
    path: DocumentPath
    offset: int = 0  # of the text within the string at that path


class Target(NamedTuple):
    """The service and the operation that an expression is lowered for."""

    service: str  # "" leaves the params unknown, for load checks that must hold whatever they are
    operation: str  # a name of the catalog, or "" when the expression is not about a call


def existing(service: str, resource: str) -> Target:
    """The target of a scan, which judges a thing as it is."""
    return Target(service, f"{_EXISTING}{resource}")


@dataclass
class Shared:
    """What `shared.NAME` stands for. See policy/shared.py."""

    documents: Sequence[Document] = ()
    fields: dict[str, Field] = field(default_factory=dict)
    data: dict[str, Json] = field(default_factory=dict)
    owners: dict[str, "Scope"] = field(default_factory=dict)  # the scope that defines each variable
    open: list[str] = field(default_factory=list)  # those being type-checked, to find cycles


class Scope:
    def __init__(
        self,
        spec: Spec,
        engine: Engine,
        defaults: Mapping[str, Json] | None = None,
        params: Mapping[str, Json] | None = None,
        shared: Shared | None = None,
    ) -> None:
        """Types come from the params' `defaults`, so no Config can make a rule ill-typed."""
        self.spec, self.engine, self.params = spec, engine, dict(params or {})
        self.variables: dict[str, Expression] = {}
        self.names = dict(VARIABLES)
        self._declared = dict(spec.items("variables"))
        self._fields = {name: Field("dyn") for name in spec.keys("variables")}
        self._open: list[str] = []
        self.shared = shared or Shared()
        if self.shared.documents:
            self.names["shared"] = Field(Struct("shared", self.shared.fields))
        if spec.document in self.shared.documents:
            self._fields, self._open = self.shared.fields, self.shared.open
        self._lowered: dict[tuple[Node, Target], Node] = {}
        self._reads_operation = cache(self._may_read_operation)
        if defaults is not None:
            types = {name: Field(type_of(value)) for name, value in defaults.items()}  # type: ignore[arg-type]
            self.names["params"] = Field(Struct("params", types))
            self.names["variables"] = Field(Struct("variables", self._fields))
            self.define_variables()

    def define_variables(self) -> None:
        for name in self._declared:
            self._define(name)

    def definition(self, use: Node) -> tuple["Scope", Expression] | None:
        """The expression that `variables.NAME` or `shared.NAME` stands for, and its scope."""
        owner = self._owner(use)
        return (owner, owner.variables[use.name]) if owner and use.name in owner.variables else None

    def _owner(self, use: Node) -> "Scope | None":
        owners = {"variables": self, "shared": self.shared.owners.get(use.name)}
        return owners.get(use.args[0].name) if use.args[0].kind == "name" else None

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
            node = self.spec.parse(text)
            for use in variable_uses(node):
                if not (owner := self._owner(use)):
                    continue
                if use.name in owner._open or len(owner._open) > MAX_EXPRESSION_DEPTH:
                    chain = " -> ".join([*owner._open, use.name][-6:])
                    raise ExpressionError(
                        use.at, f"variables refer to each other endlessly: {chain}"
                    )
                owner._define(use.name)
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

    def simplest(self, target: Target, expressions: Iterable[Expression]) -> Target:
        """The most general target for which these expressions lower the same way.

        Expressions that do not read `operation` are then lowered once for all operations.
        """
        is_call = not target.operation.startswith(_EXISTING)
        if is_call and any(self._reads_operation(each.node) for each in expressions):
            return target
        return target._replace(operation="")

    def _may_read_operation(self, node: Node) -> bool:
        definitions = filter(None, map(self.definition, variable_uses(node)))
        return any((part.kind, part.name) == ("name", "operation") for part in node.walk()) or any(
            owner._reads_operation(expression.node) for owner, expression in definitions
        )

    def lower(self, expression: Expression, target: Target) -> Node:
        key = expression.node, self.simplest(target, [expression])
        if key not in self._lowered:
            self._lowered[key] = self._lower(expression, key[1])
        return self._lowered[key]

    def _lower(self, expression: Expression, target: Target) -> Node:
        constants: dict[str, Json] = {}
        if target.operation:
            constants["operation"] = target.operation
        if target.service:
            constants |= {"params": self.params, "request.service": target.service}

        def variable(name: str) -> Node:
            return self.lower(self.variables[name], target) if name in self.variables else _BROKEN

        def shared(name: str) -> Node:
            if name in self.shared.data:
                return constant(self.shared.data[name])
            owner = self.shared.owners.get(name)
            return owner.lower(owner.variables[name], target) if owner else _BROKEN

        node = cel.lower(expression.node, Bindings(constants, variable, self.engine, shared))
        if excess := _excess(node):
            self.report("too-large", expression, 0, excess.message, excess.hint)
            return _BROKEN
        return node

    def check_applies(
        self,
        expression: Expression,
        operations: Iterable[str],
        resource: ResourceType | None = None,
    ) -> None:
        """Report each variable that the expression can read but one of the operations lacks.

        In an Exception to a rule about a `resource`, every operation has that thing's variables.
        """

        def lacked(path: str, operation: str) -> str:
            is_of_thing = resource and subject_path(path, resource)
            return "" if is_of_thing else _lacked_by_operation(path, operation)

        first_lacking: dict[tuple[str, int], str] = {}
        for operation in operations:
            target = Target("", operation)
            for use in self._lacking(expression, target, partial(lacked, operation=operation)):
                first_lacking.setdefault(use, operation)
        for (name, offset), operation in first_lacking.items():
            having = operations_with(name)
            listed = ", ".join(having[:_MAX_LISTED_OPERATIONS])
            listed += " and others" if having[_MAX_LISTED_OPERATIONS:] else ""
            hint = (
                f"It is there for {listed}. "
                f"Change the rule's operations, or test `operation == '{having[0]}'` first."
            )
            message = f"{name} does not apply to {operation}"
            self.report("inapplicable-variable", expression, offset, message, hint)

    def check_describes(self, expression: Expression, resource: ResourceType) -> None:
        """Report each variable that a rule about a resource reads, but that belongs to a call."""
        lacked = partial(_lacked_by_resource, resource=resource)
        for name, offset in self._lacking(expression, Target("", ""), lacked):
            hint = "To judge a call or its caller, use `operations`. An Exception can exempt one."
            if (meant := f"{variable_of(resource)}.{name}") in SUBJECT_VARIABLES:
                hint = f"Did you mean {meant}?"
            elif name in ("boot", "new_server") and resource == "server":
                hint = "Write server: it is the server as it would be after the call."
            message = f"a rule about a {resource} cannot read {name}"
            self.report("inapplicable-variable", expression, offset, message, hint)

    def check_constants(self, lowered: Node, path: DocumentPath) -> None:
        """Report an invalid pattern or time that comes from a param. It would fail every call."""
        for error in check_constants(lowered):
            hint = f"It comes from a param or a variable, or from a Config. {error.hint}"
            self.spec.report("invalid-constant", path, error.message, hint)

    def _lacking(
        self, expression: Expression, target: Target, lacked: Callable[[str], str]
    ) -> Iterator[tuple[str, int]]:
        """Each variable that the expression reads but may not, with the offset of its first use.

        `lacked` is given an input's path. It returns the part of it that is not available, or "".
        """

        def names_in(node: Node) -> list[str]:
            parts = self.lower(expression._replace(node=node), target).walk()
            return [name for part in parts if part.kind == "input" and (name := lacked(part.name))]

        for name in dict.fromkeys(names_in(expression.node)):
            uses = (
                node
                for node in expression.node.walk()
                if all(part.kind in ("name", "select") for part in node.walk())
                and name in names_in(node)
            )
            yield name, next(uses, expression.node).start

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
    """Each `variables.NAME` and `shared.NAME` in a tree that is not yet lowered."""
    for part in node.walk():
        owner = part.args[0] if part.kind in ("select", "optional_select") else None
        if owner and owner.kind == "name" and owner.name in ("variables", "shared"):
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


def _lacked_by_operation(path: str, operation: str) -> str:
    """The start of a dotted path that other operations have and this one lacks, or ""."""
    having = ((start, operations_with(start)) for start in _starts(path))
    return next((start for start, names in having if names and operation not in names), "")


def _lacked_by_resource(path: str, resource: ResourceType) -> str:
    root = path.partition(".")[0]
    if root not in RESOURCE_VARIABLES[resource]:
        return root if root in VARIABLES else ""
    return "" if path in SUBJECT_VARIABLES else path


def _starts(path: str) -> list[str]:
    steps = path.split(".")
    return [".".join(steps[:depth]) for depth in range(1, len(steps) + 1)]
