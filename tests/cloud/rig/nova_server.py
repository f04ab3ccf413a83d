"""Serve real Nova behind keystonemiddleware: nova_server.py FD KEYSTONE_URL.

/, /v2, /v2.1     Nova
/image, /volume   the Glance and Cinder stand-ins
/_rig             what tests use to see inside Nova and to change it; it needs no token
"""

# Importing this package sets up eventlet, which has to happen before any other import.
import nova.tests.functional  # noqa: F401  # isort: skip

import collections
import io
import logging
import socket
import sys

import eventlet
import eventlet.wsgi
import webob.dec
from keystonemiddleware import auth_token

from . import accounts, stand_ins
from .nova_cell import Cell

REMEMBERED_REQUESTS = 1000


class Site:
    def __init__(self, cell, keystone_url):
        self.cell = cell
        self.received = collections.deque(maxlen=REMEMBERED_REQUESTS)
        self.auth = {
            "auth_type": "password",
            "auth_url": keystone_url,
            "www_authenticate_uri": keystone_url,
            "username": "service",
            "password": accounts.PASSWORD,
            "project_name": "service",
            "user_domain_id": "default",
            "project_domain_id": "default",
            "service_token_roles_required": "true",
        }
        self.nova = self._load_nova({})
        self.stand_ins = {
            prefix: auth_token.AuthProtocol(stand_ins.resources, self.auth | {"service_type": kind})
            for prefix, kind in (("image", "image"), ("volume", "block-storage"))
        }

    def _load_nova(self, sections):
        authtoken = {"filter:authtoken": self.auth | {"service_type": "compute"}}
        return self.cell.load_api(authtoken | sections)

    def __call__(self, environ, start_response):
        first, *rest = environ["PATH_INFO"].strip("/").split("/")
        if first == "_rig":
            return self._control(environ, start_response)
        if first not in self.stand_ins:
            app = self.nova
        else:
            app = self.stand_ins[first] if len(rest) > 1 else stand_ins.versions
        return self._remembering(app)(environ, start_response)

    def _remembering(self, app):
        """Note each request as it came off the wire."""

        def remember(environ, start_response):
            body = environ["wsgi.input"].read()
            environ["wsgi.input"] = io.BytesIO(body)
            query = environ.get("QUERY_STRING")
            self.received.append(
                {
                    "method": environ["REQUEST_METHOD"],
                    "target": environ["RAW_PATH_INFO"] + (f"?{query}" if query else ""),
                    "headers": environ["headers_raw"],
                    "body": body.decode("latin-1"),
                }
            )
            return app(environ, start_response)

        return remember

    @webob.dec.wsgify
    def _control(self, request):
        answer = None
        match request.path_info.removeprefix("/_rig/"):
            case "truth":
                answer = self.cell.describe_servers()
            case "received":
                answer = list(self.received)
                self.received.clear()
            case "reset":
                self.cell.reset()
                self.received.clear()
            case "policy":
                self.cell.set_policy(request.json)
            case "page-size":
                self.cell.set_page_size(request.json)
            case "pipeline":
                answer = self._serve_pipeline(**request.json)
            case _:
                return webob.Response(status=404)
        return webob.Response(json=answer)

    def _serve_pipeline(self, sections, python_path):
        """Serve the same Nova on one more port, with other paste filters."""
        sys.path.insert(0, python_path)
        sys.modules.pop("nova_filter", None)  # this Nova may outlive an edit of the filter
        app = self._load_nova(sections)
        listener = eventlet.listen(("127.0.0.1", 0), reuse_port=False)
        eventlet.spawn(serve, listener, app)
        return listener.getsockname()[1]


def serve(listener, app):
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    eventlet.wsgi.server(
        listener,
        app,
        environ={"wsgi.input_terminated": True},  # or Nova takes a chunked body to be empty
        log=logging.getLogger("http"),
        log_output=False,
    )


def main(descriptor, keystone_url):
    cell = Cell()
    cell.start()
    serve(socket.socket(fileno=int(descriptor)), Site(cell, keystone_url))


if __name__ == "__main__":
    arguments, sys.argv[1:] = sys.argv[1:], []  # Nova parses the command line too
    main(*arguments)
