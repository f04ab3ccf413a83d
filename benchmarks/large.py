"""Large params, many Exceptions, a large inventory and many Test cases.

Calls go to a real `serve`, whose CPU time and memory are read. It exits 1 if a target is missed.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import orjson
import psutil

from benchmarks.commands import MAX_GROWTH, measure
from benchmarks.load import drive, post
from benchmarks.servers import Running, megabytes, ours, running
from benchmarks.workload import IMAGES, SAMPLE, envelope, envelopes
from webhook.model import Json

MAX_MULTIPLE, MAX_MEGABYTES, MAX_PAUSE_SECONDS = 2, 120, 0.1
WORKERS, MAX_RELOAD_MULTIPLE = 4, 1.5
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


def inventory(path: Path, count: int) -> Path:
    """The sample with more servers: 50 to a project and 100 to a host, each with its own name."""
    chance = Random(2)
    projects = [
        SAMPLE["projects"][0] | {"id": f"{chance.getrandbits(128):032x}", "name": f"project-{n}"}
        for n in range(math.ceil(count / 50))
    ]
    servers = [
        SAMPLE["servers"][n % 6]
        | {"id": str(uuid.UUID(int=chance.getrandbits(128))), "name": f"server-{n}"}
        | {"tenant_id": projects[n // 50]["id"], "OS-EXT-SRV-ATTR:host": f"compute-{n // 100}"}
        for n in range(count)
    ]
    more = {"servers": SAMPLE["servers"] + servers, "projects": SAMPLE["projects"] + projects}
    return written(path, [SAMPLE | more])


def large_inventory(folder: Path, path: Path, count: int) -> bool:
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
        f"\n{count:,} servers: {loaded:.0f} MB, and {peak:.0f} MB at most over two reloads of "
        f"{(time.monotonic() - started) / 2:.0f} s each. The slowest answer meanwhile took "
        f"{longest * 1000:.0f} ms, and {usual * 1000:.0f} ms before."
    )
    return peak <= MAX_MEGABYTES and longest <= MAX_PAUSE_SECONDS


class Reload(NamedTuple):
    """Of all the processes of the service together."""

    resting_megabytes: float
    peak_megabytes: float
    cpu_seconds: float


def whole_reload(folder: Path, path: Path, workers: int) -> Reload:
    name = f"{path.stem}-{workers}"
    with serving(folder, name, f"--inventory={path}", f"--workers={workers}") as server:

        def family() -> list[psutil.Process]:
            return [server.process, *server.process.children(recursive=True)]

        def memory() -> float:
            """As PSS, in which a page that several processes share counts once."""
            total = 0.0
            for process in family():
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_full_info().pss / 1e6
            return total

        def cpu() -> float:
            """A parser that has ended counts among its parent's children."""
            return float(sum(sum(process.cpu_times()[:4]) for process in family()))

        def events(event: str) -> int:
            return (folder / f"{name}.out").read_text().count(f'"{event}"')

        while not events("serving"):
            time.sleep(0.1)
        before, peak = cpu(), 0.0
        path.touch()
        while events("reloaded") < workers:
            peak = max(peak, memory())
            time.sleep(0.05)
        return Reload(memory(), peak, cpu() - before)


def whole_reloads(folder: Path, path: Path, count: int) -> bool:
    tenth = inventory(folder / "tenth.json", count // 10)
    print("\n| Servers | Workers | Peak in a reload | Memory after it | Its CPU time |")
    print("|---|---|---|---|---|")
    found = []
    for file, size, workers in (
        (tenth, count // 10, WORKERS),
        (path, count, WORKERS),
        (path, count, 1),
    ):
        found.append(reload := whole_reload(folder, file, workers))
        resting, peak, cpu = reload
        print(f"| {size:,} | {workers} | {peak:.0f} MB | {resting:.0f} MB | {cpu:.1f} s |")
    small, several, one = (
        (each.peak_megabytes - each.resting_megabytes, each.cpu_seconds) for each in found
    )
    return all(
        cost <= MAX_RELOAD_MULTIPLE * of_one and cost <= MAX_GROWTH * of_small
        for cost, of_one, of_small in zip(several, one, small, strict=True)
    )


def many_cases(folder: Path, large: Path) -> None:
    def run(count: int, key: str, *flags: str) -> str:
        varied: dict[str, Json] = {
            "params": lambda n: {"p": {"ids": [IDS[n], "vm"]}},
            "facts": lambda n: {"servers": [{"id": IDS[n], "name": "a", "flavor": {"id": "2"}}]},
        }
        cases = [{"name": str(n), key: varied[key](n)} for n in range(count)]
        test = document("Test", "t", request=boot("vm"), expect={"allowed": True}, cases=cases)
        path = written(folder / "test.yaml", [policy("!(boot.name + '!' in params.ids)"), test])
        found = measure("test", path, *flags)
        assert [each["passed"] for each in found.json["tests"]] == [True] * count
        return f"{found.seconds:.1f} s, {found.megabytes:.0f} MB"

    print("\n| `test` | 200 cases | 2,000 cases |\n|---|---|---|")
    print(f"| each with its own params | {run(200, 'params')} | {run(2000, 'params')} |")
    times = (run(count, "facts", f"--inventory={large}") for count in (200, 2000))
    print(f"| each with its own facts, on that inventory | {' | '.join(times)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--servers", type=int, default=100_000)
    count = parser.parse_args().servers
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = large_sets(folder)
        path = inventory(folder / "inventory.json", count)
        met &= large_inventory(folder, path, count)
        met &= whole_reloads(folder, path, count)
        many_cases(folder, path)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
