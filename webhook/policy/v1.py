"""Convert a document of `apiVersion: nova-admission/v1` to v2 as it loads.

Nothing else knows of v1. The versions differ in how they name a call. In v2, `operation` is the
call's own name. In v1, it is `other` for all but nine of them, `operations: [other]` selects all
those, and the call's own name is `request.operation` in a rule and `request_operation` in a test.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from webhook import cel
from webhook.calls.catalog import DEFAULT_SERVICE_NAME, OPERATIONS, SERVICE_NAMES, operations_of
from webhook.cel import ExpressionError, Node
from webhook.cel.syntax import constant
from webhook.model import Json
from webhook.model.request import OTHER
from webhook.policy.format import API_VERSION

VERSION = "nova-admission/v1"

_NAMED = [
    "boot", "resize", "rebuild", "rescue", "unshelve", "server-metadata",
    "flavor-create", "flavor-update", "flavor-delete",
]  # fmt: skip
_CALLED_OTHER = [name for name in OPERATIONS if name not in (*_NAMED, OTHER)]


def as_v2(data: dict[str, Json]) -> dict[str, Json]:
    """A document's data in v2. It is not validated yet, and each value stays at its path."""
    if data.get("apiVersion") != VERSION:
        return data
    data = {**data, "apiVersion": API_VERSION}
    if data["kind"] == "Policy":
        if isinstance(schemas := data.get("param_schemas"), dict):
            data["param_schemas"] = {name: _unformatted(each) for name, each in schemas.items()}
        return _with_each(data, "rules", partial(_rule, policy=data))
    return _with_each(_case(data), "cases", _case) if data["kind"] == "Test" else data


def parser_for(data: dict[str, Json]) -> Callable[[str], Node]:
    """What turns the text of a document's expressions into v2 syntax trees."""
    return (lambda text: _node(cel.parse(text))) if data.get("apiVersion") == VERSION else cel.parse


def _with_each(data: dict[str, Json], key: str, convert: Callable[[Json], Json]) -> dict[str, Json]:
    if not isinstance(data.get(key), list):
        return data
    return {**data, key: [convert(each) if isinstance(each, dict) else each for each in data[key]]}


def _rule(rule: dict[str, Json], policy: dict[str, Json]) -> dict[str, Json]:
    listed = rule.get("operations")
    if isinstance(listed, list) and OTHER in listed:
        stated = rule.get("services") or policy.get("services")
        services = [each for each in SERVICE_NAMES if isinstance(stated, list) and each in stated]
        own = {name for each in services or [DEFAULT_SERVICE_NAME] for name in operations_of(each)}
        return {**rule, "operations": [*listed, *(name for name in _CALLED_OTHER if name in own)]}
    return rule


def _unformatted(schema: Json) -> Json:
    """A param's schema without its formats, which a Config that loads under v1 need not fit."""
    if isinstance(schema, list):
        return [_unformatted(item) for item in schema]
    if not isinstance(schema, dict) or schema.get("x-as-written"):
        return schema
    return {
        key: item if key in ("const", "enum") else _unformatted(item)
        for key, item in schema.items()
        if key != "format" or not isinstance(item, str)
    }


def _case(case: dict[str, Json]) -> dict[str, Json]:
    if not isinstance(expect := case.get("expect"), dict):
        return case
    renamed = {"operation" if k == "request_operation" else k: v for k, v in expect.items()}
    return {**case, "expect": renamed}


def _node(node: Node) -> Node:
    """Rewrite a v1 expression so that it means the same in v2.

    Each new node keeps the position of the text that it replaces, so errors point at that text.
    """
    own_name = replace(node, kind="name", name="operation", args=())
    if node.name == "operation" and node.args and _is_name(node.args[0], "request"):
        if node.kind == "optional_select":
            return replace(node, kind="call", name="optional.of", args=(own_name,))
        return own_name if node.kind == "select" else _beside(node, constant(True))
    if _is_name(node, "operation"):
        is_named = replace(
            node, kind="operator", name="in", args=(node, _beside(node, constant(_NAMED)))
        )
        other = _beside(node, constant(OTHER))
        return replace(node, kind="operator", name="?:", args=(is_named, node, other))
    if _means_the_same(node):
        return node
    return replace(node, args=tuple(map(_node, node.args)))


def _means_the_same(node: Node) -> bool:
    """Whether a node compares `operation` with names that both versions give the same calls."""
    if node.kind != "operator" or node.name not in ("==", "!=", "in"):
        return False
    others = [side for side in node.args if not _is_name(side, "operation")]
    if len(others) != 1:
        return False
    names = others[0].args if others[0].kind == "list" else others
    for name in names:
        if name.kind == "value" and name.value in _CALLED_OTHER:
            hint = f"Did you mean request.operation? Or write apiVersion: {API_VERSION}."
            raise ExpressionError(name.at, f"operation is never {name.value!r}", hint)
    is_literal = node.name != "in" or others[0].kind == "list"
    return is_literal and all(name.kind == "value" and name.value != OTHER for name in names)


def _is_name(node: Node, name: str) -> bool:
    return (node.kind, node.name) == ("name", name)


def _beside(place: Node, node: Node) -> Node:
    return replace(node, start=place.start, end=place.end, at=place.at)
