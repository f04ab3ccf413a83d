"""A file's bytes as text."""

import stat
from pathlib import Path

from webhook.model import Diagnostic, LoadError
from webhook.model.text import encoding_of


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with or without a byte order mark."""

    def failure(code: str, message: str, hint: str = "", at: tuple[int, int] = (1, 1)) -> LoadError:
        return LoadError([Diagnostic(str(path), *at, message, hint, code=code)])

    try:
        if stat.S_ISDIR(path.stat().st_mode):
            raise failure("unreadable-file", "this is a folder, not a file")
        with path.open("rb") as file:
            raw = file.read(-1 if max_bytes is None else max_bytes + 1)
    except OSError as error:
        raise failure("unreadable-file", f"cannot read the file: {error.strerror}") from None
    if max_bytes is not None and len(raw) > max_bytes:
        message = f"the file is larger than {max_bytes:,} bytes"
        raise failure("too-large", message, "Split it into several files.")
    encoding = encoding_of(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace").split("\n")
        message = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text"
        at = len(before), len(before[-1]) + 1
        raise failure("invalid-encoding", message, "Save the file as UTF-8.", at) from None
