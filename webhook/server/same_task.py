"""On Python 3.11, handle a connection's requests in the connection's own task.

aiohttp makes a task for each request to give it its own context variables, but ours set none.
From 3.12 such a task starts at once. On 3.11 it costs two more turns of the event loop.
"""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

_T = TypeVar("_T")


class SameTaskLoop:
    """The event loop, except that a new "task" is run by whoever awaits it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self.create_future, self.time = loop.create_future, loop.time  # used at each request

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loop, name)

    def create_task(self, work: Awaitable[_T]) -> Awaitable[_T]:
        return work
