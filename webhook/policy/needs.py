"""Which variables an expression reads, and so which must be gathered for it."""

from collections.abc import Iterator

from webhook.calls.catalog import VARIABLES
from webhook.cel import Node
from webhook.model.facts import OF_SUBJECT
from webhook.model.variables import ListOf, MapOf, Struct, walk

# Lowering turns `boot.name` into an input of that name, but cannot do so for the fields of a
# list's objects. Those objects are recognised by their type.
_ITEMS = {
    field.type.item
    for _, field in walk(VARIABLES)
    if isinstance(field.type, ListOf) and isinstance(field.type.item, Struct)
}


def needs_of(node: Node) -> tuple[str, ...]:
    """Dotted paths, in reading order. Of a list's objects, only the fields that it reads."""
    inputs = {part.name: part for part in node.walk() if part.kind == "input"}
    inputs.pop("now", None)
    reads = list(_item_reads(node, (), is_opaque=True))
    needs = []
    for path, part in inputs.items():
        if path.removeprefix(OF_SUBJECT).partition(".")[0] not in VARIABLES:
            continue
        item = part.type.item if isinstance(part.type, ListOf) else None
        fields = [names for struct, names in reads if struct is item]
        if not isinstance(item, Struct) or () in fields:
            needs.append(path)
        else:  # "[]" is the name of no field, so it asks for the items alone
            needs += [".".join((path, *names)) for names in fields or [("[]",)]]
    return tuple(dict.fromkeys(needs))


def _item_reads(
    node: Node, names: tuple[str, ...], *, is_opaque: bool
) -> Iterator[tuple[Struct, tuple[str, ...]]]:
    """Each read of a list's object, with the fields that are selected from it; none for all.

    `is_opaque` says that the node's value goes where its fields cannot be followed, such as into a
    comparison or a message.
    """
    struct = _item_in(node.type)
    if struct and (names or is_opaque):
        yield struct, names
    for index, argument in enumerate(node.args):
        if node.kind in ("select", "has") and isinstance(argument.type, Struct):
            yield from _item_reads(argument, (node.name, *names), is_opaque=False)
            continue
        is_passed_on = struct is not None and _item_in(argument.type) is struct
        is_counted = index == 0 and (node.kind == "macro" or node.name == "size")
        yield from _item_reads(argument, (), is_opaque=not (is_passed_on or is_counted))


def _item_in(kind: object) -> Struct | None:
    while isinstance(kind, ListOf | MapOf):
        kind = kind.item if isinstance(kind, ListOf) else kind.value
    return kind if isinstance(kind, Struct) and kind in _ITEMS else None
