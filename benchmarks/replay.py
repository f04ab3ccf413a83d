"""Replay a large, varied log: differences, memory, speed per core and the gain from two cores.

    python -m benchmarks.replay [RECORDS] [--folder DIR]

The calls are those recorded from real Nova in tests/data/nova, each with its own name, size and
caller. Two workers' chains and two policy sets are in the log, which takes about 2.3 kB a record.
It exits 1 if a target is missed.
"""

import argparse
import itertools
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson
import psutil

from benchmarks.load import drive, post
from benchmarks.servers import ours, running
from webhook.audit.log import DecisionLog
from webhook.calls.envelope import from_envelope, to_envelope
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import READ, Call, Json
from webhook.policy import load

DATA = Path(__file__).parents[1] / "tests/data/nova"
COMMAND = [sys.executable, "-m", "webhook"]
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


def write_log(folder: Path, inventory_path: Path, count: int) -> float:
    """Decide and log as a worker does. Gives the CPU seconds of just that."""
    inventory, pack = load_inventory([inventory_path]), load(["builtin"])
    judges = Judge(pack), Judge(pack.with_params({"flavor-manage": {"roles": ["admin", "ops"]}}))
    start, written, spent = datetime(2026, 3, 1, tzinfo=UTC), 0, 0.0
    with DecisionLog(folder) as first, DecisionLog(folder, worker=1) as second:
        traffic = calls()
        while written < count:
            call = next(traffic)
            judge, log = judges[written * 2 // count], (first, second)[written % 2]
            now = start + timedelta(days=30) * written / count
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


def measure(*arguments: str | Path) -> tuple[Json, float, float, float]:
    """A command's JSON, its wall and CPU seconds, and the peak MB of its largest process."""
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen([*COMMAND, *map(str, arguments), "--format", "json"], stdout=output)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.1)
        wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        output.seek(0)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return orjson.loads(output.read()), wall, cpu, peak / 1e6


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--folder", help="where to put the log for the time being")
    options = parser.parse_args()
    count = options.records
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        inventory = inventory_with_tokens(folder)
        deciding = write_log(folder / "log", inventory, count) / count
        size = sum(path.stat().st_size for path in (folder / "log").glob("*.jsonl"))
        serving = server_cost(folder / "served", inventory, min(count, SERVER_SAMPLE))
        one, wall_one, cpu_one, peak_one = measure("replay", folder / "log", "--jobs", "1")
        two, wall_two, cpu_two, peak_two = measure("replay", folder / "log", "--jobs", "2")
        chain, wall_verify, _, peak_verify = measure("verify", folder / "log")
        ceiling = two_core_ceiling(sorted((folder / "log").glob("*.jsonl"))[:6])

    print(f"{count:,} records of {size / count:,.0f} bytes, {one['denied']:,} denied")
    print(f"the server, with HTTP:  {1 / serving:9,.0f} a CPU second")
    print(f"deciding and logging:   {1 / deciding:9,.0f} a CPU second")
    print(f"replay, one process:    {count / cpu_one:9,.0f} a CPU second, start-up included")
    print(f"replay --jobs 1:        {wall_one:9.1f} s, {peak_one:.0f} MB")
    print(f"replay --jobs 2:        {wall_two:9.1f} s, {peak_two:.0f} MB in the largest process")
    print(f"their CPU time:         {cpu_one:9.1f} s and {cpu_two:.1f} s")
    print(f"verify:                 {wall_verify:9.1f} s, {peak_verify:.0f} MB")
    print(f"two separate replays:   {ceiling:9.2f} times the speed of one, on this machine")
    targets = {
        f"{one['different']} differences": one["unchanged"] == count and not one["damaged"],
        "the same report from one process and two": one | {"made_at": ""} == two | {"made_at": ""},
        "the chains are intact": chain["intact"] and chain["records"] == count,
        f"under {MAX_MEGABYTES} MB a process": max(peak_one, peak_two) < MAX_MEGABYTES,
        f"{serving * count / cpu_one:.2f} times the server's speed": cpu_one / count <= serving,
        f"{wall_one / wall_two:.2f} times as fast on two cores": wall_one / wall_two
        >= MIN_SPEED_UP,
    }
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'}  {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
