"""Nova's compute hosts, and the aggregates that put them in zones."""

from collections.abc import Iterable

from webhook.model import Json
from webhook.model.resources import ComputeHost, Hosts
from webhook.resources import fields

COMPUTE_BINARY = "nova-compute"  # the service that runs on every compute host


def compute_host(service: Json) -> ComputeHost:
    """From a row of GET /os-services. A host that is down may come back, so it stays enabled."""
    status = fields.keyword(service, "status")
    if status not in ("enabled", "disabled", "unknown", ""):
        raise fields.InvalidResource("must be enabled or disabled", "status")
    return {
        "name": fields.identifier(service, "host"),
        "availability_zone": fields.identifier(service, "zone"),
        "enabled": status != "disabled",
    }


def hosts(listed: Iterable[ComputeHost], aggregate_zones: Iterable[str] | None) -> Hosts:
    """`aggregate_zones` has each aggregate's zone, or "". It is None if they are not known."""
    fact: Hosts = {
        "hosts": sorted(listed, key=lambda host: (host["name"], host["availability_zone"]))
    }
    if aggregate_zones is not None:
        fact["aggregate_zones"] = sorted(set(aggregate_zones) - {""})
    return fact


def aggregate_zone(aggregate: Json) -> str:
    """The zone that an aggregate names, or ""."""
    return fields.text(aggregate, "availability_zone") or fields.text(
        fields.mapping(aggregate, "metadata"), "availability_zone"
    )
