"""A worker knows which connections wait for it, and none of them keeps it from the others."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import pytest

from webhook.server.capacity import Capacity
from webhook.server.http_server import Server
from webhook.server.limits import Limits
from webhook.server.plain_response import PlainResponse
from webhook.server.shared_metrics import SharedMetrics

PROBE = b"GET / HTTP/1.1\r\nHost: lab\r\n\r\n"


@pytest.fixture
async def site():
    """A server that notes, at each request, whether the loop has turned since the one before."""
    loop, capacity, turned = asyncio.get_running_loop(), Capacity(10), [True]

    async def handle(request):
        if request.path == "/late":
            with suppress(TimeoutError):
                async with asyncio.timeout(0):
                    await asyncio.Event().wait()
        turned.append(False)
        loop.call_soon(turned.__setitem__, -1, True)
        seen.append(turned[-2])
        return PlainResponse(b"{}", {})

    seen = []
    server = Server(SimpleNamespace(handle=handle), capacity, Limits(), SharedMetrics())
    async with await loop.create_server(server, "127.0.0.1", 0) as accepting:
        reader, writer = await asyncio.open_connection(*accepting.sockets[0].getsockname())
        yield SimpleNamespace(reader=reader, writer=writer, capacity=capacity, turned=seen)
        writer.close()
        await server.shutdown(1)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110  (the server has no event for it)
            await asyncio.sleep(0.001)


async def test_the_loop_turns_between_pipelined_requests(site):
    """From Python 3.12, aiohttp would by itself answer them all in one turn."""
    site.writer.write(PROBE * 20)
    for _ in range(20):
        await site.reader.readuntil(b"{}")
    assert site.turned == [True] * 20


async def test_a_connection_counts_from_its_first_byte_until_its_answer_or_its_end(site):
    unanswered = site.capacity.unanswered
    site.writer.write(PROBE[:5])
    await until(lambda: unanswered)
    site.writer.write(PROBE[5:])
    await site.reader.readuntil(b"{}")
    assert not unanswered

    site.writer.write(PROBE[:5])
    await until(lambda: unanswered)
    site.writer.close()
    await until(lambda: not unanswered)


async def test_a_timeout_in_a_handler_leaves_its_connection_usable(site):
    """A timeout cancels the running task, which on Python 3.11 is the connection's own."""
    for request in (PROBE.replace(b"/ ", b"/late "), PROBE) * 2:
        site.writer.write(request)
        assert (await site.reader.readuntil(b"{}")).startswith(b"HTTP/1.1 200")
