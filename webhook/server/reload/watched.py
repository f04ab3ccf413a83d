"""Values that are reloaded when their files change, and stay as they were if that fails.

Files are polled by `stat`. Unlike inotify, that survives a folder being replaced, follows
symbolic links, and works on network file systems.
"""

import math
import stat
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from webhook.model import Json, LoadError, UserError
from webhook.server.events import report_bug

T = TypeVar("T")

SETTLE_SECONDS = 0.1  # files must be unchanged this long, so that half a save is never loaded
RETRY_SECONDS = 1.0  # the shortest wait before a failed load is tried again
_RETRY_COST_FACTOR = 10  # a slow load waits longer, so that retries take a tenth of a core at most

_Stamps = dict[Path, tuple[int, ...]]  # what `stat` says of each file


class _State(NamedTuple, Generic[T]):
    value: T
    loaded_at: datetime
    errors: tuple[str, ...] = ()  # why the files now on disk are not the ones in use


class Watched(Generic[T]):
    """The result of `load`, made again when a file changes.

    `files` lists the files. `refers_to` adds those that a loaded value names, such as schemas.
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
        self._retry_at = math.inf
        self._seen = self._stamps()
        self.state = _State(load(), datetime.now(UTC))
        self._follow(refers_to(self.state.value))

    def refresh(self, *, force: bool = False, polling: bool = True) -> bool:
        """Load again if that is due, and say whether `state` changed. Blocks the calling thread.

        A failed load is tried again even if no file changes, since its cause may have been a
        passing one, such as a lack of descriptors. Without `polling`, an edit waits for `force`.
        """
        is_retry_due = time.monotonic() >= self._retry_at
        if not (force or polling or is_retry_due):
            return False
        seen = self._stamps()
        if force:
            return self._reload(seen)
        if seen == self._seen:
            return is_retry_due and self._reload(seen, is_retry=True)
        # Without polling, an edit waits for SIGHUP. But if files were only added, the last load
        # may have failed to list their folder, so this still counts as its retry.
        if not polling and not seen.items() >= self._seen.items():
            return False
        time.sleep(SETTLE_SECONDS)
        return self._stamps() == seen and self._reload(seen)

    def _reload(self, seen: _Stamps, *, is_retry: bool = False) -> bool:
        started = time.monotonic()
        state, named = self._attempt()
        now = time.monotonic()
        self._seen = seen
        self._retry_at = now + max(RETRY_SECONDS, (now - started) * _RETRY_COST_FACTOR)
        if self._stamps() != seen:  # the result may mix two edits, so leave it to a later load
            return False
        if not state.errors:
            self._retry_at = math.inf
        elif is_retry and state.errors == self.state.errors:
            return False
        self.state = state
        self._follow(named)
        return True

    def status(self) -> dict[str, Json]:
        _, loaded_at, errors = self.state
        return {"ok": not errors, "loaded_at": loaded_at.isoformat(), "errors": errors}

    def _attempt(self) -> tuple[_State[T], Iterable[Path]]:
        """The next state, and the files that it refers to or that its errors name."""
        blamed = []
        try:
            value = self._load()
            return _State(value, datetime.now(UTC)), self._refers_to(value)
        except LoadError as error:
            errors = [str(found._replace(excerpt="")) for found in error.diagnostics]
            blamed = [Path(found.file) for found in error.diagnostics]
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

    def _stamps(self) -> _Stamps:
        return {path: _stamp(path) for path in (*self._files(), *self._referred)}


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return ()
    if stat.S_ISDIR(found.st_mode):  # its times change with every temporary file in it
        return (found.st_ino, found.st_mode)
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
