"""Verdicts and faults as HTTP responses."""

import string
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

import orjson
from aiohttp import web

from webhook.calls.faults import fault_body, plain_fault
from webhook.calls.routes import Route, route
from webhook.judge import new_request_id
from webhook.model import Call, Decision, Json, Verdict, Violation
from webhook.model.pending import CONFLICT_RETRY_SECONDS
from webhook.server.limits import MAX_WARNING_BYTES, RETRY_AFTER_SECONDS
from webhook.server.nova.microversions import version_headers
from webhook.services.nova.service import SERVICE as NOVA
from webhook.services.registry import DEFAULT_SERVICE
from webhook.services.service import Service

REQUEST_ID = "X-OpenStack-Request-ID"
COMPUTE_REQUEST_ID = "X-Compute-Request-Id"  # Nova's older name for it, which novaclient reads
WARNING = "X-Admission-Warning"
DEFAULTS = "X-Admission-Defaults"
INTERNAL_ERROR = "The admission service failed on this request."

_UNESCAPED = " " + string.punctuation.replace("%", "").replace("|", "")


class AdmissionResponse(NamedTuple):
    """What the caller is told. In a dry run, `verdict` allows even when the decision denied."""

    id: str
    verdict: Verdict
    decision: Decision | None  # None when the service refused by itself

    def headers(self) -> dict[str, str]:
        headers = {REQUEST_ID: self.id}
        if self.verdict.is_conflict:
            headers["Retry-After"] = str(CONFLICT_RETRY_SECONDS)
        if self.verdict.warnings:
            headers[WARNING] = warning_header(self.verdict.warnings)
        if self.verdict.patch:
            filled = self.verdict.filled.items()
            headers[DEFAULTS] = _one_line(f"{name}: {', '.join(its)}" for name, its in filled)
        return headers

    def as_verdict(self) -> web.Response:
        """200 with the verdict, whichever way it went."""
        body = self.verdict.to_json(self.id)
        if self.decision and self.decision.request.call.can_patch:
            body.setdefault("patch", [])
        return json_response(body, 200, self.headers())

    def as_status(self, to: Call | Service = DEFAULT_SERVICE) -> web.Response:
        """200 for an allow, else a fault. `to` is the call, or its service if none was read."""
        if self.verdict.allowed:
            return self.as_verdict()
        body = fault_body(_service_of(to), self.verdict, self.id)
        return _fault(body, self.verdict.status, self.headers(), to)


def json_response(
    body: Json, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    fields = {**(headers or {}), "Content-Type": "application/json"}
    if status == 503:
        fields["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return web.Response(body=orjson.dumps(body), status=status, headers=fields)


def fault_response(
    status: int, message: str, request_id: str = "", to: Call | Service = DEFAULT_SERVICE
) -> web.Response:
    """An error of the service itself, rather than a denial by a rule."""
    request_id = request_id or new_request_id()
    body = plain_fault(_service_of(to), status, message, request_id)
    return _fault(body, status, {REQUEST_ID: request_id}, to)


def _service_of(to: Call | Service) -> Service:
    return route(to).service if isinstance(to, Call) else to


def _fault(body: Json, status: int, headers: dict[str, str], to: Call | Service) -> web.Response:
    """A fault with the headers of the service's own. The router adds WWW-Authenticate to a 401."""
    response = json_response(body, status, {**headers, COMPUTE_REQUEST_ID: headers[REQUEST_ID]})
    if isinstance(to, Call) and status != 401:  # a token is refused before the version is read
        for name, value in _repeated_version(route(to)):
            response.headers.extend([(name, value), ("Vary", name)])
    return response


def _repeated_version(place: Route) -> Iterable[tuple[str, str]]:
    """The headers in which a service with microversions repeats that of the request."""
    service, address = place.service, place.address
    if service is NOVA:
        return version_headers(address.requested_version)
    return (
        service.version_headers(address.microversion).items() if address.requested_version else ()
    )


def warning_header(warnings: Iterable[Violation]) -> str:
    return _one_line(f"{warning.rule}: {warning.message}" for warning in warnings)


def _one_line(texts: Iterable[str]) -> str:
    """Texts as one line of limited length, percent-encoding all but printable ASCII."""
    line = " | ".join(quote(text, safe=_UNESCAPED, errors="replace") for text in texts)
    if len(line) <= MAX_WARNING_BYTES:
        return line.strip()
    line = line[: MAX_WARNING_BYTES - len("...")]
    torn_escape = line.find("%", len(line) - 2)
    return (line if torn_escape < 0 else line[:torn_escape]) + "..."
