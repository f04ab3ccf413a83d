"""A real `nova-admission serve` process for a test.

with serve("--inventory", path) as server:
    answer = server.call("POST", "/v1/boot", {"server": {...}}, {"X-Auth-Token": "t"})
    assert answer.status == 400
    assert server.decisions()[-1]["id"] == answer.headers["X-OpenStack-Request-ID"]
"""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 90  # seconds; generous, since the machine may be loaded
# Tests count the requests that reach a cloud. One that wants the checks gives --doctor-interval.
_NO_CHECKUP = {"NOVA_ADMISSION_DOCTOR_INTERVAL": "0"}


def wait_for(condition, what="the condition"):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def json_lines(path):
    """The JSON objects on a file's whole lines."""
    lines = path.read_bytes().split(b"\n")[:-1]
    return [json.loads(line) for line in lines if line.startswith(b"{")]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection, method="POST"):
        """The next answer on a plain socket."""
        response = http.client.HTTPResponse(connection, method=method)
        response.begin()
        return cls(response.status, response.headers, response.read())

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def fault(self):
        """The inside of a Nova-shaped fault."""
        (fault,) = self.json.values()
        assert fault["code"] == self.status
        return fault


class Served:
    def __init__(self, process, folder, log):
        self.process = process
        self._folder = folder
        self._log = log

    def wait_until_serving(self):
        wait_for(lambda: self.events("serving") or self.process.poll() is not None, "start-up")
        assert self.events("serving"), self.stderr()
        (start,) = self.events("serving")
        self.port, self.url = start["port"], start["url"]

    def call(self, method, path, body=None, headers=(), tls=None):
        """Send the path as it is. A body that is not bytes goes as JSON; headers may be pairs."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        pairs = list(headers.items() if isinstance(headers, dict) else headers)
        if body is not None:
            pairs.append(("Content-Length", len(body)))
        if tls:
            link = http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=PATIENCE, context=tls
            )
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(link):
            link.putrequest(method, path, skip_accept_encoding=True)
            for name, value in pairs:
                link.putheader(name, value)
            link.endheaders(body)
            response = link.getresponse()
            return Answer(response.status, response.headers, response.read())

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)

    def metric(self, name, **labels):
        """The sum of the samples of nova_admission_NAME that have these labels."""
        families = text_string_to_metric_families(self.call("GET", "/metrics").body.decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"nova_admission_{name}" and labels.items() <= sample.labels.items()
        )

    def decisions(self):
        paths = sorted(self._log.glob("*.jsonl")) if self._log else [self._folder / "stdout"]
        lines = [line for path in paths for line in json_lines(path)]
        return [line for line in lines if line["event"] == "decision"]

    def events(self, name=None):
        lines = json_lines(self._folder / "stderr")
        return [line for line in lines if name in (None, line["event"])]

    def stdout(self):
        return (self._folder / "stdout").read_text()

    def stderr(self):
        return (self._folder / "stderr").read_text()

    def stop(self):
        """Stop it as an init system would, and return its exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE)


@contextlib.contextmanager
def serve(*flags, env=None, program=(sys.executable, "-m", "webhook"), **popen):
    """Serve on a free port, unless the flags name one. `popen` goes to subprocess.Popen."""
    flags = [str(flag) for flag in flags]
    log = Path(flags[flags.index("--log") + 1]) if "--log" in flags else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
            process = subprocess.Popen(
                [*program, "serve", "--port", "0", *flags],
                # Servers that share a TMPDIR share their reservations.
                env={**os.environ, "TMPDIR": name, **_NO_CHECKUP, **(env or {})},
                process_group=0,
                **{"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr, **popen},
            )
        server = Served(process, folder, log)
        try:
            server.wait_until_serving()
            yield server
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # its workers too
            process.wait()
