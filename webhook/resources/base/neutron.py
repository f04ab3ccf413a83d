"""What Neutron's kinds have in common.

One call to Neutron can touch hundreds of ports, so each kind can be searched in bulk. A search
asks for the things of any project in which one field has any of some values.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypedDict
from urllib.parse import quote, unquote

from webhook.model import Json
from webhook.model.resources import Kind, Lookup, ResourceT
from webhook.resources.base.cloud import Headers, NotInCatalogError, QueryFilters
from webhook.resources.base.entries import Entry, Grouping
from webhook.resources.base.export import Export
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Live, Query, live

IDS_AT_ONCE = 100  # in one query, which makes its URL about 5 KB long
ONLY_SEARCHED = "A cloud is asked for such things only by a search."


class Found(TypedDict, Generic[ResourceT]):
    """The answer to a search, in order of id."""

    items: list[ResourceT]


def search_key(field: str, values: Iterable[str]) -> str:
    return f"{field}=" + ",".join(quote(each, safe="") for each in sorted(set(values)))


def searched_for(key: str) -> tuple[str, list[str]]:
    """The field and the values that `search_key` was given. A bare key is a list of ids."""
    field, _, values = key.rpartition("=")
    return field or "id", [unquote(each) for each in values.split(",")]


def found(facts: Iterable[ResourceT]) -> Found[ResourceT]:
    by_id = {fact["id"]: fact for fact in facts}
    return {"items": [by_id[key] for key in sorted(by_id)]}


# In a live cloud


def live_search(
    kind: Lookup[Found[ResourceT]], resource: ApiResource[ResourceT], extension: str = ""
) -> Live:
    """Declare a search. A cloud that lacks the `extension` has no such things."""

    async def fetch(query: Query[ResourceT]) -> Found[ResourceT]:
        return found(query.read_all(await search(query, extension) or []))

    return live(kind, resource, f"The {kind.noun}")(fetch)


async def search(query: Query[Any], extension: str = "") -> list[Json] | None:
    """What Neutron shows for the search in the query's key. None if it lacks the extension."""
    await query.services.require_admin(f"list other projects' {query.resource.path}")
    return await list_where(query, query.resource, *searched_for(query.key), extension)


async def list_where(
    query: Query[Any],
    resource: ApiResource[Any],
    field: str,
    values: Iterable[str],
    extension: str = "",
) -> list[Json] | None:
    wanted = sorted(set(values))
    parts = (wanted[start : start + IDS_AT_ONCE] for start in range(0, len(wanted), IDS_AT_ONCE))
    filters = ({field: part, "fields": resource.kept} for part in parts)

    async def page(of: QueryFilters) -> list[Json] | None:
        listed = await _listing(query, resource, of, extension)
        if len(wanted) > IDS_AT_ONCE or len(listed or ()) > IDS_AT_ONCE:
            query.on_page()
        return listed

    lists = await asyncio.gather(*map(page, filters))
    return None if None in lists else [item for each in lists for item in each or ()]


async def _listing(
    query: Query[Any], resource: ApiResource[Any], filters: QueryFilters, extension: str
) -> list[Json] | None:
    key = _list_key(resource)
    if extension:
        url = (await query.login.url("network") / resource.path).with_query(filters)
        page = await query.login.ask(lambda headers: query.api.get(url, headers))
        if page is None and extension not in await _extensions(query):
            return None
        if page and all(link.get("rel") != "next" for link in page.get(f"{key}_links", ())):
            return query.api.items(page, key)
    return await query.services.listing("network", resource.path, key, filters)


async def _extensions(asker: Query[Any] | Export) -> list[str]:
    listed = await asker.services.listing("network", "extensions", "extensions", {})
    return [each.get("alias") for each in listed]


def _list_key(resource: ApiResource[Any]) -> str:
    return resource.path.replace("-", "_")


async def export_neutron_list(
    export: Export,
    kind: Kind,
    resource: ApiResource[Any],
    *,
    extension: str = "",
    without_extension: Sequence[Json] = (),
    usual: Mapping[str, Json] = {},
) -> None:
    """`usual` gives the values that hold where Neutron lacks the extension that shows them."""

    async def read(headers: Headers) -> list[Json]:
        if extension and extension not in await _extensions(export):
            return list(without_extension)
        url = (root / resource.path).with_query(fields=resource.kept)
        listed = await export.services.apis["network"].listing(url, headers, _list_key(resource))
        return [export.keep(kind, resource, {**usual, **item}) for item in listed]

    try:
        root = await export.login.url("network")
    except NotInCatalogError as error:
        export.lacks(f"There are no networks, ports or security groups: {error}.", kind.collection)
    else:
        await export.add_unless_refused(kind, read)


# In an inventory


def entries_for(
    index: Index, kind: Lookup[ResourceT], key: str, groupings: Mapping[str, Grouping]
) -> list[Entry[ResourceT, Any]]:
    """The entries that a search finds. `groupings` has one for each field other than the id."""
    field, values = searched_for(key)
    if field == "id":
        return [entry for each in values if (entry := index.find(kind, each))]
    return [entry for each in values for entry in index.of(kind).where(groupings[field], each)]


def by_owner(entry: Entry[Any, Any]) -> Iterable[str]:
    return [entry.owner]


def among(
    facts: Iterable[ResourceT], key: str, value_of: Callable[[ResourceT, str], object]
) -> Found[ResourceT]:
    """A search through facts that have no index."""
    field, values = searched_for(key)
    wanted = set(values)
    return found(each for each in facts if value_of(each, field) in wanted)
