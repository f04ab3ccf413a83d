"""The names that a project's servers have taken."""

import asyncio
import re
from typing import NotRequired, TypedDict

from webhook.model import Caller, Gap
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import QueryFilters
from webhook.resources.base.ids import MAX_ID_CHARS
from webhook.resources.base.index import Index
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.host import require_every_cell_once
from webhook.resources.server import GONE, SERVER, Server, base_names
from webhook.resources.server.entries import project_and_base_name, why_incomplete
from webhook.resources.server.lists import RECENT_SECONDS, Page, ServerLists, deleted_since
from webhook.resources.server.live import SERVER_API


class NamedServer(TypedDict):
    id: str
    name: str


class NamedServers(TypedDict):
    """A project's servers called NAME or NAME-<digits>, as a boot of several names them."""

    servers: list[NamedServer]
    # Only a live cloud gives those that were deleted lately. A pending boot may have made one.
    deleted: NotRequired[list[NamedServer]]


SERVER_NAME = Lookup[NamedServers]("server-name", "server name", "servers")  # by PROJECT_ID/NAME

# Characters that stand for themselves in the regular expressions of every database.
_LITERAL = re.compile(r"[A-Za-z0-9_-]+")


@live(SERVER_NAME, SERVER_API, "The names of servers")
async def _fetch(query: Query[Server]) -> NamedServers:
    """Nova's filter is a regular expression, so it gets only the name's longest plain part."""
    project_id, _, name = query.key.partition("/")
    part = max(_LITERAL.findall(name), key=len, default="")[:MAX_ID_CHARS]
    if not project_id:  # a token with no project
        return NamedServers(servers=[], deleted=[])
    lists, filters = ServerLists(query, project_id), {"name": part} if part else {}
    there, deleted, _ = await asyncio.gather(
        _listed(lists, filters, name),
        _listed(lists, {**deleted_since(lists.now() - RECENT_SECONDS), **filters}, name),
        require_every_cell_once(query),
    )
    ids = {each["id"] for each in there}  # one that was deleted between the two answers is in both
    gone = [each for each in deleted if each["status"] in GONE and each["id"] not in ids]
    return NamedServers(servers=_called(name, there), deleted=_called(name, gone))


async def _listed(lists: ServerLists, filters: QueryFilters, name: str) -> list[Server]:
    """In order of id. Most names are free, and a brief list shows that sooner than details do."""
    pages: list[Page] = []
    if any(name in base_names(each) for each in await lists.names(filters)):
        await lists.each_page(filters, pages.append)
    found = {each.server["id"]: each.server for page in pages for each in page.own}
    return [found[key] for key in sorted(found)]


def _called(name: str, servers: list[Server]) -> list[NamedServer]:
    return [
        NamedServer(id=each["id"], name=each["name"])
        for each in servers
        if name in base_names(each["name"])
    ]


@stored(SERVER_NAME)
def _stored(index: Index, key: str, _: Caller) -> NamedServers | Gap:
    project_id, _slash, name = key.partition("/")
    if gap := why_incomplete(index, project_id):
        return gap
    found = index.of(SERVER).where(project_and_base_name, f"{project_id}/{name}")
    return {"servers": [{"id": each.fact["id"], "name": each.fact["name"]} for each in found]}
