"""What defines a kind of lookup, and the requests that one lookup can make."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeAlias

from yarl import URL

from webhook.calls import Redaction
from webhook.facts.cloud.api import Api, Headers, QueryFilters
from webhook.facts.cloud.endpoints import is_addressable, item_url, normalized_id
from webhook.facts.cloud.identity import Identity
from webhook.facts.cloud.login import Login
from webhook.facts.cloud.services import Services
from webhook.model import Fact, Json
from webhook.model.resources import ResourceT

EVERY_FLAVOR = {"is_public": "None"}  # for an admin; others get the flavors that they may use

Fetched: TypeAlias = Fact | None  # None if there is no such thing


class Recipe(NamedTuple, Generic[ResourceT]):
    """How a kind of lookup is answered, and the API resource that it is about."""

    service: str  # the service type in the catalog
    collection: str  # the resource's path
    wrapper: str  # the key around one item in the service's reply
    read: Callable[[Json, Redaction], ResourceT]
    required: tuple[str, ...]  # a reply without these keys is an error
    fetch: Callable[["Query[ResourceT]"], Awaitable[Fetched]]
    failure: str  # how the message of a failed lookup begins; {} stands for the key


@dataclass(frozen=True)
class Query(Generic[ResourceT]):
    """One lookup for one caller.

    Its coroutines raise CloudError. That is a RefusedError only if the caller's token was refused.
    """

    recipe: Recipe[ResourceT]
    key: str
    token: str = field(repr=False)
    identity: Identity
    services: Services
    redaction: Redaction

    @property
    def api(self) -> Api:
        return self.services.apis[self.recipe.service]

    @property
    def login(self) -> Login:
        return self.services.login

    async def caller_headers(self) -> Headers:
        headers = {"X-Auth-Token": self.token}
        if self.identity.needs_service_token:
            headers["X-Service-Token"] = (await self.login.grant()).token
        return headers

    async def show_as_caller(self) -> Json:
        """The resource as the API shows it to the caller, or None."""
        root = await self.login.url(self.recipe.service, self.identity.caller.project_id)
        data = await self._show(root, await self.caller_headers())
        if data is not None:
            self.api.require([data], self.recipe.required)
        return data

    async def show_as_service(self) -> Json:
        """The resource as the API shows it to the service account, or None."""
        root = await self.login.url(self.recipe.service)
        return await self.login.ask(lambda headers: self._show(root, headers))

    async def list_as_service(self, url: URL, key: str) -> list[Json]:
        """The first page of the list that is under `key` in the reply."""
        page = await self.login.ask(lambda headers: self.api.get(url, headers))
        return self.api.items(page, key)

    async def show_in_any_project(self) -> Json:
        """The resource, whoever owns it. None only if there is no such thing."""
        data = await self.show_as_service()
        if data is None:
            await self.services.require_admin(f"see other projects' {self.recipe.collection}")
        else:
            self.api.require([data], self.recipe.required)
        return data

    async def list_as_caller(self, filters: QueryFilters) -> list[Json]:
        """Every page of the recipe's collection."""
        root = await self.login.url(self.recipe.service, self.identity.caller.project_id)
        url = (root / self.recipe.collection).with_query(filters)
        return await self.api.listing(url, await self.caller_headers(), f"{self.recipe.wrapper}s")

    def read(self, data: Json) -> ResourceT:
        with self.api.reading(self.key):
            return self.recipe.read(data, self.redaction)

    def read_all(self, listed: list[Json]) -> list[ResourceT]:
        """In order of id, and each once: pages can overlap while a list changes."""
        self.api.require(listed, self.recipe.required)
        facts = {fact["id"]: fact for fact in map(self.read, listed)}
        return [facts[key] for key in sorted(facts)]

    async def _show(self, root: URL, headers: Headers) -> Json:
        recipe, key = self.recipe, self.key
        if recipe.collection == "flavors" and key in (".", "..", "detail", "summary"):
            # Nova accepts these as flavor ids, but a URL cannot name them.
            url = (root / "flavors/detail").with_query(EVERY_FLAVOR)
            flavors = await self.api.listing(url, headers, "flavors")
            return next((flavor for flavor in flavors if flavor.get("id") == key), None)
        if not is_addressable(key):
            return None
        url = item_url(root / recipe.collection, key)
        data = await self.api.get(url, headers, recipe.wrapper)
        if data is not None and normalized_id(data.get("id")) != normalized_id(key):
            raise self.api.nonsense(f"GET {url}: the answer is about something else")
        return data
