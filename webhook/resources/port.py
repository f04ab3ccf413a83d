"""Neutron's ports, each with its network and security groups."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup, ResourceT, without
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import (
    Converted,
    Sources,
    cells,
    listed,
    renamed,
    same_keys,
    split_list,
)
from webhook.resources.base.ids import canonical_id
from webhook.resources.base.index import Index, folded_id, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.neutron import (
    Found,
    entries_for,
    export_neutron_list,
    found,
    list_where,
    live_search,
    searched_for,
)
from webhook.resources.base.stored import Loading, Table, is_owner, owner_of, stored
from webhook.resources.network import NETWORK, NETWORK_API, Network, named_network
from webhook.resources.security_group import GROUP_API, SECURITY_GROUP, SecurityGroup, named_group
from webhook.resources.server import SERVER
from webhook.resources.server.entries import ServerEntry


class Port(TypedDict, total=False):
    """In the answer to a search, its network and groups have only their ids."""

    id: Required[str]  # "" if it is new, or is known only from what its server shows
    project_id: str
    network: Network
    security_groups: list[SecurityGroup]
    device_id: str  # by which Nova finds a server's ports
    device_owner: str
    is_bound: bool  # it is plugged in on a host
    port_security_enabled: bool
    allowed_address_pairs: list[str]  # the address or range of each, sorted
    fixed_ips: list[str]
    floating_ips: list[str]  # only of a new port, which has none
    # Only of the parent port of a trunk. A search gives no `subports`.
    trunk_id: str
    subport_ids: list[str]
    subports: "list[Port]"


class Ports(TypedDict):
    ports: list[Port]


PORT = Lookup[Port]("port", "port", "ports")
SERVER_PORTS = Lookup[Ports]("server-ports", "server's ports", "ports")  # by the server's id
# Searched by id, device_id, network_id or security_groups.
PORTS = Lookup[Found[Port]]("ports", "ports", "ports")

BINDING_HOST = "binding:host_id"  # shown only to admins


def addresses_in(data: Json, key: str) -> list[str]:
    """The `ip_address` of each object in a list."""
    return _each(data, key, "ip_address")


def subport_ids(trunk: Json) -> list[str]:
    return _each(trunk, "sub_ports", "port_id")


def _each(data: Json, key: str, inner: str) -> list[str]:
    items = data.get(key) or []
    if not isinstance(items, list):
        raise InvalidResource("must be a list", key)
    with fields.inside(key):
        return sorted({fields.identifier(item, inner) for item in items})


PORT_FIELDS: fields.FieldTable = {
    "device_id": ("device_id", fields.text),
    "device_owner": ("device_owner", fields.text),
    "is_bound": (BINDING_HOST, lambda data, key: bool(fields.text(data, key))),
    "port_security_enabled": ("port_security_enabled", fields.switch),
    "allowed_address_pairs": ("allowed_address_pairs", addresses_in),
    "fixed_ips": ("fixed_ips", addresses_in),
}


def _read(data: Json, _: Redaction = DEFAULT_REDACTION) -> Port:
    """A port as Neutron shows it. It lacks the fields that are not shown."""
    fact: Port = {"id": fields.identifier(data), "project_id": owner_of(data)}
    fact.update(fields.given(data, PORT_FIELDS))
    if network_id := fields.text(data, "network_id"):
        fact["network"] = {"id": network_id}
    if data.get("security_groups") is not None:
        fact["security_groups"] = [{"id": key} for key in fields.texts(data, "security_groups")]
    if trunk := fields.mapping(data, "trunk_details"):
        with fields.inside("trunk_details"):
            fact["trunk_id"] = fields.text(trunk, "trunk_id")
            fact["subport_ids"] = subport_ids(trunk)
    return fact


def _joined(
    port: Port,
    networks: Mapping[str, Network],
    groups: Mapping[str, SecurityGroup],
    others: Mapping[str, Port],
) -> Port:
    """A port with its network, groups and subports, which are given by id.

    Of a network or subport that is not given, only the id is known. If a group is not given, the
    port lacks `security_groups`.
    """
    fact = without(port, ["security_groups", "is_bound"])
    if network := port.get("network"):
        fact["network"] = networks.get(network["id"], network)
    if "security_groups" in port and all(key in groups for key in group_ids_of(port)):
        fact["security_groups"] = [groups[key] for key in group_ids_of(port)]
    if keys := port.get("subport_ids"):
        subports = (others.get(key, {"id": key}) for key in keys)
        fact["subports"] = [_joined(each, networks, groups, {}) for each in subports]
    return fact


def group_ids_of(port: Port) -> list[str]:
    return [group["id"] for group in port.get("security_groups", ())]


def network_ids_of(port: Port) -> list[str]:
    return [port["network"]["id"]] if "network" in port else []


# In a live cloud

# A Neutron without the extensions that show these filters every port, and allows no other address.
_USUAL = {"port_security_enabled": True, "allowed_address_pairs": []}
_API = ApiResource(
    "network",
    "ports",
    "port",
    lambda data, _: _read(_USUAL | data),
    required=("network_id",),
    kept=(
        *("id", "name", "project_id", "network_id", "security_groups", "trunk_details"),
        *(key for key, _ in PORT_FIELDS.values()),
    ),
)
_SEARCH = live_search(PORTS, _API)


@live(PORT, _API, early=True)
async def _fetch(query: Query[Port]) -> Port | None:
    shown = await query.show_as_caller()
    return None if shown is None else (await _complete(query, [shown]))[0]


@live(SERVER_PORTS, _API, "The ports of server {}", early=True)
async def _fetch_of_server(query: Query[Port]) -> Ports | None:
    if not query.key:  # Neutron would list every port that is on no server
        return None
    await query.services.require_admin("list other projects' ports")
    filters = {"device_id": canonical_id(query.key)}
    shown = await query.services.listing("network", "ports", "ports", filters)
    return Ports(ports=await _complete(query, shown))


async def _complete(query: Query[Port], shown: list[Json]) -> list[Port]:
    """The ports in order of id, each with its network, groups and subports."""
    ports = query.read_all(shown)
    subports = await _by_id(query, _API, (key for p in ports for key in p.get("subport_ids", ())))
    every = [*ports, *subports.values()]
    networks, groups = await asyncio.gather(
        _by_id(query, NETWORK_API, (key for port in every for key in network_ids_of(port))),
        _by_id(query, GROUP_API, (key for port in every for key in group_ids_of(port))),
    )
    return [_joined(port, networks, groups, subports) for port in ports]


async def _by_id(
    query: Query[Any], resource: ApiResource[ResourceT], ids: Iterable[str]
) -> Mapping[str, ResourceT]:
    """Those of these things that the service account sees."""
    shown = await list_where(query, resource, "id", ids) or []
    query.api.require(shown, resource.required)
    with query.api.reading(resource.path):
        facts = [resource.read(each, query.redaction) for each in shown]
    return {fact["id"]: fact for fact in facts}


@exporter(order=70)  # before networks and groups, so that those hold all that the ports refer to
async def _export(export: Export) -> None:
    await export_neutron_list(export, PORT, _API, usual=_USUAL)


# In an inventory

_SOURCES: Sources = {**same_keys("device_id", "security_groups"), "network": {"network_id"}}
_COLUMNS = {
    "Security Groups": "security_groups",
    "Device ID": "device_id",
    "Device Owner": "device_owner",
    "Fixed IP Addresses": "fixed_ips",
}
_CLIENT_KEYS = {
    "security_group_ids": "security_groups",
    "is_port_security_enabled": "port_security_enabled",
    "binding_host_id": BINDING_HOST,
}
_PRINTED_ADDRESS = re.compile(r"ip_address='([^']*)'")


def _object(item: Json) -> Converted:
    data = renamed(item, _CLIENT_KEYS)
    split_list(data, "security_groups")
    if data.get("security_groups") is None:
        data["security_groups"] = []
    for key in ("fixed_ips", "allowed_address_pairs"):
        if isinstance(text := data.get(key), str):  # old clients print a line for each
            data[key] = [{"ip_address": each} for each in _PRINTED_ADDRESS.findall(text)]
    if data.get("port_security_enabled", False) is None:  # the SDK's word for "not shown"
        del data["port_security_enabled"]
    return data, ()


def _row(row: Json) -> Converted:
    data = cells(row, _COLUMNS)
    shown = {key: value for key, value in _object(data)[0].items() if key in data}
    if subports := row.get("Trunk subports"):
        shown["trunk_details"] = {"sub_ports": subports}
    return listed(_SOURCES, shown)


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Port, None]:
    fact = _read({"device_id": ""} | data)
    fields.text(data, "device_id")  # one that cannot be read is an error, not a warning
    loading.note_unreadable(data, fact, PORT_FIELDS)
    return Entry(fact, None, owner_of(data))


def _completed(index: Index, entry: Entry[Port, None]) -> Port:
    subports = filter(None, (index.find(PORT, key) for key in entry.fact.get("subport_ids", ())))
    others = {each.fact["id"]: each.fact for each in subports}
    return _joined(entry.fact, *index.derived(_networks_and_groups), others)


def _networks_and_groups(index: Index) -> tuple[dict[str, Network], dict[str, SecurityGroup]]:
    return (
        {key: entry.fact for key, entry in index.of(NETWORK).items()},
        {key: entry.fact for key, entry in index.of(SECURITY_GROUP).items()},
    )


def _lets_see(index: Index, entry: Entry[Port, None], caller: Caller) -> bool:
    """The owner of a network sees every port on it."""
    networks = (index.find(NETWORK, key) for key in network_ids_of(entry.fact))
    return is_owner(index, entry, caller) or any(
        each and each.owner and each.owner == caller.project_id for each in networks
    )


def _device(port: Entry[Port, None]) -> Iterable[str]:
    return [port.fact.get("device_id", "")]


def _network(port: Entry[Port, None]) -> Iterable[str]:
    return network_ids_of(port.fact)


def _groups(port: Entry[Port, None]) -> Iterable[str]:
    return group_ids_of(port.fact)


def _unknown_fields(port: Entry[Port, None]) -> Iterable[str]:
    return port.unknown


def _has_trunk(port: Entry[Port, None]) -> Iterable[str]:
    return [""] * ("trunk_id" in port.fact)


PORT_TABLE = Table(
    key="ports",
    kind=PORT,
    order=10,
    wrapper="port",
    signatures=("network_id,mac_address", "network_id,device_id", "MAC Address"),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    full_form="`openstack port show` or Neutron's GET /v2.0/ports",
    lets_see=_lets_see,
    complete=_completed,
    is_optional=True,
    searched_by=(folded_id, _device, _network, _groups, _unknown_fields, _has_trunk),
)


def trunk_parents(index: Index) -> list[Port]:
    return [entry.fact for entry in index.of(PORT).where(_has_trunk, "")]


@stored(PORTS)
def _stored_search(index: Index, key: str, _: Caller) -> Found[Port] | Gap:
    field = searched_for(key)[0]
    if not index.has_list(PORT):
        return no_list(PORT)
    if index.of(PORT).ids(_unknown_fields, "network" if field == "network_id" else field):
        return not_given(f"the {field} of each port")
    groupings = {"device_id": _device, "network_id": _network, "security_groups": _groups}
    return found(entry.fact for entry in entries_for(index, PORT, key, groupings))


@stored(SERVER_PORTS)
def _stored_of_server(index: Index, server_id: str, _: Caller) -> Ports | Gap | None:
    server = index.find(SERVER, server_id)
    return _ports_of(index, server) if server else None


def _ports_of(index: Index, server: ServerEntry) -> Ports | Gap:
    """The listed ports of a server, or else those that its own description implies."""
    if entries := index.of(PORT).where(_device, server.fact["id"]):
        return {"ports": [_completed(index, entry) for entry in entries]}
    network_names, group_names = server.details.network_names, server.details.group_names
    if network_names is None:
        if "networks" in server.unknown and index.derived(_lists_every_port):
            return {"ports": []}
        return not_given(f"the ports of server {server.fact['id']}")
    port: Port = {"id": "", "project_id": server.owner}
    if group_names is not None:
        port["security_groups"] = [
            named_group(index, name, server.owner) or {"id": "", "name": name}
            for name in group_names
        ]
    if group_names and not network_names:
        return {"ports": [port]}
    networks = [named_network(index, name, server.owner) for name in network_names]
    return {"ports": [port | {"network": network} for network in networks]}


def _lists_every_port(index: Index) -> bool:
    """Whether a server that no listed port belongs to can be taken to have none."""
    is_partial = index.of(PORT).ids(_unknown_fields, "device_id")
    return index.has_list(PORT) and not is_partial
