"""Lowering: rewrite a type-checked expression into the simpler tree that an engine runs.

Params and the operation become constants, and what they decide is folded away. Variables are
inlined, so that they are lazy and their errors matter only where they are read. Each
declared field becomes an input of its own: only what is read is converted, and an input that
is left out, because its lookup failed, is an error to read.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from webhook.cel.engine import Engine
from webhook.cel.expansion import expand
from webhook.cel.folding import folded
from webhook.cel.regex import SEARCH
from webhook.cel.standard import engine_name
from webhook.cel.syntax import Node, constant, is_type, operator
from webhook.cel.types import list_of
from webhook.model import Json
from webhook.model.limits import MAX_EXPRESSION_NODES
from webhook.model.variables import ListOf, MapOf, Struct

_PLAIN_NAME = re.compile(r"(?!(in|true|false|null)$)[A-Za-z_]\w*")


@dataclass(frozen=True)
class Bindings:
    """What is known at load."""

    constants: Mapping[str, Json]  # by dotted path, such as "params" or "request.service"
    variable: Callable[[str], Node]  # a named variable, already lowered
    engine: Engine
    shared: Callable[[str], Node] | None = None  # the same for `shared.NAME`


def lower(node: Node, bindings: Bindings) -> Node:
    expanded = expand(node, {})
    # Nested binds can double a tree's size at each level. The caller reports one that is too large.
    return expanded if expanded.size > MAX_EXPRESSION_NODES else _lower(expanded, bindings)


def _lower(node: Node, bindings: Bindings) -> Node:
    if node.kind in ("select", "has") and (named := _namespace(node.args[0], bindings)):
        return named(node.name) if node.kind == "select" else constant(True)
    if node.kind == "name":
        return _input(node, node.name, bindings)
    if not node.args and node.kind not in ("list", "map"):
        return node
    node = replace(node, args=tuple(_lower(arg, bindings) for arg in node.args))
    return folded(_rewritten(node, bindings), bindings.engine)


def in_order(over: Node) -> Node:
    """The expression to loop over: a list itself, or a map's keys, sorted.

    An engine's own order of keys differs between runs.
    """
    if isinstance(over.type, ListOf) or (over.kind == "value" and isinstance(over.value, list)):
        return over
    if over.kind == "value" and isinstance(over.value, dict):
        return constant(sorted(over.value))
    keys = Node("call", "sorted", (over,), type=list_of("string"))
    if isinstance(over.type, MapOf):
        return keys
    return operator("?:", is_type(over, "map"), keys, over, type=list_of("dyn"))


def choose(condition: Node, yes: Node, no: Node) -> Node:
    """`condition ? yes : no`, decided now if it can be."""
    if condition.is_value(True) or condition.is_value(False):
        return yes if condition.value else no
    return operator("?:", condition, yes, no)


def _namespace(node: Node, bindings: Bindings) -> Callable[[str], Node] | None:
    namespaces = {"variables": bindings.variable, "shared": bindings.shared}
    return namespaces.get(node.name) if node.kind == "name" else None


def _input(node: Node, path: str, bindings: Bindings) -> Node:
    if path in bindings.constants:
        return replace(node, kind="value", name="", args=(), value=bindings.constants[path])
    return _from_json(replace(node, kind="input", name=path, args=()))


def _from_json(node: Node) -> Node:
    """Inputs are JSON, in which a timestamp is text."""
    return Node("call", "timestamp", (node,), type=node.type) if node.type == "timestamp" else node


def _rewritten(node: Node, bindings: Bindings) -> Node:
    args = node.args
    match node.kind, node.name:
        case "select", name if args[0].kind == "input" and isinstance(args[0].type, Struct):
            return _input(node, f"{args[0].name}.{name}", bindings)
        case "select", _ if isinstance(args[0].type, Struct) and args[0].kind != "value":
            return _from_json(node)
        case "select" | "has", name if not _PLAIN_NAME.fullmatch(name):
            return _rewritten(_with_key(node), bindings)
        case "select", name:
            return _member(node, name)
        case "operator", "[]" if args[1].kind == "value":
            return _member(node, args[1].value)
        case "has", _ if isinstance(args[0].type, Struct):
            # has() of a declared field is true, or an error if unavailable. It is never false.
            kind = Node("call", "type", (_rewritten(replace(node, kind="select"), bindings),))
            return operator("!=", kind, Node("verbatim", "type"), type="bool")
        case "call", "get":
            present = folded(operator("in", args[1], args[0], type="bool"), bindings.engine)
            found = _rewritten(operator("[]", args[0], args[1]), bindings)
            return replace(choose(present, found, args[2]), type=node.type)
        case "call" | "method", "matches":
            return replace(node, kind="call", name=SEARCH)
        case "call" | "method", name if shared := engine_name(
            name, is_method=node.kind == "method"
        ):
            return replace(node, kind="call", name=shared)
        case "macro", _:
            return _macro(replace(node, args=(in_order(args[0]), *args[1:])))
        case "operator", "?:":
            return replace(choose(*args), type=node.type)
        case "operator", "&&" | "||":
            return _logical(node)
        case "list", _ if all(arg.kind == "value" for arg in args):
            return replace(node, kind="value", args=(), value=[arg.value for arg in args])
    return node


def _with_key(node: Node) -> Node:
    """Rewrite `m.k` or `has(m.k)` with the key as a string, when `k` is not a plain name."""
    target, key = node.args[0], constant(node.name)
    if node.kind == "select":
        return operator("[]", target, key, type=node.type)
    # has() of a list is an error, but `in` would search it. So use `in` only on a map.
    found = operator("in", key, target, type="bool")
    refused = Node("has", "a", (target,), type="bool")
    is_map = isinstance(target.type, MapOf)
    return found if is_map else operator("?:", is_type(target, "map"), found, refused, type="bool")


def _member(node: Node, key: Json) -> Node:
    owner = node.args[0].value if node.args[0].kind == "value" else None
    if isinstance(owner, dict) and isinstance(key, str) and key in owner:
        return replace(node, kind="value", name="", args=(), value=owner[key])
    return node


def _macro(node: Node) -> Node:
    if node.args[0].kind == "value" and node.args[0].value == []:
        empty: Json = {"all": True, "exists": False, "exists_one": False}.get(node.name, [])
        return Node("value", value=empty, type=node.type)
    return node


def _logical(node: Node) -> Node:
    """Fold && or ||. In CEL, `false && x` and `x && false` are false even if x is an error."""
    deciding = node.name == "||"
    if any(arg.is_value(deciding) for arg in node.args):
        return constant(deciding)
    rest = tuple(arg for arg in node.args if not arg.is_value(not deciding))
    if not rest:
        return constant(not deciding)
    if len(rest) == 1:
        return rest[0] if rest[0].type == "bool" else node
    return replace(node, args=rest)
