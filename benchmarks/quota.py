"""What a quota's verdict costs on real Nova, in a small and a large project, beside Nova's boot.

    python -m benchmarks.quota [--servers N] [--database mariadb]

It needs tests/cloud/setup.sh. It exits 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.live import milliseconds
from tests.cloud.rig.admission import serving
from tests.cloud.rig.cloud import DATABASES, Cloud, running_cloud
from tests.cloud.rig.seed import SERVERS, seed_id
from webhook.resources.census.project import CHECK_SECONDS, OVERLAP_SECONDS

SMALL = 10
ROUNDS, SLOW_ROUNDS = 21, 5
MADE_WITHIN_SECONDS = 120  # every server is that new, which is the hardest case
LATER, BOOT = "A later verdict, one after another", "Nova's own boot"
BODY = {
    "server": {"name": "vm", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
}
POLICY = """
apiVersion: nova-admission/v2
kind: Policy
name: quota
rules:
  - id: cores
    resource: server
    require: usage.resources['VCPU'] <= 1000000
    message: The project has too many cores.
"""


def median(rounds: int, action: Callable[[], Any], before: Callable[[], object] = list) -> float:
    times = []
    for _ in range(rounds):
        before()
        times.append(milliseconds(action))
    return statistics.median(times)


def measure(cloud: Cloud, folder: Path, servers: int) -> dict[str, float]:
    """Each verdict allows its call, so it also leaves a reservation."""
    cloud.reset()
    cloud.copy_server(seed_id("d", 1), servers - len(SERVERS), MADE_WITHIN_SECONDS)
    headers = {"X-Auth-Token": cloud.token("member"), "OpenStack-API-Version": "compute 2.67"}
    boot = partial(cloud.call, "member", "POST", "/v2.1/servers", json=BODY)
    own = folder / str(servers)  # for the store of reservations
    own.mkdir()
    with serving(cloud, "--policies", folder / "quota.yaml", env={"TMPDIR": str(own)}) as webhook:
        verdict = partial(webhook.call, "POST", "/v1/boot", BODY, headers)
        started, refusals = time.perf_counter(), 0
        while (status := verdict().status) == 503 and refusals < 20:
            refusals += 1
        assert status == 200, status
        times = {"The first verdict": (time.perf_counter() - started) * 1000}
        if refusals:
            print(f"With {servers:,} servers, the first {refusals} got 503.", file=sys.stderr)
        time.sleep(OVERLAP_SECONDS)
        times[LATER] = median(ROUNDS, verdict)
        times["A verdict after a pause"] = median(
            SLOW_ROUNDS, verdict, partial(time.sleep, CHECK_SECONDS)
        )
        times["A verdict after another boot"] = median(
            SLOW_ROUNDS, verdict, lambda: (boot(), cloud.settle())
        )
    times[BOOT] = median(SLOW_ROUNDS * 2, boot, cloud.settle)
    return times | {"refusals": refusals}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=1000, help="in the large project")
    parser.add_argument("--database", choices=DATABASES, default="sqlite", help="Nova's database")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, running_cloud(Path(name), given.database) as cloud:
        Path(name, "quota.yaml").write_text(POLICY)
        small, large = (measure(cloud, Path(name), each) for each in (SMALL, given.servers))
    refusals = small.pop("refusals") + large.pop("refusals")
    print(f"| | {SMALL} servers | {given.servers:,} servers |\n|---|---|---|")
    for case in small:
        print(f"| {case} | {small[case]:,.0f} ms | {large[case]:,.0f} ms |")
    targets = {
        "The first verdict does not time out": not refusals,
        "A later verdict takes no longer than Nova's own boot": large[LATER] <= large[BOOT],
        f"It takes at most twice what it takes with {SMALL}": large[LATER] <= 2 * small[LATER],
    }
    print()
    for target, is_met in targets.items():
        print(f"{target}: {'met' if is_met else 'MISSED'}.")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
