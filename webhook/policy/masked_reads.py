"""Which masked values an expression can reach, and the error for one whose content it needs."""

from collections.abc import Iterator, Sequence

from webhook.cel import EvaluationError, Node
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.masks import ValuePath
from webhook.model.text import cut, path_text, printable

_MAX_NAMED = 3


class MaskedValueError(EvaluationError):
    """A rule's result depends on a secret, which is masked before any rule sees it."""

    status = 400
    hint = (
        "A value is masked if its key or its form is a secret's. Leave it out or keep it "
        "elsewhere, or ask an operator to change the rule or the redaction list."
    )

    def __init__(self, paths: Sequence[ValuePath]) -> None:
        """`paths` names the masked value, or every candidate if it is not known which was read."""
        names = sorted({printable(cut(path_text(path), MAX_VALUE_CHARS)) for path in paths})
        self.subject = " or ".join(names[:_MAX_NAMED]) or "a value"
        super().__init__(f"it reads {self.subject}, which is masked as a secret")

    def message(self, rule: str) -> str:
        return f"The rule {rule} cannot check {self.subject}, because it is masked as a secret."


def values_read(node: Node) -> Iterator[tuple[Node, tuple[str, ...]]]:
    """Each input or macro variable that is read, with the constant keys that are looked up in it.

    Most boots hold a masked `user_data`. The keys show that a rule which reads only
    `request.body.server.name` cannot reach it, and so needs no guard.
    """
    keys: tuple[str, ...] = ()
    owner = node
    while (key := _fixed_key(owner)) is not None:
        keys, owner = (key, *keys), owner.args[0]
    if owner.kind not in ("input", "local"):
        for arg in owner.args:
            yield from values_read(arg)
    elif node.kind != "has":
        yield owner, keys


def _fixed_key(node: Node) -> str | None:
    if node.kind in ("select", "has"):
        return node.name
    is_index = (node.kind, node.name) == ("operator", "[]") and node.args[1].kind == "value"
    return node.args[1].value if is_index and isinstance(node.args[1].value, str) else None
