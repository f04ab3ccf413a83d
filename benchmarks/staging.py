"""Judges a shape as a worker does, with its store and its log, but with no HTTP and no cloud."""

import asyncio
import gc
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.shapes import CALLS, MARK, NOW, Shape, cloud
from webhook.audit.log import DecisionLog
from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller, Decision, Fact, Gap, Json, limits
from webhook.model.resources import Kind
from webhook.policy import load
from webhook.reservations.database import Database
from webhook.reservations.desk import Desk

COOKBOOK = Path(__file__).parents[1] / "examples/cookbook"
_PLENTY = 10**9
_RAISED: Json = {
    "boot-count": {"max_servers": _PLENTY},
    "change-freeze": {"ends": "2000-01-01T00:00:00Z"},
    "quotas": {"resources": {"VCPU": _PLENTY}},
    "user-data": {"most_bytes": _PLENTY},
    "user-quotas": {"servers": _PLENTY, "resources": {"VCPU": _PLENTY}},
}
_NOT_YET = Gap("unavailable", 503, "The cloud has not been asked yet.")
_TABLE = "nova_admission_reservations"

Admit = Callable[[Call], Awaitable[Decision]]


@cache
def judge_of(policies: str) -> Judge:
    if policies == "pack":
        return Judge(load(["builtin"]))
    head = {"apiVersion": "nova-admission/v2", "kind": "Config"}
    with TemporaryDirectory() as folder:
        for name, params in _RAISED.items():
            config = head | {"policy": name, "params": params}
            Path(folder, f"{name}.json").write_bytes(orjson.dumps(config))
        return Judge(load(["builtin", COOKBOOK, Path(folder)]))


class View:
    """An inventory that answers as a cloud does: each lookup only after a `fetch`."""

    def __init__(self, inventory: Inventory, recent: list[Json]) -> None:
        self._inventory, self._recent = inventory, recent
        self._answers: dict[tuple[Kind, str], Fact | Gap | None] = {}
        self._wanted: dict[tuple[Kind, str], Caller] = {}

    def identify(self, token: str | None) -> Caller | Gap:
        return self._inventory.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if (kind, key) not in self._answers:
            self._wanted[kind, key] = caller
        return self._answers.get((kind, key), _NOT_YET)

    async def fetch(self) -> bool:
        wanted, self._wanted = self._wanted, {}
        for (kind, key), caller in wanted.items():
            fact: Json = self._inventory.look(kind, key, caller)
            if kind in ("usage", "user-usage"):
                fact = fact | {"recent": self._recent, "recent_since": NOW}
            self._answers[kind, key] = fact
            await asyncio.sleep(0)
        return bool(wanted)


@asynccontextmanager
async def staged(shape: Shape) -> AsyncIterator[Admit]:
    """Gives a function that judges and records a call, and leaves no reservation of its own."""
    things = cloud(shape)
    judge, inventory = judge_of(shape.policies), load_inventory([]).extended(things)
    recent = [_as_recent(server) for server in things["servers"]]
    with TemporaryDirectory() as name, DecisionLog(Path(name, "log"), sync=False) as log:
        store = Path(name, "store")
        desk = Desk(Database.at(f"sqlite:///{store}"), limits.MAX_LEASE_SECONDS, timeout=600)

        async def decide(call: Call) -> Decision:
            if shape.facts == "inventory":
                return await judge.judge_in_worker(call, inventory)
            return await judge.judge_and_reserve(call, lambda _: View(inventory, recent), desk)

        async def admit(call: Call) -> Decision:
            decision = await decide(call)
            await log.commit(decision, judge.policies)
            if decision.is_reserved:
                await desk.release(decision.id)
            return decision

        with closing(desk):
            log.keep(judge.policies)
            await desk.check()
            if shape.pending and shape.facts == "live":
                await decide(CALLS[shape.pending_call](shape))
                _copy_reservation(store, shape.pending)
            gc.collect()
            gc.freeze()  # as a worker does with what it has loaded
            try:
                yield admit
            finally:
                gc.unfreeze()


def _as_recent(server: Json) -> Json:
    same = {key: server[key] for key in ("id", "name", "user_id", "status")}
    return same | {"hostname": server["name"], "flavor": "m1.small", "created_at": NOW}


def _copy_reservation(store: Path, count: int) -> None:
    """Make `count` calls of the one in the store, or as many as fit, each with other names."""
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.row_factory = sqlite3.Row
        rows = [dict(row) for row in connection.execute(f"SELECT * FROM {_TABLE}")]
        connection.execute(f"DELETE FROM {_TABLE}")
        for row in rows:
            size = max(len(each["claims"]) for each in rows) * 1.05  # a new mark is longer
            places = ", ".join("?" * len(row))
            for number in range(1, 1 + min(count, max(1, int(limits.MAX_RESERVED_BYTES / size)))):
                claims = row["claims"].replace(MARK.encode(), f"mark{number}".encode())
                copy = row | {"id": f"{row['id']}-{number}", "claims": claims}
                connection.execute(f"INSERT INTO {_TABLE} VALUES ({places})", [*copy.values()])
