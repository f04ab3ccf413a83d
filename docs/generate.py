"""Write the reference files that follow from the catalog. `make docs` runs this."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from webhook.calls.catalog import CATALOG, OPERATIONS, VARIABLES, operations_with
from webhook.model.request import OTHER
from webhook.model.variables import Field, ListOf, MapOf, Struct, Type
from webhook.policy import editor_schema
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation
from webhook.services.registry import SERVICES

DOCS = Path(__file__).parent
NOTICE = "<!-- `make docs` writes this page from webhook/calls/. -->"

VARIABLES_INTRODUCTION = f"""\
# Variables

{NOTICE}

This page lists the values that a rule can read, besides its policy's own `params` and `variables`.
[Reading a call](reading.md) says how they are worked out. To see the values that your rules read
for one request, run `nova-admission eval FILE --explain`.

- Every field is always present and has one type, so you do not need `has()`. When a request leaves
  something out, the field holds the value that Nova would use. If there is none, it holds the
  type's empty value, such as `""` or `[]`.
- Some variables exist only for some operations. A rule that reads one which its operation lacks
  does not load, unless it tests `operation` first.
- A fact is looked up only if some rule reads it. If the lookup fails, reading the field is an
  error, and never gives a default. A rule in `deny` mode then refuses the call. The status is a 4xx
  when the thing does not exist, and 503 when it could not be looked up.
"""

OPERATIONS_INTRODUCTION = f"""\
# Operations

{NOTICE}

Every call that changes something has one name, called its operation. A rule lists these names under
`operations` to choose the calls that it judges, or writes `any` for all of them. The same name is
the value of `operation` in rules, verdicts, logs and metrics. A write that no other name describes
is called `other`. Reads are never judged.

In the column "Calls", `*` stands for an id or a key. A word in brackets, such as `[resize]`, is an
action: a POST to the thing's `/action`, with that word as the key of its body. A path
with no method stands for every write to it or below it.

The column "Changes" lists what the call can make, and the fields that it can change. A
[rule about a resource](resource-rules.md) judges the call if it is about a thing that the call
makes, or reads one of those fields.
"""

UNLISTED = {
    "server-other": "any other write to a server",
    "removed-api": "writes that Nova no longer serves",
    OTHER: "any other write",
}


def type_name(declared: Type) -> str:
    if isinstance(declared, ListOf):
        return f"list of {type_name(declared.item)}"
    if isinstance(declared, MapOf):
        return f"map of {type_name(declared.value)}"
    if isinstance(declared, Struct):
        return "object"
    return "any JSON" if declared == "dyn" else declared


def codes(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def operations_text(names: tuple[str, ...]) -> str:
    on_server = operations_with("server")
    lacking = tuple(name for name in on_server if name not in names)
    if len(lacking) > len(on_server) / 2:
        return codes(names)
    others = codes(tuple(name for name in names if name not in on_server))
    text = f"calls on a server, except {codes(lacking)}" if lacking else "calls on a server"
    return f"{others} and {text}" if others else text


class VariablesPage:
    """Each type of object is written out once, where it first appears."""

    def __init__(self) -> None:
        self._described: dict[str, str] = {}  # the path of each object, by the name of its type
        for name, field in VARIABLES.items():
            if isinstance(field.type, Struct):
                self._described.setdefault(field.type.name, name)

    def text(self) -> str:
        simple = {name: field for name, field in VARIABLES.items() if not field.children}
        parts = [VARIABLES_INTRODUCTION, self._table(simple, "")]
        for name, field in VARIABLES.items():
            if field.children:
                parts.append(f"## {name}\n\n{self._doc(name, field, OPERATIONS)}\n")
                if self._first_of(name, field) == name:
                    parts.append(self._table(field.children, f"{name}."))
        return "\n".join(parts)

    def _table(self, fields: Mapping[str, Field], prefix: str) -> str:
        return "\n".join(
            ["| Field | Type | Holds |", "|---|---|---|", *self._rows(fields, prefix), ""]
        )

    def _rows(self, fields: Mapping[str, Field], prefix: str) -> Iterator[str]:
        inherited = operations_with(prefix[:-1]) if prefix else OPERATIONS
        for name, field in fields.items():
            path = prefix + name
            yield f"| `{path}` | {type_name(field.type)} | {self._doc(path, field, inherited)} |"
            if field.children and self._first_of(path, field) == path:
                yield from self._rows(field.children, f"{path}.")

    def _doc(self, path: str, field: Field, inherited: tuple[str, ...]) -> str:
        sentences = [field.doc]
        if field.values and field.values != OPERATIONS:
            values = tuple(each or '""' for each in field.values)
            sentences.append(f"One of {codes(values)}.")
        if field.children and (first := self._first_of(path, field)) != path:
            listed = VARIABLES[first].children if first in VARIABLES else {}
            lacking = tuple(name for name in listed if name not in field.children)
            but = f", without {codes(lacking)}" if lacking else ""
            sentences.append(f"It has the fields of `{first}`{but}.")
        if (operations := operations_with(path)) != inherited:
            sentences.append(f"Only for {operations_text(operations)}.")
        return " ".join(sentences)

    def _first_of(self, path: str, field: Field) -> str:
        """Where the fields of this object are listed. It may have only some of them."""
        for other, listed in VARIABLES.items():
            if len(listed.children) > len(field.children) and all(
                listed.children.get(name) == child for name, child in field.children.items()
            ):
                return other
        inner = field.type.item if isinstance(field.type, ListOf) else field.type
        assert isinstance(inner, Struct)
        return self._described.setdefault(inner.name, path)


def call_text(endpoint: Endpoint) -> str:
    if endpoint.action and endpoint.action != ANY_ACTION:
        return f"`[{endpoint.action}]`"
    if endpoint.method == ANY_WRITE:
        return f"`/{endpoint.path.removesuffix('/**')}`"
    return f"`{endpoint.method} /{endpoint.path}`"


def operation_row(operation: Operation) -> str:
    name = f"`{operation.name}`"
    calls = ", ".join(map(call_text, operation.endpoints))
    # A server's and a flavor's own fields go by their short names in the calls of their service.
    short = () if SERVICES[operation.service].backs_servers else ("server", "flavor")
    fields = (
        path.partition(".")[2] if "." in path and path.startswith(short) else path
        for path in operation.changes
    )
    made = (f"a new {kind.replace('-', ' ')}" for kind in operation.variables.creates)
    changes = ", ".join((*made, *fields))
    if operation.name in UNLISTED:
        calls = UNLISTED[operation.name]
    return f"| {name} | {calls} | {changes} |"


def operations_page() -> str:
    parts = [OPERATIONS_INTRODUCTION]
    for name, service in SERVICES.items():
        rows = (operation_row(each) for each in CATALOG if each.service == name)
        heading = [f"## {service.title}\n", "| Name | Calls | Changes |", "|---|---|---|"]
        parts.append("\n".join([*heading, *rows, ""]))
    return "\n".join(parts)


def generated() -> dict[Path, str]:
    return {
        DOCS / "variables.md": VariablesPage().text(),
        DOCS / "operations.md": operations_page(),
        DOCS / "nova-admission.schema.json": json.dumps(editor_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
