"""What each part of a rule's expressions refers to, as they were written."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from webhook.cel import Node
from webhook.model.variables import ListOf, MapOf
from webhook.policy import Rule
from webhook.policy.scope import Expression, Scope, variable_uses
from webhook.tools.check.finding import LintFinding

# From a variable down, such as ("boot", "networks", ANY, "uuid"). Empty for a computed value.
Steps: TypeAlias = tuple[str, ...]
ANY = "*"  # an item of a list, or a key that is computed


class ExpressionPart(NamedTuple):
    """One node of an expression, in its place."""

    scope: Scope
    expression: Expression
    node: Node
    steps: Steps
    parents: tuple[Node, ...]  # the nearest first

    @property
    def text(self) -> str:
        return " ".join(self.expression.text[self.node.start : self.node.end].split())

    def finding(self, code: str, message: str, hint: str, at: Node | None = None) -> LintFinding:
        offset = self.expression.offset + (at or self.node).at
        return LintFinding(
            code, self.scope.spec.document, self.expression.path, message, hint, offset
        )


def parts_of_rule(rule: Rule, *, with_texts: bool = False) -> Iterator[ExpressionPart]:
    clauses, scope = rule.clauses, rule.scope
    items = {clauses.item: _items(clauses.over.node, scope, {})} if clauses.over else {}
    texts = (*clauses.message, *clauses.hint, *clauses.field) if with_texts else ()
    for expression in (clauses.over, clauses.when, clauses.require, *texts):
        if isinstance(expression, Expression):
            yield from parts_of(scope, expression, items)


def parts_of(
    scope: Scope, expression: Expression, items: Mapping[str, Steps]
) -> Iterator[ExpressionPart]:
    """The parts of an expression, then those of the variables that it uses."""
    stack: list[tuple[Node, tuple[Node, ...], Mapping[str, Steps]]]
    stack = [(expression.node, (), items)]
    while stack:
        node, parents, local = stack.pop()
        yield ExpressionPart(scope, expression, node, _steps(node, scope, local), parents)
        inner = {**local, **_bound_by(node, scope, local)}
        stack += [
            (arg, (node, *parents), inner if index else local)
            for index, arg in reversed(list(enumerate(node.args)))
        ]
    for use in {
        (use.args[0].name, use.name): use for use in variable_uses(expression.node)
    }.values():
        if found := scope.definition(use):
            yield from parts_of(*found, {})


def key_of(node: Node) -> str | None:
    """The key that a node looks up in its first argument, if it does."""
    if node.kind in ("select", "optional_select", "has"):
        return node.name
    if (node.kind, node.name) in (("operator", "[]"), ("operator", "[?]"), ("call", "get")):
        key = node.args[1]
        return key.value if key.kind == "value" and isinstance(key.value, str) else ANY
    return None


def _steps(node: Node, scope: Scope, local: Mapping[str, Steps]) -> Steps:
    if node.kind in ("name", "local"):
        return (node.name,) if node.kind == "name" else local.get(node.name, ())
    if node.kind == "select" and (found := scope.definition(node)):
        return _steps(found[1].node, found[0], {})
    if node.name in ("orValue", "value", "filter") and node.kind in ("method", "macro"):
        return _steps(node.args[0], scope, local)
    if (node.kind, node.name) == ("operator", "in") and isinstance(node.args[0].value, str):
        owner = _steps(node.args[1], scope, local)
        is_list = isinstance(node.args[1].type, ListOf)
        return (*owner, node.args[0].value) if owner and not is_list else ()
    key = key_of(node)
    return (
        (*owner, key) if key is not None and (owner := _steps(node.args[0], scope, local)) else ()
    )


def _items(over: Node, scope: Scope, local: Mapping[str, Steps]) -> Steps:
    steps = _steps(over, scope, local)
    return (*steps, ANY) if steps and not isinstance(over.type, MapOf) else ()


def _bound_by(node: Node, scope: Scope, local: Mapping[str, Steps]) -> dict[str, Steps]:
    if node.kind == "bind" or (node.kind == "macro" and node.name.startswith("opt")):
        return {node.value: _steps(node.args[0], scope, local)}
    if node.kind == "pair_macro":
        return {node.value[0]: (), node.value[1]: _items(node.args[0], scope, local)}
    return {node.value: _items(node.args[0], scope, local)} if node.kind == "macro" else {}


def only_tests_presence(part: ExpressionPart) -> bool:
    """Whether all that the expression learns of this value is that it is there, or its length."""
    if part.node.kind == "has" or (part.node.kind, part.node.name) == ("operator", "in"):
        return True
    parent = part.parents[0] if part.parents else None
    if parent and (parent.kind, parent.name) in (("operator", "=="), ("operator", "!=")):
        return any(arg.kind == "value" and arg.value in ("", None) for arg in parent.args)
    return parent is not None and parent.name in ("size", "hasValue", "type")


def is_outermost(part: ExpressionPart) -> bool:
    """Whether no further key is looked up in this value."""
    parent = part.parents[0] if part.parents else None
    if parent and (parent.kind, parent.name) == ("operator", "in"):
        return parent.args[0] is part.node or not isinstance(parent.args[0].value, str)
    is_owner = parent is not None and parent.args[0] is part.node
    return not (parent and is_owner and (key_of(parent) or parent.name in ("orValue", "value")))
