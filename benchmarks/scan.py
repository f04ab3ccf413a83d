"""What `scan` costs for each server, beside one decision of `serve` under the same rules.

    python -m benchmarks.scan [--pack SERVERS] [--cookbook SERVERS]

A server's cost includes its share of loading the inventory and of writing the report, and leaves
out only the command's start. It exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import orjson

from benchmarks.commands import MAX_GROWTH, Growth, Run, measure
from benchmarks.large import inventory, serving
from benchmarks.load import drive, post
from benchmarks.workload import SAMPLE, envelopes

MAX_MULTIPLE = 2
COOKBOOK = Path(__file__).parents[1] / "examples/cookbook"
_CALLS, _ROUNDS = 500, 3


def decision_costs(folder: Path, flags: list[str]) -> list[float]:
    """For each round, the CPU seconds of one call of the usual mix to a busy `serve`."""
    requests = [post("/v1/review", orjson.dumps(call)) for call in envelopes(_CALLS * _ROUNDS)]
    costs = []
    with serving(folder, "serve", "--log-sync=off", *flags) as server:
        for start in range(0, len(requests), _CALLS):
            before = server.cpu_seconds()
            drive(server.port, requests[start:], _CALLS)
            costs.append((server.cpu_seconds() - before) / _CALLS)
    return costs


def row(folder: Path, label: str, policies: list[str], count: int) -> bool:
    flags = [f"--policies={each}" for each in policies]

    def scan(path: Path) -> Run:
        return measure("scan", f"--inventory={path}", *flags, form="text")

    files = [inventory(folder / f"{n}.json", n) for n in (0, count // 10, count)]
    costs = decision_costs(folder, flags)
    growth = Growth.of(scan, *files)
    decision = statistics.median(costs + decision_costs(folder, flags))
    assert f" {count + len(SAMPLE['servers']):,} servers".encode() in growth.large.output
    server = (growth.large.cpu_seconds - growth.empty.cpu_seconds) / count
    print(
        f"| {label} | {count:,} | {growth.cells()} "
        f"| {server * 1e6:,.0f} µs | {decision * 1e6:,.0f} µs | {server / decision:.2f} |"
    )
    return growth.is_in_proportion and server <= MAX_MULTIPLE * decision


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pack", type=int, default=100_000)
    parser.add_argument("--cookbook", type=int, default=10_000)
    counts = parser.parse_args()
    print(
        "| Rules | Servers | Start | A tenth of them | All | Growth of time | Growth of memory "
        f"| A server | A decision | As a multiple |\n{'|---' * 10}|"
    )
    with tempfile.TemporaryDirectory() as name:
        met = row(Path(name), "The pack", ["builtin"], counts.pack)
        met &= row(Path(name), "With the cookbook", ["builtin", str(COOKBOOK)], counts.cookbook)
    print(f"\nThe targets are a growth of {MAX_GROWTH} and a multiple of {MAX_MULTIPLE}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
