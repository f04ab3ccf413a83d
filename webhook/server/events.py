"""Operational log lines: JSON on stderr, since stdout holds decisions."""

import atexit
import contextlib
import logging
import os
import select
import threading
import traceback
from collections import deque
from time import monotonic

import structlog
from structlog.typing import FilteringBoundLogger, Processor

_STDERR = 2
_BACKLOG_BYTES = 4 * 1024 * 1024  # some 20,000 lines
_EXIT_SECONDS = 1.0  # how long a process that is ending waits for stderr to take them

events: FilteringBoundLogger = structlog.get_logger()


class _Stderr:
    """Writes without ever waiting, so that a stalled reader of stderr delays no answer.

    Lines that stderr cannot take yet are kept, up to a limit, and written by a later `flush`.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()  # the reload thread logs too
        self._lines: deque[bytes] = deque()
        self._bytes = 0
        self._dropped = 0

    def write(self, line: str) -> None:
        with self._lock:
            if self._bytes < _BACKLOG_BYTES:
                self._lines.append(data := line.encode())
                self._bytes += len(data)
            else:
                self._dropped += 1
            self.flush()

    def flush(self, seconds: float = 0) -> None:
        """Write the lines that are kept, and wait at most this long for room."""
        deadline = monotonic() + seconds
        with self._lock, contextlib.suppress(OSError):
            while self._lines and select.select([], [_STDERR], [], _until(deadline))[1]:
                # A pipe that is reported as writable takes this much without blocking.
                written = os.write(_STDERR, self._lines[0][: select.PIPE_BUF])
                self._bytes -= written
                if rest := self._lines.popleft()[written:]:
                    self._lines.appendleft(rest)
                if self._dropped and not self._lines:
                    count, self._dropped = self._dropped, 0
                    events.error("lines_dropped", count=count)

    def info(self, line: str) -> None:
        self.write(line + "\n")

    warning = error = critical = info


def _until(deadline: float) -> float:
    return max(0, deadline - monotonic())


_stderr = _Stderr()


def flush_events() -> None:
    """Write the lines that stderr could not take earlier. A process calls this regularly."""
    _stderr.flush()


def flush_last_events() -> None:
    _stderr.flush(_EXIT_SECONDS)


def send_events_to_stderr() -> None:
    """Give our lines, and the warnings of libraries, one form and one destination."""
    atexit.register(flush_last_events)
    os.register_at_fork(after_in_child=_stderr.reset)  # the parent writes its own lines
    render = structlog.processors.JSONRenderer()
    details: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*details, render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _stderr,
    )
    handler = logging.StreamHandler(_stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=details)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(capture=True)


def report_bug(error: BaseException) -> None:
    """Log an unexpected error's type and place. Its text could quote a secret, so it stays out."""
    frames = traceback.extract_tb(error.__traceback__)[-5:]
    stack = [f"{frame.filename}:{frame.lineno}" for frame in frames]
    events.error("internal_error", error=type(error).__name__, stack=stack)
