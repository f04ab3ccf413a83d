"""Metric values that one worker writes and every worker can read, even after the writer has died.

They are in shared memory that is allocated before the workers fork, so a sum over workers is
always exact and needs no file, lock or message. Adding to a value costs one dictionary lookup.

prometheus_client has a multi-process mode, but it keeps the values in files. It needs a writable
folder, which a container with a read-only root lacks, and a killed service leaves the files behind.
"""

import mmap
from collections import defaultdict
from collections.abc import Iterable

import orjson

from webhook.server.limits import MAX_SERIES

Key = tuple[str, ...]  # a metric's name, then the values of its labels

_NAME_BYTES = MAX_SERIES * 256  # pages that are never touched take no memory


class SharedMetrics:
    """One worker's metric values. The key of the Nth value is the Nth line of `_names`."""

    def __init__(self) -> None:
        self._names = mmap.mmap(-1, _NAME_BYTES)
        self._numbers = memoryview(mmap.mmap(-1, (MAX_SERIES + 1) * 8)).cast("d")
        self._places: dict[Key, int] = {}

    def take_over(self) -> None:
        """Become the writer, continuing from the values that an earlier worker left."""
        self._places = {key: place for place, key in enumerate(self._keys())}
        self._names.seek(self._end())

    def add(self, key: Key, amount: float = 1) -> None:
        try:
            self._numbers[self._places[key]] += amount
        except KeyError:
            self._numbers[self._place(key)] += amount

    def set(self, key: Key, value: float) -> None:
        self._numbers[self._place(key)] = value

    def items(self) -> Iterable[tuple[Key, float]]:
        return zip(self._keys(), self._numbers, strict=False)

    def _place(self, key: Key) -> int:
        if key not in self._places:
            line = orjson.dumps(key) + b"\n"
            if len(self._places) >= MAX_SERIES or self._names.tell() + len(line) >= _NAME_BYTES:
                return MAX_SERIES  # a spare slot that is never reported
            self._names.write(line)
            self._places[key] = len(self._places)
        return self._places[key]

    def _end(self) -> int:
        """Where the last whole line ends."""
        return self._names.rfind(b"\n", 0, self._names.find(b"\0", 0)) + 1

    def _keys(self) -> list[Key]:
        return [tuple(orjson.loads(line)) for line in self._names[: self._end()].splitlines()]


def total(workers: Iterable[SharedMetrics]) -> dict[Key, float]:
    sums: dict[Key, float] = defaultdict(float)
    for metrics in workers:
        for key, number in metrics.items():
            sums[key] += number
    return sums
