"""How the cost of a decision grows, and the costliest calls that the limits let in.

It times reading, gathering, deciding and logging in this process, without HTTP, whose fixed cost
would flatter every ratio. It exits 1 if a target is missed.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson

from benchmarks.workload import IMAGES, envelope, envelopes, mapping
from webhook.audit.log import DecisionLog
from webhook.calls.envelope import from_envelope
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Json, limits
from webhook.policy import load

MAX_HOLD_SECONDS = 0.1
Work = Callable[[], None]


class Bench:
    def __init__(self, folder: Path, log: DecisionLog) -> None:
        self.folder, self.log = folder, log
        self.pack, self.sample = Judge(load(["builtin"])), load_inventory([])

    def work(self, calls: list[Json], judge: Judge | None = None) -> Work:
        chosen, source = judge or self.pack, self.sample
        raw = [
            from_envelope({**call, "body": orjson.dumps(call["body"]).decode()}) for call in calls
        ]

        def run() -> None:
            for call in raw:
                self.log.write(chosen.judge(call, source), chosen.policies)

        return run

    def with_rules(self, count: int, operation: str, *sources: str) -> Judge:
        reads = "boot.name" if operation == "boot" else "caller.user_id"
        rules = [
            {"id": f"r{n}", "operations": [operation], "require": f"{reads} != 'u{n}'"}
            for n in range(count)
        ]
        policy = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p", "rules": rules}
        (self.folder / "p.json").write_bytes(orjson.dumps(policy))
        return Judge(load([*sources, self.folder / "p.json"]))


def boot(disks: int = 1, size: int = 50, **more: Json) -> Json:
    mappings = [
        mapping("image", "volume", index, uuid=IMAGES[1], volume_size=size)
        for index in range(disks)
    ]
    server = {"name": "vm", "flavorRef": "101", "block_device_mapping_v2": mappings, **more}
    return envelope("POST", "servers", {"server": server})


def keys(count: int, prefix: str = "key", length: int = 200) -> dict[str, str]:
    return {f"{prefix}{n}": "v" * length for n in range(count)}


def growths(bench: Bench) -> Iterator[tuple[str, Work, Work, float]]:
    mix, boots = envelopes(), [boot(name=f"vm-{n}") for n in range(600)]
    other_rules = bench.with_rules(1000, "rescue", "builtin")
    yield "1,000 rules for other operations", bench.work(mix), bench.work(mix, other_rules), 1.1
    few, many = (bench.work(boots, bench.with_rules(count, "boot")) for count in (100, 1000))
    yield "100 to 1,000 matching rules", few, many, 12
    few, many = (bench.work([boot(count, 50 + n) for n in range(50)]) for count in (12, 120))
    yield "12 to 120 disks", few, many, 12
    few, many = (
        bench.work([boot(1, 50 + n, metadata=keys(count)) for n in range(50)])
        for count in (100, 1000)
    )
    yield "a body of 21 to 210 kB", few, many, 12


def costly_calls() -> dict[str, Json]:
    most, specs = limits.MAX_COLLECTION_ITEMS, limits.MAX_EXTRA_SPECS
    typos = {f"resources{n}:{'VCPUS_' * 160}": "x" for n in range(specs)}
    metal = {
        "name": "m",
        "description": "d",
        **dict.fromkeys(("resources", "resource_traits"), keys(specs, "?", 300)),
        "resource_aggregates": dict.fromkeys(keys(specs, "?"), 1),
        **keys(most - 5, length=1),
    }
    traits = {
        "name": "m",
        "description": "d",
        "resources": dict.fromkeys(keys(specs, "class-" * 40), 1),
        "resource_traits": keys(specs, "klass-" * 40, 1),
    }
    patch = [{"op": "add", "path": f"/x{n}", "value": 1} for n in range(most)]
    return {
        "the most disks, each too small": boot(limits.MAX_DISKS, size=1),
        "the most secret-looking metadata": boot(metadata=keys(most, "password")),
        "the most values": boot(1, 50, **{f"x{n}": keys(most - 10, f"{n}-", 30) for n in range(5)}),
        "the most misspelt resource classes": envelope(
            "POST", "flavors/2/os-extra_specs", {"extra_specs": typos}, "demo-admin"
        ),
        "the most schema faults": {
            **envelope("POST", "", metal, "demo-admin"),
            "path": "/v1/flavors",
        },
        "the most unmatched traits": {
            **envelope("POST", "", traits, "demo-admin"),
            "path": "/v1/flavors",
        },
        "the longest patch": {
            **envelope("PATCH", "", patch, "demo-admin"),
            "path": "/v1/flavors/eeeeeeee-0000-4000-8000-000000000002",
        },
    }


def seconds(*works: Work, rounds: int = 15) -> list[float]:
    """The least CPU time of each, taken in turn."""
    best = [float("inf")] * len(works)
    for _ in range(rounds):
        for index, work in enumerate(works):
            start = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - start)
    return best


def main() -> int:
    met = True
    with tempfile.TemporaryDirectory() as name, DecisionLog(Path(name, "log")) as log:
        bench = Bench(Path(name), log)
        print("| change | cost, as a multiple | target |\n|---|---|---|")
        for change, small, large, target in growths(bench):
            before, after = seconds(small, large)
            print(f"| {change} | {after / before:.2f} | {target} |")
            met &= after / before <= target
        print("\n| call | holds a worker for |\n|---|---|")
        for label, call in costly_calls().items():
            assert len(orjson.dumps(call["body"])) <= limits.MAX_BODY_BYTES, label
            (held,) = seconds(bench.work([call]), rounds=3)
            print(f"| {label} | {held * 1000:.0f} ms |")
            met &= held <= MAX_HOLD_SECONDS
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
