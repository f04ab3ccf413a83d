"""A hard time limit for the solver, which can spin for minutes past its own time-out."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from typing import TypeVar

_T = TypeVar("_T")
_FORK = multiprocessing.get_context("fork")  # the child needs the compiled policy sets


def in_child(items: Iterable[_T], deadline: Callable[[], float]) -> Iterator[_T]:
    """Run a lazy iterable in a child process, and end early if an item is late or the child dies.

    `deadline` gives the value of `time.monotonic` by which the next item must come.
    """
    receiver, sender = _FORK.Pipe(duplex=False)
    child = _FORK.Process(target=_send, args=(items, sender), daemon=True)
    child.start()
    sender.close()
    try:
        while receiver.poll(max(deadline() - time.monotonic(), 0)):
            try:
                item = receiver.recv()
            except EOFError:
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        child.kill()
        child.join()
        receiver.close()


def _send(items: Iterable[object], sender: Connection) -> None:
    try:
        for item in items:
            sender.send(item)
    except Exception as error:
        sender.send(error)
