"""Send an admitted call on to its service, and its answer back."""

import asyncio
import json
import re
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import NamedTuple, Self
from urllib.parse import unquote

from aiohttp import ClientResponse, web
from multidict import CIMultiDict

from webhook.audit.responses import NovaResponse
from webhook.calls import read
from webhook.facts.cloud import Cloud
from webhook.facts.cloud.api import Api
from webhook.facts.cloud.endpoints import http_url, service_root
from webhook.model import READ, Call, Decision, Request, UserError
from webhook.server.events import events, report_bug
from webhook.server.http.mount_point import NO_MOUNT_POINT, MountPoint
from webhook.server.http.responses import REQUEST_ID, fault_response
from webhook.server.proxy import headers as forwarded
from webhook.server.proxy.create import MARK, Creation, ProxyError, translate
from webhook.server.proxy.flavors import SpecFinder, flavors_in, present
from webhook.server.proxy.links import Links
from webhook.server.proxy.outcome import Outcome
from webhook.server.proxy.upstream import Outgoing, Reply, Upstream, UpstreamError, chunks
from webhook.services.nova.service import SERVICE as NOVA
from webhook.services.service import Service

TIMEOUT_SECONDS = 120.0  # of silence from the service; Nova may itself wait 60 for a hypervisor
SPECS_SECONDS = 10.0  # to find the extra specs for one answer
SPECS_VERSIONS = ("2.61", "2.1")  # 2.61 is the first whose flavor lists hold extra specs
SMALL_BYTES = 64 * 1024  # an answer up to this size keeps its Content-Length when links change
DECISION_ID = "X-Admission-ID"

_ONE_FLAVOR = re.compile(r"/flavors/[^/]+")
_UNDECODABLE = re.compile("[\ud800-\udfff]")  # how aiohttp holds bytes that are not UTF-8


class _Exchange(NamedTuple):
    """One client's call, made ready for the service."""

    request: web.BaseRequest
    call: Outgoing
    opted_in: bool  # it sent `admission 1.1`
    sees_key: bool  # its flavors may be given `local_disks`
    links: Links
    added: Mapping[str, str]  # our headers for the answer
    outcome: Outcome


