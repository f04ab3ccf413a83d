"""The JSON Schema of a rule or a param: found, and checked before any request meets it."""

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

# Gives the documents and faults of a schema file, by the policy's file and the relative path.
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
    """The schema at a path, or in the file that it names; None if it has a fault."""
    document, schema = spec.document, spec.get(*path)
    if isinstance(schema, str):
        documents, faults = read_file(document.file, schema) if read_file else ([], [])
        spec.faults.extend(fault for fault in faults if fault.excerpt)
        if len(documents) != 1:
            reason = faults[0].message if faults else "it must hold one schema"
            hint = "The path is relative to the policy's own file."
            spec.fault(path, f"the schema file {schema} did not load: {reason}", hint)
            return None
        document, schema, path = documents[0], documents[0].data, ()
        if isinstance(schema, bool):  # as in a policy, where a stored set writes it out
            spec.faults.append(document.fault((), "the schema must be a map"))
            return None
    faults = list(_faults(document, schema, path))
    spec.faults.extend(faults)
    return None if faults else schema


def _faults(document: Document, schema: Json, at: DocumentPath) -> Iterator[Diagnostic]:
    errors = [cause for error in _META.iter_errors(schema) for cause in causes(error)]
    for error in errors:
        problem = describe(error, at, "the schema")
        yield document.fault(problem.path, f"invalid JSON Schema: {problem.message}", problem.hint)
    parts = list(_subschemas(schema, at))
    keywords = {keyword for _, part in parts for keyword in part}
    for path, part in parts:
        for where, message, hint in _keyword_faults(part, keywords, is_root=path == at):
            yield document.fault((*path, *where), message, hint, key=where != ("pattern",))
        for keyword in () if errors else ("$ref", "$dynamicRef"):
            if keyword not in part:
                continue
            target = _resolved(schema, part[keyword])  # what is not among the parts is unchecked
            if not (isinstance(target, bool) or any(target is other for _, other in parts)):
                why = "is not within this schema" if target is None else "is not a subschema"
                message = f"{keyword} {part[keyword]} {why}"
                hint = "Nothing is fetched: copy it under $defs, and write #/$defs/NAME."
                yield document.fault((*path, keyword), message, hint)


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


def _keyword_faults(
    part: Json, keywords: set[str], *, is_root: bool
) -> Iterator[tuple[DocumentPath, str, str]]:
    for keyword in part:  # a validator ignores what it does not know, and so would allow
        if keyword not in _KEYWORDS and not keyword.startswith("x-"):
            hint = "Put fields under `properties`, and start your own keywords with x-."
            hint = did_you_mean(keyword, _KEYWORDS) if nearest(keyword, _KEYWORDS) else hint
            yield (keyword,), f"invalid JSON Schema: unknown keyword {keyword!r}", hint
    if "$schema" in part and not is_root:
        yield ("$schema",), "$schema is allowed only at the top of a schema", "Remove it."
    if "unevaluatedProperties" in part and "patternProperties" in keywords:
        message = "unevaluatedProperties cannot be used with patternProperties"  # not on RE2
        yield ("unevaluatedProperties",), message, "Use additionalProperties."
    patterns: dict[DocumentPath, Json] = {("pattern",): part.get("pattern")}
    if isinstance(part.get("patternProperties"), dict):
        patterns |= {("patternProperties", key): key for key in part["patternProperties"]}
    for where, pattern in patterns.items():
        if isinstance(pattern, str) and (fault := pattern_fault(pattern)):
            yield where, f"bad regular expression: {fault}", PATTERN_HINT


def _resolved(schema: Json, reference: URI) -> Json:
    try:
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        return resolver.lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return None
