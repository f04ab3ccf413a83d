"""One worker's HTTP server: aiohttp, with limits on connections and on slow clients."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic, time
from typing import NamedTuple, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

from webhook.server.events import report_bug
from webhook.server.http.connection import Connection
from webhook.server.http.responses import INTERNAL_ERROR, fault_response
from webhook.server.http.tls import Authorities, TlsSettings
from webhook.server.limits import (
    BACKLOG,
    LINGER_SECONDS,
    MAX_HEADER_BYTES,
    MAX_HEADERS,
    Limits,
)
from webhook.server.metrics.shared import SharedMetrics
from webhook.services.service import Service

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class _Trust(NamedTuple):
    """What a client certificate's verification rested on. TLS checks it only in a handshake."""

    authorities: Authorities
    expires: float  # a Unix time


class HttpServer:
    def __init__(
        self,
        listener: socket.socket,
        handler: Handler,
        limits: Limits,
        metrics: SharedMetrics,
        faults_as: Service,
    ) -> None:
        """`faults_as` gives its shape to the faults that no handler makes."""
        self.draining = False  # every answer closes its connection
        self._listener = listener
        self._handler = handler
        self._limits = limits
        self._metrics = metrics
        self._faults_as = faults_as
        self._accepting: asyncio.Server | None = None
        self._authorities: Authorities = frozenset()
        self._connections: dict[Connection, _Trust | None] = {}  # None without a certificate
        logger = logging.Logger("aiohttp.server")
        logger.addHandler(_BugsOnly())
        self._aiohttp = web.Server(
            self._handle,
            logger=logger,
            access_log=None,
            auto_decompress=False,  # Nova does not inflate a body, so neither may we
            keepalive_timeout=limits.idle_seconds,
            lingering_time=LINGER_SECONDS,
            max_headers=MAX_HEADERS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def listen(self, tls: TlsSettings | None) -> None:
        """Accept connections with these settings from now on. Call it again after a TLS reload.

        A TLS session can be resumed only with the context that began it, so listening anew makes
        every client show its certificate again. Clients that are connecting wait in the socket's
        queue meanwhile.
        """
        self._authorities = tls.authorities if tls else frozenset()
        self.close_distrusted_connections()
        if self.draining:
            return
        if self._accepting:
            self._accepting.close()
        on_open = partial(self._opened, self._authorities)
        self._accepting = await asyncio.get_running_loop().create_server(
            lambda: Connection(self._aiohttp(), self._faults_as, on_open, self._closed),
            sock=self._listener.dup(),
            backlog=BACKLOG,
            ssl=tls.context if tls else None,
            ssl_handshake_timeout=self._limits.client_seconds if tls else None,
        )

    def stop_listening(self) -> None:
        if self._accepting:
            self._accepting.close()
        self._listener.close()

    async def shut_down(self, seconds: float) -> None:
        """Close every connection, and cancel the handlers that do not finish in time."""
        await self._aiohttp.shutdown(seconds)

    def is_busy(self) -> bool:
        """Whether any request has begun to arrive and is not answered yet."""
        return any(one.has_request or one.is_handling for one in self._connections)

    def cut_off_slow_clients(self) -> None:
        """Call this regularly. One sweep over all connections spares each request a timer."""
        cutoff = monotonic() - self._limits.client_seconds
        for connection in list(self._connections):
            if 0 < connection.waiting_since() < cutoff:
                self._cut_off(connection, "slow")

    def close_distrusted_connections(self) -> None:
        """Call this regularly, since a certificate can expire while its connection is open."""
        for connection in list(self._connections):
            self._close_if_distrusted(connection)

    def _opened(self, authorities: Authorities, connection: Connection) -> None:
        """At the limit, close the connection that has been idle or stalled for longest."""
        self._connections[connection] = None
        if certificate := connection.get_extra_info("peercert"):
            expires = ssl.cert_time_to_seconds(certificate["notAfter"])
            self._connections[connection] = _Trust(authorities, expires)
            self._close_if_distrusted(connection)  # a reload may have come during its handshake
        if len(self._connections) > self._limits.connections:
            waiting = (one for one in self._connections if not one.is_handling)
            self._cut_off(min(waiting, key=lambda one: one.last_used), "overloaded")

    def _closed(self, connection: Connection) -> None:
        self._connections.pop(connection, None)

    def _cut_off(self, connection: Connection, reason: str) -> None:
        if not connection.is_closing():
            self._metrics.add(("refusals", reason))
        self._closed(connection)
        connection.abort()

    def _close_if_distrusted(self, connection: Connection) -> None:
        """Close a connection whose client certificate has expired, or may be from a removed CA.

        Before Python 3.13, `ssl` does not say which CA verified a certificate. So clients of the
        remaining CAs have to connect again too, after the answer to any request they have made.
        """
        trust = self._connections[connection]
        if trust and not (trust.authorities <= self._authorities and time() <= trust.expires):
            connection.is_last_request = True
            if not connection.has_whole_head:
                connection.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if not (connection := cast(Connection | None, request.transport)):
            return web.Response(status=400)  # the client has gone, so this is never sent
        connection.begin_request(request)
        connection.is_handling = True
        try:
            response = await self._handler(request)
        except Exception as error:
            if not isinstance(error, ConnectionError):
                report_bug(error)
            response = fault_response(503, INTERNAL_ERROR, to=self._faults_as)
            response.force_close()
        finally:
            connection.is_handling = False
        await self._send(response, request, connection)
        return response

    async def _send(
        self, response: web.StreamResponse, request: web.BaseRequest, connection: Connection
    ) -> None:
        """Send the answer here, not after the handler, since the next request waits for it."""
        is_tunnel = request.method == "CONNECT"  # what follows its headers is not a body
        is_last = self.draining or connection.is_last_request or is_tunnel
        if is_last or not connection.is_request_whole():
            response.force_close()
        try:
            await response.prepare(request)
            await response.write_eof()
        except Exception as error:
            if not isinstance(error, ConnectionError):
                report_bug(error)
            connection.abort()
            return
        if connection.is_last_request:  # a reload may have set it while the answer was sent
            response.force_close()
        if response.keep_alive:
            connection.next_request()


class _BugsOnly(logging.Handler):
    """Stands in for aiohttp's log, which quotes malformed requests and so any token in them."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if error and not isinstance(error, HttpProcessingError | web.RequestPayloadError | OSError):
            report_bug(error)
