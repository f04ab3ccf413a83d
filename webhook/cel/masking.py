"""Rewrite an expression so that it never takes a mask for the secret that it hides.

A mask has its secret's length, so much can still be answered: presence, `size`, and a comparison
with a value of another length. Any other look at the content becomes an error. As with every CEL
error, `&&`, `||`, `all` and `exists` ignore it when their other operands settle the result.
"""

from collections.abc import Callable
from dataclasses import replace

from webhook.cel.lists import REARRANGING
from webhook.cel.syntax import Node, call, constant, is_type, operator
from webhook.model.masks import MARK
from webhook.model.variables import ListOf, MapOf, Struct

# These give the mask of their real result: it has the right length, and still holds the mark.
_KEEPS_MASKS = frozenset({"+", "dyn", "join", "lowerAscii", "string", "trim", "upperAscii"})
_MOVES_VALUES = frozenset({"?:", "[]", "flattened", "merged"}) | REARRANGING
_MEASURES = frozenset({"size", "type"})
_ON_BOOLEANS = frozenset({"!", "&&", "||"})
_SCALARS_WITHOUT_TEXT = ("bool", "int", "uint", "double", "timestamp", "duration", "null", "type")


def guarded(node: Node) -> Node:
    """The expression, with a guard before each operation that could be given a mask."""
    return _guarded(node, {})[0]


def _guarded(node: Node, locals_: dict[str, bool]) -> tuple[Node, bool]:
    """The guarded node, and whether its value may hold a mask.

    `locals_` says, for each macro variable in scope, whether it may hold one.
    """
    if node.kind in ("input", "local"):
        is_exposed = node.kind == "input" or locals_.get(node.name, True)
        return node, is_exposed and node.type not in _SCALARS_WITHOUT_TEXT
    if node.kind == "macro":
        over, has_masks = _guarded(node.args[0], locals_)
        body = [_guarded(arg, {**locals_, node.value: has_masks}) for arg in node.args[1:]]
        result = body[-1][1] if node.name == "map" else has_masks and node.name == "filter"
        return replace(node, args=(over, *(part for part, _ in body))), result
    parts = [_guarded(arg, locals_) for arg in node.args]
    node = replace(node, args=tuple(part for part, _ in parts)) if parts else node
    exposed = [part for part, has_masks in parts if has_masks]
    if not exposed:
        return node, False
    passes_on = node.kind in ("select", "list", "map") or (
        node.name in _KEEPS_MASKS | _MOVES_VALUES and node.kind != "has"
    )
    return _with_guard(node, exposed), passes_on and node.type not in _SCALARS_WITHOUT_TEXT


def _with_guard(node: Node, exposed: list[Node]) -> Node:
    """The node with the guard that it needs. `exposed` lists the operands that may hold a mask."""
    name, args = node.name, node.args
    if node.kind == "map":
        return _after("require_unmasked", [key for key in args[::2] if key in exposed], node)
    if node.kind in ("select", "has", "list") or name in _ON_BOOLEANS:
        return node
    if name in REARRANGING:  # only the keys, the bounds or the depth are looked at
        return _after("require_unmasked", [arg for arg in args[1:] if arg in exposed], node)
    if name in _MOVES_VALUES:
        return _after("require_unmasked", [args[1]], node) if _has_key(node, exposed) else node
    if name in _KEEPS_MASKS | _MEASURES:
        untyped = [arg for arg in exposed if arg.type == "dyn"]
        return _after("require_text", untyped, node, _is_masked_text)
    if name in ("==", "!="):
        return _after("require_comparable", list(args), node, suspects=exposed)
    if name == "in":
        return _membership(node, exposed)
    if name == "sorted" and isinstance(args[0].type, MapOf):
        return node  # it gives the keys, which are never masked
    if name == "sorted":
        return _after("require_unmasked", exposed, node, lambda arg: is_type(arg, "list"))
    return _after("require_unmasked", exposed, node)


def _has_key(node: Node, exposed: list[Node]) -> bool:
    return node.name == "[]" and node.args[1] in exposed


def _membership(node: Node, exposed: list[Node]) -> Node:
    item, collection = node.args
    if collection not in exposed:
        return _after("require_unlisted", [item, collection], node, suspects=[item])
    by_key = _after("require_unmasked", [item] if item in exposed else [], node)
    if isinstance(collection.type, MapOf):
        return by_key
    # The search of a list becomes a loop, so that the limit on steps bounds the guard's calls.
    held = collection.type.item if isinstance(collection.type, ListOf) else "dyn"
    member = Node("local", f"member__{node.size}", type=held)
    suspects = [member, item] if item in exposed else [member]
    is_item = _with_guard(operator("==", member, item), suspects)
    search = Node("macro", "exists", (collection, is_item), member.name, "bool")
    if isinstance(collection.type, ListOf):
        return search
    return operator("?:", is_type(collection, "list"), search, by_key, type="bool")


def _is_masked_text(arg: Node) -> Node:
    has_mark = Node("method", "contains", (arg, constant(MARK)))
    return has_mark if arg.type == "string" else operator("&&", is_type(arg, "string"), has_mark)


def _may_hold_mask(arg: Node) -> Node:
    """A cheap test in plain CEL of whether to call a guard, since calling Python is slow."""
    if arg.type == "string":
        return _is_masked_text(arg)
    if isinstance(arg.type, ListOf | MapOf | Struct):
        return constant(True)
    return operator(
        "?:", is_type(arg, "string"), _is_masked_text(replace(arg, type="string")), constant(True)
    )


def _after(
    guard: str,
    operands: list[Node],
    node: Node,
    suspect: Callable[[Node], Node] = _may_hold_mask,
    suspects: list[Node] | None = None,
) -> Node:
    """An expression that calls the function `guard` on `operands`, and then evaluates `node`.

    The guard is called only if the test `suspect` is true for one of `suspects`. By default those
    are all the operands.
    """
    if not operands:
        return node
    tests = [suspect(arg) for arg in suspects or operands]
    # A guard function gives false or an error, so the first branch is never taken.
    check = call(guard, Node("list", args=tuple(operands)))
    if not any(test.is_value(True) for test in tests):
        check = operator(
            "?:", operator("||", *tests) if tests[1:] else tests[0], check, constant(False)
        )
    return operator("?:", check, constant(False), node, type=node.type)
