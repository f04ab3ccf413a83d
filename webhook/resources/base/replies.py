"""The replies that one call's lookups share, so that the call sends each request only once.

They are kept for that call alone, so none is older than it.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

from webhook.resources.base.cloud import discard

_T = TypeVar("_T")


class Replies:
    def __init__(self) -> None:
        self._asked: dict[Hashable, asyncio.Task[Any]] = {}
        self._waiting: Counter[Hashable] = Counter()

    async def once(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """The result or the error of the first `ask` with this key, which nobody may change.

        The key must say whose token is used. A request ends when no lookup waits for it any more.
        """
        if key not in self._asked:
            self._asked[key] = asyncio.create_task(ask())
        task: asyncio.Task[_T] = self._asked[key]
        self._waiting[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiting[key] -= 1
            if not (self._waiting[key] or task.done()):
                discard(self._asked.pop(key))
