"""One serving process, from its first request to its last."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from time import monotonic
from typing import Any

import uvloop

from webhook.audit.log import DecisionLog, LogError
from webhook.policy import PolicySet
from webhook.server.connections import Server
from webhook.server.doors import Doors
from webhook.server.events import events
from webhook.server.gate import Gate
from webhook.server.metrics import start_counting
from webhook.server.reload import Watched
from webhook.server.service import Service
from webhook.server.tally import Key

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
BACKLOG = 1024

_TICK_SECONDS = 0.25
_HEAD_SECONDS = 60  # between reports of the decision log's head
_GRACE_SECONDS = 0.1  # for requests that were already on their way when the stop came
_SWITCH_SECONDS = 0.0005  # how long a compiling thread may keep an answer waiting, at each turn


def run_worker(
    service: Service,
    listener: socket.socket,
    ready: Callable[[], None],
    number: int = 0,
    supervisor: int | None = None,
) -> None:
    """Serve until a signal, or the end of the process `supervisor`, says to stop."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    with service.open_log(number) as log:
        uvloop.run(_Worker(service, log, number, supervisor).serve(listener, ready))


class _Worker:
    def __init__(
        self, service: Service, log: DecisionLog, number: int, supervisor: int | None
    ) -> None:
        self._service = service
        self._log = log
        self._supervisor = supervisor
        self._tally = service.tallies[number]
        self._gate = Gate(service, log, self._tally)
        self._doors = Doors(self._gate, self._sample)
        self._stop = asyncio.Event()
        self._hangup = asyncio.Event()
        self._counted: Counter[Key] = Counter()
        self._head = log.head
        start_counting(self._tally)

    async def serve(self, listener: socket.socket, ready: Callable[[], None]) -> None:
        loop, service = asyncio.get_running_loop(), self._service
        for number in SIGNALS:
            event = self._hangup if number == signal.SIGHUP else self._stop
            loop.add_signal_handler(number, event.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        self._keep_sets()
        async with AsyncExitStack() as stack:
            if not isinstance(service.facts, Watched):
                await stack.enter_async_context(service.facts)
            if service.proxy:
                await stack.enter_async_context(service.proxy)
            server = Server(self._doors, service.limits, self._tally)
            accepting = await self._accept(server, listener)
            gc.freeze()  # what is loaded by now lives on, so no collection need walk it
            ready()
            async with asyncio.TaskGroup() as group:
                chores = [group.create_task(job) for job in (self._reload(), self._tend(server))]
                await self._stop.wait()
                await self._drain(server, accepting)
                for chore in chores:
                    chore.cancel()
        self._report_head()
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # their handlers go with the loop

    async def _accept(self, server: Server, listener: socket.socket) -> asyncio.Server:
        context = self._service.trust.listener_context()
        return await asyncio.get_running_loop().create_server(
            server,
            sock=listener,
            backlog=BACKLOG,
            ssl=context,
            ssl_handshake_timeout=self._service.limits.client_seconds if context else None,
        )

    async def _drain(self, server: Server, accepting: asyncio.Server) -> None:
        """aiohttp's own stop reads no more, which would lose a request that is half sent."""
        self._doors.draining = True
        events.info("stopping", in_flight=self._doors.in_flight)
        deadline = monotonic() + self._service.limits.drain_seconds
        await asyncio.sleep(_GRACE_SECONDS)
        accepting.close()
        while True:
            await asyncio.sleep(_GRACE_SECONDS / 4)
            if not server.is_busy() or monotonic() > deadline:
                break
        if self._doors.in_flight:
            events.warning("drain_timed_out", in_flight=self._doors.in_flight)
        server.pre_shutdown()
        await server.shutdown(_GRACE_SECONDS)

    async def _reload(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hangup.wait(), self._service.reload_seconds or None)
            force = self._hangup.is_set()
            self._hangup.clear()
            for part in await asyncio.to_thread(self._refresh, force):
                self._gate.judge = self._service.judge()
                self._report_reload(part)

    def _refresh(self, force: bool) -> list[Watched[Any]]:
        if parts := self._service.refresh(force=force):
            self._keep_sets()
        return parts

    def _keep_sets(self) -> None:
        """A failure stops nothing here: writing a record tries again, and fails in its turn."""
        for part in filter(None, (self._service.policies, self._service.shadow)):
            try:
                self._log.keep(part.state.value)
            except LogError as error:
                events.error("log_failed", error=str(error))

    def _report_reload(self, part: Watched[Any]) -> None:
        value, _, errors = part.state
        self._tally.add(("reloads", part.name, "failed" if errors else "ok"))
        if errors:
            events.error("reload_failed", source=part.name, errors=errors)
        elif isinstance(value, PolicySet):
            events.info("reloaded", source=part.name, policy_set=value.hash)
            report_warnings(value)
        else:
            events.info("reloaded", source=part.name)

    async def _tend(self, server: Server) -> None:
        head_due = monotonic() + _HEAD_SECONDS
        while True:
            self._sample()
            server.cut_off_slow_clients()
            if self._supervisor and os.getppid() != self._supervisor:
                self._stop.set()
            if monotonic() > head_due:
                head_due = monotonic() + _HEAD_SECONDS
                self._report_head()
            await asyncio.sleep(_TICK_SECONDS)

    def _report_head(self) -> None:
        if self._log.head != self._head:
            self._head = self._log.head
            events.info("log_head", head=self._head)

    def _sample(self) -> None:
        """Copy into the tally what is counted elsewhere."""
        service, tally = self._service, self._tally
        tally.set(("in_flight",), self._doors.in_flight)
        for part in service.watched:
            tally.set(("reload_failing", part.name), bool(part.state.errors))
        counts: Counter[Key] = Counter()
        if not isinstance(service.facts, Watched):
            tally.set(("cache_entries",), service.facts.cached)
            counts.update({("lookups", *key): n for key, n in service.facts.stats.items()})
        if service.proxy:
            counts.update({("proxied", key): n for key, n in service.proxy.stats.items()})
        for key, increase in (counts - self._counted).items():
            tally.add(key, increase)
        self._counted = counts


def report_warnings(policies: PolicySet) -> None:
    for warning in policies.warnings(datetime.now(UTC)):
        events.warning("policy_warning", warning=str(warning._replace(excerpt="")))
