"""A value that the supervisor reloads once, for all of its workers.

It is for what costs too much to load in every process. The supervisor posts each new state in a
file in memory, which the workers inherit. The file has no name, so nothing is left of it on exit.
"""

import fcntl
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from webhook.server.events import events
from webhook.server.reload.watched import Watched

T = TypeVar("T")

_VERSION_BYTES = 8  # the file starts with the number of the state that follows


class SharedWatched(Watched[T]):
    """Only the process that made it watches the files. Those forked from it take its states."""

    def __init__(
        self, name: str, files: Callable[[], Iterable[Path]], load: Callable[[], T]
    ) -> None:
        super().__init__(name, files, load)
        self._supervisor = os.getpid()
        self._descriptor = _nameless_file(name)
        self._version = 0  # of `state`

    def refresh(self, *, force: bool = False, polling: bool = True) -> bool:
        if os.getpid() != self._supervisor:
            return self._posted_version() > self._version and self._take()
        has_changed = super().refresh(force=force, polling=polling)
        self._version += has_changed
        if self._posted_version() < self._version:
            try:
                self._post()
            except OSError as error:  # the next refresh tries again
                if has_changed:
                    problem = f"It could not be handed to the workers: {error.strerror}."
                    events.error("reload_failed", source=self.name, errors=[problem])
        return has_changed

    def _post(self) -> None:
        """The version is written last, so that no worker takes half a state."""
        with self._locked() as file:
            file.truncate(0)
            file.seek(_VERSION_BYTES)
            pickle.dump(self.state, file)
            file.seek(0)
            file.write(self._version.to_bytes(_VERSION_BYTES))

    def _take(self) -> bool:
        with self._locked() as file:
            if (version := self._posted_version()) <= self._version:  # a later post has failed
                return False
            file.seek(_VERSION_BYTES)
            self.state, self._version = pickle.load(file), version
        return True

    def _posted_version(self) -> int:
        return int.from_bytes(os.pread(self._descriptor, _VERSION_BYTES, 0))

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        """Readers take turns too, as they share a position. A killed process loses its lock."""
        fcntl.lockf(self._descriptor, fcntl.LOCK_EX)
        try:
            with open(self._descriptor, "r+b", closefd=False) as file:
                yield file
        finally:
            fcntl.lockf(self._descriptor, fcntl.LOCK_UN)


def _nameless_file(label: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(label)
    with tempfile.TemporaryFile() as file:  # other systems than Linux need a temporary folder
        return os.dup(file.fileno())
