"""Choose the headers that go on to the service, and take out our own `admission` version."""

from collections.abc import Mapping

from multidict import CIMultiDict

VERSION_HEADER = "OpenStack-API-Version"
SERVICE = "admission"
VERSIONS = {"1.0": False, "1.1": True, "latest": True}  # whether each is the opt-in
OPTED_IN = f"{SERVICE} 1.1"

_HOP_BY_HOP = frozenset(
    {
        "connection", "keep-alive", "proxy-authenticate", "proxy-authorization",
        "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
    }
)  # fmt: skip
_OURS = frozenset({"expect", "x-admission-secret"})
# A client can name headers in `Connection` to have a proxy drop them. These are never dropped,
# because the call was judged with them and the service must get the same call.
_JUDGED = frozenset(
    {
        "accept", "content-encoding", "content-length", "content-type", "openstack-api-version",
        "x-auth-token", "x-openstack-nova-api-version", "x-service-token", "x-storage-token",
    }
)  # fmt: skip


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    """The headers without the hop-by-hop ones."""
    named = {
        option.strip().lower()
        for name, value in headers.items()
        if name.lower() == "connection"
        for option in value.split(",")
    }
    dropped = _HOP_BY_HOP | (named - _JUDGED)
    return CIMultiDict(item for item in headers.items() if item[0].lower() not in dropped)


def for_upstream(sent: Mapping[str, str], client: str | None) -> CIMultiDict[str]:
    """The headers to send on.

    Repeats are joined, as they were for judging. Names with an underscore are left out, as
    nginx and Apache leave them: a WSGI server would take them for their twins with a dash.
    """
    headers: CIMultiDict[str] = CIMultiDict()
    for name, value in end_to_end(sent).items():
        if "_" not in name and name.lower() not in _OURS:
            headers[name] = f"{headers[name]},{value}" if name in headers else value
    if client:
        earlier = headers.get("X-Forwarded-For")
        headers["X-Forwarded-For"] = f"{earlier}, {client}" if earlier else client
    return headers


def take_version(headers: CIMultiDict[str]) -> str:
    """Remove the `admission` version that a client of Nova asked for, and return it."""
    version, others = "1.0", []
    for entry in headers.pop(VERSION_HEADER, "").split(","):
        words = entry.lower().split()
        if words[:1] == [SERVICE]:
            version = " ".join(words[1:])
        elif words:
            others.append(entry)
    if others:
        headers[VERSION_HEADER] = ",".join(others).strip()
    return version


def for_follow_up(headers: Mapping[str, str]) -> dict[str, str]:
    """The caller's headers, for a request of our own in the caller's name."""
    about_the_call = ("accept", "content-", "if-", "range", "openstack-api-", "x-openstack-nova-")
    return {
        name: value
        for name, value in headers.items()
        if not name.lower().startswith(about_the_call)
    }
