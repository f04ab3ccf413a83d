"""Nova's servers, one by one or as a project's, and its server groups."""

import asyncio
import re

from webhook import resources
from webhook.facts.cloud import hosts
from webhook.facts.cloud.api import Headers
from webhook.facts.cloud.endpoints import MAX_ID_CHARS, normalized_id
from webhook.facts.cloud.query import Fetched, Query
from webhook.model import Json
from webhook.model.resources import (
    Host,
    NamedServer,
    NamedServers,
    Server,
    ServerGroup,
    without,
)
from webhook.resources.servers import ATTACHED_VOLUMES

# An admin is shown each server's user data, of up to 64 KiB. This many fit in one reply.
SERVER_PAGE = {"limit": "200"}

_ZONE = "OS-EXT-AZ:availability_zone"
# Characters that stand for themselves in the regular expressions of every database.
_LITERAL = re.compile(r"[A-Za-z0-9_-]+")


async def server(query: Query[Server]) -> Fetched:
    shown = await query.show_as_caller()
    if shown is None:
        return None
    flavor = shown.get("flavor")
    lacks_specs = isinstance(flavor, dict) and "vcpus" in flavor and "extra_specs" not in flavor
    if lacks_specs or _ZONE not in shown or ATTACHED_VOLUMES not in shown:
        shown |= await query.services.try_hidden("server-attributes", query.show_as_service()) or {}
    return read_server(query, shown)


async def server_attributes(query: Query[Server]) -> Fetched:
    shown = await query.show_in_any_project()
    return None if shown is None else read_server(query, shown)


def read_server(query: Query[Server], shown: Json) -> Server:
    """The server, without the fields that the reader takes to be empty when they are hidden."""
    fact = query.read(shown)
    # Before microversion 2.96, a server that is on no host does not show the zone it is pinned to.
    if not fact["availability_zone"] and not shown.keys() >= {_ZONE, "pinned_availability_zone"}:
        fact = without(fact, ["availability_zone"])
    if ATTACHED_VOLUMES not in shown:
        fact = without(fact, ["volume_ids", "deleted_volume_ids", "volume_backed"])
    return fact


async def usage(query: Query[Server]) -> Fetched:
    servers = await _servers_of(query, query.key)
    return resources.usage((server.get("flavor"), 1) for server in servers)


async def named_servers(query: Query[Server]) -> Fetched:
    """Nova's filter is a regular expression, so it gets only the name's longest plain part."""
    project_id, _, name = query.key.partition("/")
    part = max(_LITERAL.findall(name), key=len, default="")[:MAX_ID_CHARS]
    listed = await _servers_of(query, project_id, **({"name": part} if part else {}))
    found = [
        NamedServer(id=each["id"], name=each["name"])
        for each in listed
        if name in resources.base_names(each["name"])
    ]
    return NamedServers(servers=found)


async def _servers_of(query: Query[Server], project_id: str, **filters: str) -> list[Server]:
    if not project_id:  # a token with no project
        return []
    listed, _ = await asyncio.gather(
        _list_servers(query, {"all_tenants": "1", "tenant_id": project_id, **filters}),
        hosts.require_every_cell(query.services),
    )
    # Nova ignores `tenant_id` if its policy allows the account only the common filters.
    wanted = normalized_id(project_id)
    return [each for each in listed if normalized_id(each["project_id"]) == wanted]


async def _list_servers(query: Query[Server], filters: dict[str, str]) -> list[Server]:
    """Each page becomes facts as it arrives, so that no more than one is held in memory."""
    url = (await query.login.url("compute") / "servers/detail").with_query(SERVER_PAGE | filters)

    async def read(headers: Headers) -> list[Server]:
        facts = {
            fact["id"]: fact
            async for page in query.api.pages(url, headers, "servers")
            for fact in query.read_all(page)
        }
        return [facts[key] for key in sorted(facts)]

    return await query.login.ask(read)


async def host(query: Query[Server]) -> Fetched:
    zone = await hosts.zone_of(query.services, query.key)
    return None if zone is None else Host(availability_zone=zone)


async def every_host(query: Query[Server]) -> Fetched:
    return await hosts.every_host(query.services)


async def group_members(query: Query[ServerGroup]) -> Fetched:
    group = await query.show_as_caller()
    if group is None:
        return None
    if not isinstance(group.get("members"), list):
        raise query.api.nonsense(f"{query.key} has no list of members")
    with query.api.reading(query.key):
        return resources.group_members(group)
