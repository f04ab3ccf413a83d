"""A bounded cache for work that some calls repeat and others never do."""

from collections.abc import Hashable
from typing import TypeVar

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")

MAX_ENTRIES = 512  # full caches of facts and verdicts then take about 10 MB
MAX_ENTRY_BYTES = 4096  # as JSON; those who fill a cache hold to it
_MAX_COUNTED = 4 * MAX_ENTRIES


class RepeatCache(dict[_K, _V]):
    """Keep a result only from its key's second miss, so that one-off calls displace nothing."""

    def __init__(self) -> None:
        self._misses: dict[int, int] = {}  # by the key's hash, which takes less memory

    def count_miss(self, key: _K) -> int:
        """How often the key has been missed lately, with this time."""
        if len(self._misses) >= _MAX_COUNTED:
            self._misses.clear()
        key_hash = hash(key)
        count = self._misses[key_hash] = self._misses.get(key_hash, 0) + 1
        return count

    def keep(self, key: _K, result: _V) -> None:
        if len(self) >= MAX_ENTRIES:
            self.clear()
            self._misses.clear()
        self[key] = result
