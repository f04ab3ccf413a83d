"""Refusals in the shape that Nova's clients print."""

from webhook.model import Json, Verdict, Violation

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


def plain_fault(status: int, message: str) -> Json:
    return _fault(status, {"message": message})


def fault_body(verdict: Verdict, request_id: str) -> Json:
    """A denial. Clients show only `message`, so it holds every reason and hint."""
    return _fault(
        verdict.status,
        {
            "message": _message(verdict.violations),
            "violations": [violation._asdict() for violation in verdict.violations],
            "warnings": [warning._asdict() for warning in verdict.warnings],
            "id": request_id,
            "policy_set": verdict.policy_set,
        },
    )


def _fault(status: int, fields: dict[str, Json]) -> Json:
    return {_NAMES.get(status, "computeFault"): {"code": status, **fields}}


def _message(violations: tuple[Violation, ...]) -> str:
    """The reasons, then the ways out, each said once."""
    texts = [violation.message for violation in violations]
    texts += [violation.hint for violation in violations if violation.hint]
    *first, last = dict.fromkeys(text.strip() for text in texts or [""])
    sentences = (f"{text}." if text[-1:].isalnum() else text for text in first)
    return " ".join((*sentences, last))
