"""Rewrite CEL's extensions as plain CEL: optionals, `cel.bind`, two-name macros, sets and `math`.

So the engines, and all other code that reads a lowered tree, need not know them. An optional
becomes a list that holds one item or none. It is empty only if a key or index is absent; any other
error stays an error.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from webhook.cel import list_types, lists, signatures
from webhook.cel.syntax import Node, call, constant, is_type, operator
from webhook.cel.types import CelType, OptionalOf, item_type, list_of, plain
from webhook.model.limits import MAX_EXPRESSION_NODES
from webhook.model.variables import ListOf, MapOf, Struct

_Bound: TypeAlias = Mapping[str, Node]  # what stands for each name of `cel.bind` or of a macro

# Marks an optional of the form `present ? [item] : []`, so that `_parts` can take it apart again.
_GUARDED = "guarded"
_ZEROS: list[Any] = [None, False, 0, "", [], {}]


def expand(node: Node, bound: _Bound) -> Node:
    if node.kind == "local" and node.name in bound:
        return bound[node.name]
    if node.kind == "bind":
        return expand(node.args[1], {**bound, node.value: expand(node.args[0], bound)})
    if node.kind == "macro":
        return _macro(node, bound)
    if node.kind == "pair_macro":
        return _once(expand(node.args[0], bound), node, lambda over: _pairs(node, over, bound))
    args = tuple(expand(arg, bound) for arg in node.args)
    expanded = replace(node, args=args, type=plain(node.type))
    on_optional = bool(args) and isinstance(node.args[0].type, OptionalOf)
    result = _optional(expanded, on_optional) or _function(expanded, node) or _list_method(expanded)
    return result if result is expanded else replace(result, type=expanded.type)


# Macros


def _local(name: str, node: Node, kind: CelType) -> Node:
    """A macro's variable, under a unique name so that it cannot shadow one that is inlined."""
    return Node("local", f"{name}__{node.at}", type=kind)


def _loop(name: str, over: Node, item: Node, *body: Node, type: CelType = "bool") -> Node:
    return Node("macro", name, (over, *body), item.name, type)


def _macro(node: Node, bound: _Bound) -> Node:
    over, kind = expand(node.args[0], bound), plain(node.type)
    if node.name in ("optMap", "optFlatMap"):
        present, value = _parts(over)
        mapped = expand(node.args[1], {**bound, node.value: value})
        mapped = _list(mapped) if node.name == "optMap" else mapped
        return operator("?:", present, mapped, _list(), type=kind)
    item = _local(node.value, node, item_type(over.type) or "dyn")
    item = item if bound else replace(item, name=node.value)
    inner = {**bound, node.value: item} if bound else bound
    body = (expand(arg, inner) for arg in node.args[1:])
    loop = replace(node, args=(over, *body), value=item.name, type=kind)
    if node.name == "sortBy":
        keys = replace(loop, name="map", type=list_of(loop.args[1].type))
        return call("list.sortBy", over, keys, type=kind)
    return loop


def _pairs(node: Node, over: Node, bound: _Bound) -> Node:
    """Go over a map's keys or a list's indexes, and look each value up."""
    indexes = call("range", call("size", over, type="int"), type=list_of("int"))
    if isinstance(over.type, MapOf | ListOf):
        keys = over if isinstance(over.type, MapOf) else indexes
    else:
        keys = operator("?:", is_type(over, "list"), indexes, over)
    key = _local(node.value[0], node, item_type(keys.type) or "dyn")
    value = operator("[]", over, key, type=_held(over.type))
    inner = {**bound, node.value[0]: key, node.value[1]: value}
    *conditions, last = (expand(arg, inner) for arg in node.args[1:])
    kind = plain(node.type)
    if not node.name.startswith("transform"):
        return _loop(node.name, keys, key, last, type=kind)
    if node.name == "transformList":
        return _loop("map", keys, key, *conditions, last, type=kind)
    entry = Node("map", args=(key, last)) if node.name == "transformMap" else last
    entries = _loop("map", keys, key, *conditions, entry, type=list_of("dyn"))
    return call("merged", entries, type=kind)


