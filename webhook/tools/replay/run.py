"""Replay whole logs, on several cores, with the same result for any number of them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice

from webhook.model import UserError
from webhook.policy import PolicySet
from webhook.tools.replay.batches import Batch
from webhook.tools.replay.replayer import Replayer, Settings
from webhook.tools.replay.report.output import Output
from webhook.tools.replay.stats import ReplayStats, Wanted, replay_batch

MAX_DEFAULT_JOBS = 8  # the one process that reads the log can keep about this many busy
SMALL_LOG_BATCHES = 16  # a shorter log is done before other processes could start

_replayer: Replayer  # set in each worker process


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_DEFAULT_JOBS)


def replay(
    batches: Iterable[Batch],
    settings: Settings,
    output: Output,
    *,
    candidate: PolicySet | None = None,
    jobs: int = 1,
) -> ReplayStats:
    """Count every request, and give `output` the rows that it wants.

    `candidate` saves compiling the snapshot in `settings` again.
    """
    total = ReplayStats()
    rest = iter(batches)
    first = deque(islice(rest, SMALL_LOG_BATCHES if jobs > 1 else 0))
    is_small = len(first) < SMALL_LOG_BATCHES
    tasks = ((batch, output.wanted(settings.filters)) for batch in chain(_drain(first), rest))
    if is_small:
        replayer = Replayer(settings, candidate)
        batch_stats: Iterator[ReplayStats] = (replay_batch(replayer, *task) for task in tasks)
    else:
        batch_stats = _in_processes(tasks, settings, jobs)
    for stats in batch_stats:
        total.add(stats)
        output.add(stats)
    return total


def _drain(batches: deque[Batch]) -> Iterator[Batch]:
    while batches:
        yield batches.popleft()


def _in_processes(
    tasks: Iterable[tuple[Batch, Wanted]], settings: Settings, jobs: int
) -> Iterator[ReplayStats]:
    # Spawn, because forking would copy locks that the progress bar's thread may hold.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start, (settings,))
    running: deque[Future[ReplayStats]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(_work, *task))
            if len(running) > 3 * jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise UserError("A replay process died; it may have run out of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(settings: Settings) -> None:
    global _replayer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _replayer = Replayer(settings)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(batch: Batch, wanted: Wanted) -> ReplayStats:
    return replay_batch(_replayer, batch, wanted)
