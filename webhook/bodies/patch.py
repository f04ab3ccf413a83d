"""Apply the JSON Patch that defaults make."""

import json
from collections.abc import Sequence

from webhook.model import Json
from webhook.model.defaults import Patch


def patched(body: Json, patch: Patch) -> Json:
    """A copy of a parsed body, with the patch applied. It shares the parts that stay the same."""
    for step in patch:
        body = _added(body, step["path"].split("/")[1:], step["value"])
    return body


def patched_bytes(sent: bytes, patch: Patch) -> bytes:
    """The body as the client sent it, with the patch applied.

    Nova parses with Python's `json` too, so it reads every other value as it would have. That
    includes huge numbers, NaN, and a lone surrogate, which is written as its escape.
    """
    text = json.dumps(patched(json.loads(sent), patch), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _added(owner: Json, keys: Sequence[str], value: Json) -> Json:
    key, *rest = keys
    if isinstance(owner, dict):
        return {**owner, key: _added(owner[key], rest, value) if rest else value}
    if key == "-":
        return [*owner, value]
    at = int(key)
    return [*owner[:at], _added(owner[at], rest, value), *owner[at + 1 :]]
