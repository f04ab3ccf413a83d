"""A response that is only headers and bytes."""

from aiohttp import HttpVersion11, hdrs, web
from aiohttp.abc import AbstractStreamWriter
from aiohttp.helpers import rfc822_formatted_time
from aiohttp.http import SERVER_SOFTWARE

_WITHOUT_BODY = ("HEAD", "CONNECT")  # their answers may have none


class PlainResponse(web.Response):
    """On a kept-alive connection it sends what `web.Response` would, in far fewer steps.

    Those steps allow for streams, cookies and compression, and cost a tenth of a call.
    """

    _body: bytes

    async def prepare(self, request: web.BaseRequest) -> AbstractStreamWriter | None:
        is_usual = request.keep_alive and request.version == HttpVersion11
        if not is_usual or request.method in _WITHOUT_BODY or self._keep_alive is not None:
            return await super().prepare(request)
        self._keep_alive = self._eof_sent = True
        headers, writer = self._headers, request.writer
        headers[hdrs.CONTENT_LENGTH] = str(len(self._body))
        headers[hdrs.DATE] = rfc822_formatted_time()
        headers[hdrs.SERVER] = SERVER_SOFTWARE
        await writer.write_headers(f"HTTP/1.1 {self._status} {self._reason}", headers)
        await writer.write_eof(self._body)
        return writer
