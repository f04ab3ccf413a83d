"""The time by which all of one request's lookups must be done."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from webhook.model.limits import MAX_LISTING_SECONDS


class Deadline:
    """It starts with the first lookup.

    A service that takes long to list a large project has not failed. So each page of such a list
    starts the time anew, up to a limit.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due = self._latest = 0.0
        self._timeouts: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def enforced(self) -> AsyncIterator[None]:
        """Raises TimeoutError when it has passed."""
        if not self._due:
            now = asyncio.get_running_loop().time()
            self._due, self._latest = now + self._seconds, now + MAX_LISTING_SECONDS
        async with asyncio.timeout_at(self._due) as timeout:
            self._timeouts.add(timeout)
            try:
                yield
            finally:
                self._timeouts.remove(timeout)

    def extend(self) -> None:
        anew = asyncio.get_running_loop().time() + self._seconds
        self._due = max(self._due, min(anew, self._latest))
        for timeout in self._timeouts:
            if not timeout.expired():
                timeout.reschedule(self._due)
