"""Parts of a rule's JSON Schema that are not read as their author would expect."""

from collections.abc import Iterator

from jsonschema import Draft4Validator, Draft6Validator, Draft7Validator

from webhook.documents.formats import FORMATS
from webhook.documents.validators import declared_dialect
from webhook.policy import Rule
from webhook.policy.schema_rules import dialect_of, subschemas
from webhook.tools.check.finding import LintFinding

_IGNORE_ALL_BESIDE_A_REF = (Draft4Validator, Draft6Validator, Draft7Validator)


def findings(rule: Rule) -> Iterator[LintFinding]:
    schema, document, at = rule.schema, rule.scope.spec.document, (*rule.path, "schema")
    dialect = dialect_of(schema)
    if (declared := declared_dialect(schema)) is not dialect:
        message = f"the schema is read as 2020-12, not as {schema['$schema']}"
        why = "It uses keywords that this draft lacks." if declared else "That is no known draft."
        hint = f"{why} Remove $schema, or name the draft that the schema is written in."
        yield LintFinding("other-dialect", document, (*at, "$schema"), message, hint)
    for path, part in subschemas(schema, at):
        if (name := part.get("format")) is not None and name not in FORMATS.checkers:
            hint = f"Use a pattern, or one of: {', '.join(sorted(FORMATS.checkers))}."
            message = f"format: {name} is not checked"
            yield LintFinding("unchecked-format", document, (*path, "format"), message, hint)
        if "$ref" in part and dialect in _IGNORE_ALL_BESIDE_A_REF:
            for keyword in sorted(part.keys() & dialect.VALIDATORS.keys() - {"$ref"}):
                message = f"{keyword} has no effect: this draft ignores all that is beside a $ref"
                hint = "Put the $ref under allOf, or remove $schema to use 2020-12."
                yield LintFinding("other-dialect", document, (*path, keyword), message, hint)
