"""One worker's reservations after a decision: release them, end them, and watch their store."""

import asyncio
from functools import partial
from time import monotonic

from webhook.audit.responses import NovaResponse
from webhook.server.admission.service import ServiceSetup
from webhook.server.metrics.series import STORE_FAILING, STORE_SECONDS, observe
from webhook.server.metrics.shared import Key, SharedMetrics

_CHECK_SECONDS = 10.0
_RETRY_SECONDS = 0.5  # after a failed check, and while no rule needs the store
_ACCEPTED = 202  # the service will do the work later


class Reserver:
    def __init__(self, service: ServiceSetup, metrics: SharedMetrics) -> None:
        self._service, self._metrics = service, metrics
        self.checked = asyncio.Event()  # set once the store has been tried
        on_timed = partial(observe, metrics, STORE_SECONDS)
        self.desk = service.open_desk(on_timed) if service.open_desk else None

    @property
    def is_needed(self) -> bool:
        return bool(self.desk) and self._service.policies.state.value.needs_store

    async def release(self, decision_id: str) -> None:
        """For an allowed call that is known never to have reached its service."""
        if self.desk and self.is_needed:
            await self.desk.release(decision_id)

    async def note(self, response: NovaResponse) -> None:
        """A 5xx leaves open whether the call took effect, so its reservation stays as it is."""
        status = response.status
        if 400 <= status < 500:
            await self.release(response.id)
        # Nova shows a new server before it answers, though it builds it later.
        has_ended = 200 <= status < 300 and (status != _ACCEPTED or response.server_id)
        if has_ended and self.desk and self.is_needed:
            await self.desk.end(response.id, response.server_id)

    async def watch(self) -> None:
        """Test the store from time to time, so that a failure shows without any traffic."""
        due = 0.0
        while self.desk:
            if self.is_needed and (self.desk.is_failing or monotonic() >= due):
                due = monotonic() + _CHECK_SECONDS
                await self.desk.check()
                self.checked.set()
            await asyncio.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        if self.desk:
            self.desk.close()

    def counters(self) -> dict[Key, int]:
        stats = self.desk.stats if self.desk else {}
        return {
            ("store_failures",) if result == "failed" else ("reservations", result): count
            for result, count in stats.items()
        }

    def gauges(self) -> dict[Key, int]:
        return {STORE_FAILING: bool(self.desk and self.is_needed and self.desk.is_failing)}
