"""Wrong results that a release corrected, so that replay can name the cause of a difference.

A change to masking needs no entry: a record is replayed as it was masked at the time.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from webhook.audit.reader import Record
from webhook.model import Decision, Json
from webhook.model.gap import LookupFailed, NotFound, RequestRefused
from webhook.model.resources import Kind

_VERSION_AFTER_A_PREFIX = re.compile(r"/[^?]+/v2(\.1)?/")


class Correction(NamedTuple):
    version: str  # the first that has it
    summary: str
    applies: Callable[[Record, Decision], bool]  # to a record, given the decision on it now


def _boot(decision: Decision) -> Json:
    return decision.facts.values.get("boot", {})


def _mappings(decision: Decision) -> list[Json]:
    match decision.request.body:
        case {"server": {"block_device_mapping_v2": list(mappings)}}:
            return [mapping for mapping in mappings if isinstance(mapping, dict)]
    return []


def _has_volume_id(_: Record, decision: Decision) -> bool:
    return any(mapping.get("volume_id") for mapping in _mappings(decision))


def _has_other_volume_type(_: Record, decision: Decision) -> bool:
    disks = _boot(decision).get("disks", ())
    seen = {disk["volume_type"] for disk in disks if "volume_type" in disk}
    stated = {mapping.get("volume_type") or "" for mapping in _mappings(decision)}
    return bool(seen) and seen - {""} != stated - {""}


def _has_network_beside_a_port(_: Record, decision: Decision) -> bool:
    match decision.request.body:
        case {"server": {"networks": list(nics)}} if "networks" in _boot(decision):
            return any(
                isinstance(nic, dict) and nic.get("port") and nic.get("uuid") for nic in nics
            )
    return False


def _is_rescue_with_no_image(_: Record, decision: Decision) -> bool:
    gap = decision.facts.gaps.get("image")
    return isinstance(gap, LookupFailed) and gap.field == "rescue.rescue_image_ref"


def _is_unknown_server(record: Record, decision: Decision) -> bool:
    server = record.answers.get(f"{Kind.SERVER}/{decision.request.target}")
    statuses = record.verdict.status, decision.verdict.status
    return isinstance(server, NotFound) and statuses == (400, 404)


def _has_unknown_mount_point(record: Record, decision: Decision) -> bool:
    is_refused = isinstance(decision.request.fault, RequestRefused) and not record.call.fault
    return is_refused and _VERSION_AFTER_A_PREFIX.match(record.call.path) is not None


CORRECTIONS = (
    Correction(
        "0.2.0",
        "a mapping with a volume_id is judged by the source that Nova will use",
        _has_volume_id,
    ),
    Correction(
        "0.2.0",
        "a disk's volume_type is the name of the type that its volume will have",
        _has_other_volume_type,
    ),
    Correction(
        "0.2.0",
        "a network's uuid is empty beside a port, since Nova ignores it",
        _has_network_beside_a_port,
    ),
    Correction(
        "0.2.0",
        "the image of a rescue that names none is no longer guessed",
        _is_rescue_with_no_image,
    ),
    Correction(
        "0.2.0",
        "an unknown server is a 404, even if the body also names something unknown",
        _is_unknown_server,
    ),
    Correction(
        "0.2.0", "a write under an unknown mount point is refused", _has_unknown_mount_point
    ),
)


def corrected(record: Record, decision: Decision) -> str:
    """A sentence for each correction since the record's version that bears on its call."""
    return " ".join(
        f"Corrected in {correction.version}: {correction.summary}."
        for correction in CORRECTIONS
        if record.predates(correction.version) and correction.applies(record, decision)
    )
