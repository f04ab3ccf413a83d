"""List the items that a rule loops over, in a way that matches them before and after a call.

Law 2 asks whether an item that fails after a call also failed before it. So each item gets an
identity, such as a volume's id, that stays the same when its other fields change.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from webhook.cel import EvaluationError, Node
from webhook.cel.list_positions import equality_key
from webhook.cel.lists import REARRANGING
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
    # `distinct` left it out, as it equals the item before it. It is listed all the same, since a
    # second disk of a banned type makes a server worse.
    is_repeat: bool = False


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
        case "call", name if name in (*REARRANGING, "list.sort", "list.distinct"):
            return _rearranged(node, state, local)
        case "call", "dyn":
            return items_of(node.args[0], state, local)
    return _by_value(node.type, state.value(node, local))


def with_repeats(items: list[Item]) -> list[list[Item]]:
    """For each item that the list really has, that item and its repeats."""
    groups: list[list[Item]] = []
    for item in items:
        if item.is_repeat:
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _by_value(kind: object, values: Json) -> list[Item]:
    if not isinstance(values, list):
        raise EvaluationError("not a list")
    has_objects = isinstance(kind, ListOf) and isinstance(kind.item, Struct)
    return [Item(_identity(each) if has_objects else frozen(each), each) for each in values]


def _passed_on(node: Node, state: State, local: Locals, *, maps: bool = True) -> Iterator[Item]:
    """The items that `filter` or `map` gives. A mapped item keeps the identity of its source."""
    over, *body = node.args
    test = body[0] if node.name == "filter" or body[1:] else None
    for item in items_of(over, state, local):
        inner = {**local, local_name(node.value): item.value}
        kept = state.truth(test, inner) if test else True
        if kept is False:
            continue
        conditions = (*item.conditions, Condition(test, True, inner)) if test else item.conditions
        value = state.value(body[-1], inner) if maps and node.name == "map" else item.value
        yield item._replace(
            value=value, conditions=conditions, is_error=item.is_error or kept is None
        )


def _rearranged(node: Node, state: State, local: Locals) -> list[Item]:
    """The items that a list function gives. Each keeps its identity and its conditions."""
    values, (over, *more) = state.value(node, local), node.args
    if node.name == "list.flatten":
        if more:
            raise EvaluationError("the items cannot be traced to their lists")
        return _flattened(over, state, local)
    groups = with_repeats(items_of(over, state, local))
    if node.name == "list.reverse":
        groups.reverse()
    elif node.name == "list.slice":
        groups = groups[slice(*(state.value(bound, local) for bound in more))]
    else:
        key = equality_key if node.name == "list.distinct" else frozen
        alike: dict[Hashable, deque[list[Item]]] = defaultdict(deque)
        try:
            for group in groups:
                alike[key(group[0].value)].append(group)
            if node.name == "list.distinct":
                groups = [[item for group in same for item in group] for same in alike.values()]
            else:
                groups = [alike[key(value)].popleft() for value in values]
        except (ValueError, IndexError):
            raise EvaluationError("the items cannot be traced to their places") from None
    return [item._replace(is_repeat=at > 0) for group in groups for at, item in enumerate(group)]


def _flattened(over: Node, state: State, local: Locals) -> list[Item]:
    """The items of each list in a list. An item's identity includes that of its list."""
    if over.kind == "list":
        parts = (_inner_items(part, state, local) for part in over.args)
        return [_via(side, item) for side, part in enumerate(parts) for item in part]
    is_mapped = (over.kind, over.name) == ("macro", "map")
    # Of a `map`, these are the items that it maps, so that its body can be followed too.
    outer = (
        _passed_on(over, state, local, maps=False) if is_mapped else items_of(over, state, local)
    )
    kind = over.type.item if isinstance(over.type, ListOf) else "dyn"
    items: list[Item] = []
    for group in with_repeats(list(outer)):
        value = group[0].value
        if is_mapped:
            inner = _inner_items(over.args[-1], state, {**local, local_name(over.value): value})
        else:
            inner = _by_value(kind, value if isinstance(value, list) else [value])
        items += (
            _via(each.identity, item, *each.conditions)._replace(
                is_repeat=item.is_repeat or each.is_repeat
            )
            for item in inner
            for each in group
        )
    return items


def _inner_items(node: Node, state: State, local: Locals) -> list[Item]:
    """`flatten` keeps a value that is no list as it is."""
    value = state.value(node, local)
    return items_of(node, state, local) if isinstance(value, list) else [Item(None, value)]


def _via(branch: Hashable, item: Item, *conditions: Condition) -> Item:
    return item._replace(
        identity=(branch, item.identity), conditions=(*conditions, *item.conditions)
    )


def _identity(value: Json) -> Hashable:
    return value.get("id"), value.get("role")
