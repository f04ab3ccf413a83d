"""Faults: the JSON bodies in which Nova reports an error, and which its clients print."""

from collections.abc import Iterable

from webhook.model import Gap, Json, Verdict

_NAMES = {
    400: "badRequest",
    401: "unauthorized",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    415: "badMediaType",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}


def body_too_large(max_bytes: int) -> Gap:
    return Gap("refused", 413, f"The request body is larger than {max_bytes} bytes.")


def plain_fault(status: int, message: str, request_id: str) -> Json:
    return _fault(status, [message], request_id, {})


def fault_body(verdict: Verdict, request_id: str) -> Json:
    """A denial. Clients show only `message`, so it holds every reason and then every hint."""
    reasons = [violation.message for violation in verdict.violations]
    hints = [violation.hint for violation in verdict.violations]
    details = {
        "violations": [violation._asdict() for violation in verdict.violations],
        "warnings": [warning._asdict() for warning in verdict.warnings],
        "id": request_id,
        "policy_set": verdict.policy_set,
    }
    return _fault(verdict.status, reasons + hints, request_id, details)


def _fault(status: int, texts: list[str], request_id: str, details: dict[str, Json]) -> Json:
    # The `openstack` client prints no header, so the id has to be in the message.
    message = as_sentences([*texts, f"Request ID: {request_id}"])
    return {_NAMES.get(status, "computeFault"): {"code": status, "message": message, **details}}


def as_sentences(texts: Iterable[str]) -> str:
    """Join texts without repeats, adding a full stop between two where the first has none."""
    *first, last = dict.fromkeys(filter(None, map(str.strip, texts)))
    return " ".join((*(f"{text}." if text[-1].isalnum() else text for text in first), last))
