"""Which of Nova's handlers a method and path reach, however they are spelt."""

import re
from collections.abc import Sequence

from webhook.services.head import READ_METHODS, Address, Head, address
from webhook.services.nova.microversions import (
    LEGACY_VERSION_HEADER,
    VERSION_HEADER,
    headers_for,
    minor_version,
    requested_version,
)
from webhook.services.nova.other import HOST_POWER

PREFIX = "v2.1"
MOUNT_POINT = "compute"  # where DevStack puts Nova; `serve` strips any other before routing

_LEGACY_PREFIX = "v2"
_MEDIA_HEADERS = ("content-type", "accept")
_ANY_VERSION = re.compile(r"v[0-9](\.[0-9])?")
_PROJECT_ID = re.compile(r"[0-9a-f-]+")
_MEDIA_VERSION = re.compile(r'version"?\s*=\s*"?(2|2\.1)/')

HEADERS = (VERSION_HEADER, LEGACY_VERSION_HEADER, *_MEDIA_HEADERS)


def read_address(head: Head) -> Address:
    version, parts = _split(head.segments)
    # Such as /images/v2.1/servers, where "images" is a mount point and not Nova's collection.
    is_under_prefix = not version and any(map(_ANY_VERSION.fullmatch, parts[:-1]))
    headers = {}
    if not version:
        named = _media_versions(head)
        version = _LEGACY_PREFIX if named == ["2"] else PREFIX if len(named) < 2 else ""
        if named:
            headers["accept"] = ",".join(f"application/json;version={name}/x" for name in named)
    asked = (head.headers.get(name, "") for name in (VERSION_HEADER, LEGACY_VERSION_HEADER))
    requested = requested_version(*asked) if version == PREFIX else ""
    microversion = minor_version(requested) or 1  # Nova will refuse an impossible one
    if microversion != 1:
        headers |= headers_for(microversion)

    if len(parts) > 1 and parts[0] == "os-console-auth-tokens":  # its id is a secret
        parts[1:] = ["*" * len(parts[1])]
        version, is_under_prefix = version or PREFIX, False
        head = head._replace(sent_path=f"/{version}/{'/'.join(parts)}")
        headers.pop("accept", None)  # the new path names the version

    plain = address(head, parts, headers)
    # A web server may run a HEAD as a GET, as mod_wsgi does.
    powers_host = head.method in ("GET", "HEAD") and _names_host_power(parts)
    is_under_prefix = is_under_prefix or (head.method in READ_METHODS and len(parts) != 3)
    return plain._replace(
        is_write=plain.is_write or powers_host,
        is_clear=plain.is_clear and bool(version) and not is_under_prefix,
        microversion=microversion,
        requested_version=requested,
        legacy=version == _LEGACY_PREFIX,
    )


def read_ids(segments: Sequence[str]) -> tuple[str, str]:
    """The server or flavor in a path, and the key or id that follows a collection under it."""
    has_target = len(segments) > 1 and segments[0] in ("servers", "flavors")
    return segments[1] if has_target else "", segments[3] if len(segments) > 3 else ""


def _split(segments: Sequence[str]) -> tuple[str, list[str]]:
    """The version prefix, if any, and the segments after the project id."""
    parts, versions = list(segments), (PREFIX, _LEGACY_PREFIX)
    if len(parts) > 1 and parts[0] == MOUNT_POINT and parts[1] in versions:
        del parts[0]
    version = parts.pop(0) if parts and parts[0] in versions else ""
    if len(parts) > 1 and _PROJECT_ID.fullmatch(parts[0]):
        del parts[0]
    if parts and parts[0] == "os-volumes_boot":
        parts[0] = "servers"
    return version, parts


def _names_host_power(parts: list[str]) -> bool:
    """Whether the path holds os-hosts/HOST/reboot or the like, under whatever prefix."""
    if "os-hosts" not in parts:
        return False
    after_host = parts[parts.index("os-hosts") + 2 :]
    return any(part.partition("#")[0] in HOST_POWER for part in after_host)


def _media_versions(head: Head) -> list[str]:
    """The API versions that media types name, which route a path that has no version prefix.

    It finds more than Nova's parser does, never less. A call that names both is refused.
    """
    media_types = ",".join(head.headers.get(name, "") for name in _MEDIA_HEADERS)
    return sorted(set(_MEDIA_VERSION.findall(media_types.replace("\\", ""))))