def _once(value: Node, node: Node, use: Callable[[Node], Node]) -> Node:
    """Build `use(value)` so that a costly value is evaluated only once.

    `use` puts the value inside a loop. A value that is large, or has a loop of its own, is
    therefore bound to a variable first.
    """
    if value.size <= MAX_EXPRESSION_NODES and all(p.kind != "macro" for p in value.walk()):
        return use(value)
    local = _local(f"once{value.size}", node, value.type)
    result = use(local)
    each = _loop("map", _list(value), local, result, type=list_of(result.type))
    return operator("[]", each, constant(0), type=result.type)


def _held(kind: CelType) -> CelType:
    return (
        kind.item if isinstance(kind, ListOf) else kind.value if isinstance(kind, MapOf) else "dyn"
    )


# Optionals


def _optional(node: Node, on_optional: bool) -> Node | None:
    args = node.args
    match node.kind, node.name:
        case ("select", _) | ("operator", "[]") if not on_optional:
            return None
        case ("select" | "optional_select", _) | ("operator", "[]" | "[?]"):
            return _looked_up(node, on_optional)
        case "has", _ if on_optional:
            return _parts(_looked_up(node, on_optional))[0]
        case "method", "hasValue":
            return _parts(args[0])[0]
        case "method", "value":
            return operator("[]", args[0], constant(0))
        case "method", "orValue":
            return operator("?:", *_parts(args[0]), args[1])
        case "method", "or":
            return operator("?:", _parts(args[0])[0], *args)
        case "call", "optional.of" | "optional.none":
            return _list(*args)
        case "call", "optional.ofNonZeroValue":
            zeros = _list(*map(constant, _ZEROS), Node("verbatim", 'b""', value=b"", type="bytes"))
            return operator(
                "?:", operator("in", args[0], zeros, type="bool"), _list(), _list(*args)
            )
        case "list", _ if any(arg.is_optional_item for arg in args):
            return _joined([arg.args[0] if arg.is_optional_item else _list(arg) for arg in args])
        case "map", _ if any(arg.is_optional_item for arg in args):
            entries = [_entries(*entry) for entry in zip(args[::2], args[1::2], strict=True)]
            return call("merged", _joined(entries))
    return None


def _looked_up(node: Node, on_optional: bool) -> Node:
    """A field, key or index of a value, or of what an optional holds, as an optional."""
    target = node.args[0]
    outer, target = _parts(target) if on_optional else (None, target)
    if node.kind == "operator":
        present = _has_index(target, node.args[1])
        value = operator("[]", target, node.args[1], type=_held(target.type))
    else:
        present = Node("has", node.name, (target,), type="bool")
        kind = target.type
        held = kind.fields[node.name].type if isinstance(kind, Struct) else _held(kind)
        value = Node("select", node.name, (target,), type=plain(held))
    if outer:
        present = operator("?:", outer, present, constant(False), type="bool")
    return Node("operator", "?:", (present, _list(value), _list()), _GUARDED, list_of(value.type))


def _has_index(target: Node, key: Node) -> Node:
    in_map = operator("in", key, target, type="bool")
    if isinstance(target.type, MapOf) or key.type in ("string", "bool"):
        return in_map
    # With &&, a negative index would hide an error in the list.
    is_below = operator("<", key, call("size", target, type="int"), type="bool")
    from_start = operator(">=", key, constant(0), type="bool")
    in_list = operator("?:", is_below, from_start, constant(False), type="bool")
    if isinstance(target.type, ListOf):
        return in_list
    return operator("?:", is_type(target, "list"), in_list, in_map, type="bool")


def _parts(optional: Node) -> tuple[Node, Node]:
    """Two expressions for an optional: whether it has a value, and that value."""
    if optional.kind == "operator" and optional.value == _GUARDED:
        return optional.args[0], optional.args[1].args[0]
    present = operator(">", call("size", optional, type="int"), constant(0), type="bool")
    return present, operator("[]", optional, constant(0), type=_held(optional.type))


