"""Keeps a large call from holding up a worker's other calls.

Judging hundreds of servers, ports or pending calls takes tenths of a second. Such work runs in a
thread, from which Python gives the event loop a turn every millisecond or so. A usual call costs
less than the trip to a thread, and stays on the loop.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

import orjson

from webhook.bodies.values import amount
from webhook.model import Caller, Fact, Facts, Gap, Json, Request, Source
from webhook.model.resources import Kind
from webhook.services.registry import SERVICES

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

# The sizes multiply, as each network of a boot gets a port with every rule of every group.
_FEW_BODY_BYTES = 2048
_FEW_FACT_BYTES = 8192
_FEW_SERVERS = 16  # of one boot

# Each starts when it is first needed. With only a few, some slow calls could keep all others out.
_THREADS = ThreadPoolExecutor(64, "large-call")


async def in_thread(work: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)


async def beside_others(
    request: Request, facts: Facts, work: Callable[[*_Arguments], _T], *arguments: *_Arguments
) -> _T:
    """Do some work on facts that have been gathered."""
    if facts.pending or _is_large(request) or _size(facts.answers) > _FEW_FACT_BYTES:
        return await in_thread(work, *arguments)
    return work(*arguments)


async def with_lookups(request: Request, source: Source, work: Callable[[Source], _T]) -> _T:
    """Do some work that gathers facts. If they prove to be large, it begins again in a thread."""
    if not _is_large(request):
        try:
            return work(_FewFacts(source))
        except _TooMany:
            pass
    return await in_thread(work, source)


def _is_large(request: Request) -> bool:
    """A call to Cinder or Neutron always may be: one lookup can find a whole network's ports."""
    if SERVICES[request.service].backs_servers or _size(request.body) > _FEW_BODY_BYTES:
        return True
    if request.operation != "boot" or request.fault:
        return False
    asked = request.body["server"]
    count = max(amount(asked.get("min_count", 1)) or 1, amount(asked.get("max_count", 1)) or 1)
    return count > _FEW_SERVERS


def _size(value: Json) -> int:
    try:
        return len(orjson.dumps(value, default=tuple))  # a Gap is a tuple
    except TypeError:  # a lone surrogate or a huge integer, which is rare enough to count as large
        return _FEW_FACT_BYTES + 1


class _TooMany(Exception):
    pass


class _FewFacts:
    """A source that raises _TooMany rather than give more than a few facts."""

    __slots__ = ("_left", "_source")

    def __init__(self, source: Source) -> None:
        self._source, self._left = source, _FEW_FACT_BYTES

    def identify(self, token: str | None) -> Caller | Gap:
        return self._source.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        answer = self._source.look(kind, key, caller)
        self._left -= _size(answer)
        if self._left < 0:
            raise _TooMany
        return answer