class Proxy:
    """Use within `async with`, inside the cloud's."""

    def __init__(
        self,
        upstream: str,
        cloud: Cloud | None,
        timeout: float = TIMEOUT_SECONDS,
        *,
        service: Service = NOVA,
        key_is_opt_in: bool = False,
        mount_point: MountPoint = NO_MOUNT_POINT,
    ) -> None:
        url = http_url(upstream)
        if url is None:
            raise UserError(
                f"--upstream must be {service.title}'s http or https URL, with no user or query, "
                "such as http://127.0.0.1:8774."
            )
        self.service = service
        self.stats: Counter[str] = Counter()
        self._root = service_root(url)
        self._prefix = self._root.raw_path.rstrip("/")
        self._cloud = cloud
        self._timeout = timeout
        self._key_is_opt_in = key_is_opt_in
        self._mount_point = mount_point
        self._creations: set[asyncio.Task[Reply]] = set()

    async def __aenter__(self) -> Self:
        cloud = self._cloud
        tls = cloud.account.tls() if cloud else ssl.create_default_context()
        self._upstream = Upstream(self._root, tls, self._timeout)
        self._nova = Api("Nova", tls, SPECS_SECONDS, SPECS_VERSIONS)
        login = cloud.login if cloud else None
        self._specs = SpecFinder(self._nova, self._root / "v2.1", login, SPECS_SECONDS)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*self._creations, return_exceptions=True)
        await self._upstream.close()
        await self._nova.close()

    async def forward(
        self,
        request: web.BaseRequest,
        call: Call,
        decision: Decision | None,
        headers: Mapping[str, str],
        on_response: Callable[[NovaResponse], Awaitable[object]],
        on_unsent: Callable[[], Awaitable[object]],
    ) -> web.StreamResponse:
        """`call` has as much of the body as was read; `headers` are added to the answer.

        `on_response` gets the service's answer to a write, before the client gets any.
        `on_unsent` is called in its place for a write that surely never reached the service.
        """
        # A dry run lets a call through even when no decision could be made or logged.
        meaning = decision.request if decision else read(call)
        request_id = headers.get(REQUEST_ID, "")
        outcome = Outcome("" if meaning.operation == READ else request_id, on_response, on_unsent)
        try:
            exchange = self._prepare(request, call, meaning, headers, outcome)
            if (meaning.service, meaning.operation) == (NOVA.name, "flavor-create"):
                answer = await self._create(exchange)
            elif _shows_flavors(meaning, exchange):
                answer = await self._show(exchange)
            else:
                answer = await self._stream(exchange)
        except ProxyError as error:
            return fault_response(error.status, str(error), request_id, call)
        except UpstreamError as error:
            self.stats["timeout" if error.timed_out else "unreachable"] += 1
            events.warning("upstream_failed", id=request_id, error=str(error))
            status, message = _explain(error, exchange.call, self.service.title)
            return fault_response(status, message, request_id, call)
        finally:
            await outcome.report()
        self.stats["answered"] += 1
        return answer

    def _prepare(
        self,
        request: web.BaseRequest,
        judged: Call,
        meaning: Request,
        added: Mapping[str, str],
        outcome: Outcome,
    ) -> _Exchange:
        target, body = judged.path, judged.body
        headers = forwarded.for_upstream(request.headers, request.remote)
        self._check(target, headers)
        version = forwarded.take_version(headers) if self.service is NOVA else "1.0"
        if version not in forwarded.VERSIONS:
            raise ProxyError(406, "The admission API has versions 1.0 and 1.1.")
        is_read = meaning.operation == READ
        added = dict(added)
        if not is_read and (decision_id := added.get(REQUEST_ID)):
            added[DECISION_ID] = decision_id
            headers.setdefault(REQUEST_ID, decision_id)  # the service logs it beside its own
        links = self._steer_links(request, headers)
        if request.content.at_eof():
            headers.popall("Content-Length", None)
        else:
            body = _whole(body, request)
        call = Outgoing(request.method, target, headers, body, is_read, outcome)
        opted_in = forwarded.VERSIONS[version]
        sees_key = opted_in or not self._key_is_opt_in
        return _Exchange(request, call, opted_in, sees_key, links, added, outcome)

    def _steer_links(self, request: web.BaseRequest, headers: CIMultiDict[str]) -> Links:
        """Make the links in the service's answer point at the proxy.

        It builds them from the Host header, so it is sent the client's where possible. The
        result rewrites the links that are wrong even so, such as those with its own scheme.
        """
        scheme = headers.get("X-Forwarded-Proto", "").lower()
        ours = f"{scheme if scheme in ('http', 'https') else request.scheme}://{request.host}"
        own_root = str(self._root).rstrip("/")
        if self._root.scheme == "https":  # a TLS server may refuse a name that is not its own
            headers.popall("Host", None)
            linked_root = own_root
        else:
            headers["Host"] = request.host
            linked_root = f"http://{request.host}{self._prefix}"
        public_root = ours + self._mount_point.path
        if linked_root != public_root:  # links in a compressed body cannot be rewritten
            headers["Accept-Encoding"] = "identity"
        return Links([linked_root, own_root, ours + self._prefix], json.dumps(public_root)[1:-1])

    def _check(self, target: str, headers: Mapping[str, str]) -> None:
        """Refuse what would not reach the service as it was judged."""
        if not target.startswith("/") or "#" in target or _UNDECODABLE.search(target):
            raise ProxyError(400, "The request's path is not a valid URL path.")
        if any(_UNDECODABLE.search(value) for value in headers.values()):
            raise ProxyError(400, "A header of the request is not UTF-8.")
        if self._prefix and ".." in unquote(target.partition("?")[0]).split("/"):
            raise ProxyError(404, f"The request's path leads out of {self.service.title}'s API.")

    async def _stream(self, exchange: _Exchange) -> web.StreamResponse:
        async with await self._upstream.open(exchange.call) as reply:
            await exchange.outcome.report()
            headers = _for_client(forwarded.end_to_end(reply.headers), exchange)
            body = chunks(reply)
            if _may_hold_links(reply):
                if reply.content_length is not None and reply.content_length <= SMALL_BYTES:
                    del headers["Content-Length"]
                    whole = exchange.links.in_json(b"".join([chunk async for chunk in body]))
                    return web.Response(status=reply.status, headers=headers, body=whole)
                headers.popall("Content-Length", None)
                body = exchange.links.in_stream(body)
            answer = web.StreamResponse(status=reply.status, headers=headers)
            await self._pour(body, answer, exchange.request)
            return answer

    async def _pour(
        self, body: AsyncIterator[bytes], answer: web.StreamResponse, request: web.BaseRequest
    ) -> None:
        try:
            await answer.prepare(request)
            async for chunk in body:
                async with asyncio.timeout(self._timeout):
                    await answer.write(chunk)
        except Exception as error:
            if isinstance(error, UpstreamError):
                events.warning("upstream_failed", error=str(error))
            elif not isinstance(error, OSError):
                report_bug(error)
            if request.transport:  # so that the client sees that the response is incomplete
                request.transport.abort()

    async def _create(self, exchange: _Exchange) -> web.StreamResponse:
        call, mark = translate(exchange.call)
        token = call.headers.get("X-Auth-Token") or call.headers.get("X-Storage-Token", "")
        creation = Creation(self._upstream, self._cloud, self.stats, call)
        task = asyncio.create_task(creation.run(token, mark=mark))
        self._creations.add(task)
        task.add_done_callback(self._finished)
        reply = await asyncio.shield(task)  # it goes on if the client leaves
        data = reply.json()
        specs = MARK if mark else {}
        for flavor in flavors_in(data):
            if "extra_specs" in flavor:
                flavor["extra_specs"] = specs
            shown = exchange.sees_key and present(flavor, specs, exchange.opted_in)
            if shown or mark:
                reply = reply._replace(body=json.dumps(data).encode())
        return _as_answer(reply, exchange)

    def _finished(self, task: asyncio.Task[Reply]) -> None:
        self._creations.discard(task)
        if not task.cancelled():
            task.exception()  # mark any error as seen: it is logged, and the client may be gone

    async def _show(self, exchange: _Exchange) -> web.StreamResponse:
        reply = await self._upstream.exchange(exchange.call)
        data = reply.json()
        flavors = flavors_in(data)
        caller = forwarded.for_follow_up(exchange.call.headers)
        specs = await self._specs.find(flavors, caller, exchange.request.query)
        known = [flavor for flavor in flavors if flavor["id"] in specs]
        if len(known) < len(flavors) and exchange.opted_in and exchange.call.is_read:
            raise ProxyError(503, "local_disks is unknown: Nova did not show the extra specs.")
        changes = [present(flavor, specs[flavor["id"]], exchange.opted_in) for flavor in known]
        if any(changes):
            reply = reply._replace(body=json.dumps(data).encode())
        return _as_answer(reply, exchange)


