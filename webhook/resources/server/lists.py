"""The ways to list the servers of one project, as the service account."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from webhook.model import Json
from webhook.resources.base import fields
from webhook.resources.base.cloud import SERVER_LISTS, CloudError, Headers, QueryFilters
from webhook.resources.base.ids import item_url, normalized_id
from webhook.resources.base.live import Query
from webhook.resources.server import Server

if TYPE_CHECKING:
    from yarl import URL

# An admin is shown each server's user data, of up to 64 KiB. This many fit in one reply.
PAGE_SERVERS = 200
SERVER_PAGE = {"limit": str(PAGE_SERVERS)}
RECENT_SECONDS = 300  # well over the time for which an allowed call counts as pending


class Listed(NamedTuple):
    server: Server
    created: float  # both in seconds since 1970, by the clock of the host that wrote them
    changed: float


class Page(NamedTuple):
    own: list[Listed]
    # Those of other projects too: Nova ignores `tenant_id` if its policy allows the account only
    # the common filters.
    ids: list[str]
    has_more: bool


class ServerLists:
    """Its coroutines raise CloudError. Nova leaves out a cell that is down, and does not say so."""

    def __init__(self, query: Query[Server], project_id: str) -> None:
        self._query, self._project_id = query, project_id
        self._api = query.services.apis[SERVER_LISTS]

    def now(self) -> float:
        """By Nova's clock."""
        return self._api.now()

    async def ids(self, filters: QueryFilters) -> list[list[str]]:
        """The ids on each page. They cost Nova a sixth of what details do."""
        return await self._brief(filters, fields.identifier)

    async def names(self, filters: QueryFilters) -> set[str]:
        """As cheap as ids. They may include other projects', as the ids of a Page may."""

        def name(item: Json) -> str:
            self._api.require([item], ["name"])
            return fields.name(item, self._query.redaction)

        return {each for page in await self._brief(filters, name) for each in page}

    async def first_page(self, filters: QueryFilters) -> Page:
        """The newest servers that pass the filters."""
        url = await self._details(filters)
        reply, _ = await self._query.login.ask(lambda headers: self._api.page(url, headers))
        return self._read(self._api.items(reply, "servers"), bool(reply.get("servers_links")))

    async def each_page(
        self, filters: QueryFilters, take: Callable[[Page], object], most: float = math.inf
    ) -> None:
        """Hand over each page as it arrives, until there were at least `most` servers."""
        url = await self._details(filters)

        async def read(headers: Headers) -> None:
            count = 0
            async for items in self._api.pages(url, headers, "servers"):
                take(self._read(items, has_more=False))
                if (count := count + len(items)) >= most:
                    break

        await self._query.login.ask(read)

    async def one(self, server_id: str) -> Page:
        """Empty if there is no such server. While its cell is down, Nova fails instead."""
        url = item_url(await self._query.login.url("compute") / "servers", server_id)
        shown = await self._query.login.ask(lambda headers: self._api.get(url, headers, "server"))
        return self._read([] if shown is None else [shown], has_more=False)

    async def count(self) -> int | None:
        """How many servers Nova's own quota counts, or None if it does not tell."""
        root = await self._query.login.url("compute")
        url = (root / "limits").with_query(tenant_id=self._project_id)
        try:
            shown = await self._query.login.ask(lambda sent: self._api.get(url, sent, "limits"))
            return int(shown["absolute"]["totalInstancesUsed"])
        except (CloudError, LookupError, TypeError, ValueError):
            return None

    async def _brief(self, filters: QueryFilters, field: Callable[[Json], str]) -> list[list[str]]:
        url = await self._url("servers", filters)

        async def read(headers: Headers) -> list[list[str]]:
            pages = self._api.pages(url, headers, "servers")
            with self._api.reading("a server"):
                return [list(map(field, page)) async for page in pages]

        return await self._query.login.ask(read)

    async def _details(self, filters: QueryFilters) -> "URL":
        return await self._url("servers/detail", {**SERVER_PAGE, **filters})

    async def _url(self, path: str, filters: QueryFilters) -> "URL":
        root = await self._query.login.url("compute")
        return (root / path).with_query(all_tenants="1", tenant_id=self._project_id, **filters)

    def _read(self, items: Sequence[Json], has_more: bool) -> Page:
        self._api.require(items, self._query.resource.required)
        listed = []
        for item in items:
            with self._api.reading(f"server {item.get('id')}"):
                created, updated = (_seconds(item, key) for key in ("created", "updated"))
            listed.append(Listed(self._query.read(item), created, max(created, updated)))
        wanted = normalized_id(self._project_id)
        own = [each for each in listed if normalized_id(each.server["project_id"]) == wanted]
        return Page(own, [each.server["id"] for each in listed], has_more)


def deleted_since(time: float) -> QueryFilters:
    return {"deleted": "1", **changes_since(time)}


def changes_since(time: float) -> QueryFilters:
    return {"changes-since": timestamp(time)}


def timestamp(time: float) -> str:
    """As Nova writes times: in UTC, rounded down to the second."""
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds(server: Json, key: str) -> float:
    if not (text := fields.text(server, key)):
        return 0
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
