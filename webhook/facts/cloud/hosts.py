"""What Nova's list of compute services tells: the hosts, their zones, and if a cell is down."""

import asyncio

from webhook import resources
from webhook.facts.cloud.api import CloudError
from webhook.facts.cloud.endpoints import MAX_ID_CHARS
from webhook.facts.cloud.services import Services
from webhook.model import Json
from webhook.model.resources import Hosts

CELL_IS_DOWN = "one of Nova's cells is down"


def is_in_down_cell(service: Json) -> bool:
    """From microversion 2.69, Nova lists the compute services of such a cell as UNKNOWN."""
    return bool(service.get("status") == "UNKNOWN")


async def require_every_cell(services: Services) -> None:
    """Nova silently leaves the servers of a cell that is down out of a filtered list."""
    if any(map(is_in_down_cell, await compute_services(services))):
        raise CloudError(CELL_IS_DOWN)


async def zone_of(services: Services, host: str) -> str | None:
    """The availability zone of a compute host, or None if there is no such host."""
    if not host or len(host) > MAX_ID_CHARS:
        return None
    # Nova's filter minds letter case, but its database may not when an action names the host.
    for filters in ({"host": host}, {}):
        for service in await compute_services(services, **filters):
            if str(service["host"]).casefold() != host.casefold():
                continue
            if is_in_down_cell(service):
                raise CloudError(CELL_IS_DOWN)
            if not isinstance(zone := service.get("zone"), str) or not zone:
                raise services.apis["compute"].nonsense(f"the host {host} has no zone")
            return zone
    return None


async def every_host(services: Services) -> Hosts:
    rows, listed = await asyncio.gather(compute_services(services), aggregates(services))
    with services.apis["compute"].reading("a host"):
        found = [resources.compute_host(with_zone(row, listed)) for row in rows]
        return resources.hosts(found, map(resources.aggregate_zone, listed))


async def aggregates(services: Services) -> list[Json]:
    listed = await services.listing("compute", "os-aggregates", "aggregates", {})
    services.apis["compute"].require(listed, ["availability_zone"])
    return listed


def with_zone(service: Json, listed: list[Json]) -> Json:
    """Nova shows no zone for a host whose cell is down, but an aggregate may still tell it."""
    if not is_in_down_cell(service):
        return service
    for aggregate in listed:
        if aggregate["availability_zone"] and service["host"] in (aggregate.get("hosts") or ()):
            return service | {"zone": aggregate["availability_zone"]}
    raise CloudError(CELL_IS_DOWN)


async def compute_services(services: Services, **filters: str) -> list[Json]:
    query = {"binary": resources.COMPUTE_BINARY, **filters}
    listed = await services.listing("compute", "os-services", "services", query)
    services.apis["compute"].require(listed, ["host", "status"])
    return listed
