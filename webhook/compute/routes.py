"""Which of Nova's handlers a method and path reach, however they are spelt."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from webhook.compute.microversions import (
    LEGACY_VERSION_HEADER,
    VERSION_HEADER,
    minor_version,
    requested_version,
)
from webhook.compute.values import clean_text, mask
from webhook.model import READ, Call

# What a route leads to. The operation follows from it, or for ACTION from the body.
ACTION = "action"
UNPLACED = "unplaced"  # a write whose path matches no route

_READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_WRITES = {
    # (service, method, path with * for each id)
    ("nova", "POST", "servers"): "boot",
    ("nova", "PUT", "servers/*"): "other",
    ("nova", "DELETE", "servers/*"): "other",
    ("nova", "POST", "servers/*/action"): ACTION,
    ("nova", "POST", "servers/*/metadata"): "metadata-merge",
    ("nova", "PUT", "servers/*/metadata"): "metadata-replace",
    ("nova", "PUT", "servers/*/metadata/*"): "metadata-item",
    ("nova", "DELETE", "servers/*/metadata/*"): "metadata-remove",
    ("nova", "POST", "flavors"): "flavor-create",
    ("nova", "PUT", "flavors/*"): "flavor-fields",
    ("nova", "DELETE", "flavors/*"): "flavor-delete",
    ("nova", "POST", "flavors/*/action"): ACTION,
    ("nova", "POST", "flavors/*/os-extra_specs"): "specs-merge",
    ("nova", "PUT", "flavors/*/os-extra_specs/*"): "specs-item",
    ("nova", "DELETE", "flavors/*/os-extra_specs/*"): "specs-remove",
    ("mogan", "POST", "servers"): "mogan-boot",
    ("mogan", "POST", "flavors"): "mogan-flavor-create",
    ("mogan", "PATCH", "flavors/*"): "mogan-flavor-patch",
    ("mogan", "DELETE", "flavors/*"): "flavor-delete",
    ("mogan", "POST", "flavors/*/access"): "mogan-access-add",
    ("mogan", "DELETE", "flavors/*/access/*"): "mogan-access-remove",
}
# The collections whose writes are the operation `other`. Any other first segment may be a mount
# point with /servers behind it, so it is refused. Nova still routes its removed APIs, to answer
# 410, so they are here too. A test compares both sets with the route table of a real Nova.
NOVA_COLLECTIONS = frozenset(
    {
        "images", "os-agents", "os-aggregates", "os-assisted-volume-snapshots",
        "os-availability-zone", "os-baremetal-nodes", "os-cells", "os-certificates",
        "os-cloudpipe", "os-console-auth-tokens", "os-fixed-ips", "os-floating-ip-dns",
        "os-floating-ip-pools", "os-floating-ips", "os-floating-ips-bulk", "os-fping", "os-hosts",
        "os-hypervisors", "os-instance_usage_audit_log", "os-keypairs", "os-migrations",
        "os-networks", "os-quota-class-sets", "os-quota-sets", "os-security-group-default-rules",
        "os-security-group-rules", "os-security-groups", "os-server-external-events",
        "os-server-groups", "os-services", "os-simple-tenant-usage", "os-snapshots",
        "os-tenant-networks", "os-volumes",
    }
)  # fmt: skip
NOVA_SERVER_COLLECTIONS = frozenset(  # under /servers/ID
    {
        "consoles", "migrations", "os-instance-actions", "os-interface", "os-security-groups",
        "os-server-password", "os-virtual-interfaces", "os-volume_attachments",
        "remote-consoles", "shares", "tags",
    }
)  # fmt: skip
_MOGAN_COLLECTIONS = frozenset(
    {"aggregates", "keypairs", "manageable_servers", "nodes", "server_groups"}
)
_HOST_POWER = frozenset({"reboot", "shutdown", "startup"})  # GETs that change something
_VERSIONS = frozenset({"v1", "v2", "v2.1"})
_MOUNT_POINT = "compute"  # where DevStack puts Nova; `serve` strips any other before routing
_CACHED_HEAD_CHARS = 400
_MAX_METHOD_CHARS = 32  # a longer one has no route either
_MAX_QUERY_CHARS = 16_384  # twice what Apache and nginx take by default

_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
_PROJECT_ID = re.compile(r"[0-9a-f-]+")
_MEDIA_VERSION = re.compile(r'version"?\s*=\s*"?(2|2\.1)/')


class Route(NamedTuple):
    """Where a call goes. `target` is the server or flavor in the path, `item` a key under it."""

    handler: str
    service: str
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
    service = "mogan" if version == "v1" else "nova"
    requested = requested_version(api_version, nova_api_version) if version == "v2.1" else ""
    microversion = minor_version(requested) or 1  # Nova will refuse an impossible one
    if microversion != 1:
        headers[VERSION_HEADER] = f"compute 2.{microversion}"

    if len(parts) > 1 and parts[0] == "os-console-auth-tokens":
        parts[1:] = [mask(parts[1])]
        sent_path = f"/{version or 'v2.1'}/{'/'.join(parts)}"
        version, is_under_prefix = version or "v2.1", False
        headers.pop("accept", None)  # the new path names the version
    handler = _handler(service, method, parts)
    kept_query = f"?_method={quote(override)}" if override else ""
    if is_unclear:
        handler, kept_query = UNPLACED, "?_method=#"
    elif handler != READ and (not version or is_under_prefix or "#" in sent_path):
        handler = UNPLACED

    return Route(
        handler,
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
    if version == "v1":
        return version, parts[:-1] if parts[-1:] == [""] else parts  # Mogan allows a final slash
    if len(parts) > 1 and _PROJECT_ID.fullmatch(parts[0]):
        del parts[0]
    if parts and parts[0] == "os-volumes_boot":
        parts[0] = "servers"
    return version, parts


def _handler(service: str, method: str, parts: list[str]) -> str:
    if method in _READ_METHODS:
        # A web server may run a HEAD as a GET, as mod_wsgi does.
        if method == "OPTIONS" or not _names_host_power(parts):
            return READ
        return "other" if len(parts) == 3 else UNPLACED
    if "" in parts or "." in parts or ".." in parts:  # a proxy may tidy these into another route
        return UNPLACED
    pattern = parts.copy()
    pattern[1::2] = "*" * (len(parts) // 2)
    if handler := _WRITES.get((service, method, "/".join(pattern))):
        return handler
    return "other" if _is_other_write(service, parts) else UNPLACED


def _names_host_power(parts: list[str]) -> bool:
    """Whether the path holds os-hosts/HOST/reboot or the like, under whatever prefix."""
    if "os-hosts" not in parts:
        return False
    after_host = parts[parts.index("os-hosts") + 2 :]
    return any(part.partition("#")[0] in _HOST_POWER for part in after_host)


def _is_other_write(service: str, parts: list[str]) -> bool:
    match service, parts:
        case "nova", ["servers", _, collection, *_]:
            return collection in NOVA_SERVER_COLLECTIONS
        case "nova", [collection, *_]:
            return collection in NOVA_COLLECTIONS
        case "mogan", ["servers", _, *_]:
            return True
        case "mogan", [collection, *_]:
            return collection in _MOGAN_COLLECTIONS
    return False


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
