"""Which facts a rule's result can depend on. Preflight asks, since it knows only some facts."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from webhook.cel import Node
from webhook.documents import DocumentPath
from webhook.model import Json
from webhook.model.facts import OF_SUBJECT

FactPath: TypeAlias = DocumentPath  # from a variable down: ("boot", "metadata", "owner")

BODY = ("request", "body")

_KEYS = -1  # as the last step of a path: only the keys of the map are read, not its values
SCHEMA_NOTES = (  # keywords of JSON Schema that check nothing
    "title", "description", "default", "examples", "$comment", "$schema", "$id", "$defs",
    "definitions",
)  # fmt: skip
_SHALLOW = (  # keywords that do not look at the values within an object or an array
    "type", "required", "dependentRequired", "propertyNames", "minProperties", "maxProperties",
    "minItems", "maxItems",
)  # fmt: skip


class Dependencies(NamedTuple):
    """What one rule may read in one operation.

    The methods err on the safe side: they may say that a fact is read when it is not, but never the
    reverse.
    """

    expression: Node  # `each`, `when` and `require` together
    exceptions: tuple[Node, ...]  # the conditions of the Exceptions that are in force for it
    schema: Json

    def expression_reads(self, path: FactPath) -> bool:
        return _expression_reads(self.expression, path)

    def exceptions_read(self, path: FactPath) -> bool:
        return any(_expression_reads(node, path) for node in self.exceptions)

    def schema_reads(self, path: FactPath) -> bool:
        return path[:2] == BODY and _schema_reads(self.schema, path[2:])


def _expression_reads(node: Node, unknown: FactPath) -> bool:
    """Whether the value of an expression may depend on the fact at a path."""
    return any(_overlaps(read, unknown) for read in _reads(node, ()))


def _reads(node: Node, within: FactPath) -> Iterator[FactPath]:
    """The paths that a node reads, including any constant map keys.

    `within` is the part of the node's own value that its parent goes on to read.
    """
    inner: dict[int, FactPath] = {}  # by argument: the part of it that is read, if not all
    match node.kind, node.name:
        case "input", path:
            yield (*path.removeprefix(OF_SUBJECT).split("."), *within)
        case "select", key:
            inner = {0: (key, *within)}
        case "operator", "[]" if node.args[1].kind == "value" and type(node.args[1].value) is str:
            inner = {0: (node.args[1].value, *within)}
        case "operator", "?:":
            inner = {1: within, 2: within}
        case "operator", "in":
            inner = {1: (_KEYS,)}
        case ("has" | "macro", _) | ("call" | "method", "sorted" | "type" | "size"):
            inner = {0: (_KEYS,)}
    for index, argument in enumerate(node.args):
        yield from _reads(argument, inner.get(index, ()))


def _overlaps(read: FactPath, unknown: FactPath) -> bool:
    for step, other in zip(read, unknown, strict=False):
        if isinstance(other, int) or unknown[:2] == read[:2] == ("boot", "disks"):
            return True  # within a list, items are not told apart
        if step != other:
            return False
    return True


def _schema_reads(schema: Json, path: DocumentPath) -> bool:
    """Whether a JSON Schema may look at the value at a path of the body."""
    if not isinstance(schema, dict):
        return False
    step, rest = (path[0], path[1:]) if path else (None, ())
    for keyword, terms in schema.items():
        if keyword.startswith("x-") or keyword in SCHEMA_NOTES or (path and keyword in _SHALLOW):
            continue
        if not path:
            return True
        if keyword == "properties":
            reads = _schema_reads(terms.get(step), rest)
        elif keyword == "additionalProperties":
            reads = step not in schema.get("properties", ()) and _schema_reads(terms, rest)
        elif keyword in ("items", "contains") and not isinstance(terms, list):
            reads = _schema_reads(terms, rest)
        elif keyword in ("allOf", "anyOf", "oneOf"):
            reads = any(_schema_reads(part, path) for part in terms)
        else:
            reads = keyword not in ("if", "then", "else", "not") or _schema_reads(terms, path)
        if reads:
            return True
    return False
