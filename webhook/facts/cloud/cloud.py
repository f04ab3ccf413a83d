"""One worker's connection to a cloud: who a token is, and what a fact is, shared and cached."""

import asyncio
import dataclasses
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Self, cast

import structlog

from webhook.compute import DEFAULT_REDACTION, Redaction
from webhook.facts.cloud.account import Account, load_account
from webhook.facts.cloud.api import CloudError, RefusedError, is_token
from webhook.facts.cloud.cache import Answer, Cache
from webhook.facts.cloud.identity import Identity, validate
from webhook.facts.cloud.login import Login
from webhook.facts.cloud.lookups import CLOUD_WIDE, KINDS, Lookups
from webhook.facts.cloud.services import Services
from webhook.facts.cloud.view import View
from webhook.model import Call, Fact, LiveSource

log = structlog.get_logger()

TIMEOUT_SECONDS = 5.0  # for all of one request's lookups; gateways commonly wait 10 or more
CACHE_ENTRIES = 10_000
TOKEN_SECONDS = 60  # Nova checks the token again, so a revoked one gains nothing here


class Cloud:
    """Use within `async with`. Its coroutines raise CloudError for what went unanswered."""

    def __init__(
        self,
        account: Account,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        timeout: float = TIMEOUT_SECONDS,
        cache_entries: int = CACHE_ENTRIES,
        clock: Callable[[], float] = time.monotonic,
        log_in_early: bool = False,
    ) -> None:
        self.account = account
        self.timeout = timeout
        self.stats: Counter[tuple[str, str]] = Counter()  # by kind and result
        self._redaction = redaction
        self._clock = clock
        self._cache = Cache(cache_entries, clock)
        self._flavors_settle = 0.0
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
        nova_url: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        cache_entries: int = CACHE_ENTRIES,
    ) -> Self:
        """A cloud of clouds.yaml. `nova_url` replaces the catalog's, which may be our own."""
        account = load_account(name, region, interface)
        if nova_url:
            overrides = {**account.overrides, "compute": nova_url}
            account = dataclasses.replace(account, overrides=overrides)
        return cls(
            account, redaction, timeout=timeout, cache_entries=cache_entries, log_in_early=True
        )

    async def __aenter__(self) -> Self:
        self._services = Services(self.account, self.timeout)
        self._lookups = Lookups(self._services, self._redaction)
        if self._log_in_early:
            self._first_login = asyncio.create_task(self._try_login())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._first_login:
            self._first_login.cancel()
        await self._cache.close()
        await self._services.close()

    @property
    def cached(self) -> int:
        return len(self._cache)

    @property
    def login(self) -> Login:
        return self._services.login

    def view(self, call: Call) -> LiveSource:
        return View(self, call)

    def expect_flavor_change(self) -> None:
        """Nova commits after we answer, so keep no flavor until those kept so far have expired."""
        self._flavors_settle = self._clock() + KINDS["flavor"].lifetime

    def kept_identity(self, token: str) -> Identity | None:
        identity: Identity | None = self._cache.peek(_token_key(token))
        if identity is None or identity.expires <= time.time():
            return None
        self.stats["token", "cached"] += 1
        return identity

    def kept_fact(self, kind: str, key: str, identity: Identity) -> Fact | None:
        if self._is_changing(kind):
            return None
        fact: Fact | None = self._cache.peek((kind, key, identity.scope))
        if fact is not None:
            self.stats[kind, "cached"] += 1
        return fact

    async def identify(self, token: str, *, allow_expired: bool = False) -> Identity | None:
        """Whose token it is, or None if it is not valid."""
        if not is_token(token):
            return None

        async def lookup() -> Answer:
            keystone = self._services.apis["identity"]
            identity = await validate(keystone, self.login, token, allow_expired=allow_expired)
            left = identity.expires - time.time() if identity else 0
            return Answer(identity, min(left, TOKEN_SECONDS))

        identity: Identity | None
        if allow_expired:
            identity = (await self._counted("token", lookup)).value
        else:
            key = _token_key(token)
            identity = self.kept_identity(token) or await self._share("token", key, lookup)
        return identity

    def forget(self, token: str) -> None:
        self._cache.forget(_token_key(token))

    async def look(
        self, kind: str, key: str, token: str, identity: Identity, *, fresh: bool = False
    ) -> Fact | None:
        """Ask the cloud, as the caller where a caller can. RefusedError is about this token."""

        def lookup() -> Awaitable[Answer]:
            if kind in CLOUD_WIDE:
                return self._lookups.cloud_wide(kind, key)
            return self._lookups.as_caller(kind, key, token, identity)

        if not fresh and not self._is_changing(kind):
            shared_key = (kind, key, identity.scope)
            is_anothers = self._cache.is_running(shared_key)
            try:
                return cast("Fact | None", await self._share(kind, shared_key, lookup))
            except RefusedError:
                if not is_anothers:  # else it was another's token that was refused
                    raise
        return cast("Fact | None", (await self._counted(kind, lookup)).value)

    async def _try_login(self) -> None:
        """Spares the first request the wait, and shows a wrong password at start-up."""
        try:
            await self.login.url("compute")
        except CloudError as error:
            log.warning("lookup_failed", kind="login", error=str(error))

    def _is_changing(self, kind: str) -> bool:
        return kind == "flavor" and self._clock() < self._flavors_settle

    def _share(
        self, kind: str, key: Hashable, lookup: Callable[[], Awaitable[Answer]]
    ) -> Awaitable[Any]:
        if self._cache.is_running(key):
            self.stats[kind, "shared"] += 1
        return self._cache.share(key, lambda: self._counted(kind, lookup))

    async def _counted(self, kind: str, lookup: Callable[[], Awaitable[Answer]]) -> Answer:
        """Bounded by itself, since a shared lookup outlives the request that began it."""
        try:
            async with asyncio.timeout(self.timeout):
                answer = await lookup()
        except TimeoutError:
            raise CloudError(f"there was no answer within {self.timeout:g} s") from None
        except CloudError as error:
            self.stats[kind, "failed"] += 1
            log.warning("lookup_failed", kind=kind, error=str(error))
            raise
        self.stats[kind, "missing" if answer.value is None else "found"] += 1
        return answer


def _token_key(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
