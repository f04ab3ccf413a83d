"""Start a server under test, and read what it uses."""

import ctypes
import socket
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
    return [sys.executable, "-m", "webhook", "serve", "--port", "PORT", f"--log={log}", *flags]


def megabytes(process: psutil.Process) -> float:
    return float(process.memory_info().rss / 1e6)


@contextmanager
def running(command: Sequence[str], output: Path, core: int | None = None) -> Iterator[Running]:
    """Run a command, with PORT in it replaced by a free port, and wait until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [word.replace("PORT", str(port)) for word in command]
    pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
    with output.open("wb") as file:
        process = subprocess.Popen([*pinned, *words], stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while not _listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{words[0]} did not start:\n{output.read_text()}")
            time.sleep(0.1)
        yield Running(port, psutil.Process(process.pid))
    finally:
        process.terminate()
        process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
