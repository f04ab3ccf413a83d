"""The admission controller: it gets a decision, has it recorded, and says what to answer."""

from time import perf_counter

from webhook.audit.log import LogError
from webhook.judge import new_request_id
from webhook.model import Call, Decision, Verdict, Violation
from webhook.server.admission.recorder import DecisionRecorder
from webhook.server.admission.service import ServiceSetup
from webhook.server.admission.shadow import report_shadow_difference
from webhook.server.events import events, report_bug
from webhook.server.http.responses import INTERNAL_ERROR, AdmissionResponse
from webhook.server.metrics.series import SERVING, count_decision, number_of
from webhook.server.metrics.shared import SharedMetrics
from webhook.server.nova.microversions import unknown_version, version_refusal


class AdmissionController:
    def __init__(
        self,
        service: ServiceSetup,
        recorder: DecisionRecorder,
        metrics: SharedMetrics,
    ) -> None:
        self._service = service
        self._recorder = recorder
        self._metrics = metrics
        self.use_newest()

    def use_newest(self) -> None:
        """Begin to use what was loaded last. Requests that have begun keep their policy set."""
        self.judge = self._service.judge()
        self.dry_run = self._service.dry_run.state.value
        self._metrics.set(SERVING, number_of(self.judge.policies))

    async def admit(self, call: Call) -> AdmissionResponse:
        """Decide on a call. The decision is in the log, and on disk, before this returns."""
        started, judge, service = perf_counter(), self.judge, self._service
        reserver = self._recorder.reserver
        try:
            decision = await service.facts.decide(judge, call, reserver.desk)
            if (version := unknown_version(call)) and not call.fault:
                refusal = await version_refusal(version, decision.verdict, service.newest_version)
                if refusal:  # make it part of the call, so that the record holds it for replay
                    await self._withdraw(decision)
                    call = call._replace(fault=refusal)
                    decision = await service.facts.decide(judge, call, reserver.desk)
            # A reload may end or begin a dry run during the sync. The answer must match the record.
            verdict = self._after_dry_run(decision.verdict)
            try:
                await self._recorder.record(decision, judge, dry_run=self.dry_run)
            except LogError:
                await self._withdraw(decision)
                message = "The admission service cannot record its decision. Try again later."
                return self.refuse("log", 503, message, decision.id)
            count_decision(self._metrics, decision.verdict, perf_counter() - started)
            if decision.shadow:
                report_shadow_difference(self._metrics, decision, decision.shadow)
        except Exception as error:
            return self.fail(error)
        return AdmissionResponse(decision.id, verdict, decision)

    async def _withdraw(self, decision: Decision) -> None:
        """Release the reservation of a call that is refused after all."""
        if decision.is_reserved and not self.dry_run:
            await self._recorder.reserver.release(decision.id)

    def refuse(
        self, reason: str, status: int, message: str, request_id: str = ""
    ) -> AdmissionResponse:
        """Refuse a request that has no decision in the log. `reason` is a metric's label."""
        request_id = request_id or new_request_id()
        self._metrics.add(("refusals", reason))
        event = "would_refuse" if self.dry_run else "refused"
        events.warning(event, id=request_id, reason=reason, status=status)
        violation = Violation("request", message)
        verdict = Verdict(False, status, "other", self.judge.policies.hash, (violation,))
        return AdmissionResponse(request_id, self._after_dry_run(verdict), None)

    def fail(self, error: Exception) -> AdmissionResponse:
        """Refuse a request that raised an unexpected error."""
        report_bug(error)
        return self.refuse("internal", 503, INTERNAL_ERROR)

    def _after_dry_run(self, verdict: Verdict) -> Verdict:
        """In a dry run, a denial becomes an allow that carries the reasons as warnings.

        No default is filled in either.
        """
        if verdict.patch and self.dry_run:
            verdict = verdict._replace(patch=(), defaults=())
        if verdict.allowed or not self.dry_run:
            return verdict
        warnings = verdict.violations + verdict.warnings
        return verdict._replace(allowed=True, status=200, violations=(), warnings=warnings)
