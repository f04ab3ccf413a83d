"""What an expression costs to evaluate, as far as that is known at load."""

from dataclasses import replace

from webhook.cel.lists import is_list_call
from webhook.cel.syntax import Node


def steps_on_constants(node: Node) -> int:
    """Estimate the loop steps that an expression spends on constant lists, such as params.

    A list that comes from the request has no known length, and is counted as one item.
    """
    if node.kind == "call" and node.name == "flattened":  # a macro that indexing split into chunks
        parts, macro = node.args[0].args
        whole = Node("value", value=[item for part in parts.value for item in part])
        return len(parts.value) + steps_on_constants(replace(macro, args=(whole, *macro.args[1:])))
    inner = [steps_on_constants(arg) for arg in node.args]
    if node.kind != "macro" and not is_list_call(node):
        return sum(inner)
    items = node.args[0].value if node.args[0].kind == "value" else None
    if is_list_call(node):
        return sum(inner) + 2 * (len(items) if isinstance(items, list) else 1)
    return inner[0] + (len(items) if isinstance(items, list) else 1) * (1 + sum(inner[1:]))
