"""How the `inventory` command reads a kind of resource from a cloud."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from webhook.bodies.redaction import Redaction
from webhook.bodies.values import JSON_PROPERTIES, clean_text, mask_json_text
from webhook.model import Json
from webhook.model.resources import Kind
from webhook.resources.base.cloud import (
    CloudClient,
    CloudError,
    Headers,
    NotInCatalogError,
    RefusedError,
    TruncatedError,
)
from webhook.resources.base.live import ApiResource

_T = TypeVar("_T")

AT_ONCE = 8  # requests about single things
EVERY_PROJECT = {"all_tenants": "1"}

_DROPPED = frozenset({"links", "self", "file", "schema", "direct_url", "locations"})


class Exporter(NamedTuple):
    write: Callable[["Export"], Awaitable[None]]
    order: int


def exporter(order: int = 100) -> Callable[[Callable[["Export"], Awaitable[None]]], Exporter]:
    """Declare a function that adds to `Export.data`. They run one by one, lowest `order` first."""
    return lambda write: Exporter(write, order)


class Export:
    """An inventory file in the making."""

    def __init__(self, services: CloudClient, redaction: Redaction) -> None:
        self.data: dict[str, Json] = {}
        self.notes: list[str] = []  # a sentence for each part that could not be seen
        self.incomplete: dict[str, str] = {}  # by the key of a list: why it may lack something
        self.has_down_cell = False
        self.services = services
        self.login = services.login
        self._redaction = redaction

    def lacks(self, note: str, *keys: str) -> None:
        """Say that these lists may lack something. The file keeps the first reason for each."""
        if note not in self.notes:
            self.notes.append(note)
        for key in keys:
            self.incomplete.setdefault(key, note)

    async def add_list(
        self,
        kind: Kind,
        resource: ApiResource[Any],
        path: str,
        queries: Sequence[Mapping[str, str]],
        keep: Callable[[Json], Json] | None = None,
    ) -> list[Json]:
        """Add and return all that these queries list. Only Nova must be in the catalog."""
        api, key = self.services.apis[resource.service], kind.collection
        self.data[key] = listed = list[Json]()
        try:
            url = await self.login.url(resource.service) / path
        except NotInCatalogError as error:
            if resource.service == "compute":
                raise
            self.lacks(f"There are no {key}: {error}.", key)
            return listed
        found: dict[str, Json] = {}
        kept = keep or partial(self.keep, kind, resource)

        async def collect(query: Mapping[str, str], headers: Headers) -> None:
            try:
                async for page in api.pages(url.with_query(query), headers, key):
                    found.update((item["id"], item) for item in map(kept, page))
            except RefusedError as error:
                if error.status != 403 or "all_tenants" not in query:
                    raise
                self.lacks(f"Only the {key} of the account's project are listed.", key)
                await collect({k: v for k, v in query.items() if k != "all_tenants"}, headers)

        for query in queries:
            await self.login.ask(partial(collect, query))
        listed += (found[item_id] for item_id in sorted(found))
        return listed

    async def add_unless_refused(
        self, kind: Kind, read: Callable[[Headers], Awaitable[list[Json]]]
    ) -> None:
        """Add a list. One that the account may not read is left out, and so is unknown."""

        async def attempt(headers: Headers) -> None:
            try:
                found = {item["id"]: item for item in await read(headers)}
            except RefusedError as error:
                if error.status != 403:
                    raise
                self.lacks(f"{error.service} hides the list of {kind.noun}s.", kind.collection)
            except TruncatedError as error:
                self.lacks(f"There are no {kind.noun}s: {error}.", kind.collection)
            else:
                self.data[kind.collection] = [found[key] for key in sorted(found)]

        await self.login.ask(attempt)

    async def or_note(self, what: str, request: Awaitable[_T], *keys: str) -> _T | None:
        """The result, or else None and a note that says why. The lists `keys` then lack it."""
        try:
            return await request
        except CloudError as error:
            self.lacks(f"The {what} are left out: {error}.", *keys)
            return None

    async def for_each(
        self, ask: Callable[[Json, Headers], Awaitable[Json]], items: list[Json]
    ) -> list[Json]:
        """Make one request about each item, a few at a time."""
        answers = []
        for start in range(0, len(items), AT_ONCE):
            batch = items[start : start + AT_ONCE]
            answers += await asyncio.gather(*(self.login.ask(partial(ask, i)) for i in batch))
        return answers

    def keep(self, kind: Kind, resource: ApiResource[Any], item: Json) -> Json:
        """Only what facts are made from. An admin is also shown user data and storage addresses."""
        kept = {key: item[key] for key in resource.kept or item if key in item}
        try:
            if lacking := [field for field in resource.required if field not in kept]:
                raise ValueError(f"{kept.get('id')} has no {lacking[0]}")
            resource.read(kept, self._redaction)
            if not isinstance(kept["id"], str):
                raise ValueError("id must be a string")
        except ValueError as error:
            raise self.services.apis[resource.service].nonsense(f"a {kind}: {error}") from None
        return self.redacted({key: kept[key] for key in kept if key not in _DROPPED})

    def redacted(self, value: Json) -> Json:
        if isinstance(value, str):
            return self._redaction.mask_secrets(value)
        if isinstance(value, list):
            return [self.redacted(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self._redacted_under(key, item)
            for key, item in value.items()
            if not (key == "links" and isinstance(item, list))
        }

    def _redacted_under(self, key: str, value: Json) -> Json:
        if self._redaction.hides(key):
            return self._redaction.mask_under(key, str(value))
        if key in JSON_PROPERTIES and isinstance(value, str):
            return mask_json_text(clean_text(value), self._redaction)
        return self.redacted(value)


def sorted_rows(listed: list[Json], *keys: str) -> list[Json]:
    """Only these keys of each object, in order."""
    rows = [{key: each.get(key) for key in keys} for each in listed]
    return sorted(rows, key=lambda row: [str(value) for value in row.values()])
