"""How a live cloud answers a kind of lookup, and the requests that one lookup can make.

The caller's token decides whether a resource exists. The service account then adds what a policy
hid from the caller. A field that stays unknown is left out of the fact, so it is unavailable.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Coroutine, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from webhook.bodies.redaction import Redaction
from webhook.model import Caller, Fact, Json
from webhook.model.resources import FactT, Kind, Lookup, ResourceT
from webhook.resources.base.cloud import (
    AccountLogin,
    CloudClient,
    Headers,
    QueryFilters,
    ServiceClient,
)
from webhook.resources.base.ids import is_addressable, item_url, normalized_id
from webhook.resources.base.replies import Replies

if TYPE_CHECKING:
    from yarl import URL


_Shown = TypeVar("_Shown", bound=Fact)


@dataclass(frozen=True)
class ApiResource(Generic[_Shown]):
    """Where an API shows one kind of thing."""

    service: str  # the service type in the catalog
    path: str
    wrapper: str  # the key around one item in the service's reply
    read: Callable[[Json, Redaction], _Shown]
    required: tuple[str, ...]  # a reply without these keys is an error
    kept: tuple[str, ...] = ()  # the keys that `inventory` writes; with none, it writes them all
    # If users choose ids, one may be "detail" or "..", which a URL cannot name. Such a thing is
    # searched for in the detailed list, with these filters.
    filters_for_odd_ids: QueryFilters | None = None


class Live(NamedTuple):
    kind: Kind
    resource: ApiResource[Any]
    fetch: Callable[[Query[Any]], Awaitable[Fact | None]]  # None if there is no such thing
    failure: str  # how the message of a failed lookup begins; {} stands for the key
    is_early: bool


class InventoryOnly(NamedTuple):
    """Declares lookups that no cloud answers, with the reason that a caller is given."""

    kinds: Collection[Kind]
    reason: str


def live(
    kind: Lookup[FactT], resource: ApiResource[_Shown], subject: str = "", *, early: bool = False
) -> Callable[[Callable[[Query[_Shown]], Awaitable[FactT | None]]], Live]:
    """Declare the function that answers a lookup from a cloud.

    `subject` is what the message of a failure says could not be looked up. An `early` lookup may
    start while the token is still being checked. It must be about one thing that the call names,
    and must not depend on who the caller is.
    """
    failure = f"{subject or f'The {kind.noun} {{}}'} could not be looked up"
    return lambda fetch: Live(kind, resource, fetch, failure, early)


@dataclass(frozen=True)
class Query(Generic[_Shown]):
    """One lookup for one caller.

    Its coroutines raise CloudError. That is a RefusedError only if the caller's token was refused.
    """

    resource: ApiResource[_Shown]
    key: str
    token: str = field(repr=False)
    caller: Caller
    needs_service_token: bool
    services: CloudClient
    redaction: Redaction
    replies: Replies
    # Call it for each page of a list that may be long, so that the request goes on waiting.
    on_page: Callable[[], None] = lambda: None

    @property
    def api(self) -> ServiceClient:
        return self.services.apis[self.resource.service]

    @property
    def login(self) -> AccountLogin:
        return self.services.login

    async def caller_headers(self) -> Headers:
        headers = {"X-Auth-Token": self.token}
        if self.needs_service_token:
            headers["X-Service-Token"] = (await self.login.grant()).token
        return headers

    async def show_as_caller(self) -> Json:
        """The resource as the API shows it to the caller, or None."""
        root = await self.login.url(self.resource.service, self.caller.project_id)
        headers = await self.caller_headers()
        data = await self._show_once(tuple(headers.items()), lambda: self._show(root, headers))
        if data is not None:
            self.api.require([data], self.resource.required)
        return data

    async def show_as_service(self) -> Json:
        """The resource as the API shows it to the service account, or None."""
        root = await self.login.url(self.resource.service)
        show = partial(self._show, root)
        return await self._show_once("service", lambda: self.login.ask(show))

    async def list_as_service(self, url: URL, key: str) -> list[Json]:
        """The first page of the list that is under `key` in the reply."""
        page = await self.login.ask(lambda headers: self.api.get(url, headers))
        return self.api.items(page, key)

    async def show_in_any_project(self) -> Json:
        """The resource, whoever owns it. None only if there is no such thing."""
        data = await self.show_as_service()
        if data is None:
            await self.services.require_admin(f"see other projects' {self.resource.path}")
        else:
            self.api.require([data], self.resource.required)
        return data

    async def list_as_caller(self, filters: QueryFilters) -> list[Json]:
        """Every page of the resource's list."""
        root = await self.login.url(self.resource.service, self.caller.project_id)
        url = (root / self.resource.path).with_query(filters)
        return await self.api.listing(url, await self.caller_headers(), f"{self.resource.wrapper}s")

    def read(self, data: Json) -> _Shown:
        with self.api.reading(self.key):
            return self.resource.read(data, self.redaction)

    def read_all(self: Query[ResourceT], listed: list[Json]) -> list[ResourceT]:
        """In order of id, and each once: pages can overlap while a list changes."""
        self.api.require(listed, self.resource.required)
        facts = {fact["id"]: fact for fact in map(self.read, listed)}
        return [facts[key] for key in sorted(facts)]

    async def _show_once(
        self, who: Hashable, show: Callable[[], Coroutine[Any, Any, Json]]
    ) -> Json:
        """Each lookup gets a copy, to which it may add keys."""
        asked = who, self.resource.service, self.resource.path, self.key
        data = await self.replies.once(asked, show)
        return None if data is None else dict(data)

    async def _show(self, root: URL, headers: Headers) -> Json:
        resource, key = self.resource, self.key
        if resource.filters_for_odd_ids is not None and key in (".", "..", "detail", "summary"):
            url = (root / resource.path / "detail").with_query(resource.filters_for_odd_ids)
            listed = await self.api.listing(url, headers, resource.path)
            return next((each for each in listed if each.get("id") == key), None)
        if not is_addressable(key):
            return None
        url = item_url(root / resource.path, key)
        data = await self.api.get(url, headers, resource.wrapper)
        if data is not None and normalized_id(data.get("id")) != normalized_id(key):
            raise self.api.nonsense(f"GET {url}: the answer is about something else")
        return data


async def as_caller(query: Query[_Shown]) -> _Shown | None:
    """The answer for a thing that needs no more than one request, with the caller's token."""
    data = await query.show_as_caller()
    return None if data is None else query.read(data)


async def in_any_project(query: Query[_Shown]) -> _Shown | None:
    """As `as_caller`, but with the service account's token."""
    data = await query.show_in_any_project()
    return None if data is None else query.read(data)
