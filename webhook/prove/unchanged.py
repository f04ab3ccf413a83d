"""Whether a call leaves alone the values that a check reads. It mirrors policy/values_read.py."""

from collections.abc import Iterator

from webhook.cel import Node
from webhook.cel.syntax import fingerprint
from webhook.compute.operation import Operation
from webhook.model.facts import PLACE
from webhook.model.variables import Struct
from webhook.policy.needs import needs_of
from webhook.policy.values_read import map_entry
from webhook.prove.encoder import Encoder, Locals
from webhook.prove.functions import equal, look_up
from webhook.prove.logic import SORTS, Formula, and_, implies, not_
from webhook.prove.values import Known, Scalar, Value, kind_of
from webhook.prove.variables import changes

# After these, each item of a server's lists was there before.
_ONLY_REMOVE = ("volume-detach", "interface-detach", "security-group-remove", "server-group-delete")


class Unchanged:
    def __init__(self, operation: Operation, after: Encoder, before: Encoder) -> None:
        self._operation, self._after, self._before = operation, after, before
        self._space = after.space

    def of(self, node: Node, local: Locals) -> Formula:
        return and_(*self._parts(node, local, node))

    def of_item(self, over: Node, check: Node, local: Locals) -> Formula:
        """Whether an item of `each` was there before, and its check read the same values."""
        was_there: Formula = True
        if self._can_change(over) and self._operation.name not in _ONLY_REMOVE:
            ((name, _),) = local.items()
            reads = sorted(needs_of(Node("macro", "map", (over, check), name)))
            was_there = self._unknown(f"{fingerprint(over)} had {reads}", [*local.values()])
        return and_(was_there, self.of(check, local))

    def _can_change(self, node: Node) -> bool:
        return any(changes(self._operation, path) for path in needs_of(node))

    def _unknown(self, name: str, values: list[Value]) -> Formula:
        name, *terms = self._after.named(name, values)
        same = self._space.unknown(name, "bool", terms)
        # An example changes the lists and maps that it can.
        self._space.facts.append(implies(self._space.for_example, not_(same)))
        return same

    def _parts(self, node: Node, local: Locals, whole: Node) -> Iterator[Formula]:
        if not self._can_change(node):
            return
        if node.kind == "input":
            yield self._of_input(node, whole)
        elif (entry := map_entry(node)) and entry[0].kind == "input":
            yield from self._of_entry(*entry, local, whole)
        elif node.kind == "macro" and node.args[0].kind == "value":
            for item in node.args[0].value:
                for body in node.args[1:]:
                    yield from self._parts(body, {**local, node.value: Known(item)}, whole)
        else:
            inner = {k: v for k, v in local.items() if node.kind != "macro" or k != node.value}
            for index, argument in enumerate(node.args):
                yield from self._parts(argument, inner if index else local, whole)

    def _of_input(self, node: Node, whole: Node) -> Formula:
        if node.type not in SORTS:
            is_object = isinstance(node.type, Struct)
            fields = [] if is_object else [p for p in needs_of(whole) if p.startswith(node.name)]
            return self._unknown(f"{node.name} is unchanged in {sorted(fields)}", [])
        after, before = (each.result(node, {}).value for each in (self._after, self._before))
        is_open = node.name in PLACE
        return and_(
            equal(self._space, after, before),
            not is_open or not_(equal(self._space, after, Known(""))),
        )

    def _of_entry(
        self, owner: Node, key: Node | str, local: Locals, whole: Node
    ) -> Iterator[Formula]:
        if isinstance(key, Node) and not key.free_locals() <= local.keys():
            yield self._unknown(f"{owner.name} is unchanged at {fingerprint(key)}", [])
            return
        if isinstance(key, Node):
            yield from self._parts(key, local, whole)
        name = Known(key) if isinstance(key, str) else self._after.result(key, local).value
        if not (isinstance(name, Known | Scalar) and kind_of(name) == "string"):
            yield self._space.fresh("bool")
            return
        after, before = (
            look_up(self._space, each.result(owner, {}).value, name)
            for each in (self._after, self._before)
        )
        same = equal(self._space, after.value, before.value)
        yield and_(after.error == before.error, implies(not_(after.error), same))
