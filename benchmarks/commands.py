"""Run a command to its end, and see how its time and memory grow with its input."""

import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import psutil

from webhook.model import Json

COMMAND = [sys.executable, "-m", "webhook"]
MAX_GROWTH = 12  # for ten times the input; the rest allows for noise
_MIN_MEGABYTES = 2  # a smaller growth cannot be told from none


class Run(NamedTuple):
    output: bytes
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of its largest process

    @property
    def json(self) -> Json:
        return orjson.loads(self.output)


def measure(*arguments: str | Path, form: str = "json") -> Run:
    """Raises an error if the command could not do its job."""
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen([*COMMAND, *map(str, arguments), "--format", form], stdout=output)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, OSError):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *map(_peak_bytes, family))
            time.sleep(0.1)
        if process.returncode not in (0, 1):
            raise RuntimeError(f"`{arguments[0]}` ended with {process.returncode}.")
        wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        output.seek(0)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Run(output.read(), wall, cpu, peak / 1e6)


def _peak_bytes(process: psutil.Process) -> int:
    """The kernel's own mark, which a peak between two looks does not escape."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


class Growth(NamedTuple):
    """Runs on almost no input, on the usual size and on ten times that.

    The first gives the cost of starting. Growth leaves that out, as it would flatter every ratio.
    """

    empty: Run
    usual: Run
    large: Run

    @classmethod
    def of(cls, run: Callable[[Path], Run], empty: Path, usual: Path, large: Path) -> "Growth":
        """A short run is noisy, so it is the mean of two before the long run and two after."""
        paths = [empty, usual] * 2 + [large] + [usual, empty] * 2
        runs = [(path, run(path)) for path in paths]
        return cls(*(_mean([r for p, r in runs if p == path]) for path in (empty, usual, large)))

    @property
    def of_time(self) -> float:
        start = self.empty.cpu_seconds
        return (self.large.cpu_seconds - start) / (self.usual.cpu_seconds - start)

    @property
    def of_memory(self) -> float:
        start = self.empty.megabytes
        usual, large = (max(each.megabytes - start, _MIN_MEGABYTES) for each in self[1:])
        return large / usual

    @property
    def is_in_proportion(self) -> bool:
        return max(self.of_time, self.of_memory) <= MAX_GROWTH

    def cells(self) -> str:
        runs = (f"{each.cpu_seconds:.2f} s, {each.megabytes:.0f} MB" for each in self)
        return f"{' | '.join(runs)} | {self.of_time:.1f} | {self.of_memory:.1f}"


def _mean(runs: list[Run]) -> Run:
    outputs, *figures = zip(*runs, strict=True)
    return Run(outputs[0], *map(statistics.fmean, figures))
