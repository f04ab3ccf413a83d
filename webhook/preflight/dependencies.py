"""Which facts an unknown part of a body bears on, and whether a rule can read them."""

from collections.abc import Iterator
from typing import TypeAlias

from webhook.cel import Node
from webhook.compute.resources import LOCAL_DISKS_SPEC
from webhook.documents import DocumentPath
from webhook.model import Json

FactPath: TypeAlias = DocumentPath  # from a variable down: ("boot", "metadata", "owner")

_KEYS = -1  # ends a read that, if it meets a map, takes only its keys
_LAYOUT = [("boot", "disks"), ("boot", "has_mapping"), ("boot", "volume_backed"), ("image",)]
_FLAVOR_SIZES = {
    "ram": "ram_mb",
    "vcpus": "vcpus",
    "disk": "disk_gb",
    "swap": "swap_mb",
    "OS-FLV-EXT-DATA:ephemeral": "ephemeral_gb",
}
_NO_BEARING = (  # keys of a mapping; ids are left to the lookups that they lead to
    "uuid", "volume_id", "snapshot_id", "delete_on_termination", "device_type", "disk_bus",
)  # fmt: skip
_NOTES = (  # keywords of JSON Schema that check nothing
    "title", "description", "default", "examples", "$comment", "$schema", "$id", "$defs",
    "definitions",
)  # fmt: skip
_SHALLOW = (  # and those that do not look at the values within an object or an array
    "type", "required", "dependentRequired", "propertyNames", "minProperties", "maxProperties",
    "minItems", "maxItems",
)  # fmt: skip


def facts_of(path: DocumentPath) -> list[FactPath]:
    """The facts, beside the body itself, that are made from this place in a body."""
    match path:
        case ("server", "name" | "metadata" | "networks", *_):
            return [("boot", *path[1:])]
        case ("server", "availability_zone"):
            return [("request", "availability_zone")]
        case ("server", "block_device_mapping" | "block_device_mapping_v2", *within):
            key = within[1] if len(within) > 1 else ""
            if field := {"volume_size": "size_gb", "volume_type": "volume_type"}.get(str(key)):
                return [("boot", "disks", field)]
            return [] if key in _NO_BEARING else [*_LAYOUT]
        case ("flavor", str(key)) if key in _FLAVOR_SIZES:
            return [("flavor", _FLAVOR_SIZES[key]), ("flavor", "resources")]
        case ("flavor", str(key)):
            return [("flavor", key.removeprefix("os-flavor-access:"))]
        case ("extra_specs", *within):
            paths: list[FactPath] = [("change", "set", *within), ("flavor", "extra_specs", *within)]
            if not within or str(within[0]).startswith("resources"):
                paths.append(("flavor", "resources"))
            if not within or str(within[0]).strip().lower() == LOCAL_DISKS_SPEC:
                paths.append(("flavor", "local_disks"))
            return paths
        case ("addTenantAccess", _):
            return [("change", "project_id")]
    return []


def expression_reads(node: Node, unknown: FactPath) -> bool:
    """Whether the value of an expression may depend on the fact at a path."""
    return any(_meets(read, unknown) for read in _reads(node, ()))


def _reads(node: Node, within: FactPath) -> Iterator[FactPath]:
    """Each input, followed into maps for as long as the keys are fixed."""
    inner: dict[int, FactPath] = {}  # by argument: the part of it that is read, if not all
    match node.kind, node.name:
        case "input", path:
            yield (*path.split("."), *within)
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


def _meets(read: FactPath, unknown: FactPath) -> bool:
    for step, other in zip(read, unknown, strict=False):
        if isinstance(other, int) or unknown[:2] == read[:2] == ("boot", "disks"):
            return True  # within a list, items are not told apart
        if step != other:
            return False
    return True


def schema_reads(schema: Json, path: DocumentPath) -> bool:
    """Whether a JSON Schema may look at the value at a path of the body."""
    if not isinstance(schema, dict):
        return False
    step, rest = (path[0], path[1:]) if path else (None, ())
    for keyword, terms in schema.items():
        if keyword.startswith("x-") or keyword in _NOTES or (path and keyword in _SHALLOW):
            continue
        if not path:
            return True
        if keyword == "properties":
            reads = schema_reads(terms.get(step), rest)
        elif keyword == "additionalProperties":
            reads = step not in schema.get("properties", ()) and schema_reads(terms, rest)
        elif keyword in ("items", "contains"):
            reads = schema_reads(terms, rest)
        elif keyword in ("allOf", "anyOf", "oneOf"):
            reads = any(schema_reads(part, path) for part in terms)
        else:
            reads = keyword not in ("if", "then", "else", "not") or schema_reads(terms, path)
        if reads:
            return True
    return False
