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
        yield from _check_argument(node.name, last.value, last.at)
    elif node.kind == "operator" and node.name in ("==", "!=", "in"):
        first = node.args[0]
        others = last.args if last.kind == "list" else [last]
        for field, literal in [(last, first), *((first, other) for other in others)]:
            if _is_text(literal):
                yield from _check_choice(_declared_name(field), literal)


def check_constants(lowered: Node) -> Iterator[ExpressionError]:
    """The same for arguments that lowering has made constant, such as params."""
    for node in lowered.walk():
        if node.kind == "call" and node.args and _is_text(node.args[-1]):
            yield from _check_argument(node.name, node.args[-1].value, 0)
        elif node.kind == "macro" and isinstance(items := node.args[0].value, list):
            body = node.args[1]  # as in params.patterns.exists(p, name.matches(p))
            body = body.args[0] if (body.kind, body.name) == ("operator", "!") else body
            last = body.args[-1] if body.kind == "call" and body.args else body
            if last is not body and (last.kind, last.name) == ("local", node.value):
                for item in items if node.args[0].kind == "value" else ():
                    if isinstance(item, str):
                        yield from _check_argument(body.name, item, 0)


def _check_argument(function: str, text: str, at: int) -> Iterator[ExpressionError]:
    if function in ("matches", standard.SEARCH) and (fault := pattern_fault(text)):
        yield ExpressionError(at, f"bad regular expression: {fault}", PATTERN_HINT)
    elif function in _FORMS and not _FORMS[function][0].fullmatch(text):
        yield ExpressionError(at, f"{text!r} is not a {function}", _FORMS[function][1])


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
