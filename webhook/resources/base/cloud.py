"""What a kind of resource may ask of a cloud, and how that fails. facts/cloud/ implements it."""

from __future__ import annotations

import asyncio
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from webhook.model import Json

if TYPE_CHECKING:
    from yarl import URL

_T = TypeVar("_T")

Headers: TypeAlias = Mapping[str, str]
QueryFilters: TypeAlias = Mapping[str, str | Sequence[str]]  # a query; a sequence repeats its key

# The key in `apis` of Nova as it is asked for long lists of servers: at a microversion that costs
# it less, and with more patience, since such a list may go on after its lookup has timed out.
SERVER_LISTS = "server-lists"


class CloudError(Exception):
    """A question went unanswered. Callers may see `reason`; `detail` is for the operator."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason = reason


class RefusedError(CloudError):
    """The service answered 401 or 403."""

    def __init__(self, service: str, status: int, detail: str) -> None:
        super().__init__(f"{service} answered {status}", detail)
        self.service = service
        self.status = status


class NoSuchVersionError(CloudError):
    """The service is too old for the microversion that was asked for."""


class TruncatedError(CloudError):
    """The service gave a part of a list, and no way to get the rest."""


class NotInCatalogError(CloudError):
    """The cloud has no such service."""


class ServiceClient(Protocol):
    """GET requests to one service, such as Nova."""

    def now(self) -> float: ...
    def nonsense(self, detail: str) -> CloudError: ...
    def reading(self, what: str) -> AbstractContextManager[None]: ...
    def require(self, items: Iterable[Json], keys: Sequence[str]) -> None: ...
    def items(self, page: Json, key: str) -> list[Json]: ...
    def pages(self, url: URL, headers: Headers, key: str) -> AsyncIterator[list[Json]]: ...
    async def get(self, url: URL, headers: Headers, wrapper: str = "") -> Json: ...
    async def page(self, url: URL, headers: Headers) -> tuple[Json, URL]: ...
    async def listing(self, url: URL, headers: Headers, key: str) -> list[Json]: ...


class AccountToken(Protocol):
    @property
    def token(self) -> str: ...
    @property
    def project_id(self) -> str: ...
    @property
    def is_admin(self) -> bool: ...


class AccountLogin(Protocol):
    """The service account's token and catalog."""

    async def grant(self) -> AccountToken: ...
    async def url(self, service: str, project_id: str | None = None) -> URL: ...
    async def ask(self, request: Callable[[Headers], Awaitable[_T]]) -> _T: ...


class CloudClient(Protocol):
    """Every service of a cloud, by its type in the catalog."""

    @property
    def apis(self) -> Mapping[str, ServiceClient]: ...
    @property
    def login(self) -> AccountLogin: ...
    @property
    def timeout(self) -> float: ...
    @property
    def clock(self) -> Callable[[], float]: ...
    def kept(self, make: Callable[[CloudClient], _T]) -> _T: ...
    def spawn(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]: ...
    async def listing(
        self, service: str, path: str, key: str, filters: QueryFilters
    ) -> list[Json]: ...
    async def require_admin(self, purpose: str) -> None: ...
    async def try_hidden(self, what: str, request: Awaitable[Json]) -> Json: ...


def discard(task: asyncio.Task[Any]) -> None:
    """Cancel a lookup that is not needed, or else keep asyncio from logging its error."""
    if not task.cancel() and not task.cancelled():
        task.exception()
