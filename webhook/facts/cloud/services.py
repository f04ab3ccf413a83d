"""A cloud's services, and the service account's requests to them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Self

import structlog

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import NOVA_VERSIONS, Api
from webhook.facts.cloud.login import Login
from webhook.model import Json
from webhook.resources.base.cloud import CloudError, QueryFilters

log = structlog.get_logger()


class Services:
    """Made within a running loop. Nothing is sent until something is asked."""

    def __init__(
        self, account: Account, timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        tls = account.tls()
        self.timeout = timeout
        self.login = Login(account, timeout, clock)
        self.apis = {
            "identity": Api("Keystone", tls, timeout),
            "compute": Api("Nova", tls, timeout, NOVA_VERSIONS),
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
        self.login.close()
        for api in self.apis.values():
            await api.close()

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
