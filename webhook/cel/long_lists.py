"""Keep the native engine's `map` and `filter` linear on a list whose length only a request tells.

That engine copies the result so far for each item, which takes seconds and gigabytes for 10,000 of
them. So a long list is split into chunks, and the chunks' results are joined. Python does both, so
it is done only where the items and the results are JSON values.
"""

from dataclasses import replace

from webhook.cel.lists import NOT_JSON, innermost
from webhook.cel.standard import CHUNK_ITEMS
from webhook.cel.syntax import Node, call, constant, operator
from webhook.model.limits import MAX_EXPRESSION_NODES

_WHOLE, _CHUNK = Node("local", "whole__list"), Node("local", "chunk__list")


def in_chunks_if_long(root: Node) -> Node:
    if not any(map(_builds_list, root.walk())):
        return root
    has_json_locals = not _makes_others(root)

    def is_json(node: Node) -> bool:
        if (kind := innermost(node.type)) != "dyn":
            return kind not in (*NOT_JSON, "type")
        if (node.kind, node.name) == ("operator", "?:"):
            return all(map(is_json, node.args[1:]))
        return not _makes_others(node) and (has_json_locals or not node.free_locals())

    def rewritten(node: Node) -> Node:
        args = tuple(map(rewritten, node.args))
        new = node if args == node.args else replace(node, args=args)
        # The body is written twice, so nested macros could otherwise grow without bound.
        if not _builds_list(node) or new.size > MAX_EXPRESSION_NODES:
            return new
        moved = (node.args[0], node.args[-1]) if node.name == "map" else node.args[:1]
        return _by_length(new) if all(map(is_json, moved)) else new

    return rewritten(root)


def _builds_list(node: Node) -> bool:
    """indexing.py sees to constants."""
    is_macro = node.kind == "macro" and node.name in ("map", "filter")
    return is_macro and node.args[0].kind not in ("value", "list")


def _makes_others(node: Node) -> bool:
    """Inputs are JSON, so a `dyn` is too, unless the expression makes some other value."""
    return any(innermost(part.type) in NOT_JSON for part in node.walk())


def _by_length(macro: Node) -> Node:
    over, *body = macro.args
    whole = over if over.kind in ("input", "local") else _WHOLE
    of_chunk = replace(macro, args=(_CHUNK, *body))
    chunked = call(
        "flattened", Node("macro", "map", (call("chunks", whole), of_chunk), _CHUNK.name)
    )
    is_long = operator(">", call("size", whole), constant(CHUNK_ITEMS))
    either = operator("?:", is_long, chunked, replace(macro, args=(whole, *body)), type=macro.type)
    if whole is over:
        return either
    # A loop of one item names the list. The native engine's own `cel.bind` gives wrong values
    # after another loop in the same expression.
    named = Node("macro", "map", (Node("list", args=(over,)), either), whole.name)
    return operator("[]", named, constant(0), type=macro.type)
