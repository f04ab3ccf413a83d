"""Expressions that are well typed, and still cannot do what they say."""

import re
from collections.abc import Iterable, Iterator
from zoneinfo import available_timezones

from webhook.calls import Redaction
from webhook.calls.catalog import CATALOG, VARIABLES
from webhook.cel import ExpressionError, Node, parse
from webhook.cel.cost import steps_on_constants
from webhook.cel.portable_time import zone
from webhook.model import Json, did_you_mean, nearest
from webhook.model.limits import MAX_ITERATIONS
from webhook.model.variables import Field, MapOf, Struct, walk
from webhook.policy import Rule
from webhook.services.nova.boot import SERVER_KEYS
from webhook.services.nova.service import SERVICE as NOVA
from webhook.tools.check.finding import LintFinding
from webhook.tools.check.references import (
    ANY,
    ExpressionPart,
    Steps,
    is_outermost,
    only_tests_presence,
    parts_of_rule,
)
from webhook.variables.resource import STANDARD_RESOURCE_CLASSES

_FIELDS = dict(walk(VARIABLES))
_ACTIONS = sorted(
    {each.action for operation in CATALOG for each in operation.endpoints} - {"", ANY}
)
_COSTLY_STEPS = 1000  # these about double the cost of a call
_CUSTOM_CLASS = re.compile(r"CUSTOM_[A-Z0-9_]+")


def findings(rule: Rule, redaction: Redaction) -> Iterator[LintFinding]:
    is_nova = rule.resource == "server" or rule.services == (NOVA.name,)
    yield from of_parts(parts_of_rule(rule), redaction, is_nova=is_nova)
    yield from _too_many_steps(rule)
    for key in ("message", "hint", "field"):
        yield from _expression_in_text(rule, key)


def of_parts(
    parts: Iterable[ExpressionPart], redaction: Redaction, *, is_nova: bool
) -> Iterator[LintFinding]:
    for part in parts:
        yield from _time_zone(part)
        yield from _masked(part, redaction)
        yield from _unknown_value(part)
        if is_nova:  # another service may have other keys, and classes of any name
            yield from _unknown_key(part)


def _texts(part: ExpressionPart, node: Node) -> list[tuple[str, Node]]:
    """The strings that a literal, a list of literals, a param or shared data holds."""
    if node.kind == "list":
        return [found for item in node.args for found in _texts(part, item)]
    value: Json = node.value if node.kind == "value" else None
    if node.kind == "select" and node.args[0].kind == "name":
        known = {"params": part.scope.params, "shared": part.scope.shared.data}
        value = known.get(node.args[0].name, {}).get(node.name)
    return [
        (v, node) for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)
    ]


def _time_zone(part: ExpressionPart) -> Iterator[LintFinding]:
    node = part.node
    if node.kind == "method" and node.name.startswith("get") and len(node.args) == 2:
        for name, at in _texts(part, node.args[1]):
            try:
                zone(name or "UTC")
            except (KeyError, ValueError, OSError):
                match = nearest(name, available_timezones())
                hint = f"Did you mean {match}?" if match else "Write it as Europe/Oslo or +01:00."
                yield part.finding("unknown-time-zone", f"{name!r} is not a time zone", hint, at)


def _declared(steps: Steps) -> tuple[Field | None, Steps]:
    """The last declared field on the way, and the keys that are looked up below it."""
    names = [step for step in steps if step != ANY]
    for depth in range(len(names), 0, -1):
        if field := _FIELDS.get(".".join(names[:depth])):
            return field, tuple(names[depth:])
    return None, ()


