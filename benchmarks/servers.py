"""Start a server under test, and read what it uses."""

import ctypes
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from webhook.policy import PACK

TWO_POLICIES = [f"--policies={PACK / name}.yaml" for name in ("local-disks", "flavor-manage")]


class Running(NamedTuple):
    port: int
    process: psutil.Process

    def cpu_seconds(self) -> float:
        """From the process's own clock, since psutil's figure moves in steps of 10 ms."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)


def ours(log: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "webhook", "serve", "--port=0", f"--log={log}", *flags]


def megabytes(process: psutil.Process) -> float:
    return float(process.memory_info().rss / 1e6)


@contextmanager
def running(command: Sequence[str], output: Path, core: int | None = None) -> Iterator[Running]:
    """Run a command that listens on port 0, and wait until it has a port."""
    pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
    with output.open("wb") as file:
        process = subprocess.Popen([*pinned, *command], stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while not (port := _port_of(process.pid)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{output.read_text()}")
            time.sleep(0.1)
        yield Running(port, psutil.Process(process.pid))
    finally:
        process.terminate()
        process.wait()


def _port_of(pid: int) -> int | None:
    sockets = psutil.Process(pid).net_connections("tcp")
    return next((each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN), None)
