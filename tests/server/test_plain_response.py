"""A PlainResponse is, on the wire, the response that aiohttp would send."""

import asyncio
import re

import pytest
from aiohttp import web

from webhook.server.plain_response import PlainResponse

LAST = b"GET /last HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n"


@pytest.mark.parametrize(
    "start",
    [
        "GET / HTTP/1.1",
        "HEAD / HTTP/1.1",
        "GET /closing HTTP/1.1",
        "GET / HTTP/1.1\r\nConnection: close",
        "GET / HTTP/1.0",
        "GET / HTTP/1.0\r\nConnection: keep-alive",
    ],
)
async def test_it_sends_the_same_bytes_and_keeps_the_same_connections(aiohttp_raw_server, start):
    async def sent_by(kind):
        async def handle(request):
            response = kind(body=b"{}", status=403, headers={"Content-Type": "application/json"})
            response.headers.extend([("Vary", "a"), ("Vary", "é")])
            if request.path == "/closing":
                response.force_close()
            return response

        server = await aiohttp_raw_server(handle)
        reader, writer = await asyncio.open_connection(server.host, server.port)
        writer.write(f"{start}\r\nHost: lab\r\n\r\n".encode())
        first = await reader.readuntil(b"\r\n\r\n")
        if b"Connection: close" not in first and start != "GET / HTTP/1.0":
            writer.write(LAST)
        sent = first + await reader.read()
        writer.close()
        return re.sub(rb"Date: [^\r]+ GMT", b"Date", sent)

    assert await sent_by(PlainResponse) == await sent_by(web.Response)
