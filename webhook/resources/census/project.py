"""Keeps the register of one project's servers up to date.

An *update* asks Nova what changed. The filter `changes-since` goes by the time in each server's
row, and would miss these:

- A new row has no such time until its first change, and a server that is deleted before it has a
  host leaves no trace. So the servers that are being built are listed by themselves.
- A time has whole seconds, is taken before its transaction commits, and comes from the clock of
  whichever host wrote it. So each update reaches back to before the last one.
- A deleted row may be archived before we look. So Nova's own count is compared with ours.
- A cell that is down is left out. So updates count as done only once the cells are checked.

A *sweep* lists every id, which depends on no clock, and gets the details of those that are new.
docs/cloud.md says what that adds up to for an operator.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from functools import partial
from typing import Any, NamedTuple

import structlog

from webhook.resources.base.cloud import CloudClient, CloudError, QueryFilters
from webhook.resources.census.register import Counted, Register
from webhook.resources.host import require_every_cell
from webhook.resources.server import GONE
from webhook.resources.server.lists import (
    PAGE_SERVERS,
    RECENT_SECONDS,
    Page,
    ServerLists,
    changes_since,
    deleted_since,
)

log = structlog.get_logger()

OVERLAP_SECONDS = 3  # an update reaches back at least this far, and reads those changes again
SWEEP_OVERLAP_SECONDS = 120  # likewise for a sweep that no lookup waits for
SWEEP_SECONDS = 60  # between such sweeps, while the project has lookups and changes
REREAD_SECONDS = 3600  # between sweeps that read every server again, whatever its time says
CHECK_SECONDS = 1  # between checks of Nova's count and cells, so that a burst makes few
PARALLEL_REQUESTS = 4  # for details

_BUILDING: QueryFilters = {"status": "BUILD"}
# One status for each other `vm_state`. Nova lists the servers that have no cell yet before all
# others, and pages skip servers if one of those moves. This filter leaves them out.
_BUILT = (
    "ACTIVE", "SHUTOFF", "VERIFY_RESIZE", "PAUSED", "SUSPENDED", "RESCUE", "ERROR", "SHELVED",
    "SHELVED_OFFLOADED",
)  # fmt: skip
_EXISTING: QueryFilters = {"status": _BUILT}


class Snapshot(NamedTuple):
    servers: tuple[Counted, ...]  # those that were deleted lately too
    recent_since: float  # by Nova's clock; it has every server made since then, deleted or not
    now: float


class Census:
    def __init__(self, services: CloudClient) -> None:
        self._services = services
        self._register = Register()
        self._is_whole = False  # an update is enough, since every server has been listed
        # By Nova's clock: when the last checked update and the last sweep in the background began.
        self._updated = self._swept = 0.0
        self._deletions_since = 0.0  # the register has all deleted servers made since then
        self._check_due = self._sweep_due = self._reread_due = 0.0  # by the worker's clock
        self._waiting: list[Callable[[], None]] = []  # told of each page of a listing
        self._lock = asyncio.Lock()
        self._next: asyncio.Task[Snapshot] | None = None
        self._sweeping: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._register.servers)

    async def snapshot(self, lists: ServerLists, on_page: Callable[[], None]) -> Snapshot:
        """It holds all that Nova had done by the time of this call.

        So callers share only a refresh that has not begun. It goes on if they stop waiting.
        """
        if self._next is None:
            self._next = self._services.spawn(self._in_turn(lists))
        self._waiting.append(on_page)
        try:
            return await asyncio.shield(self._next)
        finally:
            self._waiting.remove(on_page)

    async def _in_turn(self, lists: ServerLists) -> Snapshot:
        async with self._lock:
            self._next = None
            is_in_burst = self._is_whole and self._services.clock() < self._check_due
            if not (is_in_burst and await self._update(self._list_any_changes(lists))):
                began = time.monotonic()
                await _together(self._refresh(lists, began), require_every_cell(self._services))
                self._is_whole, self._updated = True, _as_nova_had_it(lists, began)
                self._check_due = self._services.clock() + CHECK_SECONDS
            now = lists.now()
            self._register.forget_deleted(now - RECENT_SECONDS)
            self._sweep_if_due(lists)
            since = max(now - RECENT_SECONDS, self._deletions_since)
            return Snapshot(tuple(self._register.servers.values()), since, now)

    async def _refresh(self, lists: ServerLists, began: float) -> None:
        if not self._updated:
            is_done = await self._list_first(lists, began)
        else:
            is_done = self._is_whole and await self._update(self._list_changes_and_count(lists))
        if not is_done:
            await self._sweep(lists, self._since())

    def _since(self) -> float:
        """Reaching back as far as the last known change is free, as it lists nothing twice."""
        return min(self._updated - OVERLAP_SECONDS, self._register.last_change + 1)

    async def _list_first(self, lists: ServerLists, began: float) -> bool:
        """Whether one page held the whole project."""
        turn = self._register.next_turn()
        page, _ = await _together(lists.first_page({}), self._list_deleted(lists))
        self._put(turn, page)
        self._updated = self._swept = _as_nova_had_it(lists, began)
        # No update needs the servers that were deleted long ago.
        self._register.last_change = max(self._register.last_change, self._updated - RECENT_SECONDS)
        self._sweep_due = self._services.clock() + SWEEP_SECONDS
        self._reread_due = self._services.clock() + REREAD_SECONDS
        return not page.has_more

    async def _update(self, work: Awaitable[bool]) -> bool:
        """False if it takes a sweep: too much has changed, or Nova's own count differs."""
        try:
            # Lookups queue behind it, so it may not wait for Nova as long as a sweep may.
            async with asyncio.timeout(self._services.timeout):
                self._is_whole = await work
        except TimeoutError:
            self._is_whole = False  # the next update would have even more to list
            raise CloudError("Nova did not answer in time", "a list of servers") from None
        return self._is_whole

    async def _list_changes_and_count(self, lists: ServerLists) -> bool:
        """Nova's count may lack those being built, as it does until they have a cell."""
        register = self._register
        count, is_done = await _together(lists.count(), self._list_changes(lists))
        if count is None or not is_done:
            return False
        built, building = register.ids(building=False), register.ids(building=True)
        if len(built) <= count <= len(built | building):
            return True
        # The project may have changed meanwhile. A count between two updates allows for that.
        count = await lists.count()
        if count is None or not await self._list_changes(lists):
            return False
        built_now = register.ids(building=False)
        ever = built | building | built_now | register.ids(building=True)
        return len(built & built_now) <= count <= len(ever)

    async def _list_any_changes(self, lists: ServerLists) -> bool:
        """Where no change is expected, a list of ids is the cheaper way to learn that."""
        return await self._list_changes(lists, is_quiet=self._register.last_change < self._since())

    async def _list_changes(self, lists: ServerLists, *, is_quiet: bool = False) -> bool:
        # In this order, a server whose build ends meanwhile is in at least one of the two lists.
        changed = {"status": (*_BUILT, *GONE), **changes_since(self._since())}
        building = await _building(lists)
        if not is_quiet or any(await lists.ids(changed)):
            turn = self._register.next_turn()
            page = await lists.first_page(changed)
            self._register.put(page.own, turn)
            if page.has_more:
                return False
        await self._follow_builds(lists, building)
        return True

    async def _sweep(self, lists: ServerLists, since: float) -> None:
        register = self._register
        building = await _building(lists)
        turn = register.next_turn()
        changed = lists.each_page({**_EXISTING, **changes_since(since)}, partial(self._put, turn))
        ids, *_ = await _together(_existing(lists), changed, self._list_deleted(lists))
        # A server is read again if Nova hid its flavor's extra specs, as its policy may change.
        known = {
            key
            for key in register.ids(building=False)
            if (each := register.servers[key]).size.resources is not None
            or each.turn >= turn
            or not self._is_whole
        }
        await self._add(lists, _EXISTING, ids, set(ids) - known)
        await self._follow_builds(lists, building)
        # A cell may have failed to answer just once, so it takes a second list to drop a server.
        if missing := register.ids(building=False).difference(ids):
            ids, _ = await _together(_existing(lists), require_every_cell(self._services))
            register.mark_deleted(missing.difference(ids), lists.now(), turn)

    async def _list_deleted(self, lists: ServerLists) -> None:
        turn, since = self._register.next_turn(), lists.now() - RECENT_SECONDS
        page = await lists.first_page(deleted_since(since))
        self._register.put(page.own, turn)
        if page.has_more:  # the others are older than these
            since = min((each.created for each in page.own), default=lists.now()) + 1
        self._deletions_since = max(self._deletions_since, since)

    async def _follow_builds(self, lists: ServerLists, building: list[str]) -> None:
        """Add the new ones, and ask about those that stopped building and were not listed since."""
        known, built = self._register.ids(building=True), self._register.ids(building=False)
        await self._add(lists, _BUILDING, building, set(building) - known - built)
        await self._ask_about(lists, known.difference(building))

    async def _add(
        self, lists: ServerLists, filters: QueryFilters, ids: list[str], wanted: set[str]
    ) -> None:
        """Get the details of some of a list's `ids`. With those as markers, pages can be asked for
        side by side."""
        turn = self._register.next_turn()

        def take(page: Page) -> None:
            self._put(turn, page)
            wanted.difference_update(page.ids)

        async def get(first: int, count: int) -> None:
            place = {"limit": str(count)} | ({"marker": ids[first - 1]} if first else {})
            await lists.each_page({**filters, **place}, take, most=count)

        await _few_at_a_time(partial(get, *span) for span in _spans(ids, wanted))
        await self._ask_about(lists, wanted)  # the list has changed, and they were on no page

    async def _ask_about(self, lists: ServerLists, ids: Collection[str]) -> None:
        async def ask(key: str) -> None:
            turn = self._register.next_turn()
            if (page := await lists.one(key)).ids:
                self._put(turn, page)
            else:
                self._register.mark_deleted([key], lists.now(), turn)

        await _few_at_a_time(partial(ask, key) for key in ids)

    def _put(self, turn: int, page: Page) -> None:
        self._register.put(page.own, turn)
        if not self._is_whole:
            for on_page in self._waiting:
                on_page()

    def _sweep_if_due(self, lists: ServerLists) -> None:
        now, since = self._services.clock(), self._swept - SWEEP_OVERLAP_SECONDS
        if now < self._sweep_due or (self._sweeping and not self._sweeping.done()):
            return
        if now >= self._reread_due:
            since, self._reread_due = 0, now + REREAD_SECONDS
        # With no change for that long, each update has reached back as far as a sweep would.
        servers = self._register.servers.values()
        if self._register.last_change >= since or any(s.size.resources is None for s in servers):
            self._sweep_due = now + SWEEP_SECONDS
            self._sweeping = self._services.spawn(self._sweep_behind(lists, since))

    async def _sweep_behind(self, lists: ServerLists, since: float) -> None:
        began = lists.now()
        try:
            await _together(self._sweep(lists, since), require_every_cell(self._services))
        except CloudError as error:
            log.warning("lookup_failed", kind="usage-sweep", error=str(error))
        else:
            self._swept = began


