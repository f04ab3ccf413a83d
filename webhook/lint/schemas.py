"""Parts of a rule's JSON Schema that are not read as their author would expect."""

from collections.abc import Iterator

from webhook.documents.validators import (
    AS_WRITTEN,
    FORMATS,
    declared_dialect,
    dialect_of,
    is_as_written,
)
from webhook.lint.finding import Finding
from webhook.policy import Rule
from webhook.policy.schema_rules import subschemas

_ASK = f"Put `{AS_WRITTEN}: true` at the top of the schema"


def findings(rule: Rule) -> Iterator[Finding]:
    schema, document, at = rule.schema, rule.scope.spec.document, (*rule.path, "schema")
    if (declared := declared_dialect(schema)) is not dialect_of(schema):
        message = f"the schema is read as 2020-12, not as {schema['$schema']}"
        hint = f"{_ASK} to have it read so." if declared else "Remove $schema: nothing is fetched."
        yield Finding("other-dialect", document, (*at, "$schema"), message, hint)
    for path, part in subschemas(schema, at):
        name = part.get("format")
        is_known = isinstance(name, str) and name in FORMATS.checkers
        if name is not None and not (is_known and is_as_written(schema)):
            known = ", ".join(sorted(FORMATS.checkers))
            hint = f"{_ASK} to check it." if is_known else f"Use a pattern, or one of: {known}."
            message = f"format: {name} is not checked"
            yield Finding("unchecked-format", document, (*path, "format"), message, hint)
