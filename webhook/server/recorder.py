"""One worker's use of the decision log, and what it does when the log cannot be written."""

import asyncio
from contextlib import ExitStack

from webhook.audit.log import DecisionLog, LogError
from webhook.model import Decision
from webhook.policy import PolicySet
from webhook.server.events import events
from webhook.server.metrics import LOG_FAILING
from webhook.server.service import Service
from webhook.server.shared_metrics import SharedMetrics


class DecisionRecorder:
    def __init__(self, service: Service, log: DecisionLog, metrics: SharedMetrics) -> None:
        self._service = service
        self._log = log
        self._metrics = metrics
        self._reported_head = log.head
        self._group: ExitStack | None = None

    def record(self, decision: Decision, policies: PolicySet) -> None:
        """Raises LogError if the record was not written and the request must be refused."""
        if self._group is None:
            # Records of one turn of the event loop share one check that the file still exists.
            self._group = ExitStack()
            self._group.enter_context(self._log.together())
            asyncio.get_running_loop().call_soon(self._end_group, self._group)
        try:
            self._log.write(decision, policies, dry_run=self._service.dry_run)
        except LogError as error:
            self._metrics.add(("log_failures",))
            self._metrics.set(LOG_FAILING, 1)
            events.error("log_failed", id=decision.id, error=str(error))
            if not self._service.answer_unlogged:
                raise

    def _end_group(self, group: ExitStack) -> None:
        self._group = None
        group.close()

    def check_log(self) -> None:
        """After a failure, test the log again, so that readiness returns without any traffic."""
        self._metrics.set(LOG_FAILING, not self._log.is_writable())

    def store_policy_sets(self) -> None:
        """Store the sets in use, for replay. If this fails, the next record tries again."""
        for part in filter(None, (self._service.policies, self._service.shadow)):
            try:
                self._log.keep(part.state.value)
            except LogError as error:
                events.error("log_failed", error=str(error))

    def report_head(self) -> None:
        """Print the end of the hash chain, with which `verify --head` detects a shortened log."""
        if self._log.head != self._reported_head:
            self._reported_head = self._log.head
            events.info("log_head", head=self._reported_head)
