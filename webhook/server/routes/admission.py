"""The handlers that judge: each turns its HTTP request into the call that it stands for."""

from functools import partial

from aiohttp import web

from webhook.audit.responses import response_from_json
from webhook.bodies.patch import patched_bytes
from webhook.calls import read
from webhook.calls.envelope import caller_from_headers, from_envelope, parse_json
from webhook.model import Call, Gap, UserError
from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.recorder import DecisionRecorder
from webhook.server.admission.service import ServiceSetup
from webhook.server.http.bodies import BodyReader
from webhook.server.http.calls import header_problem, headers_of
from webhook.server.http.capacity import BUSY, Capacity, kind_of
from webhook.server.http.responses import AdmissionResponse, fault_response
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.routes.forwarding import ForwardRoute
from webhook.server.routes.proof import with_proof
from webhook.services.service import Service

RESIZE = "/v1/resize/"

_REFUSAL_REASONS = {408: "slow", 503: "overloaded"}  # the metric's label for an unread body
_NOT_FROM_USERS = "The proxy's port is open to the cloud's users, so the sender must authenticate."


class AdmissionRoutes:
    def __init__(
        self,
        service: ServiceSetup,
        controller: AdmissionController,
        recorder: DecisionRecorder,
        capacity: Capacity,
        metrics: SharedMetrics,
    ) -> None:
        self._service = service
        self._controller = controller
        self._recorder = recorder
        self._capacity = capacity
        self._metrics = metrics
        self._bodies = BodyReader(service.limits)

    async def forward(
        self, route: ForwardRoute, request: web.BaseRequest, target: str
    ) -> web.StreamResponse:
        try:
            method, path = route.method_and_path(request, target)
            call_id = route.call_id(request)
        except UserError as error:
            refusal = self._controller.refuse("malformed", 400, str(error))
            return self.for_gateway(refusal, route.api)
        call = self._with_identity(
            await self._receive(request, method, path, route.service, call_id, route.can_patch)
        )
        return self.for_gateway(await self._controller.admit(call), call)

    def for_gateway(self, admission: AdmissionResponse, to: Call | Service) -> web.StreamResponse:
        response = admission.as_status(to)
        if admission.verdict.allowed and self._service.accel_redirect:
            response.headers["X-Accel-Redirect"] = self._service.accel_redirect
        return response

    async def payload(self, path: str, request: web.BaseRequest, _: str) -> web.StreamResponse:
        """Judge the body as a POST to Nova's `path`."""
        call = await self._receive_json(request, path)
        return (await self._controller.admit(call)).as_status(call)

    async def resize(self, request: web.BaseRequest, target: str) -> web.StreamResponse:
        server = target.partition("?")[0][len(RESIZE) :]
        call = await self._receive_json(request, f"/v2.1/servers/{server}/action")
        meaning = read(call)
        if meaning.operation != "resize" and not meaning.fault:
            message = 'This route takes a server\'s id and {"resize": {"flavorRef": ...}}.'
            call = call._replace(fault=Gap("refused", 400, message, "resize"))
        return (await self._controller.admit(call)).as_status(call)

    async def review(self, request: web.BaseRequest, _: str) -> web.StreamResponse:
        body, gap = await self._body(request)
        if gap:
            reason = _REFUSAL_REASONS.get(gap.status, "malformed")
            return self._controller.refuse(reason, gap.status, gap.message).as_status()
        try:
            call = from_envelope(parse_json(body), trust_caller=self._service.trust_identity)
        except UserError as error:
            return self._controller.refuse("malformed", 400, str(error)).as_status()
        path = self._service.mount_points.of(call.service).strip(call.path)
        if (problem := header_problem(call.headers)) or path != call.path:
            call = call._replace(path=path, fault=problem or call.fault)
        admission = await self._controller.admit(self._with_identity(call))
        return admission.as_verdict() if admission.decision else admission.as_status(call)

    async def proxy(self, request: web.BaseRequest, target: str) -> web.StreamResponse:
        service = self._service
        assert service.proxy
        call = await self._receive(
            request, request.method, target, service.proxy.service.name, can_patch=True
        )
        admission = await self._controller.admit(call)
        if not admission.verdict.allowed:
            return admission.as_status(call)
        if patch := admission.verdict.patch:
            call = call._replace(body=patched_bytes(call.body, patch))
        decision = admission.decision
        is_reserved = bool(decision and decision.is_reserved)

        async def release() -> None:
            if is_reserved:
                await self._recorder.reserver.release(admission.id)

        kind = kind_of(decision.request if decision else read(call))
        if not self._controller.dry_run:
            # A read is allowed even when its body was refused, but only a whole call is relayed.
            if call.fault and (not request.content.at_eof() or request.content.exception()):
                return fault_response(call.fault.status, call.fault.message, admission.id, call)
            if not self._capacity.can_relay(kind):
                self._metrics.add(("refusals", "overloaded"))
                await release()
                return fault_response(BUSY.status, BUSY.message, admission.id, call)
        with self._capacity.relaying(kind):
            headers = admission.headers()
            report = partial(self._recorder.record_response, is_reserved=is_reserved)
            return await service.proxy.forward(request, call, decision, headers, report, release)

    async def response(self, request: web.BaseRequest, _: str) -> web.StreamResponse:
        """Log what the service answered to a call that was admitted."""
        if self._service.is_open_to_users:
            return fault_response(403, _NOT_FROM_USERS)
        body, gap = await self._body(request)
        if gap:
            return fault_response(gap.status, gap.message)
        try:
            response = response_from_json(parse_json(body))
        except UserError as error:
            return fault_response(400, str(error))
        if not await self._recorder.record_response(response):
            return fault_response(503, "The admission service cannot write its decision log.")
        return web.Response(status=204)

    async def _body(self, request: web.BaseRequest) -> tuple[bytes, Gap | None]:
        if self._capacity.is_exceeded() and not self._bodies.make_room():
            return b"", BUSY
        return await self._bodies.read(request)

    async def _receive(
        self,
        request: web.BaseRequest,
        method: str,
        path: str,
        service: str = "",
        call_id: str = "",
        can_patch: bool = False,
    ) -> Call:
        path = self._service.mount_points.of(service).strip(path)
        body, gap = await self._body(request)
        if gap and gap.status in _REFUSAL_REASONS:
            self._metrics.add(("refusals", _REFUSAL_REASONS[gap.status]))
        headers = headers_of(request)
        fault = gap or header_problem(headers)
        call = Call(
            method,
            path,
            headers,
            body,
            fault=fault,
            service=service,
            id=call_id,
            can_patch=can_patch,
        )
        return with_proof(call)

    async def _receive_json(self, request: web.BaseRequest, path: str) -> Call:
        call = self._with_identity(await self._receive(request, "POST", path))
        return call._replace(headers={**call.headers, "content-type": "application/json"})

    def _with_identity(self, call: Call) -> Call:
        """With --trust-identity, take the caller from the headers that the sender has set.

        That is safe because `serve` accepts the flag only if every sender must authenticate.
        """
        if self._service.trust_identity and not call.caller:
            return call._replace(caller=caller_from_headers(call.headers))
        return call