def _masked(part: ExpressionPart, redaction: Redaction) -> Iterator[LintFinding]:
    field, keys = _declared(part.steps)
    if not field or field.type == MapOf("int") or only_tests_presence(part):
        return
    hidden = next(filter(redaction.hides, keys), None)
    if hidden and is_outermost(part) and part.node.kind != "local":
        patterns = [p for p in redaction.patterns if Redaction((p,)).hides(hidden)]
        flags = " ".join(f"--no-redact '{pattern}'" for pattern in patterns)
        message = f"{hidden} is masked before rules see it, so a call that has it can be refused"
        hint = f"Give {flags} to `serve` and `check`. The value then enters the decision log."
        yield part.finding("masked-value", message, hint)


def _unknown_value(part: ExpressionPart) -> Iterator[LintFinding]:
    node, parent = part.node, part.parents[0] if part.parents else None
    if not parent or parent.kind != "operator" or parent.name not in ("==", "!=", "in"):
        return
    owner = node.args[0].type if node.kind == "select" else None
    field, keys = _declared(part.steps)
    if isinstance(owner, Struct):  # also of a list that was computed
        field, keys = owner.fields.get(node.name), ()
    choices = (field.values or field.usual) if field and not keys else ()
    choices = tuple(_ACTIONS) if part.steps == ("request", "action") else choices
    for text, at in _texts(part, parent.args[parent.args[0] is node]) if choices else ():
        if text and text not in choices:
            message = f"{part.text} is never {text!r}"
            yield part.finding("unknown-value", message, did_you_mean(text, choices), at)


def _unknown_key(part: ExpressionPart) -> Iterator[LintFinding]:
    if part.node.kind in ("name", "local", "method", "macro") or part.steps[-1:] in ((), (ANY,)):
        return
    *owner, key = part.steps
    field, keys = _declared(part.steps)
    known: Iterable[str] = field.keys if field and len(keys) == 1 else ()
    if owner == ["request", "body", "server"]:
        known = SERVER_KEYS
    elif owner[-1:] == ["resources"] and len(keys) == 1 and not _CUSTOM_CLASS.fullmatch(key):
        known = STANDARD_RESOURCE_CLASSES
    if known and key not in known:
        message = f"{'.'.join(owner).replace('.*', '[]')} never has the key {key!r}"
        yield part.finding("unknown-map-key", message, did_you_mean(key, known))


def _too_many_steps(rule: Rule) -> Iterator[LintFinding]:
    most = max((steps_on_constants(s.code.runs_as) for s in set(rule.steps.values())), default=0)
    place = rule.scope.spec.document, (*rule.path, "id")
    hint = (
        "Write `value in list`, test items with ==, or look a key up in a map. None takes a step."
    )
    if most >= MAX_ITERATIONS:
        message = f"it may take {most:,} macro steps, and errs at {MAX_ITERATIONS:,}"
        yield LintFinding("step-limit", *place, message, hint)
    elif most >= _COSTLY_STEPS:
        yield LintFinding(
            "costly-rule", *place, f"it may take {most:,} macro steps in each call", hint
        )


def _expression_in_text(rule: Rule, key: str) -> Iterator[LintFinding]:
    """In Kubernetes, messageExpression is CEL. Here a message is text."""
    text = rule.scope.spec.get(*rule.path, key, default="")
    try:
        terms = _terms(parse(text)) if "${" not in text else []
    except ExpressionError:
        return
    is_joined = len(terms) > 1 and any(isinstance(term.value, str) for term in terms)
    if is_joined or [(term.kind, term.name) for term in terms] == [("method", "format")]:
        meant = "".join(
            term.value if term.kind == "value" and isinstance(term.value, str)
            else f"${{{text[term.start : term.end]}}}"
            for term in terms
        )  # fmt: skip
        message = f"{key} is text, so this expression would be shown as it is written"
        path, hint = (*rule.path, key), f"Write {key}: {meant}"
        yield LintFinding("expression-in-text", rule.scope.spec.document, path, message, hint)


def _terms(node: Node) -> list[Node]:
    is_sum = (node.kind, node.name) == ("operator", "+")
    return [term for arg in node.args for term in _terms(arg)] if is_sum else [node]
