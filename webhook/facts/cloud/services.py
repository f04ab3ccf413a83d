"""A cloud's four services, and the service account's login to them."""

import time
from collections.abc import Callable
from typing import Self

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import NOVA_VERSIONS, Api
from webhook.facts.cloud.login import Login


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
        }

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self.login.close()
        for api in self.apis.values():
            await api.close()
