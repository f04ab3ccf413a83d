"""One request's view of a cloud: its lookups, their answers, and the deadline that they share."""

import asyncio
from collections.abc import Awaitable
from typing import NamedTuple, TypeVar

from webhook.calls import Redaction
from webhook.calls.declarations import declared
from webhook.facts.cloud.api import is_token
from webhook.facts.cloud.deadline import Deadline
from webhook.facts.cloud.identity import Identity
from webhook.facts.cloud.outcomes import Tally
from webhook.facts.cloud.services import Services
from webhook.facts.cloud.tokens import Tokens
from webhook.facts.cloud.waiters import ShedError, Waiters
from webhook.model import Call, Caller, Fact, Gap
from webhook.model.resources import Kind
from webhook.resources.base.cloud import CloudError, RefusedError, discard
from webhook.resources.base.ids import MAX_ID_CHARS
from webhook.resources.base.live import InventoryOnly, Live, Query
from webhook.resources.base.replies import Replies

T = TypeVar("T")

MAX_EARLY_LOOKUPS = 8  # bounds what a call with a bad token can cost the cloud

LIVE = {each.kind: each for each in declared(Live)}
_NOT_LIVE = {
    kind: Gap("unavailable", 503, each.reason)
    for each in declared(InventoryOnly)
    for kind in each.kinds
}

_PENDING = Gap("unavailable", 503, "The cloud has not been asked yet.")
_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid, or has expired. Log in again.")
_RESTRICTED = Gap("missing", 401, "The access rules of the token do not allow this request.")
_TOKEN = ("identity", "The token could not be checked")  # its service, and its failure's message
_UNCHECKED = Identity(Caller(), 0)


class CloudAccess(NamedTuple):
    """What all of a worker's requests share."""

    services: Services
    tokens: Tokens
    waiters: Waiters
    tally: Tally
    redaction: Redaction


class CloudView:
    """A LiveSource. It notes each question, and has the answer after `fetch`."""

    def __init__(self, cloud: CloudAccess, call: Call) -> None:
        self._cloud = cloud
        self._call = call
        self._token = call.token or ""
        self._identity: Identity | Gap | None = None if self._token else _NO_TOKEN
        self._wants_identity = False
        self._answers: dict[tuple[Kind, str], Fact | Gap | None] = {}
        self._wanted: set[tuple[Kind, str]] = set()
        self._running: dict[tuple[Kind, str], asyncio.Task[Fact | Gap | None]] = {}
        # Lookups that began before the token was known to be good.
        self._early: dict[tuple[Kind, str], asyncio.Task[Fact | None]] = {}
        self._replies = Replies()
        self._deadline = Deadline(cloud.services.timeout)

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
        if kind not in LIVE:
            return _NOT_LIVE[kind]
        if isinstance(identity := self._known_identity(), Gap):
            return identity
        self._wanted.add((kind, key))
        return _PENDING

    async def fetch(self) -> bool:
        if self._identity is None and (self._wants_identity or self._wanted):
            await self._check_token()
            self._wanted.clear()  # now that the caller is known, other things may be asked
            return True
        if isinstance(identity := self._identity, Identity):
            for pair in self._wanted:
                early = self._early.pop(pair, None)
                self._running[pair] = asyncio.create_task(self._answer(*pair, identity, early))
        is_asked = bool(self._wanted or self._running)
        self._wanted.clear()
        self._drop_early()
        await self._collect()
        return is_asked

    async def _check_token(self) -> None:
        """Lookups start beside the check, but their answers are used only if the token is good."""
        if is_token(self._token):
            pairs = sorted(pair for pair in self._wanted if LIVE[pair[0]].is_early)
            for pair in pairs[:MAX_EARLY_LOOKUPS]:
                self._early[pair] = asyncio.create_task(self._ask(*pair, _UNCHECKED))
        try:
            self._identity = await self._in_time(None, "", self._identify())
        finally:
            if not isinstance(self._identity, Identity) or self._identity.needs_service_token:
                self._drop_early()

    def _drop_early(self) -> None:
        while self._early:
            discard(self._early.popitem()[1])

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

    def _known_identity(self) -> Identity | Gap | None:
        if self._identity is None and (cached := self._cloud.tokens.cached(self._token)):
            # A token's access rules have yet to be compared with this request.
            self._identity = None if cached.methods is not None else cached
        return self._identity

    async def _identify(self) -> Identity | Gap:
        identity = await self._cloud.tokens.identify(self._token)
        if identity is None:
            # A service may finish a long job for a user whose token has expired meanwhile.
            if await self._is_from_a_service():
                identity = await self._cloud.tokens.identify(self._token, allow_expired=True)
            return identity or _BAD_TOKEN
        # Nova checks the path. Checking the method here keeps a read-only credential from
        # learning facts out of denial messages.
        allowed = identity.methods is None or self._call.method.upper() in identity.methods
        return identity if allowed or await self._is_from_a_service() else _RESTRICTED

    async def _is_from_a_service(self) -> bool:
        sender = await self._cloud.tokens.identify(self._call.headers.get("x-service-token", ""))
        return sender is not None and sender.caller.is_service

    async def _answer(
        self, kind: Kind, key: str, identity: Identity, early: Awaitable[Fact | None] | None
    ) -> Fact | Gap | None:
        return await self._in_time(kind, key, self._look(kind, key, identity, early))

    async def _look(
        self, kind: Kind, key: str, identity: Identity, early: Awaitable[Fact | None] | None
    ) -> Fact | Gap | None:
        try:
            return await self._cloud.tally.counted(kind, early or self._ask(kind, key, identity))
        except RefusedError as error:
            if error.status == 403:
                return Gap("missing", 403, f"{error.service} does not let you see {kind} {key}.")
            # A 401: either the token was revoked since it was cached, or the service is broken.
            self._cloud.tokens.forget(self._token)
            if isinstance(now := await self._identify(), Gap):
                return now
            raise

    async def _ask(self, kind: Kind, key: str, identity: Identity) -> Fact | None:
        live, cloud = LIVE[kind], self._cloud
        asker = self._token, identity.caller, identity.needs_service_token
        of_call = self._replies, self._deadline.extend
        query = Query(live.resource, key, *asker, cloud.services, cloud.redaction, *of_call)
        return await live.fetch(query)

    async def _in_time(self, kind: Kind | None, key: str, lookup: Awaitable[T]) -> T | Gap:
        """Await a lookup, or the check of the token if `kind` is None, until the deadline."""
        services, tally = self._cloud.services, self._cloud.tally
        service, failure = (LIVE[kind].resource.service, LIVE[kind].failure) if kind else _TOKEN
        waiting = self._cloud.waiters.waiting(services.apis[service].name, self)
        try:
            async with self._deadline.enforced(), waiting:
                return await lookup
        except TimeoutError:
            reason = f"there was no answer within {services.timeout:g} s"
            tally.count_failure(kind or "token", "timeout", reason)
        except ShedError as error:
            reason = error.reason
            tally.count_failure(kind or "token", "failed", reason)
        except CloudError as error:  # it was counted where it was raised
            reason = error.reason
        subject = failure.format(key[:MAX_ID_CHARS])
        return Gap("unavailable", 503, f"{subject}: {reason}. Try again.")
