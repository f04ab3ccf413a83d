"""Whether a JSON Schema can judge a body of which only some keys are known."""

from collections.abc import Mapping
from typing import TypeAlias

from webhook.model import Json
from webhook.policy.dependencies import SCHEMA_NOTES

# The known keys of a map. Each leads to the known keys of its value, or to None if the whole value
# is known.
KnownKeys: TypeAlias = Mapping[str, "KnownKeys | None"]


def reads_only(schema: Json, known: KnownKeys | None) -> bool:
    """Whether a schema looks only at known keys. When in doubt, the answer is no."""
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
