"""Token validations and lookups that all of a worker's requests share, cached and counted."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, cast

import structlog

from webhook.compute import Redaction
from webhook.facts.cloud.api import CloudError, RefusedError, is_token
from webhook.facts.cloud.cache import Answer, Cache
from webhook.facts.cloud.identity import Identity, validate
from webhook.facts.cloud.lookups import CACHE_SECONDS, KINDS
from webhook.facts.cloud.query import Query
from webhook.facts.cloud.services import Services
from webhook.model import Fact

log = structlog.get_logger()

TOKEN_SECONDS = 60  # Nova validates the token again, so a revoked one gains nothing from the cache


class CachingClient:
    """Its coroutines raise CloudError when the cloud gives no usable answer."""

    def __init__(
        self,
        services: Services,
        redaction: Redaction,
        cache: Cache,
        stats: Counter[tuple[str, str]],
        timeout: float,
    ) -> None:
        self.stats = stats
        self.timeout = timeout
        self._services = services
        self._redaction = redaction
        self._cache = cache
        self._flavors_uncached_until = 0.0

    def expect_flavor_change(self) -> None:
        """Bypass the cache for flavors until its entries expire: Nova writes after we answer."""
        self._flavors_uncached_until = self._cache.clock() + CACHE_SECONDS

    def cached_identity(self, token: str) -> Identity | None:
        identity: Identity | None = self._cache.peek(_token_key(token))
        if identity is None or identity.expires <= time.time():
            return None
        self.stats["token", "cached"] += 1
        return identity

    def cached_fact(self, kind: str, key: str, identity: Identity) -> Fact | None:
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
            identity = await validate(
                keystone, self._services.login, token, allow_expired=allow_expired
            )
            left = identity.expires - time.time() if identity else 0
            return Answer(identity, min(left, TOKEN_SECONDS))

        identity: Identity | None
        if allow_expired:
            identity = (await self._counted("token", lookup)).value
        else:
            key = _token_key(token)
            identity = self.cached_identity(token) or await self._share("token", key, lookup)
        return identity

    def forget(self, token: str) -> None:
        self._cache.forget(_token_key(token))

    async def look(
        self, kind: str, key: str, token: str, identity: Identity, *, fresh: bool = False
    ) -> Fact | None:
        """Ask the cloud. A RefusedError means that this very token was refused."""

        def lookup() -> Awaitable[Answer]:
            query = Query(KINDS[kind], key, token, identity, self._services, self._redaction)
            return query.kind.fetch(query)

        if not fresh and not self._is_changing(kind):
            shared_key = (kind, key, identity.scope)
            is_anothers = self._cache.is_running(shared_key)
            try:
                return cast("Fact | None", await self._share(kind, shared_key, lookup))
            except RefusedError:
                if not is_anothers:  # else it was another's token that was refused
                    raise
        return cast("Fact | None", (await self._counted(kind, lookup)).value)

    def _is_changing(self, kind: str) -> bool:
        return kind == "flavor" and self._cache.clock() < self._flavors_uncached_until

    def _share(
        self, kind: str, key: Hashable, lookup: Callable[[], Awaitable[Answer]]
    ) -> Awaitable[Any]:
        if self._cache.is_running(key):
            self.stats[kind, "shared"] += 1
        return self._cache.share(key, lambda: self._counted(kind, lookup))

    async def _counted(self, kind: str, lookup: Callable[[], Awaitable[Answer]]) -> Answer:
        """A shared lookup can outlive the request that began it, so it has its own timeout."""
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
