"""Which handler a method and path reach, however they are spelt."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from webhook.compute.values import clean_text, mask
from webhook.model import READ, Call

LATEST_MICROVERSION = 104
VERSION_HEADER = "openstack-api-version"

# What a route leads to. The operation follows from it, or for ACTION from the body.
ACTION = "action"
UNPLACED = "unplaced"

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
# Writes that no operation describes. Under servers and flavors, only known paths count, so that
# a near miss of a governed route is refused instead of passing as `other`.
_OTHER_WRITES = {
    "nova": re.compile(
        r"(os-[a-z_-]+|images)(/.+)?"
        r"|servers/[^/]+/(os-[a-z_-]+|consoles|migrations|remote-consoles|shares|tags)(/.+)?",
        re.DOTALL,
    ),
    "mogan": re.compile(
        r"(aggregates|keypairs|manageable_servers|nodes|server_groups)(/.+)?|servers/.+", re.DOTALL
    ),
}
_HOST_POWER = frozenset({"reboot", "shutdown", "startup"})  # GETs that change something
_VERSIONS = frozenset({"v1", "v2", "v2.1"})
_MOUNT_POINT = "compute"  # where DevStack and many gateways put Nova
_CACHED_HEAD_CHARS = 400
_MAX_METHOD_CHARS = 32  # a longer one has no route either
_MAX_QUERY_CHARS = 16_384  # twice what Apache and nginx take by default
_LATIN_1_SPACES = {0xDC85: " ", 0xDCA0: " "}  # bytes that are not UTF-8, but space to Nova

_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
_PROJECT_ID = re.compile(r"[0-9a-f-]+")
_MICROVERSION = re.compile(r"2\.([1-9]\d{0,3})")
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


def route(call: Call) -> Route:
    get = call.headers.get
    head = (
        call.method,
        call.path,
        get(VERSION_HEADER, ""),
        get("x-openstack-nova-api-version", ""),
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
    headers = {}
    if not version:
        named = _media_versions(media_types)
        version = "v2" if named == ["2"] else "v2.1" if len(named) < 2 else ""
        if named:
            headers["accept"] = ",".join(f"application/json;version={name}/x" for name in named)
    service = "mogan" if version == "v1" else "nova"
    microversion = _microversion(api_version, nova_api_version) if version == "v2.1" else 1
    if microversion != 1:
        headers[VERSION_HEADER] = f"compute 2.{microversion}"

    if len(parts) > 1 and parts[0] == "os-console-auth-tokens":
        parts[1:] = [mask(parts[1])]
        sent_path = f"/{version or 'v2.1'}/{'/'.join(parts)}"
        version = version or "v2.1"
    handler = _handler(service, method, parts)
    kept_query = f"?_method={quote(override)}" if override else ""
    if is_unclear:
        handler, kept_query = UNPLACED, "?_method=#"
    elif handler != READ and (not version or "#" in sent_path):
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
        powers_a_host = len(parts) == 3 and parts[0] == "os-hosts" and parts[2] in _HOST_POWER
        return "other" if powers_a_host and method == "GET" else READ
    if "" in parts or "." in parts or ".." in parts:  # a proxy may tidy these into another route
        return UNPLACED
    pattern = parts.copy()
    pattern[1::2] = "*" * (len(parts) // 2)
    if handler := _WRITES.get((service, method, "/".join(pattern))):
        return handler
    return "other" if _OTHER_WRITES[service].fullmatch("/".join(parts)) else UNPLACED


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


def _microversion(api_version: str, nova_api_version: str) -> int:
    """The minor version asked for. What Nova would refuse counts as its default."""
    for entry in reversed(api_version.translate(_LATIN_1_SPACES).split(",")):
        words = entry.split(None, 1)
        if len(words) == 2 and words[0].lower() == "compute":
            asked = words[1].strip()
            break
    else:
        asked = nova_api_version.translate(_LATIN_1_SPACES).rpartition(",")[2].strip()
    if asked == "latest":
        return LATEST_MICROVERSION
    match = _MICROVERSION.fullmatch(asked)
    return int(match[1]) if match else 1
