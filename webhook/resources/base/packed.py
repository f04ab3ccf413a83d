"""A read-only map that keeps its values compressed.

Every worker holds its own copy of the inventory. As plain objects, 100,000 servers take about
twenty times as much memory, and taking them over at a reload would pause the worker for seconds.
"""

import pickle
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeVar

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
        pickled = [pickle.dumps(bucket) for bucket in buckets]
        self._sample = b"".join(pickled[:4])  # zlib then need not spell out what all buckets share
        parts = [self._compressed(each) for each in pickled]
        # One block goes back to the system after a reload, where many small ones would not.
        self._data, self._count = b"".join(parts), len(parts)
        self._starts = array("Q", accumulate(map(len, parts), initial=0))
        self._open: LRUCache[int, dict[str, _Value]] = LRUCache(_OPEN_BUCKETS)

    def __getitem__(self, key: str) -> _Value:
        return self._bucket(_checksum(key) % self._count)[key]

    def __iter__(self) -> Iterator[str]:
        for number in range(self._count):
            yield from self._bucket(number)

    def __len__(self) -> int:
        return self._length

    def addresses(self) -> dict[str, int]:
        """For each key a small number, which `key_at` turns back into it."""
        return {
            key: place * self._count + number
            for number in range(self._count)
            for place, key in enumerate(self._bucket(number))
        }

    def key_at(self, address: int) -> str:
        place, number = divmod(address, self._count)
        return list(self._bucket(number))[place]

    def _compressed(self, data: bytes) -> bytes:
        compressor = zlib.compressobj(zdict=self._sample)
        return compressor.compress(data) + compressor.flush()

    def _bucket(self, number: int) -> dict[str, _Value]:
        if (bucket := self._open.get(number)) is None:
            part = self._data[self._starts[number] : self._starts[number + 1]]
            pickled = zlib.decompressobj(zdict=self._sample).decompress(part)
            bucket = self._open[number] = pickle.loads(pickled)
        return bucket


class PackedGroups(Mapping[str, Sequence[str]]):
    """Lists of another Packed's keys. It holds their addresses, which are far shorter."""

    def __init__(
        self, groups: Mapping[str, Sequence[str]], of: Packed[Any], addresses: Mapping[str, int]
    ) -> None:
        self._of = of
        self._groups = Packed(
            {name: array("I", map(addresses.__getitem__, keys)) for name, keys in groups.items()}
        )

    def __getitem__(self, name: str) -> Sequence[str]:
        return _Keys(self._of, self._groups[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)


class _Keys(Sequence[str]):
    """Each is unpacked only if it is read."""

    def __init__(self, of: Packed[Any], addresses: Sequence[int]) -> None:
        self._of, self._addresses = of, addresses

    def __getitem__(self, index: Any) -> Any:
        return self._of.key_at(self._addresses[index])

    def __len__(self) -> int:
        return len(self._addresses)


def _checksum(key: str) -> int:
    """Unlike hash(), it is the same in every process."""
    return zlib.crc32(key.encode(errors="surrogatepass"))
