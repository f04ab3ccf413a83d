"""The JSON Schema of a rule or a param: read from its file, and checked at load."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from webhook.documents import Document, DocumentPath
from webhook.documents.schema import causes, describe
from webhook.documents.validators import as_re2, declared_dialect
from webhook.model import Diagnostic, Json, did_you_mean, nearest
from webhook.model.patterns import PATTERN_HINT, pattern_fault
from webhook.policy.spec import Spec

# Reads a schema file. It is given the policy's file, and the schema's path relative to that.
SchemaReader: TypeAlias = Callable[[str, str], tuple[list[Document], list[Diagnostic]]]

_ONE = (
    "additionalItems", "additionalProperties", "contains", "else", "if", "items", "not",
    "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
_MANY = (
    "$defs", "allOf", "anyOf", "definitions", "dependencies", "dependentSchemas", "items", "oneOf",
    "patternProperties", "prefixItems", "properties",
)  # fmt: skip
# Keywords that have no validator of their own.
_PASSIVE = {
    "$anchor", "$comment", "$defs", "$dynamicAnchor", "$id", "$schema", "contentEncoding",
    "contentMediaType", "contentSchema", "default", "definitions", "deprecated", "description",
    "else", "examples", "readOnly", "then", "title", "writeOnly",
}  # fmt: skip
_BOUNDS_OF_CONTAINS = {"maxContains", "minContains"}  # like dependentRequired, from 2019-09 on
_PASSIVE_IN_OLDER_DIALECTS = {"id", "exclusiveMinimum", "exclusiveMaximum", "$recursiveAnchor"}


def read_schema(spec: Spec, path: DocumentPath, read_file: SchemaReader | None) -> Json:
    """The schema at a path, or in the file that it names; None if it is invalid."""
    document, schema = spec.document, spec.get(*path)
    if isinstance(schema, str):
        documents, diagnostics = read_file(document.file, schema) if read_file else ([], [])
        spec.diagnostics.extend(found for found in diagnostics if found.excerpt)
        if len(documents) != 1:
            reason = diagnostics[0].message if diagnostics else "it must hold one schema"
            hint = "The path is relative to the policy's own file."
            spec.report(
                "unreadable-schema", path, f"the schema file {schema} did not load: {reason}", hint
            )
            return None
        document, schema, path = documents[0], documents[0].data, ()
    # A stored policy set holds the schema inline, where it must be a map.
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    diagnostics = list(_check(document, schema, path, dialect_of(schema)))
    spec.diagnostics.extend(diagnostics)
    return None if diagnostics else schema


def dialect_of(schema: Json) -> Any:
    """The library's validator class for the draft that a schema is read in.

    That is the draft which `$schema` names, or 2020-12 if it names none. A schema that names an
    older draft but is valid only as 2020-12 is read as 2020-12, so that none of it is ignored.
    """

    def is_valid_in(dialect: Any) -> bool:
        return not any(_check(Document("", schema), schema, (), dialect))

    latest = Draft202012Validator
    named = declared_dialect(schema) or latest
    return latest if named is latest or (not is_valid_in(named) and is_valid_in(latest)) else named


def _check(
    document: Document, schema: Json, at: DocumentPath, dialect: Any
) -> Iterator[Diagnostic]:
    found = dialect(dialect.META_SCHEMA).iter_errors(schema)
    errors = [cause for error in found for cause in causes(error)]
    for error in errors:
        problem = describe(error, at, "the schema")
        yield document.diagnostic(
            "invalid-schema", problem.path, f"invalid JSON Schema: {problem.message}", problem.hint
        )
    keywords = {*dialect.VALIDATORS, *_PASSIVE}
    keywords |= set() if dialect is Draft202012Validator else _PASSIVE_IN_OLDER_DIALECTS
    keywords |= _BOUNDS_OF_CONTAINS if "dependentRequired" in keywords else set()
    parts = dict(subschemas(schema, at))
    for path, part in parts.items():
        for where, message, hint in _keyword_problems(part, keywords, is_root=path == at):
            yield document.diagnostic(
                "invalid-schema", (*path, *where), message, hint, key=where != ("pattern",)
            )
        for keyword in () if errors else ("$ref", "$dynamicRef"):
            if keyword in part and (why := _bad_reference(parts, path, keyword, dialect)):
                message = f"{keyword} {part[keyword]} {why}"
                hint = "Nothing is fetched: copy it under $defs, and write #/$defs/NAME."
                yield document.diagnostic("invalid-schema", (*path, keyword), message, hint)


def subschemas(schema: Json, path: DocumentPath) -> Iterator[tuple[DocumentPath, Json]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in _ONE and not isinstance(value, list):
            yield from subschemas(value, (*path, keyword))
        elif keyword in _MANY and isinstance(value, dict | list):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from subschemas(part, (*path, keyword, key))


def _keyword_problems(
    part: Json, keywords: set[str], *, is_root: bool
) -> Iterator[tuple[DocumentPath, str, str]]:
    for keyword in part:  # a validator ignores a misspelt keyword, and so would allow anything
        if keyword not in keywords and not keyword.startswith("x-"):
            hint = "Put fields under `properties`, and start your own keywords with x-."
            hint = did_you_mean(keyword, keywords) if nearest(keyword, keywords) else hint
            yield (keyword,), f"invalid JSON Schema: unknown keyword {keyword!r}", hint
    if "$schema" in part and not is_root:
        yield ("$schema",), "$schema is allowed only at the top of a schema", "Remove it."
    patterns: dict[DocumentPath, Json] = {("pattern",): part.get("pattern")}
    if isinstance(part.get("patternProperties"), dict):
        patterns |= {("patternProperties", key): key for key in part["patternProperties"]}
    for where, pattern in patterns.items():
        if isinstance(pattern, str) and (reason := pattern_fault(as_re2(pattern))):
            yield where, f"bad regular expression: {reason}", PATTERN_HINT


def _bad_reference(
    parts: Mapping[DocumentPath, Json], path: DocumentPath, keyword: str, dialect: Any
) -> str:
    """Why a reference cannot be followed, or "". Each $id on the way to it changes its base."""
    specification = specification_with(dialect.ID_OF(dialect.META_SCHEMA))
    root, *inner = (part for at, part in parts.items() if at == path[: len(at)])
    resolver = Registry().resolver_with_root(specification.create_resource(root))
    try:
        for part in inner:
            resolver = resolver.in_subresource(specification.create_resource(part))
        target = resolver.lookup(parts[path][keyword]).contents
    except (Unresolvable, ValueError, TypeError, AttributeError):
        return "is not within this schema"
    is_checked = isinstance(target, bool) or any(target is part for part in parts.values())
    return "" if is_checked else "is not a subschema"
