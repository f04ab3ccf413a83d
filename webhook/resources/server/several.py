"""Many servers in one lookup, whoever owns them."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict
from urllib.parse import quote, unquote

from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import Headers
from webhook.resources.base.index import Index
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.server import Server
from webhook.resources.server.inventory import SERVERS
from webhook.resources.server.lists import SERVER_PAGE
from webhook.resources.server.live import SERVER_API, server_as_shown


class SeveralServers(TypedDict):
    """Those of the servers that exist and are not being deleted, in order of id."""

    servers: list[Server]


SEVERAL_SERVERS = Lookup[SeveralServers]("servers", "list of servers", "servers")

_AT_ONCE = 8  # servers that Nova is asked for side by side
_TASK = "OS-EXT-STS:task_state"


def key_of(ids: Iterable[str]) -> str:
    """A port's device id is any text that a user gave it, so each id is quoted."""
    return ",".join(quote(each, safe="") for each in sorted(ids))


def _ids_in(key: str) -> list[str]:
    return [unquote(each) for each in key.split(",")]


@live(SEVERAL_SERVERS, SERVER_API, "The servers that this call affects")
async def _fetch(query: Query[Server]) -> SeveralServers:
    """Nova cannot list servers by id. So ask for a few, and list a project that several are in."""
    left, listed = set(_ids_in(query.key)), set[str]()
    found: dict[str, Server] = {}

    def keep(shown: Json) -> None:
        left.discard(shown["id"])
        if shown.get(_TASK) != "deleting":
            found[shown["id"]] = server_as_shown(query, shown)

    async def list_project(project_id: str) -> None:
        filters = SERVER_PAGE | {"all_tenants": "1", "tenant_id": project_id}
        url = (await query.login.url("compute") / "servers/detail").with_query(filters)

        async def read(headers: Headers) -> None:
            few = _AT_ONCE  # so few are cheaper to ask for one by one
            async for page in query.api.pages(url, headers, "servers"):
                query.on_page()
                wanted = [each for each in page if each.get("id") in left]
                query.api.require(wanted, SERVER_API.required)
                for each in wanted:
                    keep(each)
                few += 0 if wanted else _AT_ONCE  # the project is large, and holds few of them
                if len(left) <= few:
                    return

        await query.login.ask(read)

    while left:
        batch = sorted(left)[:_AT_ONCE]
        left.difference_update(batch)
        shows = (replace(query, key=each).show_in_any_project() for each in batch)
        servers = list(filter(None, await asyncio.gather(*shows)))
        for each in servers:
            keep(each)
        if left:
            query.on_page()
        owners = [each["tenant_id"] for each in servers]
        common = {each for each in owners if owners.count(each) > 1} - listed
        if len(left) > _AT_ONCE:
            listed |= common
            await asyncio.gather(*map(list_project, common))
    return {"servers": [found[key] for key in sorted(found)]}


@stored(SEVERAL_SERVERS)
def _stored(index: Index, key: str, caller: Caller) -> SeveralServers | Gap:
    servers = []
    for each in _ids_in(key):
        server = SERVERS.look_in_any_project(index, each, caller)
        if isinstance(server, Gap):
            return server
        if server:
            servers.append(server)
    return {"servers": servers}
