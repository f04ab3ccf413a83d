"""Keeps the requests that wait for a hanging service from taking all of a worker's capacity."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from webhook.resources.base.cloud import CloudError

RESERVED_SHARE = 8  # one in this many of the worker's requests in flight is kept free
GRACE_SECONDS = 0.25  # a service that answers within this time is working through a burst


class ShedError(CloudError):
    """The request was shed."""


@dataclass
class _Waiter:
    """One request's lookups at one service."""

    since: float
    scopes: set[asyncio.Timeout] = field(default_factory=set)  # expiring one cancels its lookup


class Waiters:
    """Sheds load once waiting requests reach into the reserve.

    The newest requests at the service with the longest queue fail, so a request that needs only
    healthy services takes the place of one that waits for a hanging service.
    """

    def __init__(self, max_in_flight: int) -> None:
        self._limit = max(1, max_in_flight - max(1, max_in_flight // RESERVED_SHARE))
        self._queues: defaultdict[str, dict[Hashable, _Waiter]] = defaultdict(dict)  # oldest first
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def waiting(self, service: str, request: Hashable) -> AsyncIterator[None]:
        """Count `request` as waiting for `service`. Raises ShedError."""
        queue = self._queues[service]
        waiter = queue.setdefault(request, _Waiter(asyncio.get_running_loop().time()))
        scope = asyncio.timeout(None)
        try:
            async with scope:
                waiter.scopes.add(scope)
                self._shed()
                yield
        except TimeoutError:
            if scope.expired():
                raise ShedError(f"too many requests are waiting for {service}") from None
            raise
        finally:
            waiter.scopes.discard(scope)
            if not waiter.scopes and queue.get(request) is waiter:
                del queue[request]

    def _shed(self) -> None:
        loop = asyncio.get_running_loop()
        queues = self._queues.values()
        while sum(map(len, queues)) > self._limit and len(set().union(*queues)) > self._limit:
            longest = max(queues, key=len)
            grace_ends = next(iter(longest.values())).since + GRACE_SECONDS
            if loop.time() < grace_ends:
                if self._timer:
                    self._timer.cancel()
                self._timer = loop.call_at(grace_ends, self._shed)
                return
            for scope in longest.popitem()[1].scopes:
                scope.reschedule(loop.time())
