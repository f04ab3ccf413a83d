"""The JSON Schema of a rule or a param: read from its file, and checked at load."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012
from referencing.typing import URI

from webhook.documents import Document, DocumentPath
from webhook.documents.schema import causes, describe
from webhook.model import Diagnostic, Json, did_you_mean, nearest
from webhook.model.patterns import PATTERN_HINT, pattern_fault
from webhook.policy.spec import Spec

# Gives the documents and diagnostics of a schema file, by the policy's file and the relative path.
SchemaReader: TypeAlias = Callable[[str, str], tuple[list[Document], list[Diagnostic]]]

_META = Draft202012Validator(Draft202012Validator.META_SCHEMA)
_ONE = (
    "additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then",
    "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
_MANY = (
    "$defs", "allOf", "anyOf", "definitions", "dependentSchemas", "oneOf", "patternProperties",
    "prefixItems", "properties",
)  # fmt: skip
_KEYWORDS = {
    *Draft202012Validator.VALIDATORS, *_ONE, *_MANY, "$anchor", "$comment", "$dynamicAnchor",
    "$id", "$schema", "contentEncoding", "contentMediaType", "contentSchema", "default",
    "deprecated", "description", "examples", "maxContains", "minContains", "readOnly", "title",
    "writeOnly",
}  # fmt: skip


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
        if isinstance(schema, bool):  # a stored set inlines it, where only a map is valid
            spec.diagnostics.append(
                document.diagnostic("invalid-schema", (), "the schema must be a map")
            )
            return None
    diagnostics = list(_check(document, schema, path))
    spec.diagnostics.extend(diagnostics)
    return None if diagnostics else schema


def _check(document: Document, schema: Json, at: DocumentPath) -> Iterator[Diagnostic]:
    errors = [cause for error in _META.iter_errors(schema) for cause in causes(error)]
    for error in errors:
        problem = describe(error, at, "the schema")
        yield document.diagnostic(
            "invalid-schema", problem.path, f"invalid JSON Schema: {problem.message}", problem.hint
        )
    parts = list(_subschemas(schema, at))
    keywords = {keyword for _, part in parts for keyword in part}
    for path, part in parts:
        for where, message, hint in _keyword_problems(part, keywords, is_root=path == at):
            yield document.diagnostic(
                "invalid-schema", (*path, *where), message, hint, key=where != ("pattern",)
            )
        for keyword in () if errors else ("$ref", "$dynamicRef"):
            if keyword not in part:
                continue
            target = _resolved(schema, part[keyword])  # only subschemas have been checked
            if not (isinstance(target, bool) or any(target is other for _, other in parts)):
                why = "is not within this schema" if target is None else "is not a subschema"
                message = f"{keyword} {part[keyword]} {why}"
                hint = "Nothing is fetched: copy it under $defs, and write #/$defs/NAME."
                yield document.diagnostic("invalid-schema", (*path, keyword), message, hint)


def _subschemas(schema: Json, path: DocumentPath) -> Iterator[tuple[DocumentPath, Json]]:
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in _ONE:
            yield from _subschemas(value, (*path, keyword))
        elif keyword in _MANY and isinstance(value, dict | list):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _subschemas(part, (*path, keyword, key))


def _keyword_problems(
    part: Json, keywords: set[str], *, is_root: bool
) -> Iterator[tuple[DocumentPath, str, str]]:
    for keyword in part:  # a validator ignores a misspelt keyword, and so would allow anything
        if keyword not in _KEYWORDS and not keyword.startswith("x-"):
            hint = "Put fields under `properties`, and start your own keywords with x-."
            hint = did_you_mean(keyword, _KEYWORDS) if nearest(keyword, _KEYWORDS) else hint
            yield (keyword,), f"invalid JSON Schema: unknown keyword {keyword!r}", hint
    if "$schema" in part and not is_root:
        yield ("$schema",), "$schema is allowed only at the top of a schema", "Remove it."
    if "unevaluatedProperties" in part and "patternProperties" in keywords:
        message = (
            "unevaluatedProperties cannot be used with patternProperties"  # it would not use RE2
        )
        yield ("unevaluatedProperties",), message, "Use additionalProperties."
    patterns: dict[DocumentPath, Json] = {("pattern",): part.get("pattern")}
    if isinstance(part.get("patternProperties"), dict):
        patterns |= {("patternProperties", key): key for key in part["patternProperties"]}
    for where, pattern in patterns.items():
        if isinstance(pattern, str) and (reason := pattern_fault(pattern)):
            yield where, f"bad regular expression: {reason}", PATTERN_HINT


def _resolved(schema: Json, reference: URI) -> Json:
    try:
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        return resolver.lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return None
