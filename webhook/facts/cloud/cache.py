"""A cache of answers, which also shares one lookup between simultaneous requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import TLRUCache

ENTRY_CHARS = 1024  # a larger answer counts as several entries, so that memory is bounded too
BATCH_SECONDS = 0.1  # the longest that a lookup waits for an earlier one with the same key

T = TypeVar("T")


class Answer(NamedTuple, Generic[T]):
    value: T
    lifetime: float = 0  # seconds in the cache, counted from the start of the lookup


def discard(task: asyncio.Task[Any]) -> None:
    """Cancel a lookup that is not needed, or else keep asyncio from logging its error."""
    if not task.cancel() and not task.cancelled():
        task.exception()


class _Entry(NamedTuple):
    value: Any
    expires: float
    weight: int


@dataclass
class _SharedLookup:
    task: asyncio.Task[Any] = field(init=False)
    has_started: bool = False
    waiters: int = 0


class Cache:
    def __init__(self, entries: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self._entries: TLRUCache[Hashable, _Entry] = TLRUCache(
            entries, lambda _key, entry, _now: entry.expires, clock, lambda entry: entry.weight
        )
        self._newest: dict[Hashable, _SharedLookup] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._entries)

    def peek(self, key: Hashable) -> Any:
        """The cached value, or None."""
        entry = self._entries.get(key)
        return entry.value if entry else None

    def keep(self, key: Hashable, answer: Answer[Any], started: float) -> None:
        """`started` is when its lookup began, by `clock`."""
        if answer.lifetime > 0:
            weight = 1 + len(repr(answer.value)) // ENTRY_CHARS
            if weight <= self._entries.maxsize:
                self._entries[key] = _Entry(answer.value, started + answer.lifetime, weight)

    def forget(self, key: Hashable) -> None:
        self._entries.pop(key, None)

    def would_share(self, key: Hashable, *, even_if_started: bool = False) -> bool:
        """Whether `share` would now wait for a lookup that someone else asked for."""
        shared = self._newest.get(key)
        return shared is not None and (even_if_started or not shared.has_started)

    async def share(
        self,
        key: Hashable,
        lookup: Callable[[], Awaitable[Answer[T]]],
        *,
        even_if_started: bool = False,
    ) -> T:
        """The result of `lookup`, or of another with the same key that has yet to start.

        A lookup that has started may miss an edit that the asker has made since. So those who
        arrive while it runs share the next one. A lookup is cancelled once nobody waits for it.
        """
        if not self.would_share(key, even_if_started=even_if_started):
            earlier = self._newest.get(key)
            shared = self._newest[key] = _SharedLookup()
            shared.task = asyncio.create_task(self._run(key, lookup, shared, earlier))
            self._tasks.add(shared.task)
            shared.task.add_done_callback(self._discard)
        shared = self._newest[key]
        shared.waiters += 1
        task: asyncio.Task[T] = shared.task
        try:
            return await asyncio.shield(task)
        finally:
            shared.waiters -= 1
            if not shared.waiters:
                shared.task.cancel()
                self._retire(key, shared)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(
        self,
        key: Hashable,
        lookup: Callable[[], Awaitable[Answer[T]]],
        shared: _SharedLookup,
        earlier: _SharedLookup | None,
    ) -> T:
        if earlier:
            await asyncio.wait([earlier.task], timeout=BATCH_SECONDS)
        shared.has_started = True
        started = self.clock()
        try:
            answer = await lookup()
        finally:
            self._retire(key, shared)
        self.keep(key, answer, started)
        return answer.value

    def _retire(self, key: Hashable, shared: _SharedLookup) -> None:
        if self._newest.get(key) is shared:
            del self._newest[key]

    def _discard(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        discard(task)  # its last waiter may have just left
