"""Where lines go: a worker's files in a folder, or standard output.

`write` returns once the whole line is with the OS, and otherwise raises OSError.
"""

import contextlib
import errno
import fcntl
import gzip
import itertools
import os
import re
import select
import stat
import threading
import time
import zlib
from datetime import date
from pathlib import Path

from webhook.audit.chain import Link, link_of

STALL_SECONDS = 0.5  # how long a slow reader of stdout may hold up a worker, once

_TAIL_BYTES = 16 * 1024 * 1024  # holds several of the largest records
_FILE_NAME = re.compile(r"decisions-[\d-]{10}-w(\d+)-(\d+)\.jsonl(?:\.gz)?")


class Folder:
    """One worker's files. A lock on a slot number keeps other workers and servers off them."""

    def __init__(self, directory: Path, slot: int) -> None:
        self._directory = directory
        self._slot = slot
        self._number = 0
        self._lock = self._file = -1
        self._path = ""
        self._inode = 0
        self._claim()

    def _claim(self) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        for slot in itertools.count(self._slot):
            path = self._directory / f".w{slot}.lock"
            if self._lock >= 0 and _inode(str(path)) == os.fstat(self._lock).st_ino:
                return
            lock = os.open(path, os.O_WRONLY | os.O_CREAT, 0o640)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                os.close(lock)
                if not isinstance(error, BlockingIOError):
                    raise
            else:
                self.close()
                self._slot, self._lock = slot, lock
                return

    def _files(self) -> list[tuple[int, Path]]:
        """This slot's files with their numbers, the newest first."""
        named = ((_FILE_NAME.fullmatch(path.name), path) for path in self._directory.iterdir())
        mine = ((int(m[2]), path) for m, path in named if m and int(m[1]) == self._slot)
        return sorted(mine, reverse=True)

    def head(self) -> Link | None:
        """The last whole record that was written in this slot."""
        return next(filter(None, (_last_link(path) for _, path in self._files())), None)

    def is_open(self) -> bool:
        """False too when the file has been deleted or moved, and would swallow what we write."""
        return self._file >= 0 and _inode(self._path) == self._inode

    def rotate(self, day: date) -> None:
        """Start a new file. An old one is never reopened, so a torn line stays its last."""
        self._close_file()
        self._claim()
        self._number = max([self._number, *(number for number, _ in self._files())]) + 1
        self._path = str(self._directory / f"decisions-{day}-w{self._slot}-{self._number:06}.jsonl")
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o640)
        self._inode = os.fstat(self._file).st_ino

    def write(self, line: bytes) -> None:
        sent = 0
        try:
            while sent < len(line):  # after a short write, the next one says why
                sent += os.write(self._file, line[sent:])
        except OSError:
            if not sent or self._take_back(sent) or sent < len(line) - 1:
                raise

    def _take_back(self, count: int) -> bool:
        try:
            os.ftruncate(self._file, os.fstat(self._file).st_size - count)
        except OSError:  # an append-only file
            self._close_file()
            return False
        return True

    def _close_file(self) -> None:
        file, self._file = self._file, -1
        if file >= 0:
            os.close(file)

    def close(self) -> None:
        self._close_file()
        lock, self._lock = self._lock, -1
        if lock >= 0:
            os.close(lock)


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 - once a record, where Path costs too much
    except FileNotFoundError:
        return None


def _last_link(path: Path) -> Link | None:
    last = None
    packed = path.suffix == ".gz"
    with (
        gzip.open(path) if packed else path.open("rb") as file,
        contextlib.suppress(EOFError, gzip.BadGzipFile, zlib.error),  # `verify` reports these
    ):
        if not packed:
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        for line in file:
            last = link_of(line.rstrip()) or last
    return last


class Stream:
    """A descriptor that other workers share, and whose reader may stall."""

    def __init__(self, descriptor: int) -> None:
        mode = os.fstat(descriptor).st_mode
        reopenable = stat.S_ISFIFO(mode) or os.isatty(descriptor)
        self._may_stall = reopenable or stat.S_ISSOCK(mode)
        private = _reopen(descriptor) if reopenable else None
        self._fd = os.dup(descriptor) if private is None else private
        # On a blocking descriptor, poll promises room for PIPE_BUF bytes and no more.
        self._piece = select.PIPE_BUF if self._may_stall and private is None else 1 << 30
        self._poll = select.poll()
        self._poll.register(self._fd, select.POLLOUT)
        self._stalled = self._torn = False
        self._mutex = threading.Lock()

    def write(self, line: bytes) -> None:
        with self._mutex:
            if self._may_stall:
                self._send_in_time(line)
            else:
                self._send(line, 0)

    def _send_in_time(self, line: bytes) -> None:
        deadline = time.monotonic() + (0.001 if self._stalled else STALL_SECONDS)
        self._stalled = True
        locked = self._lock(deadline)
        try:
            self._send(line, deadline)
        finally:
            if locked:
                fcntl.lockf(self._fd, fcntl.LOCK_UN)
        self._stalled = False

    def _lock(self, deadline: float) -> bool:
        """Keep other workers out of the middle of a line that takes several writes."""
        while True:
            try:
                fcntl.lockf(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                if time.monotonic() > deadline:
                    raise _stalled() from None
                time.sleep(0.00005)
            except OSError:  # only Linux can lock a pipe
                return False
            else:
                return True

    def _send(self, line: bytes, deadline: float) -> None:
        rest = b"\n" + line if self._torn else line
        try:
            while rest:
                if self._may_stall:
                    wait = max(0.0, deadline - time.monotonic())
                    if not self._poll.poll(wait * 1000):
                        raise _stalled()
                try:
                    rest = rest[os.write(self._fd, rest[: self._piece]) :]
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise _stalled() from None
                else:
                    self._torn = bool(rest)
        except OSError:
            if rest != b"\n":  # else the record is whole, and the next line will end it
                raise

    def close(self) -> None:
        descriptor, self._fd = self._fd, -1
        if descriptor >= 0:
            os.close(descriptor)


def _reopen(descriptor: int) -> int | None:
    """A non-blocking descriptor of our own: setting the flag on a shared one changes it for all."""
    try:
        return os.open(f"/proc/self/fd/{descriptor}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        return None


def _stalled() -> OSError:
    return OSError(errno.EAGAIN, "its reader is not keeping up")
