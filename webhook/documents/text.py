"""A file's bytes as text."""

import json
import stat
from pathlib import Path

from webhook.model import Diagnostic, LoadError


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with or without a byte order mark."""

    def fault(message: str, hint: str = "", line: int = 1, column: int = 1) -> LoadError:
        return LoadError([Diagnostic(str(path), line, column, message, hint)])

    try:
        if stat.S_ISDIR(path.stat().st_mode):
            raise fault("this is a folder, not a file")
        with path.open("rb") as file:
            raw = file.read(-1 if max_bytes is None else max_bytes + 1)
    except OSError as error:
        raise fault(f"cannot read the file: {error.strerror}") from None
    if max_bytes is not None and len(raw) > max_bytes:
        raise fault(f"the file is larger than {max_bytes:,} bytes", "Split it into several files.")
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace").split("\n")
        message = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text"
        raise fault(message, "Save the file as UTF-8.", len(before), len(before[-1]) + 1) from None
