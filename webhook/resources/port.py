"""Neutron's ports, each with its network and security groups."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Required, TypedDict

from webhook.bodies.redaction import Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup, ResourceT, without
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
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
from webhook.resources.base.index import Index, folded_id, not_given
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.neutron import export_neutron_list
from webhook.resources.base.stored import Loading, Table, is_owner, owner_of, stored
from webhook.resources.network import NETWORK, Network, named_network, read_network
from webhook.resources.security_group import (
    GROUP_FIELDS,
    SECURITY_GROUP,
    SecurityGroup,
    named_group,
    read_security_group,
)
from webhook.resources.server import SERVER
from webhook.resources.server.entries import ServerEntry


class Port(TypedDict, total=False):
    id: Required[str]  # "" if it is known only from what its server shows
    network: Network
    security_groups: list[SecurityGroup]


class Ports(TypedDict):
    ports: list[Port]


PORT = Lookup[Port]("port", "port", "ports")
SERVER_PORTS = Lookup[Ports]("server-ports", "server's ports", "ports")  # by the server's id


class PortLinks(NamedTuple):
    """A port as Neutron shows it: it only has the ids of what it belongs to."""

    id: str
    device_id: str
    network_id: str
    group_ids: tuple[str, ...]


def port_links(data: Json) -> PortLinks:
    """From a port as Neutron shows it."""
    return PortLinks(
        fields.identifier(data),
        fields.text(data, "device_id"),
        fields.text(data, "network_id"),
        tuple(fields.texts(data, "security_groups")),
    )


def joined_port(
    links: PortLinks, networks: Mapping[str, Network], groups: Mapping[str, SecurityGroup]
) -> Port:
    """A port with its network and groups, which are given by id.

    Of a network that is not given, only the id is known. If a group is not given, the port lacks
    `security_groups`.
    """
    fact: Port = {"id": links.id}
    if links.network_id:
        fact["network"] = networks.get(links.network_id, {"id": links.network_id})
    if all(key in groups for key in links.group_ids):
        fact["security_groups"] = [groups[key] for key in links.group_ids]
    return fact


# In a live cloud

IDS_AT_ONCE = 100  # in one query, which makes its URL about 4 KB long

_API = ApiResource(
    "network",
    "ports",
    "port",
    lambda data, _: joined_port(port_links(data), {}, {}),
    required=("network_id",),
    kept=("id", "name", "project_id", "device_id", "network_id", "security_groups"),
)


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
    """The ports in order of id, each with its network and groups."""
    query.api.require(shown, query.resource.required)
    with query.api.reading("a port"):
        links = [port_links(each) for each in shown]
    network_ids = [each.network_id for each in links if each.network_id]
    group_ids = [key for each in links for key in each.group_ids]
    networks, groups = await asyncio.gather(
        _by_id(query, "networks", network_ids, read_network),
        _by_id(query, "security-groups", group_ids, read_security_group, GROUP_FIELDS),
    )
    ports = {}
    for data, its_links in zip(shown, links, strict=True):
        fact = joined_port(its_links, networks, groups)
        is_hidden = data.get("security_groups") is None
        ports[fact["id"]] = without(fact, ["security_groups"]) if is_hidden else fact
    return [ports[key] for key in sorted(ports)]


async def _by_id(
    query: Query[Port],
    path: str,
    ids: Iterable[str],
    read: Callable[[Json, Redaction], ResourceT],
    keys: Sequence[str] = (),
) -> Mapping[str, ResourceT]:
    """Those of these networks or groups that the service account sees."""
    wanted, facts = sorted(set(ids)), []
    for start in range(0, len(wanted), IDS_AT_ONCE):
        filters = {"id": wanted[start : start + IDS_AT_ONCE], "fields": keys}
        shown = await query.services.listing("network", path, path.replace("-", "_"), filters)
        with query.api.reading(path):
            query.api.require(shown, ["name"])
            facts += [read(each, query.redaction) for each in shown]
    return {fact["id"]: fact for fact in facts}


@exporter(order=70)  # before networks and groups, so that those hold all that the ports refer to
async def _export(export: Export) -> None:
    await export_neutron_list(export, PORT, _API)


# In an inventory

_SOURCES: Sources = {**same_keys("device_id", "security_groups"), "network": {"network_id"}}
_COLUMNS = {"Security Groups": "security_groups", "Device ID": "device_id"}


def _object(item: Json) -> Converted:
    data = renamed(item, {"security_group_ids": "security_groups"})
    split_list(data, "security_groups")
    return data, ()


def _row(row: Json) -> Converted:
    return listed(_SOURCES, _object(cells(row, _COLUMNS))[0])


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Port, PortLinks]:
    links = port_links(data)
    return Entry({"id": links.id}, links, owner_of(data))  # the rest comes from other entries


def _completed(index: Index, entry: Entry[Port, PortLinks]) -> Port:
    return without(joined_port(entry.details, *index.derived(_networks_and_groups)), entry.unknown)


def _networks_and_groups(index: Index) -> tuple[dict[str, Network], dict[str, SecurityGroup]]:
    return (
        {key: entry.fact for key, entry in index.of(NETWORK).items()},
        {key: entry.fact for key, entry in index.of(SECURITY_GROUP).items()},
    )


def _lets_see(index: Index, entry: Entry[Port, PortLinks], caller: Caller) -> bool:
    """The owner of a network sees every port on it."""
    if is_owner(index, entry, caller):
        return True
    network = index.find(NETWORK, entry.details.network_id)
    return bool(network and network.owner and network.owner == caller.project_id)


def _device(port: Entry[Port, PortLinks]) -> Iterable[str]:
    return [port.details.device_id]


def _lacks_device(port: Entry[Port, PortLinks]) -> Iterable[str]:
    return [""] * ("device_id" in port.unknown)


_PORTS = Table(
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
    searched_by=(folded_id, _device, _lacks_device),
)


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
    port: Port = {"id": ""}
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
    is_partial = index.of(PORT).ids(_lacks_device, "")
    return index.has_list(PORT) and not is_partial
