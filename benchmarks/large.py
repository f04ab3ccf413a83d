"""Large params, many Exceptions, a large inventory and many Test cases.

Calls go to a real `serve`, whose CPU time and memory are read. It exits 1 if a target is missed.
"""

import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from random import Random

import orjson

from benchmarks.load import drive, post
from benchmarks.replay import measure
from benchmarks.servers import Running, megabytes, ours, running
from benchmarks.workload import IMAGES, SAMPLE, envelope, envelopes
from webhook.model import Json

MAX_MULTIPLE, MAX_MEGABYTES, MAX_PAUSE_SECONDS = 2, 120, 0.1
SERVERS = 100_000
_RANDOM = Random(1)
IDS = [uuid.UUID(int=_RANDOM.getrandbits(128)).hex for _ in range(10_000)]


def document(kind: str, name: str, **more: Json) -> Json:
    return {"apiVersion": "nova-admission/v2", "kind": kind, "name": name, **more}


def policy(require: str, ids: int = 1) -> Json:
    rule = {"id": "r", "operations": ["boot"], "require": require, "message": "No."}
    return document("Policy", "p", params={"ids": IDS[:ids]}, rules=[rule])


def boot(name: str) -> Json:
    return {"server": {"name": name, "flavorRef": "2", "imageRef": IMAGES[1]}}


def written(path: Path, documents: list[Json]) -> Path:
    path.write_bytes(b"\n---\n".join(map(orjson.dumps, documents)))
    return path


def policy_sets() -> Iterator[tuple[str, list[Json]]]:
    """Each rule reads the name, which is new in each call."""
    yield "a plain rule", [policy("boot.name != ''")]
    yield "`in` 10,000 ids", [policy("boot.name in params.ids", 10_000)]
    found = "params.ids.filter(id, id == boot.name).size() > 0"
    yield "`filter` over 4,000", [policy(found, 4000)]
    yield "`map` over 5,000", [policy("boot.name in params.ids.map(id, id.lowerAscii())", 5000)]
    projects = [*IDS[:999], SAMPLE["tokens"]["demo-member"]["project_id"]]
    exceptions = [
        document("Exception", f"e{n:03}", rules=["p"], projects=[project], reason="A")
        | {"expires": "2099-01-01"}
        for n, project in enumerate(projects)
    ]
    yield "1,000 Exceptions, the last of which holds", [policy("boot.name == ''"), *exceptions]
    scan = "params.ids.filter(id, boot.name.startsWith(id)).size() > 0"
    yield "a true scan of 4,000 (no target)", [policy(scan, 4000)]


def serving(folder: Path, name: str, *flags: str) -> AbstractContextManager[Running]:
    return running(ours(folder / f"log-{name}", *flags), folder / f"{name}.out")


def large_sets(folder: Path) -> bool:
    calls = [envelope("POST", "servers", boot(name)) for name in IDS[:4000]]
    requests = [post("/v1/review", orjson.dumps(call)) for call in calls]
    with ExitStack() as stack:
        servers = {
            label: stack.enter_context(
                serving(folder, str(n), f"--policies={written(folder / f'{n}.yaml', documents)}")
            )
            for n, (label, documents) in enumerate(policy_sets())
        }
        costs: dict[str, list[float]] = {label: [] for label in servers}
        for turn in range(7):
            for label, server in servers.items():
                before, count = server.cpu_seconds(), 100 if "no target" in label else len(requests)
                drive(server.port, requests[turn * 100 :], count)
                costs[label].append((server.cpu_seconds() - before) / count)
        print("| Policy set | Cost, as a multiple | Memory |\n|---|---|---|")
        met = True
        for label, server in servers.items():
            pairs = zip(costs[label], costs["a plain rule"], strict=True)
            multiple, memory = statistics.median(a / b for a, b in pairs), megabytes(server.process)
            print(f"| {label} | {multiple:.2f} | {memory:.0f} MB |")
            met &= "no target" in label or (multiple <= MAX_MULTIPLE and memory <= MAX_MEGABYTES)
    return met


def inventory(path: Path) -> Path:
    """Each server has its own id and name, in one of 2,000 projects and on one of 1,000 hosts."""
    more = [
        SAMPLE["servers"][n % 6]
        | {"id": str(uuid.UUID(int=_RANDOM.getrandbits(128))), "name": f"server-{n}"}
        | {"tenant_id": IDS[n % 2000], "OS-EXT-SRV-ATTR:host": f"compute-{n % 1000}"}
        for n in range(SERVERS)
    ]
    return written(path, [SAMPLE | {"servers": SAMPLE["servers"] + more}])


def large_inventory(folder: Path, path: Path) -> bool:
    requests = [post("/v1/review", orjson.dumps(call)) for call in envelopes()]
    with serving(folder, "inventory", f"--inventory={path}") as server:
        usual = max(drive(server.port, requests, 2000, rate=200))
        loaded = peak = megabytes(server.process)
        longest, started = 0.0, time.monotonic()
        for reloads in (1, 2):
            path.touch()
            while (folder / "inventory.out").read_text().count('"reloaded"') < reloads:
                longest = max(longest, *drive(server.port, requests, 50, rate=200))
                peak = max(peak, megabytes(server.process))
    print(
        f"\n{SERVERS:,} servers: {loaded:.0f} MB, and {peak:.0f} MB at most over two reloads of "
        f"{(time.monotonic() - started) / 2:.0f} s each. The slowest answer meanwhile took "
        f"{longest * 1000:.0f} ms, and {usual * 1000:.0f} ms before."
    )
    return peak <= MAX_MEGABYTES and longest <= MAX_PAUSE_SECONDS


def many_cases(folder: Path, large: Path) -> None:
    def run(count: int, key: str, *flags: str) -> str:
        varied: dict[str, Json] = {
            "params": lambda n: {"p": {"ids": [IDS[n], "vm"]}},
            "facts": lambda n: {"servers": [{"id": IDS[n], "name": "a", "flavor": {"id": "2"}}]},
        }
        cases = [{"name": str(n), key: varied[key](n)} for n in range(count)]
        test = document("Test", "t", request=boot("vm"), expect={"allowed": True}, cases=cases)
        path = written(folder / "test.yaml", [policy("!(boot.name + '!' in params.ids)"), test])
        report, _, seconds, peak = measure("test", path, *flags)
        assert [each["passed"] for each in report["tests"]] == [True] * count
        return f"{seconds:.1f} s, {peak:.0f} MB"

    print("\n| `test` | 200 cases | 2,000 cases |\n|---|---|---|")
    print(f"| each with its own params | {run(200, 'params')} | {run(2000, 'params')} |")
    times = (run(count, "facts", f"--inventory={large}") for count in (200, 2000))
    print(f"| each with its own facts, on that inventory | {' | '.join(times)} |")


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = large_sets(folder)
        met &= large_inventory(folder, path := inventory(folder / "inventory.json"))
        many_cases(folder, path)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
