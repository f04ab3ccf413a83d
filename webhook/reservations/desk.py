"""One worker's use of the store: judge a call beside the pending ones, and reserve for it."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from time import perf_counter
from typing import TypeVar
from weakref import WeakValueDictionary

import structlog

from webhook.calls.workload import beside_others, in_thread
from webhook.model import Gap
from webhook.reservations.attempt import Attempt, Judged
from webhook.reservations.database import CONNECTIONS, Database
from webhook.reservations.ledger import claims_of, scopes_of, with_linked
from webhook.reservations.promises import possible_step
from webhook.reservations.reservation import Claims, Scopes
from webhook.reservations.store import Store, StoreError

_T = TypeVar("_T")

log = structlog.get_logger()

# Calls that wait for a silent store must not fill the worker, which has other calls to judge.
_WAITING_WHILE_FAILING = 16
_MAX_PAUSE_SECONDS = 0.01  # before reading again after a lost race

_STORE_FAILED = Gap(
    "unavailable", 503, "Calls in progress could not be looked up in the store. Try again."
)
_TOO_SLOW = Gap(
    "unavailable", 503, "This call could not be checked beside the calls in progress. Try again."
)


class _Visit:
    """One call's use of the store, whose methods block and so run in threads."""

    def __init__(self, threads: ThreadPoolExecutor) -> None:
        self._threads = threads
        self.seconds = 0.0  # that it waited for the store itself

    async def run(self, method: Callable[..., _T], *arguments: object) -> _T:
        started, loop = perf_counter(), asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._threads, method, *arguments)
        finally:
            self.seconds += perf_counter() - started


class Desk:
    """Make it in the worker's own process."""

    def __init__(
        self,
        database: Database,
        lease: int,
        timeout: float,
        on_timed: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.store_id = ""  # known after a `check`
        self.is_failing = False
        self._waiting = 0
        self.stats: Counter[str] = Counter()
        self._store, self._lease, self._timeout = Store(database, timeout), lease, timeout
        self._database, self._on_timed = database, on_timed
        self._threads = ThreadPoolExecutor(CONNECTIONS, "store")
        # Calls of this worker take turns, since all but one would lose the race to write.
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._store.close()

    async def reserve(self, judged: Judged) -> Attempt:
        """Judge a call again beside the pending ones, and reserve for it if it is still allowed.

        A call that changes nothing that a rule reads needs no store. Nor does one that is denied
        already, unless it may be Nova's next step in a call that was allowed.
        """
        decision = judged.decision
        request, facts = decision.request, decision.facts
        plan = judged.policies.plans.get((request.service, request.operation))
        if not (plan and (decision.verdict.allowed or possible_step(request, facts))):
            return Attempt(decision)
        claims = await beside_others(request, facts, claims_of, decision, plan.enforced_needs)
        if not any(claims):
            return Attempt(decision)
        scopes = await beside_others(request, facts, scopes_of, facts, claims)
        attempt = await self._in_time(self._in_turn, judged, claims, scopes)
        return attempt or Attempt(judged.beside(_STORE_FAILED if self.is_failing else _TOO_SLOW))

    async def release(self, decision_id: str) -> None:
        """Drop the reservation of a call that took no effect. If that fails, its lease ends it."""
        if await self._in_time(_Visit.run, self._store.release, decision_id):
            self.stats["released"] += 1

    async def end(self, decision_id: str, server_id: str) -> None:
        """Note that a call has taken effect. Its reservation stays, for calls with older facts."""
        await self._in_time(_Visit.run, self._store.end, decision_id, server_id)

    async def check(self) -> None:
        """Test the store, and delete the reservations that have expired."""
        self.store_id = await self._in_time(_Visit.run, self._store.check) or self.store_id

    async def _in_turn(
        self, visit: _Visit, judged: Judged, claims: Claims, scopes: Scopes
    ) -> Attempt:
        facts = judged.decision.facts
        async with AsyncExitStack() as stack:
            for scope in sorted(scopes.guarded):
                await stack.enter_async_context(self._turns.setdefault(scope, asyncio.Lock()))
            while True:
                snapshot = await visit.run(self._store.read, scopes, judged.facts_began)
                if (linked := with_linked(scopes, snapshot.reservations, facts)) != scopes:
                    scopes = linked
                    continue
                attempt, update = await in_thread(judged.against, snapshot, claims, self._lease)
                if not any(update) or await visit.run(self._store.write, snapshot, update):
                    self.stats["made"] += attempt.decision.is_reserved
                    if not attempt.doubts:  # a second look gives the verdict
                        self.stats["conflict"] += attempt.decision.verdict.is_conflict
                    return attempt
                self.stats["retried"] += 1
                await asyncio.sleep(random.uniform(0, _MAX_PAUSE_SECONDS))

    async def _in_time(self, work: Callable[..., Awaitable[_T]], *arguments: object) -> _T | None:
        """None if the store failed, or the work took too long. `work` is given a _Visit first."""
        if self.is_failing and self._waiting >= _WAITING_WHILE_FAILING:
            self.stats["failed"] += 1
            return None
        started, visit = perf_counter(), _Visit(self._threads)
        self._waiting += 1
        try:
            async with asyncio.timeout(self._timeout):
                result = await work(visit, *arguments)
        except (StoreError, TimeoutError) as error:
            self.stats["failed"] += 1
            if isinstance(error, TimeoutError) and visit.seconds < self._timeout / 2:
                return None  # the time went to judging a large call, or to waiting behind one
            reason = str(error) or f"{self._database}: no answer within {self._timeout:g} s"
            if not self.is_failing:
                log.error("store_failed", error=reason)
            self.is_failing = True
            return None
        finally:
            self._waiting -= 1
            self._on_timed(perf_counter() - started)
        if self.is_failing:
            log.info("store_recovered")
        self.is_failing = False
        return result
