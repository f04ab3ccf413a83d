"""Find the values that an expression reads in one state of a server or flavor.

Comparing them before and after a call tells whether the call changed anything that a check sees.
Both branches of a condition count, whichever is taken, so the answer does not depend on the order
of a rule's terms. In a map, only the keys that are looked up count. In a list of objects, only the
fields that are used count.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from webhook.cel import EvaluationError, Node
from webhook.cel.printer import local_name
from webhook.model import Facts, Json
from webhook.model.limits import MAX_COMPARISONS
from webhook.model.variables import ListOf, MapOf, Struct, overlaps
from webhook.policy.compiled_expression import CompiledExpression

Locals: TypeAlias = Mapping[str, Json]  # the variables of `each` and of macros, by `local_name`


class TooCostly(Exception):
    """Comparing two states would hold a worker for too long."""


@dataclass
class State:
    """A thing before a call, or after it."""

    compiled: Callable[[Node], CompiledExpression]
    facts: Facts
    changes: Sequence[str]  # the dotted paths that the call can change
    now: datetime
    evaluations: int = 0

    def value(self, node: Node, local: Locals) -> Any:
        """Raises EvaluationError or TooCostly."""
        if node.kind == "value":
            return node.value
        self.evaluations += 1
        if self.evaluations > MAX_COMPARISONS:
            raise TooCostly
        return self.compiled(node)(self.facts, self.now, local)

    def truth(self, node: Node, local: Locals) -> bool | None:
        """None if the expression has an error."""
        try:
            result = self.value(node, local)
        except EvaluationError:
            return None
        return result if isinstance(result, bool) else None

    def read(self, node: Node, local: Locals) -> Hashable:
        """A summary of the values that the expression reads in this state.

        If two states give equal summaries, the expression cannot tell them apart.
        """
        if node.kind == "value":
            return None
        try:
            if is_variable(node):
                return frozen(self.value(node, local))
            if entry := map_entry(node):
                mapping, key = entry
                name = key if isinstance(key, str) else self.value(key, local)
                found = self.value(mapping, local).get(str(name))
                return (key if isinstance(key, str) else self.read(key, local)), frozen(found)
            if node.kind == "macro":
                return self._of_macro(node, local)
            if node.name == "sorted" and isinstance(node.args[0].type, MapOf):
                return frozen(self.value(node, local))  # the keys alone
        except EvaluationError:
            return self._of_error(node, local)
        return tuple(self.read(argument, local) for argument in node.args)

    def _of_macro(self, node: Node, local: Locals) -> Hashable:
        over, *body = node.args
        items = self.value(over, local)
        # The body says which fields of a variable's objects are read.
        has_objects = isinstance(over.type, ListOf) and isinstance(over.type.item, Struct)
        source = None if has_objects and is_variable(over) else self.read(over, local)
        if node.name in ("filter", "map") and has_objects:  # they may be passed on, whole
            source = frozen(items)
        if over.kind == "value" and not any(_chooses(node.value, part) for part in body):
            items = items[:1]  # every item of a constant then leads to the same reads
        name = local_name(node.value)
        return source, tuple(
            self.read(part, {**local, name: item}) for item in items for part in body
        )

    def _of_error(self, node: Node, local: Locals) -> Hashable:
        """The summary of a value that cannot be read.

        It equals the other state's only if the call cannot change that value.
        """
        needs = self.compiled(node).needs
        if node.free_locals() or any(overlaps(a, b) for a in needs for b in self.changes):
            return object()
        return "unreadable"


def _chooses(local: str, node: Node) -> bool:
    """Whether what a node reads can depend on the value of a macro's variable."""
    return any(
        local in part.free_locals()
        for part in node.walk()
        if part.kind == "macro" or map_entry(part)
    )


def is_variable(node: Node) -> bool:
    """Whether a node names an input or a list's item, or a declared field of one."""
    while node.kind == "select" and isinstance(node.args[0].type, Struct):
        node = node.args[0]
    return node.kind in ("input", "local")


def map_entry(node: Node) -> tuple[Node, Node | str] | None:
    """The variable and the key, if the node looks one key up in a map."""
    entry: tuple[Node, Node | str]
    match node.kind, node.name:
        case "select" | "has", name:
            entry = node.args[0], name
        case "operator", "[]":
            entry = node.args[0], node.args[1]
        case "operator", "in":
            entry = node.args[1], node.args[0]
        case _:
            return None
    return entry if isinstance(entry[0].type, MapOf) and is_variable(entry[0]) else None


def frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, frozen(item)) for key, item in value.items())
    return tuple(map(frozen, value)) if isinstance(value, list) else repr(value)
