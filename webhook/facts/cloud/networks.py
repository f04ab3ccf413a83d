"""Neutron's networks, ports and security groups, found as Nova finds them."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence

from webhook import resources
from webhook.calls import Redaction
from webhook.facts.cloud.endpoints import MAX_ID_CHARS, UUID, canonical_id
from webhook.facts.cloud.query import Fetched, Query
from webhook.model import Json
from webhook.model.resources import (
    Network,
    Networks,
    Port,
    Ports,
    ResourceT,
    SecurityGroup,
    without,
)

IDS_AT_ONCE = 100  # in one query, which makes its URL about 4 KB long

_GROUP_FIELDS = ("id", "name")  # without them, Neutron also sends every rule of every group


def bare_port(data: Json, _: Redaction) -> Port:
    """A port as far as its own description tells."""
    return resources.port(resources.port_links(data), {}, {})


async def project_networks(query: Query[Network]) -> Fetched:
    own, shared = await asyncio.gather(
        query.list_as_caller({"tenant_id": query.key, "shared": "False"}),
        query.list_as_caller({"shared": "True"}),
    )
    return Networks(networks=query.read_all(own + shared))


async def security_group(query: Query[SecurityGroup]) -> Fetched:
    """By id among all that the caller may see, or else by name in the caller's project."""
    if len(query.key) > MAX_ID_CHARS:  # which is also the longest name
        return None
    groups = []
    if UUID.match(query.key):
        groups = await query.list_as_caller({"id": query.key, "fields": _GROUP_FIELDS})
    if not groups:
        project_id = query.identity.caller.project_id
        in_project = {"tenant_id": project_id} if project_id else {}
        by_name = {"name": query.key, "fields": _GROUP_FIELDS, **in_project}
        groups = await query.list_as_caller(by_name)
    return next(iter(query.read_all(groups)), None)


async def port(query: Query[Port]) -> Fetched:
    shown = await query.show_as_caller()
    return None if shown is None else (await _complete(query, [shown]))[0]


async def server_ports(query: Query[Port]) -> Fetched:
    if not query.key:  # Neutron would list every port that is on no server
        return None
    await query.services.require_admin("list other projects' ports")
    filters = {"device_id": canonical_id(query.key)}
    shown = await query.services.listing("network", "ports", "ports", filters)
    return Ports(ports=await _complete(query, shown))


async def _complete(query: Query[Port], shown: list[Json]) -> list[Port]:
    """The ports in order of id, each with its network and groups."""
    query.api.require(shown, query.recipe.required)
    with query.api.reading("a port"):
        links = [resources.port_links(each) for each in shown]
    network_ids = [each.network_id for each in links if each.network_id]
    group_ids = [key for each in links for key in each.group_ids]
    networks, groups = await asyncio.gather(
        _by_id(query, "networks", network_ids, resources.network),
        _by_id(query, "security-groups", group_ids, resources.security_group, _GROUP_FIELDS),
    )
    ports = {}
    for data, its_links in zip(shown, links, strict=True):
        fact = resources.port(its_links, networks, groups)
        is_hidden = data.get("security_groups") is None
        ports[fact["id"]] = without(fact, ["security_groups"]) if is_hidden else fact
    return [ports[key] for key in sorted(ports)]


async def _by_id(
    query: Query[Port],
    path: str,
    ids: Iterable[str],
    read: Callable[[Json, Redaction], ResourceT],
    fields: Sequence[str] = (),
) -> Mapping[str, ResourceT]:
    """Those of these networks or groups that the service account sees."""
    wanted, facts = sorted(set(ids)), []
    for start in range(0, len(wanted), IDS_AT_ONCE):
        filters = {"id": wanted[start : start + IDS_AT_ONCE], "fields": fields}
        shown = await query.services.listing("network", path, path.replace("-", "_"), filters)
        with query.api.reading(path):
            query.api.require(shown, ["name"])
            facts += [read(each, query.redaction) for each in shown]
    return {fact["id"]: fact for fact in facts}
