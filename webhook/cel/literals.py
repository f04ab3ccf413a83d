"""Find literals that have the right type but cannot work, such as a bad regular expression."""

import re
from collections.abc import Iterator, Mapping

from webhook.cel import network, standard
from webhook.cel.regex import SEARCH
from webhook.cel.syntax import ExpressionError, Node
from webhook.model import did_you_mean
from webhook.model.patterns import PATTERN_HINT, pattern_fault
from webhook.model.variables import Field, Struct, walk

_PATTERN_USERS = ("matches", SEARCH, "find", "findAll", "extract", "extractAll", "replace")
_ADDRESSES = {"ip": "isIP", "containsIP": "isIP", "cidr": "isCIDR", "containsCIDR": "isCIDR"}
_FORMS = {
    "timestamp": (standard.TIMESTAMP, "Write it as '2031-01-31T18:00:00Z'."),
    "duration": (standard.DURATION, "Write it as '36h' or '1h30m'; there is no unit for days."),
}


def check_literals(node: Node, names: Mapping[str, Field]) -> Iterator[ExpressionError]:
    """Faults in the literal arguments of a node whose arguments have their types."""
    last = node.args[-1] if node.args else node
    if node.kind in ("call", "method") and _is_text(text := _parsed_argument(node)):
        yield from _check_argument(node.name, text.value, text.at)
    elif node.kind == "operator" and node.name in ("==", "!=", "in"):
        first = node.args[0]
        others = last.args if last.kind == "list" else [last]
        for field, literal in [(last, first), *((first, other) for other in others)]:
            if _is_text(literal) and (declared := _declaration(field, names)):
                yield from _check_choice(*declared, literal, names)


def check_constants(lowered: Node) -> Iterator[ExpressionError]:
    """Faults in the arguments that lowering has made constant, such as params."""
    for node in lowered.walk():
        if node.kind == "call" and _is_text(text := _parsed_argument(node)):
            yield from _check_argument(node.name, text.value, 0)
        elif node.kind == "macro" and isinstance(items := node.args[0].value, list):
            body = node.args[1]  # as in params.patterns.exists(p, name.matches(p))
            body = body.args[0] if (body.kind, body.name) == ("operator", "!") else body
            last = _parsed_argument(body) if body.kind == "call" else body
            if last is not body and (last.kind, last.name) == ("local", node.value):
                for item in items if node.args[0].kind == "value" else ():
                    if isinstance(item, str):
                        yield from _check_argument(body.name, item, 0)


def _parsed_argument(call: Node) -> Node:
    """The argument that holds a pattern, time or address. It is the last, except in regex calls."""
    return (
        call.args[1]
        if _bare(call.name) in _PATTERN_USERS and call.args[1:]
        else (call, *call.args)[-1]
    )


def _bare(function: str) -> str:
    """A function's name without its namespace, before or after lowering."""
    return re.split("[._]", function)[-1]


def _check_argument(function: str, text: str, at: int) -> Iterator[ExpressionError]:
    name = _bare(function)
    if name in _ADDRESSES and function != "_ip" and not network.FUNCTIONS[_ADDRESSES[name]](text):
        what = "an IP address" if _ADDRESSES[name] == "isIP" else "a CIDR range"
        yield ExpressionError(
            at, f"{text!r} is not {what}", "Write it as '10.0.0.1' or '10.0.0.0/8'."
        )
    elif name in _PATTERN_USERS and function != "replace" and (fault := pattern_fault(text)):
        yield ExpressionError(at, f"bad regular expression: {fault}", PATTERN_HINT)
    elif function in _FORMS and not _FORMS[function][0].fullmatch(text):
        yield ExpressionError(at, f"{text!r} is not a {function}", _FORMS[function][1])


def _check_choice(
    name: str, field: Field, literal: Node, names: Mapping[str, Field]
) -> Iterator[ExpressionError]:
    text = literal.value
    if field.values and text not in field.values:
        message = f"{name} is never {text!r}"
        others = (f"Did you mean {path}?" for path, other in walk(names) if text in other.values)
        yield ExpressionError(literal.at, message, next(others, did_you_mean(text, field.values)))
    elif field.lower_case and text != text.lower():
        message = f"{name} holds names in lower case"
        yield ExpressionError(literal.at, message, f"Did you mean {text.lower()!r}?")


def _is_text(node: Node) -> bool:
    return node.kind == "value" and isinstance(node.value, str)


def _declaration(node: Node, names: Mapping[str, Field]) -> tuple[str, Field] | None:
    """The variable or field that a node names, and what a message calls it."""
    if node.kind == "select" and isinstance(owner := node.args[0].type, Struct):
        name, field = f"{owner.name.lower()}.{node.name}", owner.fields.get(node.name)
    else:
        name, field = node.name, names.get(node.name) if node.kind == "name" else None
    return (name, field) if field else None
