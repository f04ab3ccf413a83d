"""A cache of answers, which also shares one lookup between simultaneous requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, NamedTuple

from cachetools import TLRUCache

ENTRY_CHARS = 1024  # a larger answer counts as several entries, so that memory is bounded too


class Answer(NamedTuple):
    value: Any
    lifetime: float = 0  # seconds in the cache, counted from the start of the lookup


class _Entry(NamedTuple):
    value: Any
    expires: float
    weight: int


class Cache:
    def __init__(self, entries: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self._entries: TLRUCache[Hashable, _Entry] = TLRUCache(
            entries, lambda _key, entry, _now: entry.expires, clock, lambda entry: entry.weight
        )
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def peek(self, key: Hashable) -> Any:
        """The cached value, or None."""
        entry = self._entries.get(key)
        return entry.value if entry else None

    def forget(self, key: Hashable) -> None:
        self._entries.pop(key, None)

    def is_running(self, key: Hashable) -> bool:
        return key in self._running

    async def share(self, key: Hashable, lookup: Callable[[], Awaitable[Answer]]) -> Any:
        """The result of the lookup that is under way for `key`, else of this one.

        It runs on when an asker gives up, since others may be waiting.
        """
        task = self._running.get(key)
        if task is None:
            task = self._running[key] = asyncio.create_task(self._run(key, lookup))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def close(self) -> None:
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, key: Hashable, lookup: Callable[[], Awaitable[Answer]]) -> Any:
        asked = self.clock()
        try:
            value, lifetime = await lookup()
        finally:
            del self._running[key]
        if lifetime > 0:
            entry = _Entry(value, asked + lifetime, 1 + len(repr(value)) // ENTRY_CHARS)
            if entry.weight <= self._entries.maxsize:
                self._entries[key] = entry
        return value
