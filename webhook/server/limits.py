"""Limits on clients of the service, each with its unit and its reason."""

from typing import NamedTuple

from webhook.model.limits import MAX_BODY_BYTES

MAX_HEADERS = 128
MAX_HEADER_BYTES = 16 * 1024  # of one header or the request line; twice what nginx passes on
MAX_HEAD_BYTES = 64 * 1024  # of the request line and all headers; twice what nginx passes on
MAX_WARNING_BYTES = 2000  # nginx gives all the headers of an answer 4 KiB
MAX_SERIES = 20_000  # metric series in one worker; only rules with new names keep adding them
LINGER_SECONDS = 2.0  # to discard a refused body, so that its sender gets to read the refusal
RETRY_AFTER_SECONDS = 1
BACKLOG = 1024  # connections that the kernel queues until a worker accepts them


class Limits(NamedTuple):
    """The limits that have flags."""

    body_bytes: int = MAX_BODY_BYTES
    in_flight: int = 256  # requests in one worker; their bodies can take 64 MiB
    connections: int = 1024  # in one worker; their unfinished headers can take 128 MiB
    client_seconds: float = 10.0  # to send the headers, to send the body, to take the answer
    idle_seconds: float = 100.0  # longer than a gateway's, so that the gateway closes first
    drain_seconds: float = 20.0  # less than Kubernetes waits before it kills


DEFAULT_LIMITS = Limits()
