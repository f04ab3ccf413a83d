"""How time and memory grow when a size is ten times as large.

It measures reading, gathering, deciding, reserving and logging in this process, without HTTP, whose
fixed cost would flatter every ratio. It exits 1 if a target is missed.
"""

import asyncio
import gc
import sys
import tempfile
import time
import tracemalloc
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import orjson

from benchmarks.bodies import as_sent, boot, keys
from benchmarks.shapes import CALLS, Shape
from benchmarks.staging import staged
from benchmarks.workload import envelopes
from tests.facts.cloud.asking import ask
from tests.facts.cloud.server_lists import page_servers
from tests.facts.cloud.stand_in import running_stand_in
from webhook.audit.log import DecisionLog
from webhook.facts.cloud import Cloud
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Json
from webhook.policy import PolicySet, load
from webhook.resources.server.lists import timestamp

TENFOLD = 12  # the target for ten times the work, with room for noise
TRIES = 3
ROUNDS, SECONDS = 15, 5  # a change gets that many rounds, or at least 3 within that time

Work = Callable[[], Awaitable[object]]
Case = AbstractAsyncContextManager[Work]  # it sets the work up, and clears it away


class Change(NamedTuple):
    title: str
    small: Case
    large: Case
    target: float = TENFOLD
    clock: Callable[[], float] = time.process_time


def with_rules(count: int, operation: str, *sources: str) -> PolicySet:
    reads = "boot.name" if operation == "boot" else "caller.user_id"
    rules = [
        {"id": f"r{n}", "operations": [operation], "require": f"{reads} != 'u{n}'"}
        for n in range(count)
    ]
    policy = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p", "rules": rules}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.json").write_bytes(orjson.dumps(policy))
        return load([*sources, Path(folder, "p.json")])


@asynccontextmanager
async def loading(count: int) -> AsyncIterator[Work]:
    async def work() -> PolicySet:
        return with_rules(count, "boot")

    yield work


@asynccontextmanager
async def judging(calls: list[Json], policies: PolicySet) -> AsyncIterator[Work]:
    judge, sample, sent = Judge(policies), load_inventory([]), [*map(as_sent, calls)]

    async def work() -> None:
        for call in sent:
            await log.commit(judge.judge(call, sample), policies)

    with tempfile.TemporaryDirectory() as folder, DecisionLog(Path(folder), sync=False) as log:
        yield work


@asynccontextmanager
async def admitting(shape: Shape) -> AsyncIterator[Work]:
    async def work() -> None:
        decision = await admit(CALLS[shape.call](shape))
        assert decision.verdict.allowed, decision.verdict.violations
        assert len(decision.facts.pending) == shape.pending, "the store does not hold so many"

    async with staged(shape) as admit:
        yield work


@asynccontextmanager
async def counting(servers: int) -> AsyncIterator[Work]:
    """A worker's first lookup of a project's usage, from a stand-in Nova in another thread."""

    async def work() -> None:
        async with Cloud(nova.account, timeout=600) as cloud:
            assert (await ask(cloud, "member", "usage", "demo"))["servers"] == servers
        nova.seen.clear()

    with running_stand_in() as nova:
        made = dict.fromkeys(("created", "updated"), timestamp(time.time() - 3600))
        one = nova.things["servers"][0] | made
        nova.things["servers"] = [one | {"id": f"s{n}", "name": f"s{n}"} for n in range(servers)]
        page_servers(nova)
        yield work


def tenfold(title: str, shape: Shape, *sizes: str) -> Change:
    large = shape._replace(**{name: 10 * getattr(shape, name) for name in sizes})
    return Change(title, admitting(shape), admitting(large))


def changes() -> Iterator[Change]:
    pack, mix, boots = load(["builtin"]), envelopes(), [boot(name=f"vm-{n}") for n in range(200)]
    few, many = judging(mix, pack), judging(mix, with_rules(1000, "rescue", "builtin"))
    yield Change("1,000 more rules, for other operations", few, many, 1.1)
    few, many = (judging(boots, with_rules(count, "boot")) for count in (100, 1000))
    yield Change("From 100 to 1,000 rules that apply to the call", few, many)
    yield Change("From loading 100 rules to loading 1,000", loading(100), loading(1000))
    few, many = (judging([boot(count, 50 + n) for n in range(50)], pack) for count in (12, 120))
    yield Change("From 12 to 120 disks", few, many)
    few, many = (
        judging([boot(1, 50 + n, metadata=keys(count)) for n in range(50)], pack)
        for count in (100, 1000)
    )
    yield Change("From a body of 21 kB to one of 210 kB", few, many)
    title = "From 1,000 to 10,000 servers in a project's usage"
    yield Change(title, counting(1000), counting(10_000), clock=time.thread_time)
    in_group = Shape("new-rules", servers=100)
    yield tenfold("From 100 to 1,000 servers in a group that gets a rule", in_group, "servers")
    yield tenfold("From 100 to 1,000 rules in a boot's security group", Shape(rules=100), "rules")
    bulk = Shape("new-ports", servers=60, bulk=60)
    yield tenfold("From 60 to 600 new ports, each of another server", bulk, "servers", "bulk")
    yield tenfold("From 30 to 300 pending boots", Shape(pending=30), "pending")
    on_server = Shape("set-tags", pending=30, pending_call="attach-network")
    yield tenfold("From 30 to 300 pending calls on the server", on_server, "pending")
    title = "From 100 servers and 30 pending boots in a group to 1,000 and 300"
    yield tenfold(title, in_group._replace(pending=30), "servers", "pending")


async def least_seconds(change: Change, *works: Work) -> list[float]:
    """The least CPU time of each, taken in turn."""
    best, ends = [float("inf")] * len(works), time.monotonic() + SECONDS
    for done in range(ROUNDS):
        if done >= 3 and time.monotonic() > ends:
            break
        for index, work in enumerate(works):
            start = change.clock()
            await work()
            best[index] = min(best[index], change.clock() - start)
    return best


async def peak_bytes(work: Work) -> int:
    """The most that Python holds during the work, beyond what it held before."""
    tracemalloc.start()
    try:
        await work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


async def multiples(change: Change, small: Work, large: Work) -> tuple[float, float]:
    """Of time and of memory. A miss is measured again and the least counts, as noise only adds."""
    least = [float("inf")] * 4
    for _ in range(TRIES):
        seconds = await least_seconds(change, small, large)
        least = [*map(min, least, [*seconds, await peak_bytes(small), await peak_bytes(large)])]
        ratios = least[1] / least[0], least[3] / least[2]
        if max(ratios) <= change.target:
            break
    return ratios


async def main() -> int:
    met = True
    print("| Change | Time, as a multiple | Memory, as a multiple | Target |\n|---|---|---|---|")
    for change in changes():
        async with change.small as small, change.large as large:
            gc.collect()
            gc.freeze()  # as a worker does with what it has loaded
            ratios = await multiples(change, small, large)
        row = f"| {change.title} | {ratios[0]:.2f} | {ratios[1]:.2f} | {change.target} |"
        print(row, flush=True)
        met &= max(ratios) <= change.target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
