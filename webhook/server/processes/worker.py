"""One serving process, from its first request to its last."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from time import monotonic

import uvloop

from webhook.audit.log import DecisionLog
from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.recorder import DecisionRecorder
from webhook.server.admission.reserver import Reserver
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import events, flush_events
from webhook.server.http.capacity import Capacity
from webhook.server.http.server import HttpServer
from webhook.server.metrics.series import start_counting
from webhook.server.metrics.shared import Key
from webhook.server.processes.reloader import Reloader
from webhook.server.reload.policy_check import CheckQueue
from webhook.server.routes.admission import AdmissionRoutes
from webhook.server.routes.router import Router
from webhook.server.routes.status import StatusRoutes

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

_TICK_SECONDS = 0.25
_HEAD_SECONDS = 60  # between reports of the decision log's head
_GRACE_SECONDS = 0.1  # for requests that were already on their way when the stop came
SWITCH_SECONDS = 0.0005  # how long a reload or a large call may hold the GIL while requests wait


def run_worker(
    service: ServiceSetup,
    listener: socket.socket,
    ready: Callable[[], None],
    number: int = 0,
    supervisor: int | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT, or until the process with the id `supervisor` ends."""
    sys.setswitchinterval(SWITCH_SECONDS)
    with service.open_log(number) as log:
        uvloop.run(_Worker(service, log, number, supervisor).serve(listener, ready))


class _Worker:
    def __init__(
        self, service: ServiceSetup, log: DecisionLog, number: int, supervisor: int | None
    ) -> None:
        self._service = service
        self._supervisor = supervisor
        self._metrics = metrics = service.worker_metrics[number]
        self._reserver = Reserver(service, metrics)
        self._recorder = DecisionRecorder(service, log, metrics, self._reserver)
        start_counting(metrics)
        self._capacity = Capacity(service.limits.in_flight)
        controller = AdmissionController(service, self._recorder, metrics)
        # Every worker reloads the same files, so it is enough that the first one checks them.
        self._checks = CheckQueue(service.checks if number == 0 else ())
        self._checkup = service.checkup if number == 0 else None
        self._reloader = Reloader(service, controller, self._recorder, self._checks, metrics)
        admission = AdmissionRoutes(service, controller, self._recorder, self._capacity, metrics)
        self._status = StatusRoutes(service, controller, self._reserver, self._update_metrics)
        self._router = Router(service, controller, self._capacity, admission, self._status)
        self._stop = asyncio.Event()
        self._counted: Counter[Key] = Counter()

    async def serve(self, listener: socket.socket, ready: Callable[[], None]) -> None:
        loop, service = asyncio.get_running_loop(), self._service
        for number in SIGNALS:
            event = self._reloader.requested if number == signal.SIGHUP else self._stop
            loop.add_signal_handler(number, event.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        self._recorder.store_policy_sets()
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(service.facts.connect())
            stack.callback(self._reserver.close)
            if service.proxy:
                await stack.enter_async_context(service.proxy)
            router = self._router
            server = HttpServer(listener, router.handle, service.limits, self._metrics, router.api)
            tls = service.senders.tls
            await server.listen(tls.state.value if tls else None)
            gc.freeze()  # what is loaded by now is never freed, so the collector can skip it
            ready()
            async with asyncio.TaskGroup() as group:
                jobs = (self._reloader.run(server), self._checks.run(), self._housekeeping(server))
                tasks = [group.create_task(job) for job in (*jobs, self._reserver.watch())]
                if self._checkup:
                    tasks.append(group.create_task(self._checkup.run(self._metrics)))
                await self._stop.wait()
                await self._drain(server)
                for task in tasks:
                    task.cancel()
        self._recorder.report_heads()
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # the handlers end with the loop

    async def _drain(self, server: HttpServer) -> None:
        """Finish the requests that have begun. aiohttp's own shutdown drops a half-sent one."""
        self._status.draining = server.draining = True
        events.info("stopping", in_flight=self._capacity.in_flight)
        deadline = monotonic() + self._service.limits.drain_seconds
        await asyncio.sleep(_GRACE_SECONDS)
        server.stop_listening()
        while True:
            await asyncio.sleep(_GRACE_SECONDS / 4)
            if not server.is_busy() or monotonic() > deadline:
                break
        if self._capacity.in_flight:
            events.warning("drain_timed_out", in_flight=self._capacity.in_flight)
        await server.shut_down(_GRACE_SECONDS)

    async def _housekeeping(self, server: HttpServer) -> None:
        head_due = monotonic() + _HEAD_SECONDS
        while True:
            self._update_metrics()
            server.cut_off_slow_clients()
            server.close_distrusted_connections()
            flush_events()
            if self._supervisor and os.getppid() != self._supervisor:
                self._stop.set()
            if monotonic() > head_due:
                head_due = monotonic() + _HEAD_SECONDS
                self._recorder.report_heads()
            await asyncio.sleep(_TICK_SECONDS)

    def _update_metrics(self) -> None:
        """Copy into shared memory the values that other objects keep for themselves."""
        service, metrics = self._service, self._metrics
        metrics.set(("in_flight",), self._capacity.in_flight)
        self._recorder.check_log()
        for part in service.watched:
            metrics.set(("reload_failing", part.name), bool(part.state.errors))
        for key, value in {**service.facts.gauges(), **self._reserver.gauges()}.items():
            metrics.set(key, value)
        counts = Counter({**service.facts.counters(), **self._reserver.counters()})
        if service.proxy:
            counts.update({("proxied", key): n for key, n in service.proxy.stats.items()})
        for key, increase in (counts - self._counted).items():
            metrics.add(key, increase)
        self._counted = counts
