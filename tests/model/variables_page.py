"""Writes docs/variables.md from the declaration: python -m tests.model.variables_page"""

from pathlib import Path

from webhook.model import OPERATIONS
from webhook.model.variables import VARIABLES, ListOf, MapOf, Struct

PAGE = Path(__file__).parents[2] / "docs" / "variables.md"

INTRODUCTION = """\
# Variables

<!-- Generated from webhook/model/variables.py by `python -m tests.model.variables_page`. -->

These are the values that a rule reads. [Reading a call](reading.md) says how they are worked out,
and `nova-admission eval FILE --explain` shows them for one request. A rule also has its policy's
`params` and `variables`: see [Policies](policies.md).

Each field is in one of three states.

| State | When | What a rule gets |
|---|---|---|
| Known | The operation is under "Known for". | A value of the one type listed, \
so `has()` is not needed. What the request omits is what Nova would use, else the type's\
 empty value. |
| Not applicable | Any other operation. | A load error, unless the rule tests `operation` first. |
| Unavailable | The field is marked "yes", and a lookup failed or found nothing. | \
An error, never a default. An enforced rule denies: with a 4xx when the thing does not exist, \
with 503 when it could not be looked up. |

A lookup is made only if a rule of the call's operation reads a field that needs it.
"""


def type_name(declared):
    if isinstance(declared, ListOf):
        return f"list of {type_name(declared.item)}"
    if isinstance(declared, MapOf):
        return f"map of {type_name(declared.value)}"
    if isinstance(declared, Struct):
        return "object"
    return "any JSON" if declared == "dyn" else declared


def rows(name, field, operations, looked_up, described):
    """The row of a field and those of its own fields. Each object is written out once."""
    operations = [operation for operation in operations if operation in field.operations]
    looked_up = looked_up or field.looked_up
    is_list = isinstance(field.type, ListOf)
    inner = field.type.item if is_list else field.type
    doc, children = field.doc, {}
    if isinstance(inner, Struct):
        if described.setdefault(inner, name) == name:
            children = inner.fields
        else:
            doc += f" It has the fields of [`{described[inner]}`](#{described[inner]})."
    known = "all" if len(operations) == len(OPERATIONS) else ", ".join(operations)
    cells = (f"`{name}`", type_name(field.type), known, "yes" if looked_up else "no", doc)
    yield f"| {' | '.join(cells)} |"
    for key, child in children.items():
        yield from rows(f"{name}{'[]' * is_list}.{key}", child, operations, looked_up, described)


def render():
    described = {f.type: name for name, f in VARIABLES.items() if isinstance(f.type, Struct)}
    sections = {"Simple values": []}
    for name, field in VARIABLES.items():
        title = name if isinstance(field.type, Struct) else "Simple values"
        sections.setdefault(title, []).extend(rows(name, field, OPERATIONS, False, described))
    head = ["| Field | Type | Known for | Can be unavailable | Holds |", "|---|---|---|---|---|"]
    tables = ("\n".join([f"## {title}", "", *head, *body, ""]) for title, body in sections.items())
    return "\n".join([INTRODUCTION, *tables])


if __name__ == "__main__":
    PAGE.write_text(render())
