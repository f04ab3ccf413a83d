"""Connections to the service behind the proxy."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from webhook.facts.cloud.api import MAX_REPLY_BYTES, describe
from webhook.model import Json
from webhook.server.proxy.headers import end_to_end
from webhook.server.proxy.outcome import Outcome

CONNECT_SECONDS = 10
IDLE_SECONDS = 4  # a pooled connection is dropped before Apache's default of 5 would drop it


class UpstreamError(Exception):
    """The service gave no whole answer. The text is for the operator."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(describe(cause))
        self.was_sent = not isinstance(
            cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError
        )
        self.timed_out = isinstance(cause, TimeoutError)


class Outgoing(NamedTuple):
    method: str
    target: str  # the path and query, undecoded
    headers: Mapping[str, str]
    body: bytes | AsyncIterator[bytes] = b""
    is_read: bool = False  # it changes nothing; some GETs are writes
    outcome: Outcome | None = None  # a client's call has one, and the proxy's own have none


class Reply(NamedTuple):
    """An answer that was read whole."""

    status: int
    headers: CIMultiDict[str]
    body: bytes

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> dict[str, Json]:
        """The body's JSON object; empty if it is anything else."""
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}


class Upstream:
    def __init__(self, root: URL, tls: ssl.SSLContext, timeout: float) -> None:
        self._root = root
        self._timeout = timeout
        self._reads = self._session(
            aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=IDLE_SECONDS)
        )
        # A write cannot be tried again, so it does not risk a connection that has gone stale.
        self._writes = self._session(aiohttp.TCPConnector(ssl=tls, limit=0, force_close=True))

    def _session(self, connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=self._timeout),
        )

    async def close(self) -> None:
        await self._reads.close()
        await self._writes.close()

    async def open(self, call: Outgoing, *, decompress: bool = False) -> aiohttp.ClientResponse:
        """Send a call, and return as soon as the answer's headers are in."""
        path, _, query = call.target.partition("?")
        url = URL.build(
            scheme=self._root.scheme,
            authority=self._root.raw_authority,
            path=self._root.raw_path.rstrip("/") + path,
            query_string=query,
            encoded=True,
        )
        repeatable = call.is_read and isinstance(call.body, bytes)
        if call.outcome:
            call.outcome.may_be_sent = True
        try:
            async with asyncio.timeout(self._timeout):
                answer = await (self._reads if repeatable else self._writes).request(
                    call.method,
                    url,
                    headers=call.headers,
                    data=call.body or None,
                    allow_redirects=False,
                    auto_decompress=decompress,
                    middlewares=() if repeatable else (_only_once,),
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            failure = UpstreamError(error)
            if call.outcome:
                call.outcome.may_be_sent = failure.was_sent
            raise failure from None
        if call.outcome:
            call.outcome.answered(answer.status, answer.headers)
        return answer

    async def exchange(self, call: Outgoing) -> Reply:
        """Send a call whose answer we have to read."""
        headers = CIMultiDict(call.headers)
        headers["Accept-Encoding"] = "identity"
        body = bytearray()
        async with await self.open(call._replace(headers=headers), decompress=True) as answer:
            async for chunk in chunks(answer):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise UpstreamError(OSError(f"an answer of over {MAX_REPLY_BYTES} bytes"))
        headers = end_to_end(answer.headers)
        for name in ("Content-Encoding", "Content-Length"):
            headers.popall(name, None)
        return Reply(answer.status, headers, bytes(body))


async def chunks(answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        async for chunk in answer.content.iter_any():
            yield chunk
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, TimeoutError) as error:
        raise UpstreamError(error) from None


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Keep aiohttp from sending a write twice.

    It repeats a GET, PUT or DELETE when it sees one of these errors, so they are hidden from it.
    """
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise  # nothing was sent, and aiohttp does not try again
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise UpstreamError(error) from None
