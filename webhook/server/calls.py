"""From an HTTP request to the Call that Nova will get."""

import asyncio
from collections.abc import Mapping

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from webhook.compute.faults import body_too_large
from webhook.model import Gap
from webhook.server.limits import Limits

# A WSGI server reads X_Auth_Token as X-Auth-Token, and some gateways drop it on the way. We
# cannot know which value Nova would see, for any header that bears on a verdict.
_LOOKALIKE_OF = frozenset(
    {
        "content-type",
        "openstack-api-version",
        "x-auth-token",
        "x-openstack-nova-api-version",
        "x-storage-token",
    }
)
_PARTIAL = Gap("refused", 413, "The gateway sent only a part of the request body.")
_BROKEN = Gap("refused", 400, "The request body was cut short or wrongly framed.")


def target_of(request: web.BaseRequest) -> str:
    """The path and query as they were sent, undecoded."""
    target = request.raw_path
    return target if target.startswith("/") else request.rel_url.raw_path_qs


def headers_of(request: web.BaseRequest) -> dict[str, str]:
    """Headers under lower-case names, with repeats joined as a WSGI server joins them."""
    sent = request.headers
    headers = {name.lower(): value for name, value in sent.items()}
    if len(headers) < len(sent):
        return {name: ",".join(sent.getall(name)) for name in headers}
    return headers


def header_problem(headers: Mapping[str, str]) -> Gap | None:
    """Why a write with these headers cannot be judged safely, or None."""
    if "true" in headers.get("x-envoy-auth-partial-body", "").lower():
        return _PARTIAL
    for name in headers:
        if "_" in name and (meant := name.replace("_", "-")) in _LOOKALIKE_OF:
            return Gap("refused", 400, f"The header {name} is ambiguous. Spell it {meant}.")
    return None


async def read_body(request: web.BaseRequest, limits: Limits) -> tuple[bytes, Gap | None]:
    """The bytes read and, if they are not the whole body within the limits, the reason."""
    stream = request.content
    body = bytearray()
    try:
        if stream.is_eof():  # nearly always: it came with the headers, so no timer is needed
            whole = stream.read_nowait()
            return whole, body_too_large(limits.body_bytes) if len(
                whole
            ) > limits.body_bytes else None
        if (request.content_length or 0) > limits.body_bytes:
            return b"", body_too_large(limits.body_bytes)
        async with asyncio.timeout(limits.client_seconds):
            await _invite_body(request)
            while chunk := await stream.readany():
                body += chunk
                if len(body) > limits.body_bytes:
                    return bytes(body), body_too_large(limits.body_bytes)
    except TimeoutError:
        message = f"The request body did not arrive within {limits.client_seconds:g} seconds."
        return bytes(body), Gap("refused", 408, message)
    except (OSError, HttpProcessingError, web.RequestPayloadError):
        return bytes(body), _BROKEN
    return bytes(body), None


async def _invite_body(request: web.BaseRequest) -> None:
    expects = request.headers.get("Expect", "").lower() == "100-continue"
    if expects and request.version >= HttpVersion11:
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # or aiohttp takes the answer itself to have begun
