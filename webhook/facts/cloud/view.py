"""One request's view of a cloud: its lookups, their answers, and the deadline that they share."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import structlog

from webhook.facts.cloud.api import CloudError, RefusedError
from webhook.facts.cloud.cache import discard
from webhook.facts.cloud.client import CachingClient, EarlyLookup
from webhook.facts.cloud.endpoints import MAX_ID_CHARS
from webhook.facts.cloud.identity import Identity
from webhook.facts.cloud.lookups import EARLY_KINDS, KINDS
from webhook.facts.cloud.waiters import OverloadedError, Waiters
from webhook.model import Call, Caller, Fact, Gap
from webhook.model.resources import Kind

T = TypeVar("T")

log = structlog.get_logger()

MAX_EARLY_LOOKUPS = 8  # bounds what a call with a bad token can cost the cloud

_PENDING = Gap("unavailable", 503, "The cloud has not been asked yet.")
_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid, or has expired. Log in again.")
_RESTRICTED = Gap("missing", 401, "The access rules of the token do not allow this request.")
_NOT_IN_A_CLOUD = Gap("unavailable", 503, "Mogan's flavors can come only from an inventory file.")
_TOKEN = ("identity", "The token could not be checked")  # its service, and its failure's message


class View:
    """A LiveSource. What the cache holds is answered at once, the rest after `fetch`."""

    def __init__(self, client: CachingClient, waiters: Waiters, call: Call) -> None:
        self._client = client
        self._waiters = waiters
        self._call = call
        self._token = call.token or ""
        self._identity: Identity | Gap | None = None if self._token else _NO_TOKEN
        self._wants_identity = False
        self._answers: dict[tuple[Kind, str], Fact | Gap | None] = {}
        self._cached_flavors: list[tuple[Kind, str]] = []
        self._wanted: set[tuple[Kind, str]] = set()
        self._running: dict[tuple[Kind, str], asyncio.Task[Fact | Gap | None]] = {}
        self._early: dict[tuple[Kind, str], EarlyLookup] = {}
        self._deadline: float | None = None

    def identify(self, token: str | None) -> Caller | Gap:
        identity = self._known_identity()
        if identity is None:
            self._wants_identity = True
            return _PENDING
        return identity if isinstance(identity, Gap) else identity.caller

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        """Lookups use the request's token, even if a trusted sender named the `caller`."""
        if (kind, key) in self._answers:
            return self._answers[kind, key]
        if (kind, key) in self._running:
            return _PENDING
        if kind not in KINDS:
            return _NOT_IN_A_CLOUD
        identity = self._known_identity()
        if isinstance(identity, Gap):
            return identity
        if identity and (fact := self._client.cached_fact(kind, key, identity)):
            self._answers[kind, key] = fact
            if kind == Kind.FLAVOR:
                self._cached_flavors.append((kind, key))
            return fact
        self._wanted.add((kind, key))
        return _PENDING

    async def fetch(self, *, fresh: bool) -> bool:
        if fresh:
            self._wanted.update(self._cached_flavors)
            self._cached_flavors.clear()
        if self._identity is None and (self._wants_identity or self._wanted):
            await self._check_token()
            self._wanted.clear()  # now that the caller is known, the cache may hold them
            return True
        if isinstance(identity := self._identity, Identity):
            for pair in self._wanted:
                early = self._early.pop(pair, None)
                self._running[pair] = asyncio.create_task(
                    self._answer(*pair, identity, fresh, early)
                )
        is_asked = bool(self._wanted or self._running)
        self._wanted.clear()
        self._drop_early()
        await self._collect()
        return is_asked

    def expect_flavor_change(self) -> None:
        """The call is a flavor write that was allowed, so Nova is about to carry it out."""
        identity = self._known_identity()
        caller = identity.caller if isinstance(identity, Identity) else self._call.caller
        # Only public flavors are cached, and Nova's default policy lets only an admin edit them.
        if isinstance(caller, Caller) and "admin" in caller.roles:
            self._client.expect_flavor_change()

    async def _check_token(self) -> None:
        """Lookups start beside the check, but their answers are used only if the token is good."""
        if self._client.is_worth_starting_early(self._token):
            pairs = sorted(pair for pair in self._wanted if pair[0] in EARLY_KINDS)
            for pair in pairs[:MAX_EARLY_LOOKUPS]:
                self._early[pair] = self._client.begin(*pair, self._token)
        try:
            self._identity = await self._in_time(None, "", self._identify())
        finally:
            if not isinstance(self._identity, Identity) or self._identity.needs_service_token:
                self._drop_early()

    def _drop_early(self) -> None:
        while self._early:
            discard(self._early.popitem()[1].task)

    async def _collect(self) -> None:
        """Wait for one lookup, so that those which depend on it can start."""
        if not self._running:
            return
        try:
            await asyncio.wait(self._running.values(), return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            for task in self._running.values():
                task.cancel()
            raise
        for pair in [pair for pair, task in self._running.items() if task.done()]:
            self._answers[pair] = self._running.pop(pair).result()

    async def _answer(
        self, kind: Kind, key: str, identity: Identity, fresh: bool, early: EarlyLookup | None
    ) -> Fact | Gap | None:
        return await self._in_time(kind, key, self._look(kind, key, identity, fresh, early))

    def _known_identity(self) -> Identity | Gap | None:
        if self._identity is None and (cached := self._client.cached_identity(self._token)):
            self._identity = None if cached.methods is not None else cached
        return self._identity

    async def _identify(self) -> Identity | Gap:
        identity = await self._client.identify(self._token)
        if identity is None:
            # A service may finish a long job for a user whose token has expired meanwhile.
            if await self._is_from_a_service():
                identity = await self._client.identify(self._token, allow_expired=True)
            return identity or _BAD_TOKEN
        # Nova checks the path. Checking the method here keeps a read-only credential from
        # learning facts out of denial messages.
        allowed = identity.methods is None or self._call.method.upper() in identity.methods
        return identity if allowed or await self._is_from_a_service() else _RESTRICTED

    async def _is_from_a_service(self) -> bool:
        sender = await self._client.identify(self._call.headers.get("x-service-token", ""))
        return sender is not None and sender.caller.is_service

    async def _look(
        self, kind: Kind, key: str, identity: Identity, fresh: bool, early: EarlyLookup | None
    ) -> Fact | Gap | None:
        try:
            if early:
                return await self._client.finish(kind, key, early, identity)
            return await self._client.look(kind, key, self._token, identity, fresh=fresh)
        except RefusedError as error:
            if error.status == 403:
                return Gap("missing", 403, f"{error.service} does not let you see {kind} {key}.")
            # A 401: either the token was revoked since it was cached, or the service is broken.
            self._client.forget(self._token)
            if isinstance(now := await self._identify(), Gap):
                return now
            raise

    async def _in_time(self, kind: Kind | None, key: str, lookup: Awaitable[T]) -> T | Gap:
        """Await a lookup, or the check of the token if `kind` is None, until the deadline."""
        if self._deadline is None:
            self._deadline = asyncio.get_running_loop().time() + self._client.timeout
        service, failure = (KINDS[kind].service, KINDS[kind].failure) if kind else _TOKEN
        waiting = self._waiters.waiting(self._client.service_name(service), self)
        try:
            async with asyncio.timeout_at(self._deadline), waiting:
                return await lookup
        except TimeoutError:
            reason = self._report(
                kind, "timeout", f"there was no answer within {self._client.timeout:g} s"
            )
        except OverloadedError as error:
            reason = self._report(kind, "failed", error.reason)
        except CloudError as error:  # the client has reported it
            reason = error.reason
        subject = failure.format(key[:MAX_ID_CHARS])
        return Gap("unavailable", 503, f"{subject}: {reason}. Try again.")

    def _report(self, kind: Kind | None, result: str, reason: str) -> str:
        label = kind or "token"
        self._client.stats[label, result] += 1
        log.warning("lookup_failed", kind=label, error=reason)
        return reason
