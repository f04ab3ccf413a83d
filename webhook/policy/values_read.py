"""The values that an expression reads, to tell whether a call changed any of them.

Every branch counts, taken or not, so the answer does not depend on the order of a rule's terms.
Of a map only the keys that are looked up count, and of a list's objects only the fields used.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.printer import local_name
from webhook.model import Facts, Json
from webhook.model.variables import ListOf, MapOf, Struct, overlaps
from webhook.policy.compiled_expression import CompiledExpression


class ValuesRead:
    """Gives equal results for two states of a thing only if the expression sees them alike."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._compiled: dict[Node, CompiledExpression] = {}

    def __call__(
        self,
        node: Node,
        facts: Facts,
        changes: Sequence[str],
        now: datetime,
        local: Mapping[str, Json],
    ) -> Hashable:
        """`changes` holds the dotted paths that the call can change."""
        return _Reading(self, facts, changes, now).of(node, local)

    def compiled(self, node: Node) -> CompiledExpression:
        if node not in self._compiled:
            self._compiled[node] = CompiledExpression(node, self._engine)
        return self._compiled[node]


@dataclass
class _Reading:
    cache: ValuesRead
    facts: Facts
    changes: Sequence[str]
    now: datetime

    def of(self, node: Node, local: Mapping[str, Json]) -> Hashable:
        if node.kind == "value":
            return None
        try:
            if _is_variable(node):
                return _frozen(self._value(node, local))
            if entry := map_entry(node):
                mapping, key = entry
                name = key if isinstance(key, str) else self._value(key, local)
                found = self._value(mapping, local).get(str(name))
                return (key if isinstance(key, str) else self.of(key, local)), _frozen(found)
            if node.kind == "macro":
                return self._of_macro(node, local)
            if node.name == "sorted" and isinstance(node.args[0].type, MapOf):
                return _frozen(self._value(node, local))  # the keys alone
        except EvaluationError:
            return self._of_error(node, local)
        return tuple(self.of(argument, local) for argument in node.args)

    def _of_macro(self, node: Node, local: Mapping[str, Json]) -> Hashable:
        over, *body = node.args
        items = self._value(over, local)
        # The body says which fields of a variable's objects are read.
        has_objects = isinstance(over.type, ListOf) and isinstance(over.type.item, Struct)
        source = None if has_objects and _is_variable(over) else self.of(over, local)
        if node.name in ("filter", "map") and has_objects:  # they may be passed on, whole
            source = _frozen(items)
        if over.kind == "value" and not any(_chooses(node.value, part) for part in body):
            items = items[:1]  # every item of a constant then leads to the same reads
        name = local_name(node.value)
        return source, tuple(
            self.of(part, {**local, name: item}) for item in items for part in body
        )

    def _of_error(self, node: Node, local: Mapping[str, Json]) -> Hashable:
        """What cannot be read is the same before and after only if the call cannot change it."""
        needs = self.cache.compiled(node).needs
        if node.free_locals() or any(overlaps(a, b) for a in needs for b in self.changes):
            return object()
        return "unreadable"

    def _value(self, node: Node, local: Mapping[str, Json]) -> Any:
        return self.cache.compiled(node)(self.facts, self.now, local)


def _chooses(local: str, node: Node) -> bool:
    """Whether what a node reads can depend on the value of a macro's variable."""
    return any(
        local in part.free_locals()
        for part in node.walk()
        if part.kind == "macro" or map_entry(part)
    )


def _is_variable(node: Node) -> bool:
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
    return entry if isinstance(entry[0].type, MapOf) and _is_variable(entry[0]) else None


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else repr(value)
