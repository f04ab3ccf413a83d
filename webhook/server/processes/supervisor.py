"""Several workers on one socket: start them, pass signals on, and replace any that dies.

Workers are forked, so they share what was loaded. The supervisor reloads the files too, so a
replacement starts from the last good set even while the files are broken or gone. It alone
reloads the inventory, and the workers take that from it. It runs no thread and no event loop,
which keeps forking safe.
"""

import gc
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from time import monotonic

import structlog

from webhook.model import UserError
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import events, flush_events, flush_last_events, report_bug
from webhook.server.metrics.series import forget_gauges
from webhook.server.processes.worker import SIGNALS, run_worker

_TICK_SECONDS = 0.1
_RESTART_SECONDS = 1.0  # the shortest time between two starts of one worker
_EXIT_SECONDS = 5.0  # after the drain's own deadline, before a worker is killed


class Supervisor:
    def __init__(self, service: ServiceSetup, listener: socket.socket) -> None:
        self._service = service
        self._listener = listener
        self._workers: dict[int, BaseProcess] = {}
        self._started: dict[int, float] = {}
        self._signals: set[int] = set()

    def run(self, ready: Callable[[], None]) -> None:
        for number in SIGNALS:
            signal.signal(number, lambda number, _: self._signals.add(number))
        try:
            for worker in range(len(self._service.worker_metrics)):
                if problem := self._start(worker):
                    raise UserError(problem)
            ready()
            self._supervise()
        finally:
            self._stop()

    def _supervise(self) -> None:
        looked = monotonic()
        while self._signals.isdisjoint((signal.SIGTERM, signal.SIGINT)):
            self._replace_dead_workers()
            flush_events()
            wait([worker.sentinel for worker in self._workers.values()], _TICK_SECONDS)
            if hangup := signal.SIGHUP in self._signals:
                self._signals.discard(signal.SIGHUP)
            if hangup or monotonic() - looked >= self._service.seconds_between_refreshes():
                self._service.refresh(force=hangup)
                looked = monotonic()
            if hangup:  # only now, so that a worker takes the inventory along with its other files
                self._signal_workers(signal.SIGHUP)

    def _replace_dead_workers(self) -> None:
        for number, started in self._started.items():
            if (worker := self._workers.get(number)) and not worker.is_alive():
                forget_gauges(self._service.worker_metrics[number])
                events.error("worker_died", worker=number, pid=worker.pid, exit=worker.exitcode)
                self._workers.pop(number).close()
            due = number not in self._workers and monotonic() - started > _RESTART_SECONDS
            if due and (problem := self._start(number)):
                events.error("worker_failed", worker=number, error=problem)

    def _start(self, number: int) -> str:
        """Start a worker and wait until it serves. Returns what went wrong, if anything did."""
        context = multiprocessing.get_context("fork")
        report, reporter = context.Pipe(duplex=False)
        worker = context.Process(target=self._work, args=(number, reporter, os.getpid()))
        self._started[number] = monotonic()
        gc.freeze()  # a garbage collection in the child would unshare every page it visits
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # until the worker has its own handlers
        with report:
            try:
                with reporter:
                    worker.start()
                self._workers[number] = worker
                problem: str = report.recv()
            except EOFError:
                problem = f"Worker {number} ended while it was starting."
            except OSError as error:
                problem = f"Worker {number} could not be started: {error}."
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        if not problem:
            events.info("worker_started", worker=number, pid=worker.pid)
        return problem

    def _work(self, number: int, reporter: Connection, supervisor: int) -> None:
        structlog.contextvars.bind_contextvars(worker=number)
        try:
            run_worker(self._service, self._listener, lambda: reporter.send(""), number, supervisor)
        except UserError as error:
            reporter.send(str(error))
            raise SystemExit(2) from None
        except Exception as error:
            report_bug(error)
            raise SystemExit(2) from None
        finally:
            flush_last_events()  # a forked process does not run `atexit` functions

    def _signal_workers(self, number: int) -> None:
        for worker in self._workers.values():
            if worker.pid and worker.is_alive():
                os.kill(worker.pid, number)

    def _stop(self) -> None:
        self._listener.close()
        self._signal_workers(signal.SIGTERM)
        deadline = monotonic() + self._service.limits.drain_seconds + _EXIT_SECONDS
        for worker in self._workers.values():
            worker.join(max(0, deadline - monotonic()))
            worker.kill()
            worker.join()
