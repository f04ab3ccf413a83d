"""Which variables an expression reads, and so which must be gathered for it."""

from collections.abc import Iterator, Sequence

from webhook.calls.catalog import VARIABLES
from webhook.cel import Node
from webhook.model.facts import OF_SUBJECT
from webhook.model.variables import ListOf, MapOf, Struct, walk

# Lowering turns `boot.name` into an input of that name. It cannot do the same for `disk.size_gb` in
# a loop over `boot.disks`, so such reads are recognised by the type of the list's items.
_ITEMS = {
    field.type.item
    for _, field in walk(VARIABLES)
    if isinstance(field.type, ListOf) and isinstance(field.type.item, Struct)
}


def needs_of(node: Node) -> tuple[str, ...]:
    """The dotted paths of the variables that an expression reads, in reading order.

    For a list of objects, only the fields that it reads are given, as in `boot.disks.size_gb`.
    """
    inputs = {part.name: part for part in node.walk() if part.kind == "input"}
    inputs.pop("now", None)
    reads = list(_item_reads(node, (), is_opaque=True))
    needs: list[str] = []
    for path, part in inputs.items():
        if path.removeprefix(OF_SUBJECT).partition(".")[0] not in VARIABLES:
            continue
        needs += _read_below(path, part.type, reads)
    return tuple(dict.fromkeys(needs))


def _read_below(
    path: str, kind: object, reads: Sequence[tuple[Struct, tuple[str, ...]]]
) -> Iterator[str]:
    """The path of a variable, or if it is a list of objects, those of the fields that are read."""
    item = kind.item if isinstance(kind, ListOf) else None
    fields = [names for struct, names in reads if struct is item]
    if not isinstance(item, Struct) or () in fields:
        yield path
    elif not fields:
        yield f"{path}.[]"  # this asks for the items without any of their fields
    else:
        for names in fields:
            field = item.fields.get(names[0]) if len(names) == 1 else None
            yield from _read_below(".".join((path, *names)), field and field.type, reads)


def _item_reads(
    node: Node, names: tuple[str, ...], *, is_opaque: bool
) -> Iterator[tuple[Struct, tuple[str, ...]]]:
    """Each place that reads an object of a list, with the path of the field that it selects.

    An empty path means that the whole object is read. `is_opaque` says that the node's value is
    used whole, as in a comparison or a message, so that any of its fields may matter.
    """
    struct = _item_in(node.type)
    if struct and (names or is_opaque):
        yield struct, names
    for index, argument in enumerate(node.args):
        if node.kind in ("select", "has") and isinstance(argument.type, Struct):
            yield from _item_reads(argument, (node.name, *names), is_opaque=False)
            continue
        is_passed_on = struct is not None and _item_in(argument.type) is struct
        is_passed_on &= node.name != "list.distinct"  # it compares whole objects
        is_counted = index == 0 and (node.kind == "macro" or node.name == "size")
        yield from _item_reads(argument, (), is_opaque=not (is_passed_on or is_counted))


def _item_in(kind: object) -> Struct | None:
    while isinstance(kind, ListOf | MapOf):
        kind = kind.item if isinstance(kind, ListOf) else kind.value
    return kind if isinstance(kind, Struct) and kind in _ITEMS else None
