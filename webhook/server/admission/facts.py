"""Where the service gets its facts: an inventory or a live cloud, behind one interface."""

from collections.abc import Awaitable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol

from webhook.facts.inventory import Inventory, load_inventory
from webhook.judge import Judge
from webhook.model import Call, Decision
from webhook.server.events import events
from webhook.server.metrics.shared import Key
from webhook.server.reload.watched import Watched

if TYPE_CHECKING:  # a worker that has no cloud is smaller without these imports
    from webhook.facts.cloud import Cloud
    from webhook.reservations.desk import Desk


class FactProvider(Protocol):
    @property
    def name(self) -> str:
        """For the start-up line: sample, inventory or cloud."""

    def watched(self) -> list[Watched[Any]]:
        """The files to reload."""

    def inventory(self) -> Inventory:
        """What `check` would use: the inventory, or for a live cloud the built-in sample."""

    def report_warnings(self) -> None:
        """Log what is doubtful in those files, at start-up and after a reload."""

    def connect(self) -> AbstractAsyncContextManager[object]:
        """Each worker enters this before its first decision."""

    def decide(self, judge: Judge, call: Call, desk: "Desk | None") -> Awaitable[Decision]:
        """The judge's decision on a call, with these facts."""

    def counters(self) -> Mapping[Key, int]:
        """Metrics that have counted up since the worker started."""

    def gauges(self) -> Mapping[Key, int]:
        """Metrics that show the present state."""


class InventoryFacts:
    def __init__(self, inventory: Watched[Inventory]) -> None:
        self._inventory = inventory

    @property
    def name(self) -> str:
        return "sample" if self._inventory.state.value.is_sample else "inventory"

    def watched(self) -> list[Watched[Any]]:
        return [self._inventory]

    def inventory(self) -> Inventory:
        return self._inventory.state.value

    def report_warnings(self) -> None:
        for warning in self._inventory.state.value.warnings:
            events.warning("inventory_warning", warning=str(warning._replace(excerpt="")))

    def connect(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    def decide(self, judge: Judge, call: Call, desk: "Desk | None") -> Awaitable[Decision]:
        return judge.judge_in_worker(call, self._inventory.state.value)

    def counters(self) -> Mapping[Key, int]:
        return {}

    def gauges(self) -> Mapping[Key, int]:
        return {}


class CloudFacts:
    name = "cloud"

    def __init__(self, cloud: "Cloud") -> None:
        self._cloud = cloud

    def watched(self) -> list[Watched[Any]]:
        return []

    def inventory(self) -> Inventory:
        return load_inventory([])

    def report_warnings(self) -> None:
        pass

    def connect(self) -> AbstractAsyncContextManager[object]:
        return self._cloud

    def decide(self, judge: Judge, call: Call, desk: "Desk | None") -> Awaitable[Decision]:
        assert desk
        return judge.judge_and_reserve(call, self._cloud.view, desk)

    def counters(self) -> Mapping[Key, int]:
        return {("lookups", *labels): count for labels, count in self._cloud.stats.items()}

    def gauges(self) -> Mapping[Key, int]:
        return {("cache_entries",): self._cloud.cached}
