"""Read request bodies, within the limits on size and time."""

import asyncio

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from webhook.calls.faults import body_too_large
from webhook.model import Gap
from webhook.server.http.capacity import BUSY
from webhook.server.limits import Limits

_BROKEN = Gap("refused", 400, "The request body was cut short or wrongly framed.")


class BodyReader:
    def __init__(self, limits: Limits) -> None:
        self._max_bytes = limits.body_bytes
        self._seconds = limits.client_seconds
        self._too_large = body_too_large(limits.body_bytes)
        self._protected = max(2, limits.in_flight // 16)  # this many may wait and not be refused
        self._waiting: dict[asyncio.Timeout, None] = {}  # an ordered set, the oldest first

    async def read(self, request: web.BaseRequest) -> tuple[bytes, Gap | None]:
        """The bytes read and, if they are not the whole body within the limits, the reason."""
        stream, body = request.content, bytearray()
        try:
            if stream.is_eof():  # the usual case: it came with the headers, and needs no timer
                whole = stream.read_nowait()
                return whole, self._too_large if len(whole) > self._max_bytes else None
            if (request.content_length or 0) > self._max_bytes:
                return b"", self._too_large
            problem = await self._wait_for(request, body)
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            problem = _BROKEN
        return bytes(body), problem

    async def _wait_for(self, request: web.BaseRequest, body: bytearray) -> Gap | None:
        """Add to `body` until it is whole."""
        deadline = asyncio.timeout(self._seconds)
        try:
            async with deadline:
                self._waiting[deadline] = None
                _send_continue(request)
                while chunk := await request.content.readany():
                    body += chunk
                    if len(body) > self._max_bytes:
                        return self._too_large
        except TimeoutError:
            message = f"The request body did not arrive within {self._seconds:g} seconds."
            return Gap("refused", 408, message) if deadline in self._waiting else BUSY
        finally:
            self._waiting.pop(deadline, None)
        return None

    def make_room(self) -> bool:
        """Free a place in a full worker, by refusing the request that has waited longest for its
        body. This keeps slow senders from taking every place. False if too few are waiting.
        """
        if len(self._waiting) <= self._protected:
            return False
        oldest = next(iter(self._waiting))
        del self._waiting[oldest]
        if not oldest.expired():
            oldest.reschedule(0)
        return True


def _send_continue(request: web.BaseRequest) -> None:
    expects = request.headers.get("Expect", "").lower() == "100-continue"
    if expects and request.version >= HttpVersion11 and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
