"""Neutron's floating IPs. One leads to a port, or forwards some of its own ports to several."""

import asyncio
from collections.abc import Collection, Iterable
from typing import NotRequired, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import Converted, cells
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, InventoryOnly, Query, live
from webhook.resources.base.neutron import (
    ONLY_SEARCHED,
    Found,
    by_owner,
    entries_for,
    export_neutron_list,
    found,
    search,
    searched_for,
)
from webhook.resources.base.stored import Loading, Table, owner_of, stored


class Forwarding(TypedDict):
    id: str
    port_id: str


class FloatingIp(TypedDict):
    id: str  # "" for a new one
    project_id: str
    address: str  # "" if Neutron has yet to choose it
    port_id: str
    forwardings: NotRequired[list[Forwarding]]


# Searched by id, port_id, project_id or floating_ip_address.
FLOATING_IPS = Lookup[Found[FloatingIp]]("floating-ips", "floating IPs", "floating_ips")
_LISTED = Lookup[FloatingIp]("floating-ip", "floating IP", "floating_ips")

_FORWARDINGS = "port_forwardings"


def _read(data: Json, _: Redaction = DEFAULT_REDACTION) -> FloatingIp:
    fact: FloatingIp = {
        "id": fields.identifier(data),
        "project_id": owner_of(data),
        "address": fields.identifier(data, "floating_ip_address"),
        "port_id": fields.text(data, "port_id"),
    }
    if _names_its_ports(data):
        forwardings = [
            Forwarding(id=fields.text(each, "id"), port_id=fields.text(each, "internal_port_id"))
            for each in data.get(_FORWARDINGS) or ()
        ]
        fact["forwardings"] = sorted(forwardings, key=lambda each: each["id"])
    return fact


def _names_its_ports(data: Json) -> bool:
    """A floating IP that forwards has a router and no port. Not every form says where to."""
    listed = data.get(_FORWARDINGS)
    if listed is None:
        return bool(data.get("port_id") or not data.get("router_id"))
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise InvalidResource("must be a list of objects", _FORWARDINGS)
    return all(each.get("internal_port_id") for each in listed)


# In a live cloud

_EXTENSION = "router"
_API = ApiResource(
    "network",
    "floatingips",
    "floatingip",
    _read,
    required=("floating_ip_address", "port_id"),
    kept=("id", "project_id", "floating_ip_address", "port_id", _FORWARDINGS),
)


@live(FLOATING_IPS, _API, "The floating IPs")
async def _fetch(query: Query[FloatingIp]) -> Found[FloatingIp]:
    shown = await search(query, _EXTENSION) or []
    with query.api.reading("a floating IP"):
        await _add_forwardings(query, shown)
    return found(query.read_all(shown))


@exporter(order=76)
async def _export(export: Export) -> None:
    await export_neutron_list(export, _LISTED, _API, extension=_EXTENSION)
    await _add_forwardings(export, export.data.get(_LISTED.collection, ()))


async def _add_forwardings(asker: Query[FloatingIp] | Export, shown: Iterable[Json]) -> None:
    """An older Neutron shows a forwarding's port only in the floating IP's own list of them."""

    async def add(data: Json) -> None:
        path = f"{_API.path}/{data['id']}/{_FORWARDINGS}"
        data[_FORWARDINGS] = await asker.services.listing("network", path, _FORWARDINGS, {})

    await asyncio.gather(*(add(each) for each in shown if not _names_its_ports(each)))


# In an inventory

_ONLY_LISTED = InventoryOnly((_LISTED,), ONLY_SEARCHED)

_COLUMNS = {
    "Floating IP Address": "floating_ip_address",
    "Port": "port_id",
    "Project": "project_id",
    "Router": "router_id",
}


def _row(row: Json) -> Converted:
    if "Port" not in row:
        raise InvalidResource("needs the column Port")
    # Only --long shows the router, without which it is not known whether the address forwards.
    return cells(row, _COLUMNS), () if row["Port"] or "Router" in row else ("forwardings",)


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[FloatingIp, None]:
    fact = _read(data)
    return Entry(fact, None, owner_of(data), () if "forwardings" in fact else ("forwardings",))


_TABLE = Table(
    key="floating_ips",
    kind=_LISTED,
    order=13,
    other_names=("floatingips",),
    wrapper="floatingip",
    signatures=("floating_ip_address", "Floating IP Address"),
    from_row=_row,
    entry=_entry,
    full_form="`nova-admission inventory` or Neutron's GET /v2.0/floatingips",
    is_counted=False,
)


def _port(entry: Entry[FloatingIp, None]) -> Iterable[str]:
    return [entry.fact["port_id"]]


def _address(entry: Entry[FloatingIp, None]) -> Iterable[str]:
    return [entry.fact["address"]]


@stored(FLOATING_IPS)
def _stored(index: Index, key: str, _: Caller) -> Found[FloatingIp] | Gap:
    if not index.has_list(_LISTED):
        return no_list(_LISTED)
    groupings = {"port_id": _port, "project_id": by_owner, "floating_ip_address": _address}
    entries = entries_for(index, _LISTED, key, groupings)
    if searched_for(key)[0] == "project_id":  # one that names no owner may be any project's
        entries += index.of(_LISTED).where(by_owner, "")
    return found(entry.fact for entry in entries)
