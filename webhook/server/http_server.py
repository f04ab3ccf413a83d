"""aiohttp's server, with limits on connections and on slow clients."""

import asyncio
from time import monotonic
from typing import cast

from aiohttp import web

from webhook.server.capacity import Capacity
from webhook.server.connection import Connection
from webhook.server.limits import Limits
from webhook.server.router import Router
from webhook.server.shared_metrics import SharedMetrics


class Server(web.Server):
    def __init__(
        self, router: Router, capacity: Capacity, limits: Limits, metrics: SharedMetrics
    ) -> None:
        super().__init__(self._handle)
        self.draining = False
        self._router = router
        self._capacity = capacity
        self._limits = limits
        self._metrics = metrics

    def __call__(self) -> Connection:
        return Connection(self, self._limits, self._capacity.unanswered)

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
        if connection in self._capacity.unanswered:
            await asyncio.sleep(0)  # or a client that pipelines would keep the others waiting
        body = request.content
        if self.draining or not body.is_eof() or body.exception():
            response.force_close()
        return response  # type: ignore[return-value]  # a PlainResponse has what aiohttp uses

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
