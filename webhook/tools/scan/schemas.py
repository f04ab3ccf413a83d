"""Whether a JSON Schema can judge a body of which only some keys are known."""

from collections.abc import Mapping
from typing import TypeAlias

from webhook.model import Json
from webhook.policy.dependencies import SCHEMA_NOTES

# By each key that is known: the same for the keys within its value, or None if all of it is known.
KnownKeys: TypeAlias = Mapping[str, "KnownKeys | None"]


def reads_only(schema: Json, known: KnownKeys | None) -> bool:
    """A false "no" is possible, but never a false "yes"."""
    if known is None or not isinstance(schema, dict):
        return True
    return all(_keyword_reads_only(keyword, terms, known) for keyword, terms in schema.items())


def _keyword_reads_only(keyword: str, terms: Json, known: KnownKeys) -> bool:
    match keyword:
        case "properties":
            return all(key in known and reads_only(part, known[key]) for key, part in terms.items())
        case "required":
            return all(key in known for key in terms)
        case "allOf" | "anyOf" | "oneOf":
            return all(reads_only(part, known) for part in terms)
        case "if" | "then" | "else" | "not":
            return reads_only(terms, known)
    return keyword in ("type", *SCHEMA_NOTES) or keyword.startswith("x-")
