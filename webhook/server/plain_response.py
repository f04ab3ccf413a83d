"""The usual answer, a 200 with a JSON body, sent in far fewer steps than aiohttp takes.

Those steps allow for streams, cookies and compression, and cost about a seventh of a call.
"""

from typing import TypeAlias

from aiohttp import HttpVersion11, web
from aiohttp.helpers import rfc822_formatted_time
from aiohttp.http import SERVER_SOFTWARE

_WITHOUT_BODY = ("HEAD", "CONNECT")  # their answers may have none


class PlainResponse:
    """It has what aiohttp's server uses of a `web.Response`, and sends the same bytes."""

    __slots__ = ("body", "headers", "keep_alive", "status")

    def __init__(self, body: bytes, headers: dict[str, str]) -> None:
        self.body, self.headers = body, headers
        self.status, self.keep_alive = 200, True

    def force_close(self) -> None:
        self.keep_alive = False

    async def prepare(self, request: web.BaseRequest) -> None:
        """Send all of it."""
        fields = [*map(": ".join, self.headers.items())]
        connection = request.protocol
        if not (
            self.keep_alive
            and request.keep_alive
            and request.version == HttpVersion11
            and request.method not in _WITHOUT_BODY
            and "".join(fields).isprintable()  # so no value can begin another header
            and (transport := connection.transport)
            and not (transport.is_closing() or connection.writing_paused)
        ):
            return await self._send_by_aiohttp(request)
        fields.append(
            f"Content-Type: application/json\r\nContent-Length: {len(self.body)}\r\n"
            f"Date: {rfc822_formatted_time()}\r\nServer: {SERVER_SOFTWARE}\r\n\r\n"
        )
        return transport.write(b"HTTP/1.1 200 OK\r\n" + "\r\n".join(fields).encode() + self.body)

    async def write_eof(self) -> None:
        """`prepare` has left nothing to send."""

    async def _send_by_aiohttp(self, request: web.BaseRequest) -> None:
        response = web.json_response(body=self.body, headers=self.headers)
        if not self.keep_alive:
            response.force_close()
        await response.prepare(request)
        await response.write_eof()
        self.keep_alive = bool(response.keep_alive)


Response: TypeAlias = PlainResponse | web.StreamResponse
