"""Which of Nova's handlers a method and path reach, however they are spelt."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from webhook.bodies.values import clean_text
from webhook.calls import catalog
from webhook.calls.catalog import Actions
from webhook.model import Call
from webhook.model.request import Service
from webhook.services.mogan import operations as mogan
from webhook.services.nova.microversions import (
    LEGACY_VERSION_HEADER,
    VERSION_HEADER,
    minor_version,
    requested_version,
)
from webhook.services.nova.other import HOST_POWER

_READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_VERSIONS = frozenset({mogan.VERSION, "v2", "v2.1"})
_MOUNT_POINT = "compute"  # where DevStack puts Nova; `serve` strips any other before routing
_CACHED_HEAD_CHARS = 400
_MAX_METHOD_CHARS = 32  # a longer one has no route either
_MAX_QUERY_CHARS = 16_384  # twice what Apache and nginx take by default

_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
_PROJECT_ID = re.compile(r"[0-9a-f-]+")
_MEDIA_VERSION = re.compile(r'version"?\s*=\s*"?(2|2\.1)/')


class Route(NamedTuple):
    """Where a call goes. `target` is the server or flavor in the path, `item` a key under it."""

    is_write: bool
    actions: Actions  # of a write; empty when its path matches no route
    service: Service
    method: str
    path: str
    target: str
    item: str
    microversion: int
    legacy: bool  # /v2, which drops the keys that it does not know
    call: Call  # without a body: the least that leads here again
    requested_version: str  # as the client wrote it; "" in an API without microversions


def route(call: Call) -> Route:
    get = call.headers.get
    head = (
        call.method,
        call.path,
        get(VERSION_HEADER, ""),
        get(LEGACY_VERSION_HEADER, ""),
        get("content-type", ""),
        get("accept", ""),
    )
    # Most calls are alike up to their body. Long ones are not kept, which bounds the memory.
    return _cached_route(*head) if len("".join(head)) <= _CACHED_HEAD_CHARS else _route(*head)


def _route(
    method: str, path: str, api_version: str, nova_api_version: str, *media_types: str
) -> Route:
    sent_method = clean_text(method).upper() or "?"
    sent_path, _, query = clean_text(path).partition("?")
    if not sent_path.startswith("/") and (origin := _ORIGIN.match(sent_path)):
        sent_path = sent_path[origin.end() :]
    sent_path = sent_path or "/"
    # Web servers differ on such a query, so there is no telling which method Nova sees.
    is_unclear = "_method" in query and (
        "#" in query or not query.isascii() or len(query) > _MAX_QUERY_CHARS
    )
    override = _method_override(query) if "_method" in query and not is_unclear else ""
    method = override or sent_method

    version, parts = _split(sent_path)
    # Such as /images/v2.1/servers, where "images" is a mount point and not Nova's collection.
    is_under_prefix = not version and not _VERSIONS.isdisjoint(parts[:-1])
    headers = {}
    if not version:
        named = _media_versions(media_types)
        version = "v2" if named == ["2"] else "v2.1" if len(named) < 2 else ""
        if named:
            headers["accept"] = ",".join(f"application/json;version={name}/x" for name in named)
    service: Service = mogan.SERVICE if version == mogan.VERSION else "nova"
    requested = requested_version(api_version, nova_api_version) if version == "v2.1" else ""
    microversion = minor_version(requested) or 1  # Nova will refuse an impossible one
    if microversion != 1:
        headers[VERSION_HEADER] = f"compute 2.{microversion}"

    if len(parts) > 1 and parts[0] == "os-console-auth-tokens":
        parts[1:] = ["*" * len(parts[1])]
        sent_path = f"/{version or 'v2.1'}/{'/'.join(parts)}"
        version, is_under_prefix = version or "v2.1", False
        headers.pop("accept", None)  # the new path names the version
    # A web server may run a HEAD as a GET, as mod_wsgi does.
    is_write = method not in _READ_METHODS or (method != "OPTIONS" and _names_host_power(parts))
    kept_query = f"?_method={quote(override)}" if override else ""
    if is_unclear:
        is_write, kept_query = True, "?_method=#"
    is_routed = is_write and version and not (is_unclear or is_under_prefix or "#" in sent_path)

    return Route(
        is_write,
        _actions(service, method, parts) if is_routed else {},
        service,
        method,
        "/" + "/".join(parts),
        parts[1] if len(parts) > 1 and parts[0] in ("servers", "flavors") else "",
        parts[3] if len(parts) > 3 else "",
        microversion,
        version == "v2",
        Call(sent_method, sent_path + kept_query, headers),
        requested,
    )


_cached_route = lru_cache(maxsize=1024)(_route)


def _split(path: str) -> tuple[str, list[str]]:
    """The version prefix, if any, and the segments after the project id."""
    if "%" in path:
        path = clean_text(unquote(path))
    path = path.removesuffix("\n")
    parts = [part for part in path.split("/") if part]
    if path.endswith("/"):
        parts.append("")
    if len(parts) > 1 and parts[0] == _MOUNT_POINT and parts[1] in _VERSIONS:
        del parts[0]
    version = parts.pop(0) if parts and parts[0] in _VERSIONS else ""
    if version == mogan.VERSION:  # it allows a final slash, and has no project in its paths
        return version, parts[:-1] if parts[-1:] == [""] else parts
    if len(parts) > 1 and _PROJECT_ID.fullmatch(parts[0]):
        del parts[0]
    if parts and parts[0] == "os-volumes_boot":
        parts[0] = "servers"
    return version, parts


def _actions(service: Service, method: str, parts: list[str]) -> Actions:
    if "" in parts or "." in parts or ".." in parts:  # a proxy may tidy these into another route
        return {}
    if method in _READ_METHODS and len(parts) != 3:  # os-hosts/HOST/reboot under some prefix
        return {}
    return catalog.actions_at(service, method, parts)


def _names_host_power(parts: list[str]) -> bool:
    """Whether the path holds os-hosts/HOST/reboot or the like, under whatever prefix."""
    if "os-hosts" not in parts:
        return False
    after_host = parts[parts.index("os-hosts") + 2 :]
    return any(part.partition("#")[0] in HOST_POWER for part in after_host)


def _method_override(query: str) -> str:
    """The last `_method` of a query. Nova ignores it when any field is not UTF-8."""
    method = ""
    for field in query.replace(";", "&").split("&"):
        try:
            name, value = (
                unquote_plus(text, errors="strict") for text in field.partition("=")[::2]
            )
        except UnicodeDecodeError:
            return ""
        if name == "_method":
            method = value
    return clean_text(method).upper()[:_MAX_METHOD_CHARS]


def _media_versions(media_types: tuple[str, ...]) -> list[str]:
    """The API versions that media types name, which route a path that has no version prefix.

    It finds more than Nova's parser does, never less. A call that names both is refused.
    """
    return sorted(set(_MEDIA_VERSION.findall(",".join(media_types).replace("\\", ""))))
