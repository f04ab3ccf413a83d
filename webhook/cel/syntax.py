"""The syntax tree that checking, lowering and both engines share."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

from webhook.cel.types import CelType, type_of
from webhook.model import Json

# Each macro with its numbers of arguments: those that bind one variable, and those that bind two.
MACROS = {
    **dict.fromkeys(("all", "exists", "exists_one", "existsOne", "filter", "sortBy"), (2,)),
    **dict.fromkeys(("optMap", "optFlatMap"), (2,)),
    "map": (2, 3),
}
PAIR_MACROS = {
    **dict.fromkeys(("all", "exists", "exists_one", "existsOne"), (3,)),
    **dict.fromkeys(("transformList", "transformMap", "transformMapEntry"), (3, 4)),
}
TYPE_NAMES = (
    "bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint",
)  # fmt: skip

NodeKind = Literal[
    "value",  # value: a JSON value
    "verbatim",  # a uint, bytes or type; name: its source text; value: a uint's or bytes' value
    "name",  # name: a variable, before lowering
    "local",  # name: the variable of a macro or of `each`
    "input",  # name: a dotted path that the program is given, after lowering
    "select",  # args[0].name
    "has",  # has(args[0].name)
    "operator",  # name: such as && or [] or ?:
    "call",  # name(args)
    "method",  # args[0].name(args[1:])
    "macro",  # args[0].name(value, args[1:])
    "list",
    "map",  # args: keys and values in turn
    # These, and the operators [?] and ?, are gone after lowering.
    "optional_select",  # args[0].?name
    "pair_macro",  # args[0].name(*value, args[1:])
    "bind",  # cel.bind(value, *args)
]


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Node:
    kind: NodeKind
    name: str = ""
    args: tuple[Node, ...] = ()
    value: Any = None
    type: CelType = "dyn"
    start: int = 0  # the span of its source
    end: int = 0
    at: int = 0  # where an error in it is shown: its name or operator
    size: int = field(init=False)  # nodes, counting a shared one each time it is used
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(arg.size for arg in self.args))
        object.__setattr__(self, "depth", 1 + max((arg.depth for arg in self.args), default=0))

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in reading order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.args))

    def is_value(self, value: bool) -> bool:
        return self.kind == "value" and self.value is value

    @property
    def is_optional_item(self) -> bool:
        """Whether it is the `?x` of `[?x]` or `{?x: y}`."""
        return (self.kind, self.name) == ("operator", "?")

    def free_locals(self) -> set[str]:
        """The macro variables that it reads and does not itself bind."""
        if self.kind == "local":
            return {self.name}
        found: set[str] = set()
        for index, arg in enumerate(self.args):
            bound = {self.value} if self.kind in ("macro", "bind") and index else set()
            bound |= set(self.value) if self.kind == "pair_macro" and index else set()
            found |= arg.free_locals() - bound
        return found


_FINGERPRINTS: WeakKeyDictionary[Node, str] = WeakKeyDictionary()


def fingerprint(node: Node) -> str:
    """Equal for two trees that differ only in where they were written."""
    if node not in _FINGERPRINTS:
        parts = (node.kind, node.name, node.value, [*map(fingerprint, node.args)])
        _FINGERPRINTS[node] = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
    return _FINGERPRINTS[node]


def constant(value: Json) -> Node:
    return Node("value", value=value, type=type_of(value))


def operator(name: str, *args: Node, type: CelType = "dyn") -> Node:
    return Node("operator", name, args, type=type)


def call(name: str, *args: Node, type: CelType = "dyn") -> Node:
    return Node("call", name, args, type=type)


def is_type(node: Node, name: str) -> Node:
    return operator("==", call("type", node), Node("verbatim", name, type="type"), type="bool")


def all_of(terms: list[Node]) -> Node:
    return operator("&&", *terms) if terms[1:] else terms[0] if terms else constant(True)


def terms_of(node: Node) -> Iterator[Node]:
    """The terms that an expression joins with &&. This is the reverse of `all_of`."""
    if (node.kind, node.name) == ("operator", "&&"):
        for arg in node.args:
            yield from terms_of(arg)
    else:
        yield node


class ExpressionError(Exception):
    """An error at an offset within an expression."""

    def __init__(self, offset: int, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.offset, self.message, self.hint = offset, message, hint
