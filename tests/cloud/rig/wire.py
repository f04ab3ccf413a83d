"""An HTTP client that sends exactly what it is given: no path is tidied, no header is added."""

import contextlib
import http.client
import json as jsonlib
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.serving import Answer


class Received(NamedTuple):
    """A request as a server got it."""

    method: str
    target: str  # the undecoded path and query
    headers: dict[str, str]  # lower-case names; repeated headers joined with commas
    body: bytes

    @classmethod
    def of(cls, method, target, header_pairs, body):
        headers = {}
        for name, value in header_pairs:
            name = name.lower()
            headers[name] = f"{headers[name]},{value}" if name in headers else value
        return cls(method, target, headers, body)


def send(url, method, target, *, headers=(), json=None, body=None, timeout=120):
    """Send one request. `headers` is a dict or pairs; a `body` that is a list goes in chunks."""
    pairs = list(headers.items() if isinstance(headers, dict) else headers)
    if json is not None:
        body = jsonlib.dumps(json).encode()
    names = {name.lower() for name, _ in pairs}
    if body and "content-type" not in names:
        pairs.append(("Content-Type", "application/json"))
    chunked = isinstance(body, list)
    if chunked:
        pairs.append(("Transfer-Encoding", "chunked"))
    elif body is not None and "content-length" not in names:
        pairs.append(("Content-Length", str(len(body))))

    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)
    try:
        connection.putrequest(method, target, skip_host="host" in names, skip_accept_encoding=True)
        for name, value in pairs:
            connection.putheader(name, value)
        # A server may refuse a large body, and answer, before all of it is sent.
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.endheaders(body, encode_chunked=chunked)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


def read_request(stream):
    """The next request in a binary stream, or None at its end."""
    line = stream.readline().decode("latin-1")
    if not line:
        return None
    method, target, _ = line.split(" ")
    headers = http.client.parse_headers(stream)
    if "Transfer-Encoding" not in headers:
        body = stream.read(int(headers.get("Content-Length", 0)))
    else:
        body = b""
        while size := int(stream.readline().partition(b";")[0], 16):
            body += stream.read(size + len("\r\n"))[:size]
        http.client.parse_headers(stream)  # trailers
    return Received.of(method, target, headers.items(), body)
