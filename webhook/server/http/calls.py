"""The target and headers of an HTTP request, as Nova would see them."""

from collections.abc import Mapping

from aiohttp import web

from webhook.model import Gap

# These headers bear on a verdict, so they may not be spelt with underscores. A WSGI server reads
# X_Auth_Token as X-Auth-Token, but some gateways drop it, so we cannot know what Nova would see.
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
