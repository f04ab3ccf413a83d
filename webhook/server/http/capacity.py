"""How many requests one worker holds at once, shared out so that no slow party takes them all."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from webhook.model import Gap, Request

BUSY = Gap("refused", 503, "The admission service has too many requests. Try again later.")


class Capacity:
    """Counts the requests in two pools.

    A request takes one of `limit` places in the first pool while it is read and judged. If the
    proxy then sends it on, it moves to the second pool to wait for Nova. So calls that hang in
    Nova never use up the places for judging.
    """

    def __init__(self, limit: int) -> None:
        self.judging = 0
        self._limit = limit
        self._relaying = 0
        self._relaying_by_kind: Counter[Hashable] = Counter()

    @property
    def in_flight(self) -> int:
        return self.judging + self._relaying

    def is_exceeded(self) -> bool:
        return self.judging > self._limit

    def can_relay(self, kind: Hashable) -> bool:
        """Whether one more call of this kind may wait for Nova.

        The pool has twice `limit` places, and a kind may hold only as many as are still free.
        So one kind that hangs takes at most half of the pool, and leaves room for the others.
        """
        return self._relaying_by_kind[kind] < 2 * self._limit - self._relaying

    @contextmanager
    def relaying(self, kind: Hashable) -> Iterator[None]:
        self._move_to_relaying(kind, 1)
        try:
            yield
        finally:
            self._move_to_relaying(kind, -1)

    def _move_to_relaying(self, kind: Hashable, count: int) -> None:
        self.judging -= count
        self._relaying += count
        self._relaying_by_kind[kind] += count
        if not self._relaying_by_kind[kind]:
            del self._relaying_by_kind[kind]


def kind_of(request: Request) -> Hashable:
    """Calls of one kind reach the same handler in Nova, so they tend to hang together."""
    segments = request.path.split("/")
    return request.method, tuple(segments[1::2]), segments[-1] == "detail", request.action
