"""One client connection, as a layer between the socket and aiohttp.

    socket  <->  Connection  <->  aiohttp's protocol  ->  the request handler

The layer gives aiohttp one request at a time, so it always knows what it is waiting for. The server
uses that to cut off slow clients, to choose a connection to close, and to stop gracefully.
"""

import asyncio
from collections.abc import Callable
from email.utils import formatdate
from time import monotonic
from typing import Any, cast

from aiohttp import StreamReader, web

from webhook.server.http.framing import FramingError, RequestFramer, Stage
from webhook.server.http.responses import fault_response
from webhook.server.limits import MAX_HEAD_BYTES, MAX_HEADER_BYTES, MAX_HEADERS
from webhook.services.service import Service

_NOT_HTTP = (
    f"The request is not valid HTTP/1.1, or it has over {MAX_HEADERS} headers, a line of over "
    f"{MAX_HEADER_BYTES} bytes, or over {MAX_HEAD_BYTES} bytes of headers in all."
)


class Connection(asyncio.Protocol, asyncio.Transport):
    """It is the protocol of the socket's transport, and the transport of aiohttp's protocol."""

    def __init__(
        self,
        http: asyncio.Protocol,
        faults_as: Service,
        on_open: Callable[["Connection"], None],
        on_close: Callable[["Connection"], None],
    ) -> None:
        super().__init__()
        self.last_used = 0.0  # when it opened, or last began or finished a request
        self.is_handling = False  # a handler is working on its request
        self.is_last_request = False  # it closes after the current answer
        self._http = http
        self._faults_as = faults_as
        self._on_open = on_open
        self._on_close = on_close
        self._framer = RequestFramer()
        self._body: StreamReader | None = None  # from the handler's start until the next request
        self._is_new = True  # it has not sent a whole head yet
        self._blocked_since = 0.0  # when the client stopped reading our output
        self._is_http_full = False  # aiohttp asked for no more data until the body is read
        self._is_reading = True

    # What the server asks and tells.

    @property
    def has_whole_head(self) -> bool:
        """Whether the headers of a request have arrived, and it is not finished yet."""
        return self._framer.stage is not Stage.HEAD

    @property
    def has_request(self) -> bool:
        """Whether at least a byte of a request has arrived, and it is not finished yet."""
        return not self.is_closing() and (self.has_whole_head or self._framer.held_bytes > 0)

    def waiting_since(self) -> float:
        """Since when we have waited for headers, or for the client to read; 0 if we are not."""
        owes_headers = self._is_new or (self.has_request and self._body is None)
        return self._blocked_since or (self.last_used if owes_headers else 0.0)

    def begin_request(self, request: web.BaseRequest) -> None:
        """Let the body through, now that aiohttp has parsed the headers that give its length."""
        self._body, self._is_new = request.content, False
        is_chunked = "Transfer-Encoding" in request.headers
        self._framer.expect_body(None if is_chunked else request.content_length or 0)
        self._pass_on()

    def is_request_whole(self) -> bool:
        """Whether the request was read to its end, so that another one can follow it."""
        body = self._body
        is_read = body is not None and body.is_eof() and not body.exception()
        return is_read and self._framer.stage is Stage.DONE

    def next_request(self) -> None:
        """Go on after an answer. A pipelined request waits for other clients to have a turn."""
        self._body, self.last_used = None, monotonic()
        self._framer.next_request()
        self._pass_on_soon()

    # What the socket's transport calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self.last_used = monotonic()
        self._http.connection_made(self)
        self._on_open(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_close(self)
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        had_request = self.has_request
        self._framer.add(data)
        self._pass_on()
        if self.has_request and not had_request:
            self.last_used = monotonic()

    def pause_writing(self) -> None:
        self._blocked_since = monotonic()
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._blocked_since = monotonic() if self.is_closing() else 0.0
        self._http.resume_writing()

    # What aiohttp calls.

    def write(self, data: "bytes | bytearray | memoryview[Any]") -> None:
        if self._body is None:
            # With no handler running, this is aiohttp's own answer to a head that it cannot parse.
            # That is plain text and quotes the bad line, which may hold a token.
            self._refuse()
        else:
            self._socket.write(data)

    def pause_reading(self) -> None:
        self._is_http_full = True
        self._control_reading()

    def resume_reading(self) -> None:
        if self._is_http_full:
            self._is_http_full = False
            self._control_reading()
            self._pass_on_soon()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._socket.get_extra_info(name, default)

    def is_closing(self) -> bool:
        return self._socket.is_closing()

    def close(self) -> None:
        """Close once the client has taken our output. That wait has a time limit too."""
        if not self.is_closing():
            self._blocked_since = self._blocked_since or monotonic()
            self._socket.close()

    def abort(self) -> None:
        self._socket.abort()

    def _pass_on(self) -> None:
        """Give aiohttp what has arrived of the current request."""
        if self.is_closing() or self._is_http_full:
            return None
        try:
            data = self._framer.release()
        except FramingError:
            return self._refuse() if self._body is None else self._fail_body(self._body)
        if data:
            self._http.data_received(data)
        if data and self._body is not None:
            if self._framer.stage is not Stage.DONE:
                self._pass_on_soon()
            elif not (self._body.is_eof() or self._is_http_full):  # aiohttp found a mistake in it
                self._fail_body(self._body)
        return self._control_reading()

    def _pass_on_soon(self) -> None:
        if self._framer.held_bytes:
            asyncio.get_running_loop().call_soon(self._pass_on)

    def _control_reading(self) -> None:
        """Stop reading from a client that sends faster than its requests are handled."""
        should_read = not self._is_http_full and self._framer.held_bytes <= MAX_HEAD_BYTES
        if should_read != self._is_reading and not self.is_closing():
            self._is_reading = should_read
            if should_read:
                self._socket.resume_reading()
            else:
                self._socket.pause_reading()

    def _fail_body(self, body: StreamReader) -> None:
        """Tell the handler that the rest of the body will never come, so that it answers 400."""
        if not body.is_eof():
            body.set_exception(web.RequestPayloadError("malformed chunk"))
            body.feed_eof()
        self._control_reading()

    def _refuse(self) -> None:
        """Answer 400 to a head that no handler will see, and close."""
        fault = fault_response(400, _NOT_HTTP, to=self._faults_as)
        body = cast(bytes, fault.body)
        headers = {
            **fault.headers,
            "Content-Length": str(len(body)),
            "Date": formatdate(usegmt=True),
            "Connection": "close",
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._socket.write(f"HTTP/1.1 400 Bad Request\r\n{lines}\r\n".encode() + body)
        self.close()
