"""The trunks on no server whose subports a call changes, as parts for reservations.

A parallel call may be giving a server the parent port, and would not see the new subports.
"""

from webhook.model.facts import Part
from webhook.model.pending import SUBPORTS
from webhook.variables.networking.edits import Edits
from webhook.variables.networking.steps import EVERY_PORT_FIELD
from webhook.variables.networking.subjects import server_id_of


def spare_trunks_of(edits: Edits) -> list[Part]:
    parts = []
    for old, new in edits.ports:
        if old and new and not server_id_of(old):
            before, after = ({SUBPORTS: list(each.get("subport_ids", ()))} for each in (old, new))
            if before != after:
                parts.append(
                    Part("port", old["id"], before, after, (SUBPORTS,), (), EVERY_PORT_FIELD)
                )
    return parts
