"""Work out from a rule's text whether one more item in a list or map can hurt the rule, or help it.

Ten pending calls can turn out in over a thousand ways. But under a cap on a server's volumes, each
attach can only hurt and each detach can only help. It is then enough to judge one of those ways:
every attach succeeds and every detach fails.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Literal, TypeAlias

from webhook.cel import Node
from webhook.model import Json
from webhook.model.variables import ListOf, MapOf, Struct

# How a value moves when the item is added: up, down, not at all, or None if that cannot be told.
# A list or map goes up by gaining items, and a truth value by becoming true.
Trend: TypeAlias = Literal[1, -1, 0] | None

_OF_TARGET = object()
# For a macro's variable: the constants that it goes over, or _OF_TARGET for the target's own keys.
_Loops: TypeAlias = Mapping[str, Json]


@dataclass(frozen=True)
class Target:
    """A field of any object, by its name, and the key or item that is added to it.

    For a field that gets a new value, the only trend that means anything is 0: it is not read.
    """

    field: str
    key: str | int | None

    def trend(self, node: Node, loops: _Loops | None = None) -> Trend:
        loops = loops or {}
        if self._is_target(node):
            return 1
        match node.kind, node.name:
            case "select" | "has", _ if isinstance(node.args[0].type, Struct):
                return _fixed(self.trend(node.args[0], loops))
            case "select" | "has", key:
                constant = Node("value", value=key)
                return self._of_lookup(node.args[0], constant, loops, is_test=node.kind == "has")
            case "operator", "[]" | "in" if not any(_has_objects(arg.type) for arg in node.args):
                held, wanted = node.args if node.name == "[]" else reversed(node.args)
                return self._of_lookup(held, wanted, loops, is_test=node.name == "in")
            case "macro", _:
                return self._of_macro(node, loops)
        return _of_function(node, [self.trend(arg, loops) for arg in node.args])

    def _is_target(self, node: Node) -> bool:
        if node.kind == "input":
            return node.name.rpartition(".")[2] == self.field
        is_field = node.kind == "select" and isinstance(node.args[0].type, Struct)
        return is_field and node.name == self.field

    def _of_lookup(self, held: Node, key: Node, loops: _Loops, *, is_test: bool) -> Trend:
        """The trend of `held[key]`, or with `is_test` of `key in held`."""
        if self.trend(key, loops) != 0:
            return None
        keys = loops.get(key.name) if key.kind == "local" else None
        keys = [key.value] if key.kind == "value" else keys
        if self._is_target(held) and (is_test or isinstance(held.type, MapOf)):
            if isinstance(keys, list) and self.key is not None and self.key not in keys:
                return 0
            if keys is _OF_TARGET and not is_test:
                return 0  # the loop gains a turn, but its other turns read what they read before
        trend = self.trend(held, loops)
        return trend if is_test else _fixed(trend)

    def _of_macro(self, node: Node, loops: _Loops) -> Trend:
        over, *body = node.args
        keys = over.value if over.kind == "value" else None
        if over.name == "sorted" and self._is_target(over.args[0]):
            keys = _OF_TARGET
        items = self.trend(over, loops)
        *tests, last = (self.trend(part, {**loops, node.value: keys}) for part in body)
        match node.name:
            case "all":
                return _both(_opposite(items), last)
            case "exists" | "filter":
                return _both(items, last)
            case "map":
                return _both(items, *tests, _fixed(last))
        return _fixed(items, last)


def _of_function(node: Node, trends: list[Trend]) -> Trend:
    match node.name if node.kind in ("operator", "call", "method") else "", trends:
        case "&&" | "||" | "+" | "size" | "sorted", _:
            return _both(*trends)
        case "!", [only]:
            return _opposite(only)
        case ">" | ">=" | "-", [left, right]:
            return _both(left, _opposite(right))
        case "<" | "<=", [left, right]:
            return _both(_opposite(left), right)
        case "==" | "!=" as name, [left, 0] if _tests_for_emptiness(*node.args):
            return left if name == "!=" else _opposite(left)
        case "?:", [0, *branches]:
            return _both(*branches)
        case "sum", [items] if _holds_amounts(node.args[0]):
            return items
    # Any other function may look at every field of an object that it is given.
    return None if any(_has_objects(arg.type) for arg in node.args) else _fixed(*trends)


def _tests_for_emptiness(left: Node, right: Node) -> bool:
    return right.kind == "value" and right.value == (0 if left.name == "size" else [])


def _holds_amounts(items: Node) -> bool:
    """Whether it maps objects to a field of theirs, such as a size. No field is ever negative."""
    if (items.kind, items.name) != ("macro", "map"):
        return False
    value = items.args[-1]
    return value.kind == "select" and isinstance(value.args[0].type, Struct)


def _has_objects(kind: object) -> bool:
    while isinstance(kind, ListOf | MapOf):
        kind = kind.item if isinstance(kind, ListOf) else kind.value
    return isinstance(kind, Struct)


def _both(*trends: Trend) -> Trend:
    """The trend of a value that rises with each of its parts."""

    def joined(one: Trend, other: Trend) -> Trend:
        return other if one in (0, other) else one if other == 0 else None

    return reduce(joined, trends, 0)


def _opposite(trend: Trend) -> Trend:
    return -1 if trend == 1 else 1 if trend == -1 else trend


def _fixed(*trends: Trend) -> Trend:
    """The trend of a value that depends on its parts in no known way."""
    return 0 if all(trend == 0 for trend in trends) else None
