"""The file that a command's --output names."""

import os
import tempfile
from pathlib import Path

from webhook.model import UserError


def require_folder(path: Path) -> None:
    """Call it before the work, so that a mistyped path does not waste it."""
    if not path.resolve().parent.is_dir():
        raise UserError(f"{path}: there is no such folder to write it in.")


def write_whole(path: Path, text: str, new_mode: int) -> None:
    """Replace the file atomically, so that a program which watches it never reads half of it.

    A file that exists keeps its mode.
    """
    content = text.encode(errors="backslashreplace")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".nova-admission-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(path.stat().st_mode & 0o777 if path.exists() else new_mode)
        draft.replace(path)
