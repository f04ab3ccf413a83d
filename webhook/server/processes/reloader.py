"""One worker's reload loop: look for changed files, start using them, and report the result."""

import asyncio
from contextlib import suppress
from typing import Any

from webhook.model import Json
from webhook.policy import PolicySet
from webhook.policy.changes import changes
from webhook.server.admission.controller import AdmissionController
from webhook.server.admission.recorder import DecisionRecorder
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import events
from webhook.server.http.server import HttpServer
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.reload.policy_check import CheckQueue
from webhook.server.reload.watched import Watched


class Reloader:
    def __init__(
        self,
        service: ServiceSetup,
        controller: AdmissionController,
        recorder: DecisionRecorder,
        checks: CheckQueue,
        metrics: SharedMetrics,
    ) -> None:
        self.requested = asyncio.Event()  # set by SIGHUP
        self._service = service
        self._controller = controller
        self._recorder = recorder
        self._checks = checks
        self._metrics = metrics

    async def run(self, server: HttpServer) -> None:
        while True:
            with suppress(TimeoutError):
                seconds = self._service.seconds_between_refreshes()
                await asyncio.wait_for(self.requested.wait(), seconds)
            force = self.requested.is_set()
            self.requested.clear()
            for part, details in await asyncio.to_thread(self._refresh, force):
                self._controller.use_newest()
                if part is self._service.senders.tls and not part.state.errors:
                    await server.listen(part.state.value)
                self._report(part, details)

    def _refresh(self, force: bool) -> list[tuple[Watched[Any], dict[str, Json]]]:
        """The parts that were loaded again, each with what to log about it."""
        before = {part: part.state.value for part in self._service.watched}
        parts = self._service.refresh(force=force)
        self._recorder.store_policy_sets()  # each time, in case a stored copy was deleted
        return [(part, _details(before[part], part.state.value)) for part in parts]

    def _report(self, part: Watched[Any], details: dict[str, Json]) -> None:
        value, _, errors = part.state
        if part is self._service.dry_run:
            if value:
                report_dry_run()
            elif details["was"]:
                events.info("enforcing")
            return
        self._metrics.add(("reloads", part.name, "failed" if errors else "ok"))
        if errors:
            events.error("reload_failed", source=part.name, errors=errors)
            return
        events.info("reloaded", source=part.name, **details)
        if isinstance(value, PolicySet):
            self._checks.policies_reloaded(part)
        elif part in self._service.facts.watched():
            self._service.facts.report_warnings()
            self._checks.inventory_reloaded()


def _details(old: object, new: object) -> dict[str, Json]:
    if isinstance(old, PolicySet) and isinstance(new, PolicySet) and old is not new:
        names = {"policy_set": new.hash, "revision": new.revision, "previous": old.hash}
        return names | changes(old, new)
    return {"was": old} if isinstance(old, bool) else {}


def report_dry_run() -> None:
    events.warning("dry_run", message="Every request is allowed; denials are only logged.")
