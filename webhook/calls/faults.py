"""Faults: what a caller is told when a call is refused, in the shape that its service uses."""

from collections.abc import Iterable

from webhook.model import Gap, Json, Verdict
from webhook.services.service import Service


def body_too_large(max_bytes: int) -> Gap:
    return Gap("refused", 413, f"The request body is larger than {max_bytes} bytes.")


def plain_fault(service: Service, status: int, message: str, request_id: str) -> Json:
    return service.fault(status, _message([message], request_id), {})


def fault_body(service: Service, verdict: Verdict, request_id: str) -> Json:
    """A denial. Clients show only the message, so it holds every reason and then every hint."""
    reasons = [violation.message for violation in verdict.violations]
    hints = [violation.hint for violation in verdict.violations]
    details = {
        "violations": [violation._asdict() for violation in verdict.violations],
        "warnings": [warning._asdict() for warning in verdict.warnings],
        "id": request_id,
        "policy_set": verdict.policy_set,
    }
    return service.fault(verdict.status, _message(reasons + hints, request_id), details)


def _message(texts: list[str], request_id: str) -> str:
    # The `openstack` client prints no header, so the id has to be in the message.
    return as_sentences([*texts, f"Request ID: {request_id}"])


def as_sentences(texts: Iterable[str]) -> str:
    """Join texts without repeats, adding a full stop between two where the first has none."""
    *first, last = dict.fromkeys(filter(None, map(str.strip, texts)))
    return " ".join((*(f"{text}." if text[-1].isalnum() else text for text in first), last))
