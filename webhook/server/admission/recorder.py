"""One worker's use of the decision log, and what it does when the log cannot be written."""

from webhook.audit.log import DecisionLog, LogError
from webhook.audit.responses import NovaResponse
from webhook.judge import Judge
from webhook.model import Decision
from webhook.server.admission.reserver import Reserver
from webhook.server.admission.service import ServiceSetup
from webhook.server.events import events
from webhook.server.metrics.series import LOG_FAILING
from webhook.server.metrics.shared import SharedMetrics


class DecisionRecorder:
    def __init__(
        self, service: ServiceSetup, log: DecisionLog, metrics: SharedMetrics, reserver: Reserver
    ) -> None:
        self.reserver = reserver
        self._service = service
        self._log = log
        self._metrics = metrics
        self._reported_heads = {log.head, ""}
        self._unstored: set[str] = set()  # policy sets whose failure has been reported

    async def record(self, decision: Decision, judge: Judge, *, dry_run: bool) -> None:
        """Return once the record is on disk. A LogError means that the request must be refused."""
        try:
            await self._log.commit(decision, judge.policies, judge.shadow, dry_run=dry_run)
        except LogError as error:
            self._report_failure(decision.id, error)
            if not self._service.answer_unlogged:
                raise

    async def record_response(self, response: NovaResponse, *, is_reserved: bool = True) -> bool:
        """Whether it is on disk. Nova has acted by now, so a failure refuses nothing.

        Pass `is_reserved=False` for a call that is known to have no reservation.
        """
        if is_reserved:
            await self.reserver.note(response)
        try:
            await self._log.commit_response(response)
        except LogError as error:
            self._report_failure(response.id, error)
            return False
        return True

    def _report_failure(self, request_id: str, error: LogError) -> None:
        self._metrics.add(("log_failures",))
        self._metrics.set(LOG_FAILING, 1)
        events.error("log_failed", id=request_id, error=str(error))

    def check_log(self) -> None:
        """After a failure, test the log again, so that readiness returns without any traffic."""
        self._metrics.set(LOG_FAILING, not self._log.is_writable())

    def store_policy_sets(self) -> None:
        """Store the sets in use, for replay, unless they are there. Any thread may call it."""
        for part in filter(None, (self._service.policies, self._service.shadow)):
            policies = part.state.value
            try:
                self._log.keep(policies)
                self._unstored.discard(policies.hash)
            except LogError as error:
                if policies.hash not in self._unstored:
                    events.error("log_failed", error=str(error))
                self._unstored.add(policies.hash)

    def report_heads(self) -> None:
        """Print the ends of the hash chains, with which `verify --head` detects a shortened log."""
        heads = {self._log.head, self._log.response_head, ""}
        for head in sorted(heads - self._reported_heads):
            events.info("log_head", head=head)
        self._reported_heads = heads