def _entries(key: Node, value: Node) -> Node:
    """A list that holds the map `{key: value}`. For `?key: value`, it is empty if the value is."""
    if not key.is_optional_item:
        return _list(Node("map", args=(key, value)))
    present, held = _parts(value)
    return operator("?:", present, _list(Node("map", args=(key.args[0], held))), _list())


def _list(*items: Node) -> Node:
    return Node("list", args=items, type=list_of(items[0].type if len(items) == 1 else "dyn"))


def _joined(lists: list[Node]) -> Node:
    if len(lists) == 1:
        return lists[0]
    half = len(lists) // 2  # a balanced tree stays within the limit on depth
    return operator("+", _joined(lists[:half]), _joined(lists[half:]), type=list_of("dyn"))


# Functions


def _function(node: Node, written: Node) -> Node | None:
    args = node.args
    match node.name if node.kind == "call" else "":
        case "sets.contains":
            return _each_in("all", args[1], args[0], written)
        case "sets.intersects":
            return _each_in("exists", args[0], args[1], written)
        case "sets.equivalent":
            sides = (
                _each_in("all", args[0], args[1], written),
                _each_in("all", args[1], args[0], written),
            )
            return operator("&&", *sides)
        case "math.least" | "math.greatest":
            return _extreme(node, written)
        case "string" if args[0].type == "double":  # a NaN's sign depends on the processor
            return operator(
                "?:", operator("==", args[0], args[0], type="bool"), node, constant("nan")
            )
        case "sum" if node.type == "double":  # so that the sum of an empty list is a double too
            return call("double", node)
    return None


def _list_method(node: Node) -> Node:
    """A method of a list as the call that lists.py knows. Any other node stays as it is."""
    if node.kind != "method" or node.name not in list_types.TAKES:
        return node
    items, kinds = node.args[0], [arg.type for arg in node.args]
    if not list_types.result_type(node.name, kinds):
        return node
    on_list = call(lists.PREFIX + node.name, *node.args, type=node.type)
    if node.name == "sum":
        # A macro has counted its items as steps already.
        is_plain = items.kind == "macro" and node.type != "duration"
        total = replace(on_list, name="sum") if is_plain else on_list
        is_converted = node.type in ("double", "uint")  # the sum of no items is an int
        return call(str(node.type), replace(total, type="dyn")) if is_converted else total
    if node.name == "flatten" and node.args[1:] and (depth := node.args[1]).kind == "value":
        return _flattened(items, depth.value) or on_list
    if items.type == "dyn" and signatures.result_type(signatures.METHODS.get(node.name, ()), kinds):
        return operator("?:", is_type(items, "list"), on_list, node)
    return on_list


def _flattened(items: Node, depth: int) -> Node | None:
    """Flatten one level at a time, if the list's type shows how deep it goes."""
    while depth > 0 and isinstance(inner := _held(items.type), ListOf):
        items, depth = call("list.flatten", items, type=inner), depth - 1
    is_known = isinstance(items.type, ListOf) and (depth == 0 or items.type.item != "dyn")
    # The result's type is a list of `dyn`, and `items` must keep its own.
    return call("dyn", items) if is_known and depth >= 0 else None


def _each_in(macro: str, items: Node, other: Node, written: Node) -> Node:
    item = _local("item", written, item_type(items.type) or "dyn")
    return _once(
        other,
        written,
        lambda held: _loop(macro, items, item, operator("in", item, held, type="bool")),
    )


def _extreme(node: Node, written: Node) -> Node:
    args, is_least = node.args, node.name == "math.least"
    if len(args) == 1 and args[0].type in ("int", "uint", "double"):
        return args[0]
    if [arg.type for arg in args] == ["int", "int"]:
        return operator("?:", operator("<=" if is_least else ">=", *args, type="bool"), *args)
    numbers = args[0] if len(args) == 1 else _list(*args)
    if len(args) == 1 and not isinstance(numbers.type, ListOf):
        numbers = operator("?:", is_type(numbers, "list"), numbers, _list(numbers))

    def chosen(items: Node) -> Node:
        """Pick the number by its index, since a trip through Python would lose its CEL type."""
        return operator("[]", items, call("extreme", items, constant(is_least), type="int"))

    return _once(numbers, written, chosen)
