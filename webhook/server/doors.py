"""The routes, and the Call that each of them stands for."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import orjson
from aiohttp import web

from webhook import __version__
from webhook.compute import read
from webhook.compute.envelope import caller_from_headers, from_envelope, parse_json
from webhook.model import Call, Gap, UserError
from webhook.server import metrics
from webhook.server.answers import Ruling, fault, json_answer
from webhook.server.calls import header_fault, headers_of, read_body, target_of
from webhook.server.gate import Gate

FORWARD = "/v1/forward"
RESIZE = "/v1/resize/"

_BUSY = Gap("refused", 503, "The admission service has too many requests. Try again later.")
_REASONS = {408: "slow", 503: "overloaded"}  # to count a body that was not read, by its status
_NO_PATH = (
    f"Name the Nova call: put its path after {FORWARD}, "
    "or send one X-Forwarded-Uri and one X-Forwarded-Method."
)

Answer = Awaitable[web.StreamResponse]


class Door(NamedTuple):
    open: Callable[[web.BaseRequest, str], Answer]  # takes the request and its target
    methods: tuple[str, ...] = ()  # none: any
    judges: bool = False  # its answer admits or refuses a call
    public: bool = False  # needs no proof of the sender


class Doors:
    """The request handler of one worker."""

    def __init__(self, gate: Gate, sample_gauges: Callable[[], None]) -> None:
        self.in_flight = 0
        self.draining = False
        self._gate = gate
        self._service = service = gate.service
        self._sample_gauges = sample_gauges
        get, post = ("GET", "HEAD"), ("POST",)
        self._forward_door = Door(self._forward, judges=True)
        self._resize_door = Door(self._resize, post, judges=True)
        self._proxy_door = Door(self._proxy, judges=True, public=True) if service.proxy else None
        self._doors = {
            FORWARD: self._forward_door,
            "/v1/review": Door(self._review, post, judges=True),
            "/v1/boot": Door(partial(self._short, "/v2.1/servers"), post, judges=True),
            "/v1/flavor-create": Door(partial(self._short, "/v2.1/flavors"), post, judges=True),
            "/v1/policies": Door(self._policies, get),
            "/healthz": Door(self._health, get, public=True),
            "/readyz": Door(self._readiness, get, public=True),
            "/openapi.json": Door(self._openapi, get, public=True),
            # A proxy's port is open to every user of the cloud.
            "/metrics": Door(self._metrics, get, public=not service.proxy),
        }

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        target = target_of(request)
        if not (door := self._doors.get(target) or self._find(target.partition("?")[0])):
            return fault(404, "There is no such route. GET /openapi.json lists them.")
        if door.methods and request.method not in door.methods:
            answer = fault(405, f"This route takes {' or '.join(door.methods)}.")
            answer.headers["Allow"] = ", ".join(door.methods)
            return answer
        self.in_flight += door.judges
        try:
            if door.public or self._service.trust.accepts(request):
                return await door.open(request, target)
            message = f"The sender must show {' or '.join(self._service.trust.proofs)}."
            if not door.judges:
                return fault(401, message)
            ruling = self._gate.refuse("unproven", 401, message)
        except Exception as error:
            if request.writer.output_size or not door.judges or door is self._proxy_door:
                raise  # no allow could stand for what was asked; the connection reports it
            ruling = self._gate.fail(error)
        finally:
            self.in_flight -= door.judges
        return self._forwarded(ruling) if door is self._forward_door else ruling.as_status()

    def _find(self, path: str) -> Door | None:
        if path.startswith(FORWARD + "/"):
            return self._forward_door
        if path.startswith(RESIZE) and (server := path[len(RESIZE) :]) and "/" not in server:
            return self._resize_door
        return self._doors.get(path, self._proxy_door)

    # Doors that judge

    async def _forward(self, request: web.BaseRequest, target: str) -> web.Response:
        method, path = request.method, target[len(FORWARD) :]
        if path.partition("?")[0] in ("", "/"):
            # Two values are the client's own beside the gateway's, in no known order.
            method = ", ".join(request.headers.getall("X-Forwarded-Method", [method]))
            path = ", ".join(request.headers.getall("X-Forwarded-Uri", [path]))
            if not method.isalpha() or " " in path or not path.partition("?")[0]:
                return self._forwarded(self._gate.refuse("malformed", 400, _NO_PATH))
        call = await self._receive(request, method, path)
        return self._forwarded(await self._gate.admit(self._identified(call)))

    def _forwarded(self, ruling: Ruling) -> web.Response:
        answer = ruling.as_status()
        if ruling.verdict.allowed and self._service.accel_redirect:
            answer.headers["X-Accel-Redirect"] = self._service.accel_redirect
        return answer

    async def _short(self, path: str, request: web.BaseRequest, _: str) -> web.Response:
        return (await self._gate.admit(await self._receive_json(request, path))).as_status()

    async def _resize(self, request: web.BaseRequest, target: str) -> web.Response:
        server = target.partition("?")[0][len(RESIZE) :]
        call = await self._receive_json(request, f"/v2.1/servers/{server}/action")
        meaning = read(call)
        if meaning.operation != "resize" and not meaning.fault:
            message = 'This route takes a server\'s id and {"resize": {"flavorRef": ...}}.'
            call = call._replace(fault=Gap("refused", 400, message, "resize"))
        return (await self._gate.admit(call)).as_status()

    async def _review(self, request: web.BaseRequest, _: str) -> web.Response:
        body, gap = await self._body(request)
        if gap:
            reason = _REASONS.get(gap.status, "malformed")
            return self._gate.refuse(reason, gap.status, gap.message).as_status()
        try:
            call = from_envelope(parse_json(body), trust_caller=self._service.trust_identity)
        except UserError as error:
            return self._gate.refuse("malformed", 400, str(error)).as_status()
        if gap := header_fault(call.headers):
            call = call._replace(fault=gap)
        ruling = await self._gate.admit(self._identified(call))
        return ruling.as_verdict() if ruling.decision else ruling.as_status()

    async def _proxy(self, request: web.BaseRequest, target: str) -> web.StreamResponse:
        assert self._service.proxy
        call = await self._receive(request, request.method, target)
        ruling = await self._gate.admit(call)
        if not ruling.verdict.allowed:
            return ruling.as_status()
        if call.fault is _BUSY and not self._service.dry_run:  # even a read takes room here
            return fault(_BUSY.status, _BUSY.message, ruling.id)
        proxy = self._service.proxy
        return await proxy.forward(request, call.body, ruling.decision, ruling.headers())

    async def _body(self, request: web.BaseRequest) -> tuple[bytes, Gap | None]:
        if self.in_flight > self._service.limits.in_flight:
            return b"", _BUSY
        return await read_body(request, self._service.limits)

    async def _receive(self, request: web.BaseRequest, method: str, path: str) -> Call:
        body, gap = await self._body(request)
        if gap and gap.status in _REASONS:
            self._gate.tally.add(("refusals", _REASONS[gap.status]))
        headers = headers_of(request)
        return Call(method, path, headers, body, fault=gap or header_fault(headers))

    async def _receive_json(self, request: web.BaseRequest, path: str) -> Call:
        call = self._identified(await self._receive(request, "POST", path))
        return call._replace(headers={**call.headers, "content-type": "application/json"})

    def _identified(self, call: Call) -> Call:
        """Start-up lets `trust_identity` be set only where every sender has proved itself."""
        if self._service.trust_identity and not call.caller:
            return call._replace(caller=caller_from_headers(call.headers))
        return call

    # Doors that report

    async def _health(self, *_: object) -> web.Response:
        return json_answer({"status": "ok"})

    async def _readiness(self, *_: object) -> web.Response:
        if self.draining:
            return fault(503, "The admission service is stopping.")
        return json_answer({"status": "ready", "policy_set": self._gate.judge.policies.hash})

    async def _policies(self, *_: object) -> web.Response:
        judge = self._gate.judge
        return json_answer(
            {
                **judge.policies.describe(),
                "shadow": judge.shadow.describe() if judge.shadow else None,
                "dry_run": self._service.dry_run,
                "reload": {part.name: part.status() for part in self._service.watched},
            }
        )

    async def _metrics(self, *_: object) -> web.Response:
        self._sample_gauges()
        service = self._service
        report = metrics.Report(service.tallies, self._gate.judge.policies, dry_run=service.dry_run)
        return web.Response(body=report.text(), headers={"Content-Type": metrics.CONTENT_TYPE})

    async def _openapi(self, *_: object) -> web.Response:
        document = orjson.loads(files(__package__).joinpath("openapi.json").read_bytes())
        document["info"]["version"] = __version__
        return json_answer(document)
