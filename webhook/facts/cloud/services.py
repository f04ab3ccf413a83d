"""A cloud's services, and the service account's requests to them."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self, TypeVar

import structlog

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import NOVA_VERSIONS, Api
from webhook.facts.cloud.login import Login
from webhook.model import Json
from webhook.resources.base.cloud import (
    SERVER_LISTS,
    CloudClient,
    CloudError,
    QueryFilters,
    discard,
)

T = TypeVar("T")

log = structlog.get_logger()

# 2.47 is the first to show a server's flavor. Later ones make Nova load more for each server.
LIST_VERSIONS = ("2.47", "2.1")
LIST_PATIENCE = 4  # a page of servers may take this many times as long as a lookup


class Services:
    """Made within a running loop. Nothing is sent until something is asked."""

    def __init__(
        self, account: Account, timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        tls = account.tls()
        self.timeout, self.clock = timeout, clock
        self._kept: dict[object, Any] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self.login = Login(account, timeout, clock)
        self.apis = {
            "identity": Api("Keystone", tls, timeout),
            "compute": Api("Nova", tls, timeout, NOVA_VERSIONS),
            SERVER_LISTS: Api("Nova", tls, timeout * LIST_PATIENCE, LIST_VERSIONS),
            "image": Api("Glance", tls, timeout),
            "block-storage": Api("Cinder", tls, timeout),
            "network": Api("Neutron", tls, timeout),
            "placement": Api("Placement", tls, timeout),
        }

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.login.close()
        for api in self.apis.values():
            await api.close()

    def kept(self, make: Callable[[CloudClient], T]) -> T:
        """`make(self)`, made once and kept from one request to the next."""
        if make not in self._kept:
            self._kept[make] = make(self)
        made: T = self._kept[make]
        return made

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that may outlive the request that began it, and that nobody has to await."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        task.add_done_callback(discard)
        return task

    async def listing(self, service: str, path: str, key: str, filters: QueryFilters) -> list[Json]:
        """Every page of the list that is under `key` in the reply."""
        url = (await self.login.url(service) / path).with_query(filters)
        return await self.login.ask(lambda headers: self.apis[service].listing(url, headers, key))

    async def require_admin(self, purpose: str) -> None:
        """For answers in which a service would silently leave out what the account may not see."""
        if not (await self.login.grant()).is_admin:
            raise CloudError(f"the service account needs the admin role to {purpose}")

    async def try_hidden(self, what: str, request: Awaitable[Json]) -> Json:
        """The result of a `request` for a part of a fact that the caller was not shown.

        A failure is logged and gives None. The wait is half of the deadline, so that the rest of
        the fact still arrives in time.
        """
        try:
            async with asyncio.timeout(self.timeout / 2):
                if (data := await request) is not None:
                    return data
            reason = "the service account is not shown it"
        except TimeoutError:
            reason = "the service account got no answer in time"
        except CloudError as error:
            reason = str(error)
        log.warning("lookup_failed", kind=what, error=reason)
        return None
