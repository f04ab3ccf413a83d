"""Values that follow their files, and keep the last good state when an edit is broken.

Files are polled by `stat`. Unlike a kernel watch, that outlives a folder that is replaced, sees
through every symbolic link, and works on network file systems.
"""

import stat
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from webhook.model import Json, LoadError, UserError
from webhook.server.events import report_bug

T = TypeVar("T")

SETTLE_SECONDS = 0.1  # files must lie still this long, so that half of a save is never loaded


class _State(NamedTuple, Generic[T]):
    value: T
    loaded_at: datetime
    errors: tuple[str, ...] = ()  # why the files now on disk are not the ones in use


class Watched(Generic[T]):
    """The result of `load`, made again when a file changes.

    `files` lists them beforehand; `refers_to` names those that only a loaded value knows of.
    """

    def __init__(
        self,
        name: str,
        files: Callable[[], Iterable[Path]],
        load: Callable[[], T],
        refers_to: Callable[[T], Iterable[Path]] = lambda _: (),
    ) -> None:
        self.name = name
        self._files = files
        self._load = load
        self._refers_to = refers_to
        self._referred: set[Path] = set()
        self._seen = self._stamps()
        self.state = _State(load(), datetime.now(UTC))
        self._follow(refers_to(self.state.value))

    def refresh(self, *, force: bool = False) -> bool:
        """Load again if it is due, and say whether it was. Blocks, so keep it off the loop."""
        seen = self._stamps()
        if not force:
            if seen == self._seen:
                return False
            time.sleep(SETTLE_SECONDS)
            if self._stamps() != seen:
                return False
        state, named = self._attempt()
        if self._stamps() != seen:  # it may mix two edits; the next look loads the later one
            return False
        self._seen, self.state = seen, state
        self._follow(named)
        return True

    def status(self) -> dict[str, Json]:
        _, loaded_at, errors = self.state
        return {"ok": not errors, "loaded_at": loaded_at.isoformat(), "errors": errors}

    def _attempt(self) -> tuple[_State[T], Iterable[Path]]:
        """The next state, and the files that it refers to or blames."""
        blamed = []
        try:
            value = self._load()
            return _State(value, datetime.now(UTC)), self._refers_to(value)
        except LoadError as error:
            errors = [str(fault._replace(excerpt="")) for fault in error.diagnostics]
            blamed = [Path(fault.file) for fault in error.diagnostics]
        except (UserError, OSError) as error:
            errors = [str(error)]
        except Exception as error:
            report_bug(error)
            errors = [f"internal error: {type(error).__name__}"]
        # A file's name need not be valid Unicode, and JSON must be.
        texts = (text.encode(errors="backslashreplace").decode() for text in errors)
        return self.state._replace(errors=tuple(texts)), blamed

    def _follow(self, paths: Iterable[Path]) -> None:
        for path in set(paths) - self._seen.keys():
            self._referred.add(path)
            self._seen[path] = _stamp(path)

    def _stamps(self) -> dict[Path, tuple[int, ...]]:
        return {path: _stamp(path) for path in (*self._files(), *self._referred)}


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return ()
    if stat.S_ISDIR(found.st_mode):  # its own times move with any scratch file
        return (found.st_ino, found.st_mode)
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
