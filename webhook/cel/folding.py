"""Constant folding: evaluate once, at load, each part of an expression that reads no input."""

import math
from dataclasses import replace
from typing import Any

from webhook.cel.engine import Engine, EvaluationError
from webhook.cel.printer import local_name
from webhook.cel.standard import chunks
from webhook.cel.syntax import Node
from webhook.cel.types import list_of

# A constant with more items than this is kept in Python and indexed (see indexing.py), because
# handing it to the engine for each request would cost more than a lookup.
LARGE = 32
_MAX_FOLDED_NODES = 200


def is_large(node: Node) -> bool:
    return node.kind == "value" and isinstance(node.value, list | dict) and len(node.value) > LARGE


def builds_list(node: Node) -> bool:
    """Whether it is a `map` or a `filter` over a large constant."""
    return node.kind == "macro" and node.name in ("map", "filter") and is_large(node.args[0])


def may_hold_uint(node: Node) -> bool:
    """Whether it uses a uint. Such a value must not pass through Python, which makes it an int."""
    return any(part.type == "uint" for part in node.walk())


def folded(node: Node, engine: Engine) -> Node:
    if node.kind == "value" or node.size > _MAX_FOLDED_NODES or node.free_locals():
        return node
    if any(part.kind == "input" for part in node.walk()):
        return node
    is_plain = node.type in ("bool", "int", "string", list_of("string"))
    if not is_plain and (may_hold_uint(node) or not any(map(is_large, node.walk()))):
        return node
    try:
        value = _value(node, engine)
    except EvaluationError:
        return node  # leave the error to each request, where it is reported for the rule
    return Node("value", value=value, type=node.type) if _is_json(value) else node


def _value(node: Node, engine: Engine) -> Any:
    if not builds_list(node):
        return engine.compile(node)({})
    program = engine.compile(replace(node, args=(Node("local", "0"), *node.args[1:])))
    parts = (program({local_name("0"): chunk}) for chunk in chunks(node.args[0].value))
    return [item for part in parts for item in part]


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int)
