"""Token validations and lookups that all of a worker's requests share, cached and counted."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, TypeVar

import structlog

from webhook.compute import Redaction
from webhook.facts.cloud.api import CloudError, RefusedError, is_token
from webhook.facts.cloud.cache import Answer, Cache
from webhook.facts.cloud.identity import Identity, validate
from webhook.facts.cloud.lookups import CACHE_SECONDS, KINDS
from webhook.facts.cloud.query import Fetched, Query
from webhook.facts.cloud.services import Services
from webhook.model import Caller, Fact
from webhook.model.resources import Kind

T = TypeVar("T")

log = structlog.get_logger()

TOKEN_SECONDS = 60  # Nova validates the token again, so a revoked one gains nothing from the cache
_UNCHECKED = Identity(Caller(), 0)


class EarlyLookup(NamedTuple):
    """It began before its token was known to be good, and is neither counted nor cached yet."""

    task: asyncio.Task[Fetched]
    started: float
    may_cache: bool


class CachingClient:
    """Its coroutines raise CloudError when the cloud gives no usable answer."""

    def __init__(
        self,
        services: Services,
        redaction: Redaction,
        cache: Cache,
        stats: Counter[tuple[str, str]],
        service_roles: frozenset[str],
    ) -> None:
        self.stats = stats
        self.timeout = services.timeout
        self._services = services
        self._redaction = redaction
        self._cache = cache
        self._service_roles = service_roles
        self._flavors_uncached_until = 0.0

    def service_name(self, service: str) -> str:
        return self._services.apis[service].name

    def expect_flavor_change(self) -> None:
        """Bypass the cache for flavors until its entries expire: Nova writes after we answer."""
        self._flavors_uncached_until = self._cache.clock() + CACHE_SECONDS

    def cached_identity(self, token: str) -> Identity | None:
        identity: Identity | None = self._cache.peek(_token_key(token))
        if identity is None or identity.expires <= time.time():
            return None
        self.stats["token", "cached"] += 1
        return identity

    def cached_fact(self, kind: Kind, key: str, identity: Identity) -> Fact | None:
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

        async def lookup() -> Answer[Identity | None]:
            keystone = self._services.apis["identity"]
            identity = await validate(
                keystone,
                self._services.login,
                token,
                self._service_roles,
                allow_expired=allow_expired,
            )
            left = identity.expires - time.time() if identity else 0
            return Answer(identity, min(left, TOKEN_SECONDS))

        if allow_expired:
            return (await self._counted("token", lookup)).value
        if identity := self.cached_identity(token):
            return identity
        key = _token_key(token)
        if self._cache.would_share(key, even_if_started=True):
            self.stats["token", "shared"] += 1
        counted = partial(self._counted, "token", lookup)
        return await self._cache.share(key, counted, even_if_started=True)

    def forget(self, token: str) -> None:
        self._cache.forget(_token_key(token))

    async def look(
        self, kind: Kind, key: str, token: str, identity: Identity, *, fresh: bool = False
    ) -> Fact | None:
        """Ask the cloud. A RefusedError means that this very token was refused."""
        query = Query(KINDS[kind], key, token, identity, self._services, self._redaction)
        fetch = partial(self._counted, kind, partial(query.recipe.fetch, query))

        async def lookup() -> Fetched:
            if fact := self.cached_fact(kind, key, identity):  # an earlier lookup has just ended
                return Answer(fact)
            may_cache = not self._is_changing(kind)
            answer = await fetch()
            return answer if may_cache else Answer(answer.value)

        if not fresh:
            shared_key = (kind, key, identity.scope)
            if is_shared := self._cache.would_share(shared_key):
                self.stats[kind, "shared"] += 1
            try:
                return await self._cache.share(shared_key, lookup)
            except RefusedError:
                if not is_shared:  # otherwise the token that was refused is someone else's
                    raise
        return (await fetch()).value

    def begin(self, kind: Kind, key: str, token: str) -> EarlyLookup:
        """Start a lookup beside the check of its token. Give it to `finish`, or discard it."""
        query = Query(KINDS[kind], key, token, _UNCHECKED, self._services, self._redaction)
        task = asyncio.ensure_future(query.recipe.fetch(query))
        return EarlyLookup(task, self._cache.clock(), not self._is_changing(kind))

    async def finish(
        self, kind: Kind, key: str, early: EarlyLookup, identity: Identity
    ) -> Fact | None:
        answer = await self._counted(kind, lambda: early.task)
        if early.may_cache:
            self._cache.keep((kind, key, identity.scope), answer, early.started)
        return answer.value

    def is_worth_starting_early(self, token: str) -> bool:
        """Not in a burst with one new token, whose requests should share their lookups."""
        is_being_checked = self._cache.would_share(_token_key(token), even_if_started=True)
        return is_token(token) and not is_being_checked

    def _is_changing(self, kind: Kind) -> bool:
        return kind == Kind.FLAVOR and self._cache.clock() < self._flavors_uncached_until

    async def _counted(self, kind: str, lookup: Callable[[], Awaitable[Answer[T]]]) -> Answer[T]:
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