def _as_nova_had_it(lists: ServerLists, moment: float) -> float:
    """Nova's time at an earlier moment of the monotonic clock."""
    return lists.now() - (time.monotonic() - moment)


async def _existing(lists: ServerLists) -> list[str]:
    return [key for page in await lists.ids(_EXISTING) for key in page]


async def _building(lists: ServerLists) -> list[str]:
    """A page's last server may get its cell before the next page is asked for, and Nova then skips
    servers. So a list of several pages counts only once it comes out the same twice."""
    earlier: list[str] = []
    while True:
        pages = await lists.ids(_BUILDING)
        ids = [key for page in pages for key in page]
        if len(pages) == 1 or set(ids) == set(earlier):
            return ids
        earlier = ids


def _spans(ids: list[str], wanted: Collection[str]) -> list[tuple[int, int]]:
    """The first position and the length of each page that it takes to cover the wanted ids."""
    spans: list[tuple[int, int]] = []
    for position, key in enumerate(ids):
        if key in wanted:
            fits = spans and position - spans[-1][0] < PAGE_SERVERS
            first = spans.pop()[0] if fits else position
            spans.append((first, position - first + 1))
    return spans


async def _few_at_a_time(jobs: Iterable["partial[Coroutine[Any, Any, None]]"]) -> None:
    waiting = list(jobs)

    async def work() -> None:
        while waiting:
            await waiting.pop()()

    await _together(*(work() for _ in waiting[:PARALLEL_REQUESTS]))


async def _together(*steps: Coroutine[Any, Any, Any]) -> list[Any]:
    """Like `asyncio.gather`, but the first failure also stops the others."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(step) for step in steps]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
