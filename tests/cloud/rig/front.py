"""Let a test put a proxy, a gateway or a paste filter at the address that the catalog gives.

Changing the catalog itself would not do, since Nova keeps a copy with each token that it has seen.
"""

import contextlib
import http.client
from urllib.parse import urlsplit

import webob

HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "content-length"}
PATIENCE = 300  # seconds


class Front:
    """A WSGI application that hands each request to `url` as it is, or with no `url` to `app`."""

    def __init__(self, app, mount_point):
        self._app, self._mount_point = app, mount_point
        self.url = None

    def __call__(self, environ, start_response):
        if not self.url:
            return self._app(environ, start_response)
        request, url = webob.Request(environ), urlsplit(self.url)
        target = url.path + environ["REQUEST_URI"].removeprefix(self._mount_point)
        link = http.client.HTTPConnection(url.netloc, timeout=PATIENCE)
        with contextlib.closing(link):
            headers = dict(_end_to_end(request.headers.items()))
            link.request(request.method, target or "/", request.body or None, headers)
            reply = link.getresponse()
            body = reply.read()
        start_response(f"{reply.status} {reply.reason}", _end_to_end(reply.getheaders()))
        return [body]


def _end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in HOP_BY_HOP]