def _shows_flavors(meaning: Request, exchange: _Exchange) -> bool:
    if meaning.service != NOVA.name or exchange.call.method == "HEAD" or not exchange.sees_key:
        return False
    if meaning.path == "/flavors":  # the brief list, which has no sizes
        return meaning.method == "GET" and exchange.opted_in
    return meaning.method in ("GET", "PUT") and _ONE_FLAVOR.fullmatch(meaning.path) is not None


def _may_hold_links(reply: ClientResponse) -> bool:
    is_plain = reply.headers.get("Content-Encoding", "identity") == "identity"
    return is_plain and reply.content_type.endswith("json") and reply.method != "HEAD"


async def _whole(start: bytes, request: web.BaseRequest) -> AsyncIterator[bytes]:
    yield start
    async for chunk in request.content.iter_any():
        yield chunk


def _for_client(headers: CIMultiDict[str], exchange: _Exchange) -> CIMultiDict[str]:
    """The headers of the service's answer, as the client should get them."""
    for name in ("Location", "Content-Location"):
        if name in headers:
            headers[name] = exchange.links.in_url(headers[name])
    for name, value in exchange.added.items():
        headers.setdefault(name, value)  # the service's request id stays: its API is searched by it
    if exchange.opted_in:
        headers.add(forwarded.VERSION_HEADER, forwarded.OPTED_IN)
    return headers


def _as_answer(reply: Reply, exchange: _Exchange) -> web.Response:
    headers = _for_client(reply.headers, exchange)
    body = exchange.links.in_json(reply.body)
    return web.Response(status=reply.status, headers=headers, body=body)


def _explain(error: UpstreamError, call: Outgoing, title: str) -> tuple[int, str]:
    """Clients retry a 503, so it is only for a call that never reached the service."""
    if not error.was_sent:
        return 503, f"{title} could not be reached. Try again."
    doubt = "" if call.is_read else " It may have carried out the request: look before you retry."
    if error.timed_out:
        return 504, f"{title} did not answer in time.{doubt}"
    return 502, f"{title} gave no whole answer.{doubt}"
