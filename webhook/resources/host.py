"""Nova's compute hosts, the aggregates that put them in zones, and whether a cell is down."""

import asyncio
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NotRequired, TypedDict

from webhook.model import Caller, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import CloudClient, CloudError
from webhook.resources.base.export import Export, exporter, sorted_rows
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import cells, renamed
from webhook.resources.base.ids import MAX_ID_CHARS
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import SideList, has_columns, stored
from webhook.resources.server import SERVER
from webhook.resources.server.entries import host_with_zone, zone_of_hidden_host


class Host(TypedDict):
    availability_zone: str


class ComputeHost(TypedDict):
    name: str  # "" if an inventory shows servers in the zone, but does not name their hosts
    availability_zone: str
    enabled: bool  # by the status of its nova-compute service, even while that is down


class Hosts(TypedDict):
    """Every compute host of the cloud, in order of name."""

    hosts: list[ComputeHost]
    aggregate_zones: NotRequired[list[str]]  # sorted; absent if an inventory has no aggregates


HOST = Lookup[Host]("host", "host", "servers")  # by its name
HOSTS = Lookup[Hosts]("hosts", "list of hosts", "hosts")  # its only key is "all"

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


def host_list(listed: Iterable[ComputeHost], aggregate_zones: Iterable[str] | None) -> Hosts:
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


# In a live cloud

CELL_IS_DOWN = "one of Nova's cells is down"

_API = ApiResource(
    "compute", "os-services", "service", lambda data, _: compute_host(data), ("host", "status")
)


@live(HOST, _API, "The zone of the host")
async def _fetch(query: Query[ComputeHost]) -> Host | None:
    zone = await zone_of(query.services, query.key)
    return None if zone is None else Host(availability_zone=zone)


@live(HOSTS, _API, "The cloud's hosts")
async def _fetch_all(query: Query[ComputeHost]) -> Hosts:
    services = query.services
    rows, listed = await asyncio.gather(_services_once(query), _aggregates(services))
    with services.apis["compute"].reading("a host"):
        found = [compute_host(_with_zone(row, listed)) for row in rows]
        return host_list(found, map(aggregate_zone, listed))


async def _note_down_cell(export: Export) -> None:
    """Nova silently leaves the servers of a cell that is down out of a list that has a limit."""
    if SERVER.collection in export.incomplete:
        return
    try:
        listed = await _compute_services(export.services)
    except CloudError as error:
        note = f"A cell may be down, and its servers missing: {error}."
        export.lacks(note, SERVER.collection)
        return
    if any(map(_is_in_down_cell, listed)):
        export.has_down_cell = True
        export.lacks("A cell is down, so its servers are missing.", SERVER.collection)


# The servers are listed between these two.
_CELLS_BEFORE = exporter(order=19)(_note_down_cell)
_CELLS_AFTER = exporter(order=21)(_note_down_cell)


@exporter(order=80)
async def _export(export: Export) -> None:
    aggregates = await export.or_note("aggregates", _aggregates(export.services))
    if aggregates is not None:
        export.data[_AGGREGATES.key] = sorted_rows(aggregates, "name", "availability_zone")

    async def with_zones() -> list[Json]:
        listed = await _compute_services(export.services)
        return [_with_zone(each, aggregates or []) for each in listed]

    if (rows := await export.or_note("hosts", with_zones(), HOSTS.collection)) is not None:
        export.data[_HOSTS.key] = sorted_rows(rows, "host", "binary", "zone", "status")


async def require_every_cell(services: CloudClient) -> None:
    """Nova silently leaves the servers of a cell that is down out of a filtered list."""
    _refuse_down_cell(await _compute_services(services))


async def require_every_cell_once(query: Query[Any]) -> None:
    """The same for a list that is made for one call, whose other lookups may have asked already."""
    _refuse_down_cell(await _services_once(query))


async def _services_once(query: Query[Any]) -> list[Json]:
    return await query.replies.once(COMPUTE_BINARY, lambda: _compute_services(query.services))


def _refuse_down_cell(listed: list[Json]) -> None:
    if any(map(_is_in_down_cell, listed)):
        raise CloudError(CELL_IS_DOWN)


async def zone_of(services: CloudClient, host: str) -> str | None:
    """The availability zone of a compute host, or None if there is no such host."""
    if not host or len(host) > MAX_ID_CHARS:
        return None
    # Nova's filter minds letter case, but its database may not when an action names the host.
    for filters in ({"host": host}, {}):
        for service in await _compute_services(services, **filters):
            if str(service["host"]).casefold() != host.casefold():
                continue
            if _is_in_down_cell(service):
                raise CloudError(CELL_IS_DOWN)
            if not isinstance(zone := service.get("zone"), str) or not zone:
                raise services.apis["compute"].nonsense(f"the host {host} has no zone")
            return zone
    return None


