"""Answer as Nova does when a write asks for a microversion that Nova does not have.

Nova checks the version before anything that a rule could object to, and a client may try a lower
one after a 406. A newer Nova has versions that this release does not know, so a call with such a
version is still judged by the rules, and goes on to Nova if they allow it.
"""

from collections.abc import Awaitable, Callable

from webhook.bodies.values import clean_text
from webhook.calls.faults import as_sentences
from webhook.calls.routes import route
from webhook.model import READ, Call, Gap, Verdict
from webhook.services.nova.microversions import (
    LATEST_MICROVERSION,
    LEGACY_VERSION_HEADER,
    VERSION_HEADER,
    is_well_formed,
    minor_version,
)
from webhook.services.nova.service import SERVICE as NOVA

# Gives the minor number of Nova's newest microversion, or None if Nova does not say.
NewestMicroversion = Callable[[], Awaitable[int | None]]

_MAX_VERSION_CHARS = 40  # that a message or a header repeats
_KNOWN_HEADERS = frozenset(f"compute 2.{minor}" for minor in range(1, LATEST_MICROVERSION + 1))


async def assume_latest_known() -> int:
    """For a service that has no Nova to ask."""
    return LATEST_MICROVERSION


def unknown_version(call: Call) -> str:
    """The version that a call asks Nova for, if this release does not know it; otherwise ""."""
    header = call.headers.get(VERSION_HEADER)
    if header in _KNOWN_HEADERS or (header is None and LEGACY_VERSION_HEADER not in call.headers):
        return ""
    place = route(call)
    version = place.address.requested_version if place.service is NOVA else ""
    minor = minor_version(version)
    return version if minor is None or minor > LATEST_MICROVERSION else ""


async def version_refusal(version: str, verdict: Verdict, newest: NewestMicroversion) -> Gap | None:
    """The refusal that replaces the verdict on a call with an unknown version, if any."""
    if verdict.operation == READ or verdict.status == 401:  # Nova checks the token first
        return None
    shown = clean_text(version[:_MAX_VERSION_CHARS])
    if not is_well_formed(version):
        return Gap("refused", 400, f'The microversion "{shown}" is malformed. Use 2.N or latest.')
    message = f"Microversion {shown} is not supported."
    if (minor := minor_version(version)) is None:
        return Gap("refused", 406, message)
    if verdict.allowed or verdict.status == 503:
        return None
    if (maximum := await newest()) is None or minor <= maximum:
        return None
    reasons = [violation.message for violation in verdict.violations]
    message += f" The newest is 2.{maximum}, and the request would be refused with that too:"
    return Gap("refused", 406, as_sentences([message, *reasons]))


def version_headers(version: str) -> list[tuple[str, str]]:
    """The headers in which Nova repeats the version of a request, even one that it lacks."""
    if not is_well_formed(version) or len(version) > _MAX_VERSION_CHARS:
        return []
    if version == "latest":
        version = f"2.{LATEST_MICROVERSION}"
    return [
        ("OpenStack-API-Version", f"compute {version}"),
        ("X-OpenStack-Nova-API-Version", version),
    ]
