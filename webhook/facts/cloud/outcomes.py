"""What becomes of a lookup: it is counted for the metrics, or dropped as not needed."""

import asyncio
from collections import Counter
from collections.abc import Awaitable
from typing import Any, TypeVar

import structlog

from webhook.facts.cloud.api import CloudError

T = TypeVar("T")

log = structlog.get_logger()


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()  # by kind of lookup and result

    def count(self, kind: str, result: str) -> None:
        self.counts[kind, result] += 1

    def count_failure(self, kind: str, result: str, reason: str) -> None:
        self.count(kind, result)
        log.warning("lookup_failed", kind=kind, error=reason)

    async def counted(self, kind: str, lookup: Awaitable[T]) -> T:
        try:
            answer = await lookup
        except CloudError as error:
            self.count_failure(kind, "failed", str(error))
            raise
        self.count(kind, "missing" if answer is None else "found")
        return answer


def discard(task: asyncio.Task[Any]) -> None:
    """Cancel a lookup that is not needed, or else keep asyncio from logging its error."""
    if not task.cancel() and not task.cancelled():
        task.exception()
