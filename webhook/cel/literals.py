"""Literals of the right type that can still never work: a bad pattern, a misspelt operation."""

from collections.abc import Iterator

from webhook.cel import standard
from webhook.cel.syntax import ExpressionError, Node
from webhook.model import OPERATIONS, SERVICES, did_you_mean
from webhook.model.patterns import PATTERN_HINT, pattern_fault
from webhook.model.variables import Struct

_CHOICES = {
    "operation": OPERATIONS,
    "Request.service": SERVICES,
    "Disk.role": ("root", "ephemeral", "swap", "data"),
    "Disk.destination": ("local", "volume"),
    "Disk.origin": ("request", "image", "flavor"),
}
_FORMS = {
    "timestamp": (standard.TIMESTAMP, "Write it as '2031-01-31T18:00:00Z'."),
    "duration": (standard.DURATION, "Write it as '36h' or '1h30m'; there is no unit for days."),
}


def check_literals(node: Node) -> Iterator[ExpressionError]:
    """Faults in the literal arguments of a node whose arguments have their types."""
    last = node.args[-1] if node.args else node
    if node.kind in ("call", "method") and _is_text(last):
        if node.name == "matches" and (fault := pattern_fault(last.value)):
            yield ExpressionError(last.at, f"bad regular expression: {fault}", PATTERN_HINT)
        elif node.name in _FORMS and not _FORMS[node.name][0].fullmatch(last.value):
            message = f"{last.value!r} is not a {node.name}"
            yield ExpressionError(last.at, message, _FORMS[node.name][1])
    elif node.kind == "operator" and node.name in ("==", "!=", "in"):
        first = node.args[0]
        others = last.args if last.kind == "list" else [last]
        for field, literal in [(last, first), *((first, other) for other in others)]:
            if _is_text(literal):
                yield from _check_choice(_declared_name(field), literal)


def _check_choice(field: str, literal: Node) -> Iterator[ExpressionError]:
    text = literal.value
    if field in _CHOICES and text not in _CHOICES[field]:
        message = f"{field.lower()} is never {text!r}"
        yield ExpressionError(literal.at, message, did_you_mean(text, _CHOICES[field]))
    elif field == "Caller.roles" and text != text.lower():
        message = "caller.roles holds role names in lower case"
        yield ExpressionError(literal.at, message, f"Did you mean {text.lower()!r}?")


def _is_text(node: Node) -> bool:
    return node.kind == "value" and isinstance(node.value, str)


def _declared_name(node: Node) -> str:
    if node.kind == "select" and isinstance(owner := node.args[0].type, Struct):
        return f"{owner.name}.{node.name}"
    return node.name if node.kind == "name" else ""
