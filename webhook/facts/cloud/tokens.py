"""Validates callers' tokens with Keystone. Its answers are the only thing that a worker caches."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import TLRUCache

from webhook.facts.cloud.api import is_token
from webhook.facts.cloud.identity import Identity, validate
from webhook.facts.cloud.outcomes import Tally
from webhook.facts.cloud.services import Services
from webhook.resources.base.cloud import CloudError, discard

TOKEN_SECONDS = 60  # Nova validates the token again, so a revoked one gains nothing from the cache


class _CachedToken(NamedTuple):
    identity: Identity
    until: float


@dataclass
class _Validation:
    task: asyncio.Task[Identity | None]
    waiters: int = 0


class Tokens:
    """Requests that bring the same new token at the same time share one validation."""

    def __init__(
        self,
        services: Services,
        tally: Tally,
        service_roles: frozenset[str],
        entries: int,
        clock: Callable[[], float],
    ) -> None:
        self._services = services
        self._tally = tally
        self._service_roles = service_roles
        self._clock = clock
        self._cache: TLRUCache[bytes, _CachedToken] = TLRUCache(
            entries, lambda _key, cached, _now: cached.until, clock
        )
        self._running: dict[bytes, _Validation] = {}

    def __len__(self) -> int:
        return len(self._cache)

    async def close(self) -> None:
        tasks = [validation.task for validation in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def cached(self, token: str) -> Identity | None:
        cached = self._cache.get(_digest(token))
        # The cache's clock stands still while the machine is suspended, and the token's does not.
        if cached is None or cached.identity.expires <= time.time():
            return None
        self._tally.count("token", "cached")
        return cached.identity

    def forget(self, token: str) -> None:
        self._cache.pop(_digest(token), None)

    async def identify(self, token: str, *, allow_expired: bool = False) -> Identity | None:
        """Whose token it is, or None if it is not valid. Raises CloudError."""
        if not is_token(token):
            return None
        if allow_expired:
            return await self._ask_keystone(token, allow_expired=True)
        return self.cached(token) or await self._share_validation(token)

    async def _share_validation(self, token: str) -> Identity | None:
        """The validation runs for as long as some request waits for it."""
        key = _digest(token)
        validation = self._running.get(key)
        if validation and not validation.task.done():
            self._tally.count("token", "shared")
        else:
            task = asyncio.create_task(self._validate_and_cache(token))
            validation = self._running[key] = _Validation(task)
        validation.waiters += 1
        try:
            return await asyncio.shield(validation.task)
        finally:
            validation.waiters -= 1
            if not validation.waiters:
                discard(validation.task)
                if self._running.get(key) is validation:
                    del self._running[key]

    async def _validate_and_cache(self, token: str) -> Identity | None:
        started = self._clock()
        identity = await self._ask_keystone(token, allow_expired=False)
        if identity and self._cache.maxsize:
            lifetime = min(identity.expires - time.time(), TOKEN_SECONDS)
            self._cache[_digest(token)] = _CachedToken(identity, started + lifetime)
        return identity

    async def _ask_keystone(self, token: str, *, allow_expired: bool) -> Identity | None:
        """A shared validation can outlive the request that began it, so it has its own timeout."""
        services, roles = self._services, self._service_roles
        request = validate(
            services.apis["identity"], services.login, token, roles, allow_expired=allow_expired
        )
        try:
            async with asyncio.timeout(services.timeout):
                return await self._tally.counted("token", request)
        except TimeoutError:
            raise CloudError(f"there was no answer within {services.timeout:g} s") from None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
