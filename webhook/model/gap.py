"""Why a value is not there."""

from typing import Literal, NamedTuple

GapKind = Literal["missing", "unavailable", "unrecorded", "invalid", "refused"]


class Gap(NamedTuple):
    """Stands in for a value, with the answer that a caller gets if an enforced rule reads it.

    missing      the thing does not exist, or the caller cannot see it (4xx)
    unavailable  the lookup failed (503)
    unrecorded   a replayed record does not hold the fact (503)
    invalid      the call is malformed; refused if an enforced rule governs it (4xx)
    refused      the call is refused whatever the rules are (4xx)
    """

    kind: GapKind
    status: int
    message: str
    field: str = ""
