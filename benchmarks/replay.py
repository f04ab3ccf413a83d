"""Replay a large, varied log: differences, memory, speed per core and the gain from two cores.

    python -m benchmarks.replay [RECORDS] [--growth] [--folder DIR]

The calls are those recorded from real Nova in tests/data/nova, each with its own name, size and
caller. Two workers' chains and two policy sets are in the log. With --growth, it instead measures
each format of `replay`, and `verify`, on the log and on a tenth of it. It exits 1 if a target is
missed.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from timeit import timeit

import orjson

from benchmarks.commands import COMMAND, MAX_GROWTH, Growth, Run, measure
from benchmarks.load import drive, post
from benchmarks.servers import ours, running
from webhook.audit.inputs import find_logs
from webhook.audit.log import DecisionLog
from webhook.audit.verify import Verifier
from webhook.calls.envelope import from_envelope, to_envelope
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import READ, Call
from webhook.policy import load

DATA = Path(__file__).parents[1] / "tests/data/nova"
MAX_MEGABYTES = 200
MIN_SPEED_UP = 1.6
SERVER_SAMPLE = 20_000  # requests sent to a real server, to learn what one costs it


def inventory_with_tokens(folder: Path) -> Path:
    """The recorded cloud, with an admin and 500 members, most of them in its project."""
    data = json.loads((DATA / "inventory.json").read_text())
    home = data["servers"][0]["tenant_id"]
    data["tokens"] = {
        f"t{n}": {
            "user_id": f"user-{n}",
            "project_id": home if n % 4 < 3 else f"project-{n}",
            "roles": ["member", "reader"] if n else ["admin", "member", "reader"],
        }
        for n in range(501)
    }
    path = folder / "inventory.json"
    path.write_text(json.dumps(data))
    return path


def calls() -> Iterator[Call]:
    """Endless, seeded, and as they come off the wire."""
    chance = random.Random(1)
    cases = [json.loads(line) for line in (DATA / "observed.jsonl").read_text().splitlines()]
    for number in itertools.count():
        case = chance.choice(cases)
        call = from_envelope(case)
        body = call.body
        if isinstance(body, dict):
            for key, varied in (("server", "max_count"), ("flavor", "ram")):
                if isinstance(body.get(key), dict):
                    fields = {"name": f"{key}-{number}", varied: chance.randint(1, 64)}
                    body = body | {key: body[key] | fields}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        is_admin = "admin" in call.headers.get("x-roles", "").lower()
        headers = {name: value for name, value in call.headers.items() if "version" in name}
        headers["content-type"] = "application/json"
        headers["x-auth-token"] = "t0" if is_admin else f"t{chance.randint(1, 500)}"
        yield call._replace(headers=headers, body=body)


def write_log(folder: Path, inventory_path: Path, count: int, days: float = 30) -> float:
    """Decide and log as a worker does. Gives the CPU seconds of just that."""
    inventory, pack = load_inventory([inventory_path]), load(["builtin"])
    judges = Judge(pack), Judge(pack.with_params({"flavor-manage": {"roles": ["admin", "ops"]}}))
    start, written, spent = datetime(2026, 3, 1, tzinfo=UTC), 0, 0.0
    with DecisionLog(folder) as first, DecisionLog(folder, worker=1) as second:
        traffic = calls()
        while written < count:
            call = next(traffic)
            judge, log = judges[written * 2 // count], (first, second)[written % 2]
            now = start + timedelta(days=days) * written / count
            before = time.process_time()
            decision = judge.judge(call, inventory, now)
            log.write(decision, judge.policies)
            spent += time.process_time() - before
            written += decision.request.operation != READ
    return spent


def server_cost(folder: Path, inventory_path: Path, count: int) -> float:
    """The CPU seconds that a busy `serve` spends on one of these calls, HTTP included."""
    requests = [
        post("/v1/review", orjson.dumps(to_envelope(call)))
        for call in itertools.islice(calls(), count)
    ]
    command = ours(folder, f"--inventory={inventory_path}")
    with running(command, folder.with_suffix(".out")) as server:
        before = server.cpu_seconds()
        drive(server.port, requests, count)
        return (server.cpu_seconds() - before) / count


def two_core_ceiling(files: list[Path]) -> float:
    """What the machine gives two replays that share nothing: under 2 if its cores are threads."""

    def wall(copies: int) -> float:
        started = time.monotonic()
        command = [*COMMAND, "replay", *map(str, files), "--jobs", "1"]
        for process in [
            subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(copies)
        ]:
            process.wait()
        return time.monotonic() - started

    return 2 * wall(1) / wall(2)


def speed(folder: Path, inventory: Path, count: int) -> bool:
    log = folder / "log"
    deciding = write_log(log, inventory, count) / count
    size = sum(path.stat().st_size for path in log.glob("*.jsonl"))
    serving = server_cost(folder / "served", inventory, min(count, SERVER_SAMPLE))
    one, two = (measure("replay", log, f"--jobs={jobs}") for jobs in (1, 2))
    verify = measure("verify", log)
    ceiling = two_core_ceiling(sorted(log.glob("*.jsonl"))[:6])

    report, chain = one.json, verify.json
    print(f"{count:,} records of {size / count:,.0f} bytes, {report['denied']:,} denied.\n")
    print("| Work | Records a CPU-second |\n|---|---|")
    print(f"| The server, with HTTP | {1 / serving:,.0f} |")
    print(f"| Deciding and logging | {1 / deciding:,.0f} |")
    print(f"| `replay`, with its start | {count / one.cpu_seconds:,.0f} |")
    print("\n| Command | Time | CPU time | Largest process |\n|---|---|---|---|")
    for label, run in (("replay --jobs 1", one), ("replay --jobs 2", two), ("verify", verify)):
        _, seconds, cpu, peak = run
        print(f"| `{label}` | {seconds:.1f} s | {cpu:.1f} s | {peak:.0f} MB |")
    print(f"\nTwo separate replays have {ceiling:.2f} times the speed of one on this machine.\n")
    pace, speed_up = serving * count / one.cpu_seconds, one.seconds / two.seconds
    untimed = {"made_at": ""}
    targets = {
        f"{report['different']} differences": report["unchanged"] == count
        and not report["damaged"],
        "the same report from one process and two": report | untimed == two.json | untimed,
        "the chains are intact": chain["intact"] and chain["records"] == count,
        f"under {MAX_MEGABYTES} MB a process": max(one.megabytes, two.megabytes) < MAX_MEGABYTES,
        f"{pace:.2f} times the server's speed": pace >= 1,
        f"{speed_up:.2f} times as fast on two cores": speed_up >= MIN_SPEED_UP,
    }
    for target, met in targets.items():
        print(f"- {'met' if met else 'MISSED'}: {target}")
    return all(targets.values())


def verify_without_start(log: Path) -> Run:
    """A short log takes less than the noise in the command's start, so it is timed from within."""
    files = find_logs([log])
    seconds = timeit(lambda: Verifier().read(files), timer=time.process_time, number=5) / 5
    return measure("verify", log)._replace(cpu_seconds=seconds)


