"""A request as a user writes it down: a bare payload or an envelope, in JSON or YAML.

`eval` and the playground share this reader, which holds JSON to what `serve` accepts.
"""

import json
from pathlib import Path

from webhook import documents
from webhook.calls.envelope import from_document, parse_json
from webhook.calls.faults import body_too_large
from webhook.model import Call, Json, LoadError, UserError
from webhook.model.limits import MAX_BODY_BYTES
from webhook.model.text import encoding_of


def read_call(raw: bytes, source: Path | str, server: str | None = None) -> Call:
    """`source` is the file that held `raw`, or else a name for it in diagnostics."""
    data, is_json = _parse(raw, source)
    call = from_document(data, server=server)
    return within_limit(call, raw if is_json and call.body is data else call.body)


def within_limit(call: Call, body: Json) -> Call:
    """The call, or its refusal if `body` is more than `serve` reads."""
    if not isinstance(body, bytes):
        body = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    if len(body) > MAX_BODY_BYTES:
        return call._replace(body=None, fault=body_too_large(MAX_BODY_BYTES))
    return call


def _parse(raw: bytes, source: Path | str) -> tuple[Json, bool]:
    """What does not look like JSON is YAML."""
    text = raw.decode(encoding_of(raw), "replace")
    has_comments = any(line.lstrip().startswith("#") for line in text.splitlines())
    is_yaml = Path(source).suffix.lower() in (".yaml", ".yml") or has_comments
    if not is_yaml and text.lstrip()[:1] in '{["':
        return parse_json(raw), True
    is_file = isinstance(source, Path)
    found, faults = documents.load(Path(source)) if is_file else documents.parse(text, str(source))
    if faults:
        raise LoadError(faults)
    if len(found) != 1:
        raise UserError(f"The file must hold one request, and it holds {len(found)}.")
    return found[0].data, False
