"""Operational log lines: JSON on stderr, since stdout holds decisions."""

import contextlib
import logging
import os
import select
import traceback

import structlog
from structlog.typing import FilteringBoundLogger, Processor

_STDERR = 2

events: FilteringBoundLogger = structlog.get_logger()


class _Stderr:
    """Drops what stderr cannot take at once, so that a stalled reader delays nothing."""

    def write(self, line: str) -> None:
        data = line.encode()
        with contextlib.suppress(OSError):
            while data and select.select([], [_STDERR], [], 0)[1]:
                data = data[os.write(_STDERR, data[: select.PIPE_BUF]) :]

    def info(self, line: str) -> None:
        self.write(line + "\n")

    warning = error = critical = info


def send_events_to_stderr() -> None:
    """Give our lines, and the warnings of libraries, one form and one destination."""
    stderr = _Stderr()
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
        logger_factory=lambda *_: stderr,
    )
    handler = logging.StreamHandler(stderr)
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
