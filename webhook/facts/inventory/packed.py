"""A read-only map that keeps its values compressed, at a tenth of their size as objects."""

import pickle
import zlib
from collections.abc import Iterator, Mapping
from typing import TypeVar

from cachetools import LRUCache

_Value = TypeVar("_Value")

_BUCKET_ITEMS = 16  # more compress better, and take longer to unpack
_OPEN_BUCKETS = 16  # a request reads the same server several times


class Packed(Mapping[str, _Value]):
    """A key's checksum picks its bucket, so there is no index to hold. Order is not kept."""

    def __init__(self, items: Mapping[str, _Value]) -> None:
        self._length = len(items)
        buckets: list[dict[str, _Value]] = [{} for _ in range(len(items) // _BUCKET_ITEMS + 1)]
        for key, value in items.items():
            buckets[_checksum(key) % len(buckets)][key] = value
        self._buckets = [zlib.compress(pickle.dumps(bucket)) for bucket in buckets]
        self._open: LRUCache[int, dict[str, _Value]] = LRUCache(_OPEN_BUCKETS)

    def __getitem__(self, key: str) -> _Value:
        return self._bucket(_checksum(key) % len(self._buckets))[key]

    def __iter__(self) -> Iterator[str]:
        for number in range(len(self._buckets)):
            yield from self._bucket(number)

    def __len__(self) -> int:
        return self._length

    def _bucket(self, number: int) -> dict[str, _Value]:
        if (bucket := self._open.get(number)) is None:
            bucket = self._open[number] = pickle.loads(zlib.decompress(self._buckets[number]))
        return bucket


def _checksum(key: str) -> int:
    """Unlike hash(), it is the same in every process."""
    return zlib.crc32(key.encode(errors="surrogatepass"))
