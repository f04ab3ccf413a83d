"""Values that follow their files, and keep the last good state when an edit is broken.

Files are polled by `stat`. Unlike a kernel watch, that outlives a folder that is replaced, sees
through every symbolic link, and works on network file systems.
"""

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
    """The result of `load`, made again when one of `files` changes."""

    def __init__(
        self, name: str, files: Callable[[], Iterable[Path]], load: Callable[[], T]
    ) -> None:
        self.name = name
        self._files = files
        self._load = load
        self._seen = self._fingerprint()
        self.state = _State(load(), datetime.now(UTC))

    def refresh(self, *, force: bool = False) -> bool:
        """Load again if it is due, and say whether it was. Blocks, so keep it off the loop."""
        seen = self._fingerprint()
        if not force:
            if seen == self._seen:
                return False
            time.sleep(SETTLE_SECONDS)
            if self._fingerprint() != seen:
                return False
        state = self._attempt()
        if self._fingerprint() != seen:  # a mix of two edits; the next look loads the later one
            self._seen = None
            return False
        self._seen, self.state = seen, state
        return True

    def status(self) -> dict[str, Json]:
        _, loaded_at, errors = self.state
        return {"ok": not errors, "loaded_at": loaded_at.isoformat(), "errors": errors}

    def _attempt(self) -> _State[T]:
        try:
            return _State(self._load(), datetime.now(UTC))
        except LoadError as error:
            errors = [str(fault._replace(excerpt="")) for fault in error.diagnostics]
        except (UserError, OSError) as error:
            errors = [str(error)]
        except Exception as error:
            report_bug(error)
            errors = [f"internal error: {type(error).__name__}"]
        # A file's name need not be valid Unicode, and JSON must be.
        texts = (text.encode(errors="backslashreplace").decode() for text in errors)
        return self.state._replace(errors=tuple(texts))

    def _fingerprint(self) -> object:
        try:
            return [(path, _stamp(path)) for path in self._files()]
        except (UserError, OSError) as error:
            return str(error)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
