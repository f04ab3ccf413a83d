"""What Nova answered to an admitted call. It is logged after the decision, under the same id."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.audit.format import FORMAT, RESPONSE
from webhook.model import Json, UserError

_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_SERVER_URL = re.compile(r"/servers/([0-9a-f-]{36})\Z")


class NovaResponse(NamedTuple):
    id: str  # the decision's
    time: datetime
    status: int
    server_id: str  # of the server that Nova's Location header names, else ""

    def to_record(self, host: str) -> dict[str, Json]:
        return {"event": RESPONSE, "format": FORMAT, **self._asdict(), "host": host}


def nova_response(decision_id: str, status: int, location: str) -> NovaResponse:
    server = _SERVER_URL.search(location)
    return NovaResponse(decision_id, datetime.now(UTC), status, server[1] if server else "")


def response_from_json(data: Json) -> NovaResponse:
    """What a gateway or the paste filter reports."""
    match data:
        case {"id": str(decision_id), "status": int(status)} if (
            _ID.fullmatch(decision_id)
            and 100 <= status <= 599
            and isinstance(location := data.get("location", ""), str)
        ):
            return nova_response(decision_id, status, location)
    raise UserError(
        "Send the decision's id, Nova's status and, if it gave one, its Location: "
        '{"id": "req-...", "status": 202, "location": "https://..."}.'
    )
