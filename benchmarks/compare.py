"""nova-admission beside OPA: each on one core, with a decision log, on the same calls.

No server is sent two calls that look alike to the rules. The headline is the whole pack beside the
lean twin. OPA does not sync its log, so that is with `--log-sync off`, and the default is measured
beside it.

It exits 1 if their verdicts differ or the target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import orjson

from benchmarks import workload
from benchmarks.load import drive, post
from benchmarks.servers import TWO_POLICIES, Running, megabytes, ours, running
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Json
from webhook.policy import load

OURS, OPA = "the whole pack, --log-sync off", "OPA, lean twin"
OURS_SYNCED = "the whole pack, by default"
OTHER = "the whole pack in the other checkout, --log-sync off"
OURS_MIXED, OPA_MIXED = "two policies, mixed calls, --log-sync off", "OPA, full twin, mixed calls"
MIN_RATIO = 1.3
CHECKED = 1000  # the first calls, on which both sides must agree; they are not timed
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


@dataclass
class Entrant:
    command: list[str]
    envelopes: list[Json]
    path: str = "/v1/review"
    share: float = 1  # of the requests and the rate: a slow server gets fewer
    baseline: str = OPA
    rates: list[float] = field(default_factory=list)
    steady_rates: list[float] = field(default_factory=list)  # the same, at the fixed rate
    latencies: list[float] = field(default_factory=list)

    def milliseconds(self, percentile: int) -> float:
        return statistics.quantiles(self.latencies, n=100)[percentile - 1] * 1000

    @cached_property
    def requests(self) -> Iterator[bytes]:
        """Each round goes on where the last one ended."""
        return iter([post(self.path, self.body(each)) for each in self.envelopes[CHECKED:]])

    def body(self, envelope: Json) -> bytes:
        return orjson.dumps(envelope if self.path == "/v1/review" else {"input": envelope})


def ratio(ours: list[float], theirs: list[float]) -> float:
    """Round by round, since a shared machine's speed drifts."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def opa(folder: Path, twin: str, calls: list[Json]) -> Entrant:
    program = os.environ.get("OPA") or str(_CACHE / "real-opa/bin/opa")
    (source := folder / twin).mkdir()
    (source / "data.json").write_bytes(orjson.dumps(workload.opa_data(workload.large_inventory())))
    (source / "twin.rego").write_bytes(Path(__file__).with_name(f"{twin}.rego").read_bytes())
    # Not built with `opa build --optimize`, which writes the inventory into the rules. With this
    # many flavors that gains nothing, and makes the lean twin far slower.
    serve = [
        *(program, "run", "--server", "--addr=127.0.0.1:0", "--bundle", str(source)),
        *("--skip-version-check", "--log-level=error", "--optimize-store-for-read-speed"),
    ]
    return Entrant([*serve, "--set=decision_logs.console=true"], calls, "/v1/data/nova/verdict")


def entrants(folder: Path, checkout: Path | None, count: int) -> dict[str, Entrant]:
    """In the order of their turns. Those that are compared are close, as the machine drifts."""
    (inventory := folder / "inventory.json").write_bytes(orjson.dumps(workload.large_inventory()))
    # Calls that differ to two of the pack's policies differ to the whole pack too.
    judge = Judge(load([flag.removeprefix("--policies=") for flag in TWO_POLICIES]))
    mix, lean = (
        workload.distinct_envelopes(makers(count), judge, load_inventory([inventory]))
        for makers in (workload.mix, workload.lean_mix)
    )

    def serve(log: str, *flags: str, sync: str = "off") -> list[str]:
        # A variable and not the flag, which an older checkout would refuse.
        setting = f"NOVA_ADMISSION_LOG_SYNC={sync}"
        return ["env", setting, *ours(folder / log, f"--inventory={inventory}", *flags)]

    there = ["env", f"--chdir={checkout}", "PYTHONPATH=."]
    return {
        **({OTHER: Entrant([*there, *serve("other-log")], lean)} if checkout else {}),
        OURS: Entrant(serve("log"), lean),
        OPA: opa(folder, "lean-twin", lean),
        OURS_SYNCED: Entrant(serve("synced-log", sync="on"), lean),
        "the whole pack on the portable engine": Entrant(
            serve("portable-log", "--engine=portable"), lean, share=0.2
        ),
        "an empty aiohttp handler": Entrant([sys.executable, "-m", "benchmarks.empty"], lean),
        OURS_MIXED: Entrant(serve("mixed-log", *TWO_POLICIES), mix, baseline=OPA_MIXED),
        OPA_MIXED: replace(opa(folder, "twin", mix), baseline=OPA_MIXED),
    }


