"""Verdicts and faults as HTTP answers."""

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

_PLAIN = " " + string.punctuation.replace("%", "").replace("|", "")


class Ruling(NamedTuple):
    """What the caller is told, which in a dry run is not what was decided."""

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
        return json_answer(self.verdict.to_json(self.id), headers=self.headers())

    def as_status(self) -> web.Response:
        """200 for an allow, else the fault that Nova's clients print."""
        if self.verdict.allowed:
            return self.as_verdict()
        return json_answer(fault_body(self.verdict, self.id), self.verdict.status, self.headers())


def json_answer(
    body: Json, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    fields = {**(headers or {}), "Content-Type": "application/json"}
    if status == 503:
        fields["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return web.Response(body=orjson.dumps(body), status=status, headers=fields)


def fault(status: int, message: str, request_id: str = "") -> web.Response:
    """A Nova-shaped fault that no rule had a part in."""
    request_id = request_id or new_request_id()
    return json_answer(plain_fault(status, message, request_id), status, {REQUEST_ID: request_id})


def warning_header(warnings: Iterable[Violation]) -> str:
    """Warnings as one bounded line of printable ASCII; all else is percent-encoded."""
    line = " | ".join(
        quote(f"{warning.rule}: {warning.message}", safe=_PLAIN, errors="replace")
        for warning in warnings
    )
    if len(line) <= MAX_WARNING_BYTES:
        return line.strip()
    line = line[: MAX_WARNING_BYTES - len("...")]
    torn_escape = line.find("%", len(line) - 2)
    return (line if torn_escape < 0 else line[:torn_escape]) + "..."
