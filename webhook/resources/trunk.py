"""Neutron's trunks. A server that has a trunk's parent port also has its subports, as VLANs."""

from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource
from webhook.resources.base.neutron import Found, among, live_search
from webhook.resources.base.stored import owner_of, stored
from webhook.resources.port import PORT, subport_ids, trunk_parents


class Trunk(TypedDict):
    id: str
    project_id: str
    port_id: str  # of its parent port
    subport_ids: list[str]


# Searched by id or project_id.
TRUNKS = Lookup[Found[Trunk]]("trunks", "trunks", "ports")


def _read(data: Json, _: Redaction = DEFAULT_REDACTION) -> Trunk:
    return {
        "id": fields.identifier(data),
        "project_id": owner_of(data),
        "port_id": fields.identifier(data, "port_id"),
        "subport_ids": subport_ids(data),
    }


_API = ApiResource(
    "network",
    "trunks",
    "trunk",
    _read,
    required=("sub_ports",),
    kept=("id", "project_id", "port_id", "sub_ports"),
)
_SEARCH = live_search(TRUNKS, _API, "trunk")


@stored(TRUNKS)
def _stored(index: Index, key: str, _: Caller) -> Found[Trunk] | Gap:
    """An inventory needs no list of trunks, since each parent port describes its own."""
    if not index.has_list(PORT):
        return no_list(PORT)
    trunks = (
        Trunk(
            id=port["trunk_id"],
            project_id=port["project_id"],
            port_id=port["id"],
            subport_ids=port["subport_ids"],
        )
        for port in trunk_parents(index)
    )
    return among(trunks, key, Trunk.get)
