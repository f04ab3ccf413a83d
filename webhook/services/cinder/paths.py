"""Which of Cinder's handlers a method and path reach, however they are spelt."""

import re
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from webhook.services.head import Address, Head, address

PREFIX = "v3"
VERSION_HEADER = "openstack-api-version"
LATEST_MICROVERSION = 71  # the minor number of the newest one that this release knows

_MOUNT_POINT = "volume"  # where DevStack puts Cinder; `serve` strips any other before routing
_PREFIXES = (PREFIX, "v2")  # Cinder had both until Xena, with the same routes
_ANY_VERSION = re.compile(r"v[0-9](\.[0-9]+)?")
_PROJECT_ID = re.compile(r"[0-9a-f-]+")
_POSSIBLE_VERSION = re.compile(r"3\.(0|[1-9][0-9]{0,3})")
_LATIN_1_SPACES = {0xDC85: " ", 0xDCA0: " "}  # bytes that are not UTF-8, but space to Cinder
_GETS_THAT_WRITE = ("associate", "disassociate", "disassociate_all")  # under qos-specs/ID


def read_address(head: Head, collections: Collection[str]) -> Address:
    """`collections` holds the first segment of each of Cinder's routes that takes a write."""
    prefix, parts = _split(head.segments, collections)
    requested = _requested_version(head.headers.get(VERSION_HEADER, ""))
    microversion = _minor_version(requested)
    plain = address(head, parts, headers_for(microversion) if microversion else {})
    # A web server may run a HEAD as a GET, as mod_wsgi does.
    acts = head.method in ("GET", "HEAD") and _names_a_qos_write(parts)
    # Anything before the prefix may be a mount point, which would hide the route behind it.
    is_at_the_root = bool(prefix) and not any(map(_ANY_VERSION.fullmatch, parts[:1]))
    # Some of Cinder's routes keep a final line break as part of an id, and others drop it.
    is_clear = is_at_the_root and "\n" not in unquote(head.sent_path)
    return plain._replace(
        is_write=plain.is_write or acts,
        is_clear=plain.is_clear and is_clear,
        microversion=microversion,
        requested_version=requested,
    )


def headers_for(minor: int) -> dict[str, str]:
    """The headers that ask for microversion 3.`minor`."""
    return {VERSION_HEADER: f"volume 3.{minor}"}


def _split(segments: Sequence[str], collections: Collection[str]) -> tuple[str, list[str]]:
    """The version prefix, if any, and the segments after the project id, without `.json`."""
    parts = list(segments)
    if len(parts) > 1 and parts[0] == _MOUNT_POINT and parts[1] in _PREFIXES:
        del parts[0]
    prefix = parts.pop(0) if parts and parts[0] in _PREFIXES else ""
    if parts:
        parts[-1] = parts[-1].removesuffix(".json") or parts[-1]
    # An operator can widen the pattern of project ids, so anything before a collection is one.
    is_project = len(parts) > 1 and (_PROJECT_ID.fullmatch(parts[0]) or parts[1] in collections)
    if is_project and parts[0] not in collections:
        del parts[0]
    return prefix, parts


def _names_a_qos_write(parts: Sequence[str]) -> bool:
    """Whether the path ends as one of the GETs that change something, under whatever prefix."""
    last = parts[-1].partition("#")[0] if parts else ""
    return "qos-specs" in parts[:-2] and last in _GETS_THAT_WRITE


def _requested_version(header: str) -> str:
    """As the client wrote it, or "". Cinder takes the first entry that holds the word `volume`."""
    entry = next((each for each in header.split(",") if "volume" in each), "")
    words = entry.translate(_LATIN_1_SPACES).split()
    return words[1] if len(words) == 2 else ""


def _minor_version(requested: str) -> int:
    """0 also for a version that Cinder will refuse."""
    if requested == "latest":
        return LATEST_MICROVERSION
    match = _POSSIBLE_VERSION.fullmatch(requested)
    return int(match[1]) if match else 0
