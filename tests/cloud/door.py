"""A gateway under test, with a view of what the webhook and Nova each got."""

import socketserver
import threading
from contextlib import ExitStack, contextmanager

from tests.cloud.rig.seed import SERVERS
from tests.cloud.rig.wire import read_request
from tests.support.serving import wait_for

BEARING_HEADERS = ("content-type", "openstack-api-version", "x-auth-token", "x-storage-token")


class Door:
    def __init__(self, name, url, folder, taps, cloud):
        """There is a tap for each webhook that the gateway names."""
        self.name, self.url, self.folder, self.taps, self.cloud = name, url, folder, taps, cloud

    def call(self, who, method, target, **more):
        """Send a call. `judged`, `webhook_said` and `passed` then tell what became of it."""
        self._take_from_taps()
        self.cloud.received("compute")
        answer = self.cloud.call(who, method, target, via=self.url, **more)
        self.judged, self.webhook_said = self._take_from_taps()
        # The webhook's own lookups go straight to Nova, under Nova's address.
        direct = self.cloud.nova_url.removeprefix("http://")
        self.passed = [
            one for one in self.cloud.received("compute") if one.headers["host"] != direct
        ]
        return answer

    def _take_from_taps(self):
        calls = [as_nova_call(request) for tap in self.taps for request in tap.take_requests()]
        return calls, b"".join(tap.take_answers() for tap in self.taps)

    @contextmanager
    def outage(self, kind, *numbers):
        """Have these webhooks be "down" or "hanging", then wait until calls pass again."""
        with ExitStack() as stack:
            for number in numbers:
                stack.enter_context(getattr(self.taps[number], kind)())
            yield
        wait_for(lambda: self.call("member", "PUT", "/v2.1/nothing").status < 500, "recovery")

    def assert_nova_got_what_was_judged(self):
        if self.name == "paste-filter":
            return  # it is inside Nova, where `passed` cannot see
        (judged,), (passed,) = self.judged, self.passed
        assert passed.method == judged.method
        # Nova's web server drops extra leading slashes before the rig sees them.
        assert passed.target.lstrip("/") == judged.target.lstrip("/")
        assert passed.body == judged.body
        for name in BEARING_HEADERS:
            assert passed.headers.get(name) == judged.headers.get(name), name

    def new_servers(self):
        return [server for id_, server in self.cloud.truth().items() if id_ not in SERVERS]


def as_nova_call(request):
    target = request.target.partition("/forward")[2]
    return request._replace(
        method=request.method if target else request.headers["x-forwarded-method"],
        target=target or request.headers["x-forwarded-uri"],
    )


@contextmanager
def replica_that_hangs_up(take=lambda request: request):
    """Yield a port, and a list that gets what `take` returns for each call to it.

    The replica is ready, but closes the connection on each call. A real one does that to a call
    that arrives just as it stops, before any health check has seen the stop. That moment is too
    short for a test to aim at.
    """

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while (request := read_request(self.rfile)) and request.target == "/readyz":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            if request:
                dropped.append(take(request))

    dropped = []
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address[1], dropped
        server.shutdown()
