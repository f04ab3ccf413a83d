"""Counts over time, in spans that grow longer so that a long log needs little memory."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)

_DAY = 1440
# The lengths of a span or of a chart's column, in minutes. Each divides the next.
STEPS = {
    1: "minute", 5: "5 minutes", 15: "15 minutes", 60: "hour", 360: "6 hours", _DAY: "day",
    7 * _DAY: "week", 28 * _DAY: "4 weeks", 364 * _DAY: "52 weeks",
    364 * 200 * _DAY: "200 years",
}  # fmt: skip
FIRST_MONDAY = 4 * _DAY  # in minutes since 1970. Spans start from it, so that weeks do on Mondays.
MAX_SPANS = 200_000  # beyond the few that each key is always given
_SPANS_PER_KEY = 4


class Timeline(Generic[_Key]):
    def __init__(self) -> None:
        self.minutes_per_span = 1
        self._spans: dict[_Key, Counter[int | None]] = {}  # None holds what has no time
        self._size = 0

    def add(self, counts: Mapping[tuple[_Key, int | None], int]) -> None:
        """Add counts by key and minute."""
        for (key, minute), count in counts.items():
            if (spans := self._spans.get(key)) is None:
                spans = self._spans[key] = Counter()
            start = self._start(minute)
            self._size += start not in spans
            spans[start] += count
        for step in STEPS:
            if self._size <= MAX_SPANS + _SPANS_PER_KEY * len(self._spans):
                break
            if step > self.minutes_per_span:
                self._lengthen(step)

    def spans(self) -> list[tuple[_Key, int | None, int]]:
        """Each key, the minute at which a span starts, and its count."""
        return [(key, *span) for key, spans in self._spans.items() for span in spans.items()]

    def _start(self, minute: int | None) -> int | None:
        return None if minute is None else minute - (minute - FIRST_MONDAY) % self.minutes_per_span

    def _lengthen(self, step: int) -> None:
        self.minutes_per_span = step
        for key, spans in self._spans.items():
            longer = self._spans[key] = Counter()
            for start, count in spans.items():
                longer[self._start(start)] += count
        self._size = sum(map(len, self._spans.values()))
