"""Neutron's networks."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.forms import Converted, Sources, cells, listed, renamed, same_keys
from webhook.resources.base.index import Index, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, as_caller, live
from webhook.resources.base.neutron import (
    Found,
    entries_for,
    export_neutron_list,
    found,
    live_search,
)
from webhook.resources.base.stored import Loading, Table, owner_of, stored
from webhook.resources.rbac_policy import Sharing, is_owned_or_shared, shared_with


class Network(TypedDict, total=False):
    id: Required[str]
    name: str
    external: bool
    port_security_enabled: bool
    admin_state_up: bool
    project_id: str  # only in the answer to a search


class Networks(TypedDict):
    """Those that Nova picks from when a call names none."""

    networks: list[Network]


NETWORK = Lookup[Network]("network", "network", "networks")
# By the project's id.
PROJECT_NETWORKS = Lookup[Networks]("project-networks", "project's networks", "networks")
NETWORKS = Lookup[Found[Network]]("networks", "networks", "networks")  # searched by id

EXTERNAL = "router:external"


def read_network(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Network:
    """A network as Neutron shows it. It lacks the flags that are not shown."""
    fact: Network = {"id": fields.identifier(data), "name": fields.name(data, redaction)}
    if data.get(EXTERNAL) is not None:
        fact["external"] = fields.switch(data, EXTERNAL)
    for key in ("port_security_enabled", "admin_state_up"):
        if data.get(key) is not None:
            fact[key] = fields.switch(data, key)
    return fact


# In a live cloud

_USUAL = {"port_security_enabled": True}  # in a Neutron without the extension that shows it
NETWORK_API = ApiResource(
    "network",
    "networks",
    "network",
    lambda data, redaction: read_network(_USUAL | data, redaction),
    required=("name",),
    kept=(
        *("id", "name", "project_id", "shared", "subnets", EXTERNAL),
        *("port_security_enabled", "admin_state_up"),
    ),
)
_FETCH = live(NETWORK, NETWORK_API, early=True)(as_caller)
_SEARCH = live_search(
    NETWORKS,
    replace(
        NETWORK_API,
        read=lambda data, how: NETWORK_API.read(data, how) | {"project_id": owner_of(data)},
    ),
)


@live(PROJECT_NETWORKS, NETWORK_API, "The networks of project {}")
async def _fetch_of_project(query: Query[Network]) -> Networks:
    own, shared = await asyncio.gather(
        query.list_as_caller({"tenant_id": query.key, "shared": "False"}),
        query.list_as_caller({"shared": "True"}),
    )
    return Networks(networks=query.read_all(own + shared))


@exporter(order=71)
async def _export(export: Export) -> None:
    await export_neutron_list(export, NETWORK, NETWORK_API, usual=_USUAL)


# In an inventory

_EVERY_PROJECT = None
_FLAG_SOURCES: Sources = {
    "external": {EXTERNAL},
    **same_keys("port_security_enabled", "admin_state_up"),
}
_NETWORK_SOURCES: Sources = {**same_keys("name", "project_id", "shared"), **_FLAG_SOURCES}
_NETWORK_COLUMNS = {
    "Project": "project_id",
    "State": "admin_state_up",
    "Shared": "shared",
    "Router Type": EXTERNAL,
}
_SDK_NETWORK_KEYS = {
    "is_router_external": EXTERNAL,
    "is_shared": "shared",
    "is_port_security_enabled": "port_security_enabled",
    "is_admin_state_up": "admin_state_up",
}
_HANDWRITTEN_NETWORK = {EXTERNAL: False, "port_security_enabled": True, "admin_state_up": True}
# The client's words for true and false. Old releases print them even in JSON.
_WORDS = {"External": True, "Internal": False, "UP": True, "DOWN": False}


def _object(item: Json) -> Converted:
    data = _as_flags(renamed(item, _SDK_NETWORK_KEYS | {"external": EXTERNAL}))
    if {"subnets", "subnet_ids"}.isdisjoint(item):
        return _HANDWRITTEN_NETWORK | data, ()
    return listed(_FLAG_SOURCES, {key: value for key, value in data.items() if value is not None})


def _row(row: Json) -> Converted:
    return listed(_NETWORK_SOURCES, _as_flags(cells(row, _NETWORK_COLUMNS)))


def _as_flags(data: Json) -> Json:
    for key in (EXTERNAL, "admin_state_up"):
        if isinstance(word := data.get(key), str):
            data[key] = _WORDS.get(word, word)
    return data


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Network, Sharing]:
    fact = read_network(data, loading.redaction)
    return Entry(fact, Sharing(fields.switch(data, "shared")), owner_of(data))


def _lets_see(index: Index, entry: Entry[Network, Sharing], caller: Caller) -> bool:
    return is_owned_or_shared(index, entry, caller) or bool(entry.fact.get("external"))


NETWORK_TABLE = Table(
    key="networks",
    kind=NETWORK,
    order=9,
    wrapper="network",
    signatures=("subnets", "subnet_ids", EXTERNAL, "Subnets"),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    full_form="`openstack network show` or Neutron's GET /v2.0/networks",
    lets_see=_lets_see,
    is_optional=True,
)


@stored(NETWORKS)
def _stored_search(index: Index, key: str, _: Caller) -> Found[Network] | Gap:
    if not index.has_list(NETWORK):
        return no_list(NETWORK)
    entries = entries_for(index, NETWORK, key, {})
    return found(entry.fact | {"project_id": entry.owner} for entry in entries)


@stored(PROJECT_NETWORKS)
def _stored_of_project(index: Index, project_id: str, _: Caller) -> Networks | Gap:
    if not index.has_list(NETWORK):
        return no_list(NETWORK)
    if (usable := index.derived(_usable_networks)) is None:
        return not_given("each network's project, and whether it is shared")
    networks = [*usable.get(project_id, ()), *usable.get(_EVERY_PROJECT, ())]
    return {"networks": sorted(networks, key=lambda network: network["id"])}


def named_network(index: Index, name: str, project_id: str) -> Network:
    by_name = index.derived(_networks_by_name)
    found = [*by_name.get((project_id, name), ()), *by_name.get((_EVERY_PROJECT, name), ())]
    return found[0] if len(found) == 1 else {"id": "", "name": name}


def _networks_by_name(index: Index) -> Mapping[tuple[str | None, str], list[Network]]:
    """By the project that sees them, and name."""
    networks = defaultdict(list)
    for entry in index.of(NETWORK).values():
        is_public = _lets_see(index, entry, Caller())
        seen_by = [_EVERY_PROJECT] if is_public else _users(index, entry)
        for project_id in seen_by:
            networks[project_id, entry.fact.get("name", "")].append(entry.fact)
    return networks


def _usable_networks(index: Index) -> Mapping[str | None, list[Network]] | None:
    """By the project whose boots Nova may put on them. None if a listing does not tell."""
    networks: dict[str | None, list[Network]] = defaultdict(list)
    for entry in index.of(NETWORK).values():
        if "shared" in entry.unknown or "project_id" in entry.unknown:
            return None
        for project_id in _users(index, entry):
            networks[project_id].append(entry.fact)
    return networks


def _users(index: Index, network: Entry[Network, Sharing]) -> Collection[str | None]:
    granted = shared_with(index, network)
    is_unowned = not (network.owner or network.fact.get("external"))
    if is_unowned or "*" in granted:
        return [_EVERY_PROJECT]
    return {network.owner, *granted} - {""}
