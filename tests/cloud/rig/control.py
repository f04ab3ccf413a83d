"""The side door through which tests see inside a service and change it: POST /_rig/COMMAND."""

import collections
import io
import json
import sqlite3

import webob

REMEMBERED_REQUESTS = 1000


class Controlled:
    """A WSGI application that remembers the requests to `app`, and takes commands with no token.

    A command is a function. The JSON object that is posted holds its arguments.
    """

    def __init__(self, app, **commands):
        self._app = app
        self._commands = {"received": self._take_received, **commands}
        self._received = collections.deque(maxlen=REMEMBERED_REQUESTS)

    def __call__(self, environ, start_response):
        body = environ["wsgi.input"].read()
        environ["wsgi.input"] = io.BytesIO(body)
        if not environ["PATH_INFO"].startswith("/_rig/"):
            self._received.append(_as_sent(environ, body))
            return self._app(environ, start_response)
        name = environ["PATH_INFO"].removeprefix("/_rig/")
        answer = self._commands[name](**json.loads(body))
        if name == "reset":
            self._received.clear()
        return webob.Response(json=answer)(environ, start_response)

    def _take_received(self):
        taken = list(self._received)
        self._received.clear()
        return taken


def _as_sent(environ, body):
    if "headers_raw" in environ:  # eventlet, which serves Nova
        query = environ.get("QUERY_STRING")
        target = environ["RAW_PATH_INFO"] + (f"?{query}" if query else "")
        headers = environ["headers_raw"]
    else:  # waitress
        target, headers = environ["REQUEST_URI"], list(webob.Request(environ).headers.items())
    return {
        "method": environ["REQUEST_METHOD"],
        "target": target,
        "headers": headers,
        "body": body.decode("latin-1"),
    }


class Checkpoint:
    """A copy of what an SQLite connection held when it was last saved."""

    def __init__(self, live):
        self._live = live
        self._saved = sqlite3.connect(":memory:", check_same_thread=False)

    def save(self):
        self._live.backup(self._saved)

    def restore(self):
        self._saved.backup(self._live)
