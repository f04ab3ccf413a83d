"""Neutron's descriptor."""

from collections.abc import Mapping
from http import HTTPStatus

from webhook.model import Json
from webhook.services.neutron import paths
from webhook.services.neutron.operations import OPERATIONS
from webhook.services.service import Service


def _fault(status: int, message: str, details: Mapping[str, Json]) -> Json:
    """Nova's client for Neutron needs all three keys, and picks its exception by the status."""
    kind = "HTTP" + HTTPStatus(status).phrase.replace(" ", "")
    return {"NeutronError": {"type": kind, "message": message, "detail": "", **details}}


SERVICE = Service(
    name="neutron",
    title="Neutron",
    prefix=paths.PREFIX,
    operations=OPERATIONS,
    fault=_fault,
    catalog_type="network",
    backs_servers=True,
    read_address=paths.read_address,
)
