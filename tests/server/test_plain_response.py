"""A PlainResponse is, on the wire, the response that aiohttp would send."""

import asyncio
import re

import pytest
from aiohttp import web

from webhook.server.plain_response import PlainResponse

LAST = b"GET /last HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n"


def by_aiohttp(body, headers):
    return web.Response(body=body, headers={**headers, "Content-Type": "application/json"})


@pytest.mark.parametrize("headers", [{}, {"A": "a: b", "B": "é"}, {"A": "a\tb"}, {"A": ""}])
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
async def test_it_sends_the_same_bytes_and_keeps_the_same_connections(
    aiohttp_raw_server, start, headers
):
    async def sent_by(kind):
        async def handle(request):
            response = kind(b"{}", headers)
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

    assert await sent_by(PlainResponse) == await sent_by(by_aiohttp)


@pytest.mark.parametrize("value", ["a\r\nEvil: 1", "a\nEvil: 1", "a\rEvil: 1"])
async def test_a_value_cannot_begin_another_header(aiohttp_raw_server, value):
    async def handle(_):
        return PlainResponse(b"{}", {"A": value})

    server = await aiohttp_raw_server(handle)
    reader, writer = await asyncio.open_connection(server.host, server.port)
    writer.write(b"GET / HTTP/1.1\r\nHost: lab\r\n\r\n" + LAST)
    assert b"Evil" not in await reader.read()
    writer.close()


async def test_a_client_that_does_not_read_stops_getting_answers(aiohttp_raw_server):
    connections = []

    async def handle(request):
        connections.append(request.protocol)
        return PlainResponse(bytes(1_000_000), {})

    server = await aiohttp_raw_server(handle)
    _, writer = await asyncio.open_connection(server.host, server.port)
    writer.write(b"GET / HTTP/1.1\r\nHost: lab\r\n\r\n" * 100)
    for _ in range(2000):  # far more turns than the answers would take
        await asyncio.sleep(0)
    assert 0 < len(connections) < 50
    connections[0].transport.abort()
    writer.close()
