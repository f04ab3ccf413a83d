"""List the items that a rule loops over, in a way that matches them before and after a call.

Law 2 asks whether an item that fails after a call also failed before it. So each item gets an
identity, such as a volume's id, that stays the same when its other fields change.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from webhook.cel import EvaluationError, Node
from webhook.cel.printer import local_name
from webhook.model import Json
from webhook.model.variables import ListOf, Struct, overlaps
from webhook.policy.values_read import Locals, State, frozen

# The fields that identify an object of each list. A local disk has no id, only a role.
_IDENTITY = {
    "server.disks": ("id", "role"),
    "server.networks": ("id",),
    "server.ports": ("id",),
    "server.ports.security_groups": ("id",),
    "server.ports.security_groups.rules": ("id",),
    "server.server_groups": ("id",),
    "security_group.rules": ("id",),
}


class Condition(NamedTuple):
    """A test that put an item on the list, such as that of a `filter`.

    Law 2 treats it like a rule's `when`: it says whether the rule applies to the item.
    """

    node: Node
    was: bool
    local: Locals


class Item(NamedTuple):
    identity: Hashable
    value: Json
    conditions: tuple[Condition, ...] = ()
    is_error: bool = False  # one of its conditions cannot be evaluated


def identifying_fields(reads: Sequence[str]) -> list[str]:
    """The dotted paths that tell apart the objects of the lists that a rule reads."""
    lists = (path for path in _IDENTITY if any(overlaps(path, read) for read in reads))
    return [f"{path}.{field}" for path in lists for field in _IDENTITY[path]]


def items_of(node: Node, state: State, local: Locals) -> list[Item]:
    """The items of a list expression, in order. Raises EvaluationError if there is no list."""
    match node.kind, node.name:
        case "macro", "filter" | "map":
            return list(_passed_on(node, state, local))
        case "operator", "+":
            parts = (items_of(part, state, local) for part in node.args)
            return [_via(side, item) for side, part in enumerate(parts) for item in part]
        case "operator", "?:" if (was := state.truth(node.args[0], local)) is not None:
            # Lowering adds a test of whether an untyped value is a map. The rule's author did not
            # write that test, so it is not kept as a condition.
            is_type_test = any(part.kind == "verbatim" for part in node.args[0].args)
            conditions = () if is_type_test else (Condition(node.args[0], was, local),)
            items = items_of(node.args[1 if was else 2], state, local)
            return [_via(was, item, *conditions) for item in items]
    values = state.value(node, local)
    if not isinstance(values, list):
        raise EvaluationError("not a list")
    has_objects = isinstance(node.type, ListOf) and isinstance(node.type.item, Struct)
    return [Item(_identity(each) if has_objects else frozen(each), each) for each in values]


def _passed_on(node: Node, state: State, local: Locals) -> Iterator[Item]:
    """The items that `filter` or `map` gives. A mapped item keeps the identity of its source."""
    over, *body = node.args
    test = body[0] if node.name == "filter" or body[1:] else None
    for item in items_of(over, state, local):
        inner = {**local, local_name(node.value): item.value}
        kept = state.truth(test, inner) if test else True
        if kept is False:
            continue
        conditions = (*item.conditions, Condition(test, True, inner)) if test else item.conditions
        value = state.value(body[-1], inner) if node.name == "map" else item.value
        yield Item(item.identity, value, conditions, item.is_error or kept is None)


def _via(branch: Hashable, item: Item, *conditions: Condition) -> Item:
    return item._replace(
        identity=(branch, item.identity), conditions=(*conditions, *item.conditions)
    )


def _identity(value: Json) -> Hashable:
    return value.get("id"), value.get("role")
