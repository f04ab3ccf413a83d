"""What a verdict costs with `--os-cloud`: beside Nova's own time, in round trips, and in lookups.

    python -m benchmarks.live [--usage SERVERS]

It needs tests/cloud/setup.sh. It exits 1 if a target is missed.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.round_trips import CALLS, SlowCloud
from tests.cloud.rig.cloud import running_cloud
from tests.cloud.rig.seed import seed_id
from tests.facts.cloud.stand_in import running_stand_in
from tests.support.serving import serve
from webhook.judge import Judge
from webhook.policy import load

COOKBOOK = Path(__file__).parents[1] / "examples/cookbook"
MAX_TRIPS = 3
ROUNDS = 15


def milliseconds(action: Callable[..., Any], *arguments: Any, **more: Any) -> float:
    started = time.perf_counter()
    status = action(*arguments, **more).status
    assert status < 300, status
    return (time.perf_counter() - started) * 1000


def beside_nova(folder: Path) -> None:
    server = {"name": "vm", "flavorRef": "10", "imageRef": seed_id("a", 1), "networks": "none"}
    body, times = {"server": server}, dict[str, list[float]]()
    with running_cloud(folder) as cloud, serve("--os-cloud", "service", env=cloud.env) as webhook:
        for _ in range(ROUNDS):
            cloud.reset()
            token = {
                "X-Auth-Token": cloud.new_token("member"),
                "OpenStack-API-Version": "compute 2.67",
            }
            for case in ("a new token", "a known token"):
                taken = milliseconds(webhook.call, "POST", "/v1/boot", body, token)
                times.setdefault(case, []).append(taken)
            token["X-Auth-Token"] = cloud.new_token("member")
            taken = milliseconds(
                cloud.call, "member", "POST", "/v2.1/servers", headers=token, json=body
            )
            times.setdefault("Nova's own, with a new token", []).append(taken)
    medians = {case: statistics.median(each) for case, each in times.items()}
    print("| An image boot | Median | Share of Nova's time |\n|---|---|---|")
    for case, median in medians.items():
        print(f"| {case} | {median:.0f} ms | {median / [*medians.values()][-1]:.2f} |")


def on_the_stand_in(servers: int) -> bool:
    judges = Judge(load(["builtin"])), Judge(load(["builtin", COOKBOOK]))
    print("\n| Call | Pack: trips, lookups, time | With the cookbook |\n|---|---|---|")
    met = True
    with running_stand_in() as stand_in:
        cloud = SlowCloud(stand_in)
        for name, call in CALLS.items():
            pack, book = (min(asyncio.run(cloud.cost(j, call)) for _ in range(3)) for j in judges)
            print(f"| {name} | {pack} | {book} |")
            met &= book.trips <= MAX_TRIPS and (name != "image boot" or pack.trips == 1)
        one = stand_in.things["servers"][0]
        stand_in.things["servers"] = [one | {"id": f"server-{n:06}"} for n in range(servers)]
        cost = asyncio.run(cloud.cost(judges[1], CALLS["image boot"]))
    print(f"| image boot, in a project of {servers:,} servers | | {cost} |")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--usage", type=int, default=10_000)
    servers = parser.parse_args().usage
    with tempfile.TemporaryDirectory() as folder:
        beside_nova(Path(folder))
    return 0 if on_the_stand_in(servers) else 1


if __name__ == "__main__":
    sys.exit(main())
