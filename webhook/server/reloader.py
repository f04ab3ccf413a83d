"""One worker's reload loop: look for changed files, start using them, and report the result."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from webhook.policy import PolicySet
from webhook.server.controller import AdmissionController
from webhook.server.events import events
from webhook.server.recorder import DecisionRecorder
from webhook.server.service import Service
from webhook.server.shared_metrics import SharedMetrics
from webhook.server.watched import Watched


class Reloader:
    def __init__(
        self,
        service: Service,
        controller: AdmissionController,
        recorder: DecisionRecorder,
        metrics: SharedMetrics,
    ) -> None:
        self.requested = asyncio.Event()  # set by SIGHUP
        self._service = service
        self._controller = controller
        self._recorder = recorder
        self._metrics = metrics

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                seconds = self._service.seconds_between_refreshes()
                await asyncio.wait_for(self.requested.wait(), seconds)
            force = self.requested.is_set()
            self.requested.clear()
            for part in await asyncio.to_thread(self._refresh, force):
                self._controller.judge = self._service.judge()
                self._report(part)

    def _refresh(self, force: bool) -> list[Watched[Any]]:
        if parts := self._service.refresh(force=force):
            self._recorder.store_policy_sets()
        return parts

    def _report(self, part: Watched[Any]) -> None:
        value, _, errors = part.state
        self._metrics.add(("reloads", part.name, "failed" if errors else "ok"))
        if errors:
            events.error("reload_failed", source=part.name, errors=errors)
        elif isinstance(value, PolicySet):
            events.info("reloaded", source=part.name, policy_set=value.hash)
            report_warnings(value)
        else:
            events.info("reloaded", source=part.name)
            if part in self._service.facts.watched():
                self._service.facts.report_warnings()


def report_warnings(policies: PolicySet) -> None:
    for warning in policies.warnings(datetime.now(UTC)):
        events.warning("policy_warning", warning=str(warning._replace(excerpt="")))
