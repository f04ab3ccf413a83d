"""How a policy set that served is kept: a file beside the log, or a line within the stream."""

import base64
import os
import re
import zlib
from pathlib import Path

import orjson

from webhook.audit.record import FORMAT, dumps
from webhook.model import Json

FOLDER = "policy-sets"
POLICY_SET = "policy_set"  # the `event` of a set's line


def file_name(policy_set: str) -> str:
    """A hash may come from a log that is not ours, so it must not be able to name a path."""
    return re.sub(r"[^0-9A-Za-z]", "-", policy_set)[:128] + ".json"


def keep_file(directory: Path, policy_set: str, snapshot: Json) -> None:
    """Store a set whole or not at all. Several workers may do so at once."""
    path = directory / FOLDER / file_name(policy_set)
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o640), "wb") as file:
            file.write(dumps(snapshot, orjson.OPT_INDENT_2) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def to_line(policy_set: str, snapshot: Json) -> bytes:
    """Compressed, because log collectors split or drop long lines."""
    packed = base64.b64encode(zlib.compress(dumps(snapshot), 9)).decode()
    fields = {"event": POLICY_SET, "format": FORMAT, "policy_set": policy_set, "snapshot": packed}
    return dumps(fields) + b"\n"
