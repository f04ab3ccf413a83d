"""Verdicts and faults as HTTP responses."""

import string
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

import orjson
from aiohttp import web

from webhook.compute.faults import fault_body, plain_fault
from webhook.judge import new_request_id
from webhook.model import Decision, Json, Verdict, Violation
from webhook.server.limits import MAX_WARNING_BYTES, RETRY_AFTER_SECONDS

REQUEST_ID = "X-OpenStack-Request-ID"
WARNING = "X-Admission-Warning"
INTERNAL_ERROR = "The admission service failed on this request."

_UNESCAPED = " " + string.punctuation.replace("%", "").replace("|", "")


class AdmissionResponse(NamedTuple):
    """What the caller is told. In a dry run, `verdict` allows even when the decision denied."""

    id: str
    verdict: Verdict
    decision: Decision | None  # None when the service refused by itself

    def headers(self) -> dict[str, str]:
        headers = {REQUEST_ID: self.id}
        if self.verdict.warnings:
            headers[WARNING] = warning_header(self.verdict.warnings)
        return headers

    def as_verdict(self) -> web.Response:
        """200 with the verdict, whichever way it went."""
        return json_response(self.verdict.to_json(self.id), headers=self.headers())

    def as_status(self) -> web.Response:
        """200 for an allow, else the fault that Nova's clients print."""
        if self.verdict.allowed:
            return self.as_verdict()
        return json_response(fault_body(self.verdict, self.id), self.verdict.status, self.headers())


def json_response(
    body: Json, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    fields = {**(headers or {}), "Content-Type": "application/json"}
    if status == 503:
        fields["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return web.Response(body=orjson.dumps(body), status=status, headers=fields)


def fault_response(status: int, message: str, request_id: str = "") -> web.Response:
    """An error of the service itself, rather than a denial by a rule."""
    request_id = request_id or new_request_id()
    return json_response(plain_fault(status, message, request_id), status, {REQUEST_ID: request_id})


def warning_header(warnings: Iterable[Violation]) -> str:
    """Warnings as one line of limited length, percent-encoding all but printable ASCII."""
    line = " | ".join(
        quote(f"{warning.rule}: {warning.message}", safe=_UNESCAPED, errors="replace")
        for warning in warnings
    )
    if len(line) <= MAX_WARNING_BYTES:
        return line.strip()
    line = line[: MAX_WARNING_BYTES - len("...")]
    torn_escape = line.find("%", len(line) - 2)
    return (line if torn_escape < 0 else line[:torn_escape]) + "..."
