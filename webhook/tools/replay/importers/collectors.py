"""Take a program's own line out of the wrapping that a log collector gave it."""

import contextlib
import re
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.audit.inputs import MAX_LINE_BYTES
from webhook.audit.lines import RECORD_START, load_object
from webhook.documents import parse_time
from webhook.model import Json

# journalctl writes a message that has colours as a list of bytes, which hides the importers' marks.
BYTES_MARK = re.compile(rb'"MESSAGE" ?: ?\[')

_TEXT_KEYS = ("log", "MESSAGE", "message")  # Docker and Fluentd; journald; Filebeat and Vector
_TIME_KEYS = ("time", "@timestamp", "timestamp")
_CRI = re.compile(rb"(\d{4}-\S+) (stdout|stderr) ([PF]) ")  # in a Kubernetes node's log files
_DOCKER_PIECE_BYTES = 16 * 1024  # Docker splits a longer line, and only its end has a line break


class Line(NamedTuple):
    text: bytes
    time: datetime | None = None  # when the collector got it


class Collector:
    """Unwraps the lines of one file in order, and joins those that a container runtime split."""

    def __init__(self) -> None:
        self._pieces: dict[str, bytes] = {}  # by stream

    @property
    def is_waiting(self) -> bool:
        return bool(self._pieces)

    def unwrap(self, line: bytes) -> Line | None:
        """None if the line goes on in a later one."""
        if cri := _CRI.match(line):
            piece = Line(line[cri.end() :], _time(cri[1].decode(errors="replace")))
            return self._joined(cri[2].decode(), piece, goes_on=cri[3] == b"P")
        data = None if line.startswith(RECORD_START) else load_object(line.strip())
        if data is None or (inner := wrapped_in(data)) is None:
            return Line(line.strip())
        is_cut = len(inner.text) >= _DOCKER_PIECE_BYTES and not inner.text.endswith(b"\n")
        goes_on = is_cut and data.keys() <= {"log", "stream", "time", "attrs"}
        return self._joined(str(data.get("stream")), inner, goes_on=goes_on)

    def _joined(self, stream: str, piece: Line, *, goes_on: bool) -> Line | None:
        text = self._pieces.pop(stream, b"") + piece.text
        if goes_on and len(text) < MAX_LINE_BYTES:
            self._pieces[stream] = text
            return None
        return piece._replace(text=text.strip())


def wrapped_in(data: dict[str, Json]) -> Line | None:
    """The line in a collector's JSON object. None if the object is not a collector's."""
    if "levelname" in data and "context" in data:  # oslo.log's own JSON has a `message` too
        return None
    for key in _TEXT_KEYS:
        if isinstance(text := data.get(key), str):
            return Line(text.encode(errors="replace"), _time_in(data))
        if isinstance(text, list):
            with contextlib.suppress(TypeError, ValueError):
                return Line(bytes(text), _time_in(data))
    return None


def _time_in(data: dict[str, Json]) -> datetime | None:
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(int(data["__REALTIME_TIMESTAMP"]) / 1e6, UTC)  # journald's
    return next(filter(None, (_time(data.get(key)) for key in _TIME_KEYS)), None)


def _time(text: Json) -> datetime | None:
    with contextlib.suppress(ValueError):
        return parse_time(text) if isinstance(text, str) else None
    return None
