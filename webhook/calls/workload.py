"""Keeps a call that touches many things from holding up a worker's other calls."""

import asyncio
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from webhook.model import Facts

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

_FEW_SUBJECTS = 16
_FEW_KEY_CHARS = 2000  # of all its lookups: about 50 ids


async def beside_others(
    facts: Facts, work: Callable[[*_Arguments], _T], *arguments: *_Arguments
) -> _T:
    """Do some work for the call with these facts, which need not be complete yet.

    Judging hundreds of servers takes tenths of a second. Such work runs in a thread, from which
    Python gives the event loop a turn every few milliseconds.
    """
    if len(facts.subjects) <= _FEW_SUBJECTS and sum(map(len, facts.answers)) <= _FEW_KEY_CHARS:
        return work(*arguments)
    return await asyncio.to_thread(work, *arguments)
