"""Counts what becomes of each lookup, for the metrics."""

from collections import Counter
from collections.abc import Awaitable
from typing import TypeVar

import structlog

from webhook.resources.base.cloud import CloudError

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