def _is_in_down_cell(service: Json) -> bool:
    """From microversion 2.69, Nova lists the compute services of such a cell as UNKNOWN."""
    return bool(service.get("status") == "UNKNOWN")


async def _aggregates(services: CloudClient) -> list[Json]:
    listed = await services.listing("compute", "os-aggregates", "aggregates", {})
    services.apis["compute"].require(listed, ["availability_zone"])
    return listed


def _with_zone(service: Json, listed: list[Json]) -> Json:
    """Nova shows no zone for a host whose cell is down, but an aggregate may still tell it."""
    if not _is_in_down_cell(service):
        return service
    for aggregate in listed:
        if aggregate["availability_zone"] and service["host"] in (aggregate.get("hosts") or ()):
            return service | {"zone": aggregate["availability_zone"]}
    raise CloudError(CELL_IS_DOWN)


async def _compute_services(services: CloudClient, **filters: str) -> list[Json]:
    query = {"binary": COMPUTE_BINARY, **filters}
    listed = await services.listing(_API.service, _API.path, "services", query)
    services.apis["compute"].require(listed, _API.required)
    return listed


# In an inventory

_SERVICE_COLUMNS = {"Binary": "binary", "Host": "host", "Zone": "zone", "Status": "status"}
_AGGREGATE_COLUMNS = {"Availability Zone": "availability_zone"}


def _add_host(by_name: dict[str, ComputeHost], row: Json) -> None:
    """Nova lists its schedulers and conductors too. They run no servers."""
    if "Host" in row:
        service = cells(row, _SERVICE_COLUMNS)
    else:
        service = renamed(row, {"availability_zone": "zone", "name": "host"})
    if service.get("binary", COMPUTE_BINARY) == COMPUTE_BINARY:
        host = compute_host(service)
        if by_name.setdefault(host["name"], host) != host:
            raise InvalidResource("is listed twice, with another zone or status", "host")


def _add_aggregate(zones: dict[str, str], row: Json) -> None:
    aggregate = cells(row, _AGGREGATE_COLUMNS) if "ID" in row or "Name" in row else row
    zone = aggregate_zone(aggregate)
    zones[fields.text(aggregate, "name") or fields.text(aggregate, "id") or zone] = zone


_HOSTS = SideList(
    key="hosts",
    order=12,
    other_names=("services", "compute_services"),
    signatures=("binary,host", "Binary,Host", "Host,Zone,Status"),
    precedence=2,
    is_counted=True,
    add_row=_add_host,
)
_AGGREGATES = SideList(
    key="aggregates",
    order=13,
    signatures=("hosts,availability_zone", "Availability Zone,Hosts", "Availability Zone,UUID"),
    precedence=2,
    resembles=has_columns("ID,Name,Availability Zone"),
    add_row=_add_aggregate,
)


@stored(HOST)
def _stored(index: Index, name: str, _: Caller) -> Host | None:
    return index.derived(StoredHosts).named(name)


@stored(HOSTS)
def _stored_all(index: Index, key: str, _: Caller) -> Hosts:
    return index.derived(StoredHosts).whole


class StoredHosts:
    """An inventory's compute hosts: those that it lists, or else those of its servers."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._listed, self._aggregate_zones = _HOSTS.of(index), _AGGREGATES.of(index)

    @cached_property
    def whole(self) -> Hosts:
        if self._listed is None:
            return host_list(self._of_servers, None)
        zones = self._aggregate_zones
        return host_list(self._listed.values(), None if zones is None else zones.values())

    def named(self, name: str) -> Host | None:
        """Nova's database may match a host's name in any letter case."""
        host = self._by_name.get(name) or self._by_folded_name.get(name.casefold())
        return {"availability_zone": host["availability_zone"]} if host and name else None

    @cached_property
    def _by_name(self) -> dict[str, ComputeHost]:
        return {host["name"]: host for host in self._of_servers} | dict(self._listed or {})

    @cached_property
    def _by_folded_name(self) -> dict[str, ComputeHost]:
        return {name.casefold(): host for name, host in self._by_name.items()}

    @cached_property
    def _of_servers(self) -> list[ComputeHost]:
        servers = self._index.of(SERVER)
        zones = {
            name: server.fact["availability_zone"]
            for name in servers.keys_of(host_with_zone)
            if (server := servers.last(host_with_zone, name))
        }
        unnamed = [
            ("", zone)
            for zone in servers.keys_of(zone_of_hidden_host) - set(zones.values())
            if servers.ids(zone_of_hidden_host, zone)
        ]
        return [
            {"name": name, "availability_zone": zone, "enabled": True}
            for name, zone in sorted([*zones.items(), *unnamed])
        ]
