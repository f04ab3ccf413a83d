"""Nova's microversions: which one a request asks for, and whether Nova would accept it."""

import re

LATEST_MICROVERSION = 104  # the minor number of the newest one that this release knows
VERSION_HEADER = "openstack-api-version"
LEGACY_VERSION_HEADER = "x-openstack-nova-api-version"

_DEFAULT = "2.1"
_LATIN_1_SPACES = {0xDC85: " ", 0xDCA0: " "}  # bytes that are not UTF-8, but space to Nova
_WELL_FORMED = re.compile(r"[1-9][0-9]*\.([1-9][0-9]*|0)")
_POSSIBLE = re.compile(r"2\.([1-9]\d{0,3})")


def requested_version(header: str, legacy_header: str) -> str:
    """The version as the client wrote it, such as "2.60" or "latest". It may be malformed."""
    for entry in reversed(header.translate(_LATIN_1_SPACES).split(",")):
        words = entry.split(None, 1)
        if len(words) == 2 and words[0].lower() == "compute":
            return words[1].strip()
    return legacy_header.translate(_LATIN_1_SPACES).rpartition(",")[2].strip() or _DEFAULT


def minor_version(version: str) -> int | None:
    """The N of "2.N", or None for a version that no release of Nova accepts."""
    if version == "latest":
        return LATEST_MICROVERSION
    match = _POSSIBLE.fullmatch(version)
    return int(match[1]) if match else None


def headers_for(minor: int) -> dict[str, str]:
    """The headers that ask for microversion 2.`minor`."""
    return {VERSION_HEADER: f"compute 2.{minor}"}


def is_well_formed(version: str) -> bool:
    """Nova answers 400 to a malformed version, and 406 to a well-formed one that it lacks."""
    return version == "latest" or _WELL_FORMED.fullmatch(version) is not None