def growth(folder: Path, inventory: Path, count: int) -> bool:
    logs = {size: folder / str(size) for size in (10, count // 10, count)}
    for size, log in logs.items():
        write_log(log, inventory, size, days=30 * size / count)  # a longer log has more files
    commands = {
        f"replay --format {form}": partial(measure, "replay", "--jobs=1", form=form)
        for form in ("text", "json", "csv", "html")
    } | {"verify": verify_without_start}
    print(
        f"| Command | Start | {count // 10:,} records | {count:,} records "
        f"| Growth of time | Growth of memory |\n{'|---' * 6}|"
    )
    met = True
    for label, run in commands.items():
        found = Growth.of(run, *logs.values())
        print(f"| `{label}` | {found.cells()} |", flush=True)
        met &= found.is_in_proportion
    print(f"\nThe target is a growth of {MAX_GROWTH}.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=int, nargs="?")
    parser.add_argument("--growth", action="store_true", help="compare with a tenth as many")
    parser.add_argument("--folder", help="where to put the log for the time being")
    options = parser.parse_args()
    run, count = (growth, 40_000) if options.growth else (speed, 200_000)
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        return 0 if run(folder, inventory_with_tokens(folder), options.records or count) else 1


if __name__ == "__main__":
    sys.exit(main())
