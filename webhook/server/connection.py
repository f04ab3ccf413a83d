"""One client connection: aiohttp's protocol, with the limits and the errors that it lacks."""

import asyncio
import sys
from time import monotonic

from aiohttp import StreamReader, web
from aiohttp.streams import EMPTY_PAYLOAD

from webhook.server.events import report_bug
from webhook.server.limits import (
    LINGER_SECONDS,
    MAX_HEAD_BYTES,
    MAX_HEADER_BYTES,
    MAX_HEADERS,
    Limits,
)
from webhook.server.responses import INTERNAL_ERROR, fault_response
from webhook.server.same_task import SameTaskLoop

_BLANK_LINE = b"\r\n\r\n"
_NEVER_VALID = b"\0" + _BLANK_LINE  # a syntax error at any point outside a body
_NOT_HTTP = (
    f"The request is not valid HTTP/1.1, or it has over {MAX_HEADERS} headers, a line of over "
    f"{MAX_HEADER_BYTES} bytes, or over {MAX_HEAD_BYTES} bytes of headers in all."
)


class Connection(web.RequestHandler):
    """Records what it is waiting for, so that one periodic sweep replaces a timer per request.

    aiohttp's parser does not say when it holds part of a request, so that is worked out here
    from what the parser has produced.
    """

    def __init__(self, server: web.Server, limits: Limits, unanswered: set[object]) -> None:
        """It puts itself in `unanswered` from a request's first byte until the answer."""
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # documented, but not in its types
            auto_decompress=False,  # Nova does not inflate a body, so neither may we
            keepalive_timeout=limits.idle_seconds,
            lingering_time=LINGER_SECONDS,
            max_headers=MAX_HEADERS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        self.last_used = 0.0  # when it opened, or last began or finished a request
        self.is_handling = False
        self._unanswered = unanswered
        self._is_new = True  # it has sent nothing yet
        self._blocked_since = 0.0  # when the client stopped reading our output
        self._body: StreamReader = EMPTY_PAYLOAD  # of the last request that was parsed
        self._is_chunked = False
        self._was_paused = False  # at any time; only a large body causes that
        self._held_bytes = 0  # of unfinished headers or trailers, which the parser keeps in memory

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.last_used = monotonic()
        super().connection_made(transport)  # this makes the connection's own task
        if sys.version_info < (3, 12):
            self._loop = SameTaskLoop(self._loop)  # type: ignore[assignment]

    def connection_lost(self, exc: BaseException | None) -> None:
        self._unanswered.discard(self)
        super().connection_lost(exc)

    @property
    def has_request(self) -> bool:
        """At least a byte of one has come, and it is not answered yet."""
        return self in self._unanswered

    def data_received(self, data: bytes) -> None:
        if data and self not in self._unanswered:
            self._unanswered.add(self)
            self.last_used, self._is_new = monotonic(), False
        while len(data) > (room := MAX_HEAD_BYTES - self._held_bytes):
            if not room:
                self._parse(_NEVER_VALID)  # aiohttp then answers 400 and closes
                self._held_bytes = MAX_HEAD_BYTES
                return
            self._parse(data[:room])
            data = data[room:]
        self._parse(data)

    def _parse(self, data: bytes) -> None:
        body, parsed = self._body, self._request_count
        was_whole, had_bytes = body.is_eof(), body.total_bytes
        super().data_received(data)
        if self._request_count != parsed:
            if not body.is_eof():
                # The new message is a parse error, which aiohttp does not tell the body's reader.
                body.set_exception(web.RequestPayloadError("malformed chunk"))
                body.feed_eof()
            message, body = self._messages[-1]
            self._body, self._is_chunked = body, getattr(message, "chunked", False)
            was_whole, had_bytes = False, 0
        elif body.total_bytes == had_bytes and body.is_eof() == was_whole:
            # While reading is paused, the parser puts aside even what is complete.
            if self.transport and self.transport.is_reading():
                self._held_bytes += len(data)
            return
        self._held_bytes = 0
        if body.is_eof() and not was_whole:
            # If a request ends where `data` ends, a blank line comes just before its body, or
            # last of all if it is chunked. Otherwise a pipelined request has begun behind it.
            end = len(data) - (0 if self._is_chunked else body.total_bytes - had_bytes)
            if not _BLANK_LINE.endswith(data[max(0, end - len(_BLANK_LINE)) : end]):
                self._held_bytes = 1

    def pause_reading(self) -> None:
        self._was_paused = True
        super().pause_reading()

    def resume_reading(self, resume_parser: bool = True) -> None:
        """aiohttp calls this at each read of a body, and would run its parser again for nothing."""
        if self._was_paused:
            super().resume_reading(resume_parser)

    def finish_request(self) -> None:
        self.is_handling = False
        self.last_used = monotonic()
        if not (self._held_bytes or self._messages):
            self._unanswered.discard(self)

    def pause_writing(self) -> None:
        self._blocked_since = monotonic()
        super().pause_writing()

    def resume_writing(self) -> None:
        self._blocked_since = 0.0
        super().resume_writing()

    def waiting_since(self) -> float:
        """Since when we have waited for headers, or for the client to read; 0 if we are not."""
        owes_headers = self._is_new or (self.has_request and not self.is_handling)
        return self._blocked_since or (self.last_used if owes_headers else 0.0)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        # aiohttp's own text would quote the bad line, which may hold a token.
        if status >= 500 and exc and not isinstance(exc, ConnectionError):
            report_bug(exc)
        if request.writer.output_size:
            raise ConnectionError("the response has begun, so it can only be cut off")
        if status < 500:
            response = fault_response(status, _NOT_HTTP)
        else:
            response = fault_response(503, INTERNAL_ERROR)
        response.force_close()
        return response
