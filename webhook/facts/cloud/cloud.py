"""One worker's connection to a cloud: its settings, its life cycle, and a view for each request."""

import asyncio
import dataclasses
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Self

import structlog

from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.facts.cloud.account import Account, load_account
from webhook.facts.cloud.grant import CATALOG_SERVICES, log_in
from webhook.facts.cloud.identity import Identity
from webhook.facts.cloud.login import Login
from webhook.facts.cloud.outcomes import Tally
from webhook.facts.cloud.services import Services
from webhook.facts.cloud.tokens import Tokens
from webhook.facts.cloud.view import CloudAccess, CloudView
from webhook.facts.cloud.waiters import Waiters
from webhook.model import Call, LiveSource
from webhook.resources.base.cloud import CloudError

log = structlog.get_logger()

TIMEOUT_SECONDS = 5.0  # for all of one request's lookups; gateways commonly wait 10 or more
CACHE_ENTRIES = 10_000  # validated tokens
MAX_IN_FLIGHT = 256  # requests that one worker takes at a time
SERVICE_TOKEN_ROLES = ("service",)


class Cloud:
    """Use it within `async with`."""

    def __init__(
        self,
        account: Account,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        timeout: float = TIMEOUT_SECONDS,
        cache_entries: int = CACHE_ENTRIES,
        max_in_flight: int = MAX_IN_FLIGHT,
        service_token_roles: Collection[str] = SERVICE_TOKEN_ROLES,
        clock: Callable[[], float] = time.monotonic,
        log_in_early: bool = False,
    ) -> None:
        self.account = account
        self.timeout = timeout
        self._tally = Tally()
        self.stats = self._tally.counts
        self._redaction = redaction
        self._cache_entries = cache_entries
        self._clock = clock
        self._waiters = Waiters(max_in_flight)
        self.service_token_roles = frozenset(role.strip().lower() for role in service_token_roles)
        self._log_in_early = log_in_early
        self._first_login: asyncio.Task[None] | None = None

    @classmethod
    def configure(
        cls,
        name: str,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        region: str | None = None,
        interface: str | None = None,
        urls: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
        cache_entries: int = CACHE_ENTRIES,
        max_in_flight: int = MAX_IN_FLIGHT,
        service_token_roles: Collection[str] = SERVICE_TOKEN_ROLES,
    ) -> Self:
        """A cloud of clouds.yaml. `urls`, by service type, replace those of the catalog."""
        account = load_account(name, region, interface)
        if urls:
            account = dataclasses.replace(account, overrides={**account.overrides, **urls})
        _check_region(account, timeout)
        return cls(
            account,
            redaction,
            timeout=timeout,
            cache_entries=cache_entries,
            max_in_flight=max_in_flight,
            service_token_roles=service_token_roles,
            log_in_early=True,
        )

    async def __aenter__(self) -> Self:
        services = Services(self.account, self.timeout, self._clock)
        tokens = Tokens(
            services, self._tally, self.service_token_roles, self._cache_entries, self._clock
        )
        self._access = CloudAccess(services, tokens, self._waiters, self._tally, self._redaction)
        if self._log_in_early:
            self._first_login = asyncio.create_task(self._try_login())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._first_login:
            self._first_login.cancel()
        await self._access.tokens.close()
        await self._access.services.close()

    @property
    def cached(self) -> int:
        """How many tokens are cached."""
        return len(self._access.tokens)

    @property
    def services(self) -> Services:
        return self._access.services

    @property
    def login(self) -> Login:
        return self._access.services.login

    def view(self, call: Call) -> LiveSource:
        return CloudView(self._access, call)

    async def identify(self, token: str) -> Identity | None:
        """Whose token it is, or None if it is not valid. Raises CloudError."""
        return await self._access.tokens.identify(token)

    async def _try_login(self) -> None:
        """Spares the first request the wait, and shows a wrong password at start-up."""
        try:
            await self.login.url("compute")
        except CloudError as error:
            log.warning("lookup_failed", kind="login", error=str(error))


def _check_region(account: Account, timeout: float) -> None:
    """Refuse to start if a region must be chosen. If Keystone is down, `Login` checks it later."""
    if all(account.regions.get(service) for service in CATALOG_SERVICES):
        return
    with suppress(CloudError):
        if problem := log_in(account, timeout).region_problem:
            raise account.error(problem)
