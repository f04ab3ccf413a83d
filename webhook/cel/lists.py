"""The list functions of cel-go and Kubernetes, such as `sort` and `flatten`, as plain CEL.

A lowered tree keeps each as one call, such as `list.sort(items)`, so that the code which studies a
rule can tell what it does. `as_loops` rewrites them just before an engine compiles the tree. Each
has a macro over its items, so it counts toward the limit on steps like any other loop.

Python works out where the items go. It also moves them if they are JSON values, because the native
engine's `map` takes quadratic time and memory. Any other value would not survive the trip, so the
engine moves it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from webhook.cel.syntax import Node, call, constant, is_type, operator
from webhook.cel.types import CelType, item_type
from webhook.model.variables import ListOf, MapOf

PREFIX = "list."
# These give items of their first argument, and do not look into them.
REARRANGING = frozenset({"list.flatten", "list.reverse", "list.slice", "list.sortBy"})

_TIMES = ("timestamp", "duration")
NOT_JSON = (*_TIMES, "uint", "bytes")


def is_list_call(node: Node) -> bool:
    return node.kind == "call" and node.name.startswith(PREFIX)


def as_loops(node: Node) -> Node:
    parts = list(node.walk())
    if not any(map(is_list_call, parts)):
        return node
    # Inputs are JSON, so a `dyn` is too, unless the expression makes some other value.
    makes_others = any(innermost(part.type) in NOT_JSON for part in parts)
    return _rewritten(node, (*NOT_JSON, "type", *["dyn"] * makes_others))


def innermost(kind: CelType) -> CelType:
    while isinstance(kind, ListOf | MapOf):
        kind = kind.item if isinstance(kind, ListOf) else kind.value
    return kind


def _rewritten(node: Node, not_json: tuple[str, ...]) -> Node:
    args = tuple(_rewritten(arg, not_json) for arg in node.args)
    if is_list_call(node):
        first = args[0]
        if not isinstance(first.type, ListOf):  # the sum is an error unless it is a list
            first = operator("+", first, Node("list"))
        is_json = all(innermost(arg.type) not in not_json for arg in args)
        loop = _bound((first, *args[1:]), partial(_loop, node.name, is_json))
        return replace(loop, type=node.type)
    return node if args == node.args else replace(node, args=args)


def _bound(values: tuple[Node, ...], use: Callable[..., Node]) -> Node:
    """Build `use(*values)` so that each value is evaluated once, and not in each turn of a loop."""
    if not values:
        return use()
    first, rest = values[0], values[1:]
    if first.kind in ("input", "local") or (first.kind == "value" and type(first.value) is int):
        return _bound(rest, lambda *others: use(first, *others))
    held = Node("local", f"held__{len(rest)}_{first.size}", type=first.type)
    result = _bound(rest, lambda *others: use(held, *others))
    return _at(Node("macro", "map", (Node("list", args=(first,)), result), held.name), constant(0))


def _loop(name: str, is_json: bool, items: Node, *more: Node) -> Node:
    size = call("size", items)

    def picked(positions: Node) -> Node:
        if is_json:
            return call("picked", _counted(items), positions)
        return _each("map", positions, lambda position: _at(items, position))

    match name.removeprefix(PREFIX), more:
        case "sort" | "sortBy", _:
            keys = _keys(more[0] if more else items)
            return picked(call("sorted_positions", keys, constant(False)))
        case "min" | "max" as which, _:
            end = constant(0) if which == "min" else operator("-", size, constant(1))
            return _at(items, _at(call("sorted_positions", _keys(items), constant(True)), end))
        case "distinct", _:
            return picked(call("first_positions", _keys(items)))
        case "slice", _:
            return picked(call("slice_positions", size, *more))
        case "reverse", _:
            return picked(call("reversed_positions", size))
        case "indexOf" | "lastIndexOf" as which, [wanted] if is_json:
            is_last = constant(which == "lastIndexOf")
            return call("position_of", _counted(items), Node("list", args=(wanted,)), is_last)
        case "indexOf" | "lastIndexOf" as which, [wanted]:
            return _index_of(items, wanted, is_last=which == "lastIndexOf")
        case "flatten", [] if not is_json:
            return _flattened(items)
        case "flatten", _:
            flat = call("flattened_to", _counted(items), *more or [constant(1)])
            return _bound((flat,), _counted)
    if item_type(items.type) == "duration":
        return call("duration", call("total_duration", _as_texts(items)))
    return call("sum", _counted(items))


def _index_of(items: Node, wanted: Node, *, is_last: bool) -> Node:
    positions = call("range", call("size", items))
    found = _each("filter", positions, lambda at: operator("==", _at(items, at), wanted))
    absent = Node("list", args=(constant(-1),))
    if not is_last:
        return _at(operator("+", found, absent), constant(0))
    found = operator("+", absent, found)
    return _bound((found,), lambda held: _at(held, operator("-", call("size", held), constant(1))))


def _flattened(items: Node) -> Node:
    def size(item: Node) -> Node:
        return operator("?:", is_type(item, "list"), call("size", item), constant(-1))

    def held(cell: Node) -> Node:
        outer, inner = _at(items, _at(cell, constant(0))), _at(cell, constant(1))
        return operator("?:", operator("<", inner, constant(0)), outer, _at(outer, inner))

    return _each("map", call("cells", _each("map", items, size)), held)


def _keys(items: Node) -> Node:
    """What Python compares in place of the items."""
    is_of_times = item_type(items.type) in _TIMES
    return call("time_ranks", _as_texts(items)) if is_of_times else _counted(items)


def _counted(items: Node) -> Node:
    """The list, at the cost of a step for each item, since Python's own work is not counted."""
    return operator("?:", _each("all", items, lambda _: constant(True)), items, items)


def _as_texts(items: Node) -> Node:
    return _each("map", items, lambda item: call("string", item))


def _each(macro: str, over: Node, body: Callable[[Node], Node]) -> Node:
    item = Node("local", "each__item")
    return Node("macro", macro, (over, body(item)), item.name)


def _at(items: Node, position: Node) -> Node:
    return operator("[]", items, position)
