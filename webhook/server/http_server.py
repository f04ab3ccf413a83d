"""aiohttp's server, with limits on connections and on slow clients."""

import asyncio
from time import monotonic
from typing import cast

from aiohttp import web

from webhook.server.connection import Connection
from webhook.server.limits import LINGER_SECONDS, MAX_HEADER_BYTES, MAX_HEADERS, Limits
from webhook.server.router import Router
from webhook.server.shared_metrics import SharedMetrics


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

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        """At the limit, close the connection that has been idle or stalled for longest."""
        super().connection_made(handler, transport)
        if len(self._connections) <= self._limits.connections:
            return
        connections = [
            one for one in self._all() if one.transport and not one.transport.is_closing()
        ]
        if len(connections) > self._limits.connections:
            waiting = (connection for connection in connections if not connection.is_handling)
            self._cut_off(min(waiting, key=lambda connection: connection.last_used), "overloaded")

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection: Connection = request.protocol  # type: ignore[assignment]
        connection.is_handling = True
        try:
            response = await self._router.handle(request)
        finally:
            connection.finish_request()
        body = request.content
        if self.draining or not body.is_eof() or body.exception():
            response.force_close()
        return response

    def cut_off_slow_clients(self) -> None:
        cutoff = monotonic() - self._limits.client_seconds
        for connection in self._all():
            if 0 < connection.waiting_since() < cutoff:
                self._cut_off(connection, "slow")

    def is_busy(self) -> bool:
        """Whether any request has begun to arrive and is not answered yet."""
        return any(connection.has_request or connection.is_handling for connection in self._all())

    def _cut_off(self, connection: Connection, reason: str) -> None:
        if connection.transport:
            self._metrics.add(("refusals", reason))
            connection.transport.abort()

    def _all(self) -> list[Connection]:
        return cast(list[Connection], self.connections)
