"""aiohttp's server, with Nova-shaped errors, a bound on slow clients, and a patient stop."""

import asyncio
from time import monotonic
from typing import cast

from aiohttp import web

from webhook.server.events import report_bug
from webhook.server.limits import LINGER_SECONDS, MAX_HEADER_BYTES, MAX_HEADERS, Limits
from webhook.server.responses import INTERNAL_ERROR, fault_response
from webhook.server.router import Router
from webhook.server.shared_metrics import SharedMetrics

_NOT_HTTP = (
    f"The request is not valid HTTP/1.1, or it has over {MAX_HEADERS} headers, "
    f"or a line of over {MAX_HEADER_BYTES} bytes."
)


class Connection(web.RequestHandler):
    """Notes what it is waiting for, so that one sweep can do the work of a timer a request."""

    opened = 0.0  # when it connected, until its first bytes come
    begun = 0.0  # when the first bytes of the current request came
    blocked = 0.0  # when the client stopped taking our bytes
    handling = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.opened = monotonic()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if data and not self.begun:
            self.opened, self.begun = 0.0, monotonic()
        super().data_received(data)

    def pause_writing(self) -> None:
        self.blocked = monotonic()
        super().pause_writing()

    def resume_writing(self) -> None:
        self.blocked = 0.0
        super().resume_writing()

    def waiting_since(self) -> float:
        """Since when the client has owed us something, else 0. Bodies have their own deadline."""
        return self.blocked or self.opened or (0.0 if self.handling else self.begun)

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
            raise ConnectionError("the answer has begun, so it can only be cut off")
        if status < 500:
            answer = fault_response(status, _NOT_HTTP)
        else:
            answer = fault_response(503, INTERNAL_ERROR)
        answer.force_close()
        return answer


class Server(web.Server):
    def __init__(self, router: Router, limits: Limits, metrics: SharedMetrics) -> None:
        super().__init__(self._handle)
        self.draining = False
        self._router = router
        self._limits = limits
        self._metrics = metrics

    def __call__(self) -> Connection:
        return Connection(
            self,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # documented, but not in its types
            auto_decompress=False,  # Nova does not inflate a body, so neither may we
            keepalive_timeout=self._limits.idle_seconds,
            lingering_time=LINGER_SECONDS,
            max_headers=MAX_HEADERS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection: Connection = request.protocol  # type: ignore[assignment]
        connection.handling = True
        try:
            answer = await self._router.handle(request)
        finally:
            connection.handling, connection.begun = False, 0.0
        if self.draining or not request.content.is_eof():
            answer.force_close()
        return answer

    def cut_off_slow_clients(self) -> None:
        cutoff = monotonic() - self._limits.client_seconds
        for connection in self._open():
            if 0 < connection.waiting_since() < cutoff and connection.transport:
                self._metrics.add(("refusals", "slow"))
                connection.transport.abort()

    def is_busy(self) -> bool:
        """Whether any request has begun to arrive and is not answered yet."""
        return any(connection.begun or connection.handling for connection in self._open())

    def _open(self) -> list[Connection]:
        return cast(list[Connection], self.connections)
