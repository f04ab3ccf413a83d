"""Find where each request ends in the bytes that a client sends.

aiohttp parses and checks the requests, but it does not say when it holds a part of one. The limits
on slow clients and on the size of the headers need to know that, so the stream is cut up here first
and aiohttp is given one request at a time.
"""

import re
from enum import Enum, auto

from webhook.server.limits import MAX_HEAD_BYTES, MAX_HEADER_BYTES

_LINE_END = b"\r\n"
_BLANK_LINE = b"\r\n\r\n"
_EMPTY_LINES = re.compile(rb"[\r\n]+")  # HTTP allows them before a request
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]+)(;[^\r\n]*)?")
_PIECES_AT_ONCE = 1000  # so that a body of tiny chunks does not keep other clients waiting


class FramingError(Exception):
    """The headers are too large, or a chunked body is malformed."""


class Stage(Enum):
    """The part of the current request that comes next."""

    HEAD = auto()  # the request line and the headers
    UNKNOWN = auto()  # nothing more is released until `expect_body` says how long the body is
    BODY = auto()
    CHUNK_SIZE = auto()
    CHUNK = auto()
    CHUNK_END = auto()
    TRAILERS = auto()
    DONE = auto()  # any further bytes belong to the next request


class RequestFramer:
    """Holds a client's bytes, and releases them unchanged up to the end of the current request."""

    def __init__(self) -> None:
        self.stage = Stage.HEAD
        self._buffer = bytearray()
        self._released = 0  # bytes of an unfinished head, which stays in the buffer to be searched
        self._remaining = 0  # bytes of the current body or chunk

    @property
    def held_bytes(self) -> int:
        return len(self._buffer)

    def add(self, data: bytes) -> None:
        self._buffer += data

    def expect_body(self, length: int | None) -> None:
        """Say what the headers announced: a length, which may be 0, or None for a chunked body."""
        if length is None:
            self.stage = Stage.CHUNK_SIZE
        else:
            self.stage, self._remaining = Stage.BODY if length else Stage.DONE, length

    def next_request(self) -> None:
        self.stage = Stage.HEAD

    def release(self) -> bytes:
        """The next bytes of the current request, or b"" if there are none. Raises FramingError."""
        pieces: list[bytes] = []
        while self._buffer and len(pieces) < _PIECES_AT_ONCE and (piece := self._next_piece()):
            pieces.append(piece)
        return b"".join(pieces)

    def _next_piece(self) -> bytes:
        match self.stage:
            case Stage.HEAD:
                return self._head()
            case Stage.BODY:
                return self._data(then=Stage.DONE)
            case Stage.CHUNK_SIZE:
                return self._chunk_size()
            case Stage.CHUNK:
                return self._data(then=Stage.CHUNK_END)
            case Stage.CHUNK_END:
                return self._through(_LINE_END, len(_LINE_END), then=Stage.CHUNK_SIZE)
            case Stage.TRAILERS:
                return self._through(_BLANK_LINE, MAX_HEAD_BYTES, then=Stage.DONE)
            case Stage.UNKNOWN | Stage.DONE:
                return b""

    def _head(self) -> bytes:
        """A head is released as it arrives, so that what is not HTTP is refused without a wait."""
        if empty_lines := _EMPTY_LINES.match(self._buffer):
            del self._buffer[: empty_lines.end()]
        start = self._released
        if end := self._find(_BLANK_LINE, MAX_HEAD_BYTES, start):
            self.stage, self._released = Stage.UNKNOWN, 0
            return self._take(end)[start:]
        self._released = len(self._buffer)
        return bytes(self._buffer[start:])

    def _data(self, then: Stage) -> bytes:
        piece = self._take(self._remaining)
        self._remaining -= len(piece)
        if not self._remaining:
            self.stage = then
        return piece

    def _chunk_size(self) -> bytes:
        if not (end := self._find(_LINE_END, MAX_HEADER_BYTES)):
            return b""
        if not (line := _CHUNK_SIZE.fullmatch(self._buffer, 0, end - len(_LINE_END))):
            raise FramingError
        self._remaining = int(line[1], 16)
        if self._remaining:
            self.stage = Stage.CHUNK
            return self._take(end)
        # The last chunk's line end stays, since it begins the blank line if there is no trailer.
        self.stage = Stage.TRAILERS
        return self._take(end - len(_LINE_END))

    def _through(self, marker: bytes, limit: int, then: Stage) -> bytes:
        if end := self._find(marker, limit):
            self.stage = then
        return self._take(end)

    def _find(self, marker: bytes, limit: int, searched: int = 0) -> int:
        """Where `marker` ends, which must be within `limit` bytes, or 0 if it has not come yet."""
        found = self._buffer.find(marker, max(0, searched - len(marker)), limit)
        if found >= 0:
            return found + len(marker)
        if len(self._buffer) >= limit:
            raise FramingError
        return 0

    def _take(self, count: int) -> bytes:
        piece = bytes(self._buffer[:count])
        del self._buffer[:count]
        return piece
