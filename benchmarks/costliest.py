"""Search for the call that holds a worker's event loop longest.

    python -m benchmarks.costliest [--seed N] [--seconds N]

It tries the costly bodies and shapes that are known, and then random shapes and variations of the
costliest so far. It exits 1 if a call holds the loop for over 100 ms.
"""

import argparse
import asyncio
import random
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import uvloop

from benchmarks.bodies import as_sent, costly_bodies
from benchmarks.shapes import CALLS, USER_DATA, Shape
from benchmarks.staging import Admit, staged
from webhook.calls import read
from webhook.model import Call, limits
from webhook.server.processes.worker import SWITCH_SECONDS

MAX_HOLD_SECONDS = 0.1
SHOWN = 10
ROUNDS = 3  # of a call that seems to miss the target. The least counts, as noise only adds
# No limit bounds the product of a cloud's sizes, so this keeps a shape to a few seconds of work.
MOST_WORK = 30_000

_MOST = limits.MAX_COLLECTION_ITEMS - 5  # a shape adds a few items of its own to some lists
OPTIONS: dict[str, tuple[Any, ...]] = {
    "call": ("boot", "boot", "boot", *CALLS),
    "policies": ("cookbook", "cookbook", "cookbook", "pack"),
    "facts": ("live", "live", "live", "inventory"),
    "max_count": (1, 16, 100, limits.MAX_JUDGED_SERVERS),
    "disks": (1, 10, limits.MAX_DISKS),
    "networks": (1, 8, 30, 300, _MOST),
    "ports": (0, 8, 100, _MOST),
    "groups": (1, 4, 20, 200),
    "rules": (2, 20, 100, 1000),
    "metadata": (0, 128, _MOST),
    "tags": (0, 50, _MOST),
    "hosts": (3, 100, 1000, 10_000),
    "bulk": (1, 30, 600),
    "servers": (1, 16, 200, limits.MAX_TOUCHED_SERVERS),
    "user_data": tuple(USER_DATA),
    "defaults": (False, True),
    "pending": (0, 8, 100, 5000),
    "pending_call": tuple(CALLS),
}
KNOWN = (
    Shape(max_count=16, networks=25, rules=20, user_data="gzip-mime"),  # just stays on the loop
    Shape(max_count=500, disks=128, networks=300, ports=300, hosts=10_000, defaults=True),
    Shape(networks=_MOST, rules=1000),
    Shape(pending=5000),
    Shape("attach-network", disks=128, ports=_MOST, pending=5000, pending_call="set-metadata"),
    Shape("new-rules", servers=1000, rules=100),
    Shape("new-rules", servers=1000, groups=10, rules=100, facts="inventory"),
    Shape("new-rules", servers=1000, pending=5000),
    Shape("new-ports", servers=1000, bulk=600, pending=8, pending_call="new-ports"),
    Shape("set-metadata", metadata=_MOST, pending=8, pending_call="set-metadata"),
)


class Cost(NamedTuple):
    held: float  # the most CPU seconds between two turns of the event loop
    whole: float  # the CPU seconds of the whole call
    status: int


async def cost_of(admit: Admit, call: Call) -> Cost:
    """CPU time counts that of every thread, so a thread that keeps the GIL shows too."""

    async def status() -> int:
        return (await admit(call)).verdict.status

    task = asyncio.create_task(status())
    held = 0.0
    started = last = time.process_time()
    while not task.done():
        await asyncio.sleep(0.001)
        now = time.process_time()
        held, last = max(held, now - last), now
    return Cost(held, last - started, task.result())


async def measured(shape: Shape, call: Call | None = None) -> Cost:
    call = call or CALLS[shape.call](shape)
    async with staged(shape) as admit:
        costs = [await cost_of(admit, call)]
        while min(costs).held > MAX_HOLD_SECONDS and len(costs) < ROUNDS:
            costs.append(await cost_of(admit, call))
    return min(costs)


def fits(shape: Shape) -> bool:
    calls = [CALLS[name](shape) for name in (shape.call, shape.pending_call)]
    if any(len(call.body) > limits.MAX_BODY_BYTES or read(call).fault for call in calls):
        return False
    is_of_neutron = any(call.service for call in calls)
    ports = shape.networks + shape.ports + (shape.servers + shape.bulk) * is_of_neutron
    rules = shape.groups * shape.rules + shape.bulk * is_of_neutron
    return ports * rules <= MOST_WORK


def drawn(rng: random.Random, costs: dict[Shape, Cost]) -> Iterator[Shape]:
    """New shapes without end. Half are random, and half vary one of the costliest so far."""
    while True:
        if rng.random() < 0.5:
            base, names = Shape(), ["call", *rng.sample(list(OPTIONS), rng.randint(4, 14))]
        else:
            base = rng.choice(sorted(costs, key=costs.__getitem__)[-5:])
            names = rng.sample(list(OPTIONS), rng.randint(1, 4))
        shape = base._replace(**{name: rng.choice(OPTIONS[name]) for name in names})
        if shape not in costs and fits(shape):
            yield shape


async def search(seed: int, seconds: float) -> dict[str, Cost]:
    ends = time.monotonic() + seconds
    of_bodies = {
        f"{label}, policies={policies}": await measured(Shape(policies=policies), as_sent(call))
        for label, call in costly_bodies().items()
        for policies in ("pack", "cookbook")
    }
    costs = {shape: await measured(shape) for shape in KNOWN}
    for shape in drawn(random.Random(seed), costs):
        if time.monotonic() > ends:
            break
        costs[shape] = await measured(shape)
    return of_bodies | {str(shape): cost for shape, cost in costs.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    arguments = parser.parse_args()
    sys.setswitchinterval(SWITCH_SECONDS)
    costs = uvloop.run(search(arguments.seed, arguments.seconds))
    longest = sorted(costs, key=costs.__getitem__, reverse=True)[:SHOWN]
    slowest = max(costs, key=lambda label: costs[label].whole)
    print(f"Of {len(costs)} calls, those that hold the loop longest, and the slowest:\n")
    print("| Call | Status | Holds the loop for | Takes |\n|---|---|---|---|")
    for label in dict.fromkeys((*longest, slowest)):
        held, whole, status = costs[label]
        print(f"| {label} | {status} | {held * 1000:,.0f} ms | {whole * 1000:,.0f} ms |")
    return 0 if max(costs.values()).held <= MAX_HOLD_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
