"""Write log lines to standard output without letting a slow reader block the worker."""

import errno
import fcntl
import os
import select
import stat
import threading
import time
from collections.abc import Sequence

from webhook.audit.chain import ChainHead
from webhook.audit.disk import Unsynced

STALL_SECONDS = 0.5  # how long the first write waits for a stalled reader; later ones fail at once


class Stream:
    """A file descriptor that other workers share, and whose reader may stall."""

    def __init__(self, descriptor: int) -> None:
        mode = os.fstat(descriptor).st_mode
        self.can_sync = stat.S_ISREG(mode)  # as with `serve > FILE`; a pipe has no disk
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

    def probe(self, *, sync: bool) -> None:
        """Raise OSError unless the stream takes data. Readers of a log skip the blank line."""
        self.write([b" \n"])
        if sync and self.can_sync:
            os.fsync(self._fd)

    def track(self, after: ChainHead) -> Unsynced:
        """The end of the file, where the record that follows `after` is about to go."""
        return Unsynced(os.dup(self._fd), after)

    def write(self, lines: Sequence[bytes]) -> int:
        """Hand lines to the OS, and give the number that it took whole. If none, raise OSError."""
        with self._mutex:
            for count, line in enumerate(lines):
                try:
                    if self._may_stall:
                        self._send_in_time(line)
                    else:
                        self._send(line, 0)
                except OSError:
                    if not count:
                        raise
                    return count
        return len(lines)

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
            if rest != b"\n":  # if only the newline is missing, the next write adds it
                raise

    def close(self) -> None:
        descriptor, self._fd = self._fd, -1
        if descriptor >= 0:
            os.close(descriptor)


def _reopen(descriptor: int) -> int | None:
    """Open a private non-blocking descriptor. O_NONBLOCK on the shared one would affect others."""
    try:
        return os.open(f"/proc/self/fd/{descriptor}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        return None


def _stalled() -> OSError:
    return OSError(errno.EAGAIN, "its reader is not keeping up")
