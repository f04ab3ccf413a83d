"""A TCP relay between a gateway and the webhook. It records the bytes, and can play an outage."""

import contextlib
import io
import select
import socket
import socketserver
import threading

from .wire import read_request

NOT_RECORDED = (b"GET /readyz", b"POST /v1/response")  # these ask about no call


class Tap:
    def __init__(self, webhook_port):
        self.port = 0
        self._webhook = ("127.0.0.1", webhook_port)
        self._asked = []  # the bytes of each connection
        self._answered = bytearray()
        self._open = set()
        self._hanging = False

    def __enter__(self):
        self._listener = _Listener(("127.0.0.1", self.port), self._relay)
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()
        self._hang_up()

    def take_requests(self):
        """The requests that the webhook was sent since this was last asked."""
        requests = []
        for connection in self._asked:
            stream = io.BytesIO(connection)
            connection.clear()
            # A gateway may stop sending chunks once the webhook has refused the headers.
            with contextlib.suppress(ValueError):
                while request := read_request(stream):
                    requests.append(request)
        return requests

    def take_answers(self):
        """The bytes that the webhook answered since this was last asked."""
        answered = bytes(self._answered)
        self._answered.clear()
        return answered

    @contextlib.contextmanager
    def down(self):
        """Refuse connections."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextlib.contextmanager
    def hanging(self):
        """Take requests and never answer."""
        self._hanging = True
        try:
            yield
        finally:
            self._hanging = False
            self._hang_up()

    def _hang_up(self):
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _relay(self, gateway, *_):
        asked = bytearray()
        self._asked.append(asked)
        self._open.add(gateway)
        with contextlib.suppress(OSError), socket.create_connection(self._webhook) as webhook:
            ways = {gateway: (webhook, asked), webhook: (gateway, self._answered)}
            previous, is_recorded = webhook, True
            while data := (source := select.select(ways, [], [])[0][0]).recv(65536):
                if (previous, source) == (webhook, gateway):  # a request begins
                    is_recorded = not data.startswith(NOT_RECORDED)
                if not self._hanging:
                    sink, record = ways[source]
                    record += data * is_recorded
                    sink.sendall(data)
                if not data.startswith(b"HTTP/1.1 100"):
                    previous = source
        self._open.discard(gateway)


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64