def verdicts(entrant: Entrant, server: Running) -> list[Json]:
    """The lean twin has its own messages, so only its allows and denials are compared."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    found: list[Json] = []
    for envelope in entrant.envelopes[:CHECKED]:
        url = f"http://127.0.0.1:{server.port}{entrant.path}"
        request = urllib.request.Request(
            url, entrant.body(envelope), {"Content-Type": "application/json"}
        )
        with opener.open(request) as response:
            answer = orjson.loads(response.read())
        verdict = answer.get("result", answer)
        if entrant.baseline == OPA:
            found.append((verdict["allowed"],))
            continue
        reasons = sorted((v["rule"], v["field"], v["message"]) for v in verdict["violations"])
        found.append((verdict["allowed"], verdict["status"], verdict["operation"], reasons))
    return found


def calls_in_round(count: int) -> int:
    """What `measure` sends: a warm-up, a busy stretch, and a stretch at the fixed rate."""
    return count // 10 + count + count // 4


def measure(entrant: Entrant, server: Running, count: int, rate: int) -> None:
    requests, count = entrant.requests, int(count * entrant.share)
    drive(server.port, requests, count // 10)
    before = server.cpu_seconds()
    drive(server.port, requests, count)
    entrant.rates.append(count / (server.cpu_seconds() - before))
    before = server.cpu_seconds()
    latencies = drive(server.port, requests, count // 4, rate=rate * entrant.share)
    entrant.steady_rates.append(len(latencies) / (server.cpu_seconds() - before))
    entrant.latencies += latencies


def report(field: dict[str, Entrant], servers: dict[str, Running], rate: int) -> bool:
    median = statistics.median
    print(
        "| server | decisions per CPU-second (range) | to OPA "
        "| fixed rate | p50 | p99 | decisions per CPU-second at that rate | to OPA | memory |"
    )
    print("|---" * 9 + "|")
    for name, e in field.items():
        print(
            f"| {name} | {median(e.rates):,.0f} ({min(e.rates):,.0f} to {max(e.rates):,.0f}) "
            f"| {ratio(e.rates, field[e.baseline].rates):.2f} | {rate * e.share:,.0f}/s "
            f"| {e.milliseconds(50):.2f} ms | {e.milliseconds(99):.2f} ms "
            f"| {median(e.steady_rates):,.0f} "
            f"| {ratio(e.steady_rates, field[e.baseline].steady_rates):.2f} "
            f"| {megabytes(servers[name].process):.0f} MB |"
        )
    p50, p99 = (field[OURS].milliseconds(n) / field[OPA].milliseconds(n) for n in (50, 99))
    memory = megabytes(servers[OURS].process) / megabytes(servers[OPA].process)
    print(f"\nOurs to OPA's: p50 {p50:.2f}, p99 {p99:.2f}, memory {memory:.2f}")
    for name in (OURS_SYNCED, OTHER):
        if name in field:
            busy = ratio(field[name].rates, field[OURS].rates)
            steady = ratio(field[name].steady_rates, field[OURS].steady_rates)
            print(f"To the headline, {name}: {busy:.2f} busy, {steady:.2f} at the fixed rate")
    found = ratio(field[OURS].rates, field[OPA].rates)
    print(f"{'Met' if found >= MIN_RATIO else 'MISSED'}: {found:.2f} times OPA, of {MIN_RATIO}")
    return found >= MIN_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1000, help="in each round")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--rate", type=int, default=1000, help="a second, for latency")
    parser.add_argument("--beside", type=Path, help="a checkout of another version to measure too")
    settings = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("it needs two cores: one for the servers and one for the load")
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        count = CHECKED + settings.rounds * calls_in_round(settings.requests)
        field = entrants(folder, settings.beside, count)
        servers = {
            name: stack.enter_context(running(entrant.command, folder / f"{name}.out", cores[0]))
            for name, entrant in field.items()
        }
        os.sched_setaffinity(0, {cores[-1]})
        for pair in ((OURS, OPA), (OURS_MIXED, OPA_MIXED)):
            mine, theirs = (verdicts(field[name], servers[name]) for name in pair)
            checked = field[pair[0]].envelopes[:CHECKED]
            for envelope, one, other in zip(checked, mine, theirs, strict=True):
                if one != other:
                    print(f"The verdicts differ on {envelope}:\n{one}\n{other}")
                    return 1
            denied = sum(not verdict[0] for verdict in mine)
            print(f"{pair[1]} agrees on {len(mine):,} calls, {denied} of them denied.")
        for _ in range(settings.rounds):  # in turn, so that a noisy minute falls on all of them
            for name, entrant in field.items():
                measure(entrant, servers[name], settings.requests, settings.rate)
        met = report(field, servers, settings.rate)
        logs = {OURS: sorted(folder.glob("log/*.jsonl")), OPA: [folder / f"{OPA}.out"]}
        for name, paths in logs.items():
            lines = sum(path.read_bytes().count(b"\n") for path in paths)
            size = sum(path.stat().st_size for path in paths)
            print(f"{name} logged {lines:,} lines of {size // lines:,} bytes on average.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
