"""The memory of each of two workers over 500,000 decisions. It exits 1 if one is over 120 MB."""

import argparse
import sys
import tempfile
from pathlib import Path

import orjson

from benchmarks.load import drive, post
from benchmarks.servers import megabytes, ours, running
from benchmarks.workload import envelopes

MAX_MEGABYTES = 120
STAGES = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=500_000)
    each = parser.parse_args().decisions // STAGES
    requests = [post("/v1/review", orjson.dumps(call)) for call in envelopes(min(each, 100_000))]
    most = 0.0
    with (
        tempfile.TemporaryDirectory() as name,
        running(ours(Path(name, "log"), "--workers=2"), Path(name, "out")) as server,
    ):
        print("| decisions | resident memory of each worker |\n|---|---|")
        for stage in range(1, STAGES + 1):
            drive(server.port, requests, each)
            sizes = [megabytes(worker) for worker in server.process.children()]
            print(f"| {stage * each:,} | {', '.join(f'{size:.1f} MB' for size in sizes)} |")
            most = max(most, *sizes)
    return 0 if most < MAX_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
