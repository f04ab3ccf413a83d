"""One worker's way from a Call to a Ruling: judge it, log it, count it."""

import asyncio
from time import perf_counter

from webhook.audit.log import DecisionLog, LogError
from webhook.judge import Judge, new_request_id
from webhook.model import Call, Decision, Source, Verdict, Violation
from webhook.server.answers import Ruling
from webhook.server.events import events, report_bug
from webhook.server.metrics import count_decision
from webhook.server.reload import Watched
from webhook.server.service import Service
from webhook.server.tally import Tally

MAX_BATCH = 32  # calls that wait to be judged together; any more are judged at once


class Gate:
    def __init__(self, service: Service, log: DecisionLog, tally: Tally) -> None:
        self.service = service
        self.tally = tally
        self.judge = service.judge()  # a reload replaces it whole
        self._log = log
        self._waiting: list[tuple[Call, asyncio.Future[Ruling]]] = []

    async def admit(self, call: Call) -> Ruling:
        """Rule on a call. Its record is written before this returns."""
        started = perf_counter()
        judge, facts = self.judge, self.service.facts
        if not isinstance(facts, Watched):
            try:
                return self._rule(await judge.judge_live(call, facts.view(call)), judge, started)
            except Exception as error:
                return self.fail(error)
        if len(self._waiting) >= MAX_BATCH:
            return self._rule_on_all([call], facts.state.value, started)[0]
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_waiting, facts.state.value, started)
        self._waiting.append((call, ruling := loop.create_future()))
        result: Ruling = await ruling
        return result

    def _answer_waiting(self, source: Source, started: float) -> None:
        """Calls that arrived in one turn of the loop cost a third less when judged together."""
        waiting, self._waiting = self._waiting, []
        try:
            rulings = self._rule_on_all([call for call, _ in waiting], source, started)
            for (_, future), ruling in zip(waiting, rulings, strict=True):
                if not future.cancelled():
                    future.set_result(ruling)
        except Exception as error:  # even reporting a bug failed; nobody may be left waiting
            for _, future in waiting:
                if not future.done():
                    future.set_exception(error)

    def _rule_on_all(self, calls: list[Call], source: Source, started: float) -> list[Ruling]:
        judge = self.judge
        try:
            decisions = judge.judge_all(calls, source)
        except Exception as error:
            if len(calls) == 1:
                return [self.fail(error)]
            return [self._rule_on_all([call], source, started)[0] for call in calls]
        with self._log.together():
            return [self._rule(decision, judge, started) for decision in decisions]

    def _rule(self, decision: Decision, judge: Judge, started: float) -> Ruling:
        try:
            self._record(decision, judge)
            count_decision(self.tally, decision.verdict, perf_counter() - started)
            if decision.shadow:
                self._compare(decision, decision.shadow)
        except LogError:
            message = "The admission service cannot record its decision. Try again later."
            return self.refuse("log", 503, message, decision.id)
        except Exception as error:
            return self.fail(error)
        return Ruling(decision.id, self._answered(decision.verdict), decision)

    def _record(self, decision: Decision, judge: Judge) -> None:
        try:
            self._log.write(decision, judge.policies, dry_run=self.service.dry_run)
        except LogError as error:
            self.tally.add(("log_failures",))
            events.error("log_failed", id=decision.id, error=str(error))
            if not self.service.answer_unlogged:
                raise

    def refuse(self, reason: str, status: int, message: str, request_id: str = "") -> Ruling:
        """Refuse a request that has no decision in the log."""
        request_id = request_id or new_request_id()
        self.tally.add(("refusals", reason))
        event = "would_refuse" if self.service.dry_run else "refused"
        events.warning(event, id=request_id, reason=reason, status=status)
        violation = Violation("request", message)
        verdict = Verdict(False, status, "other", self.judge.policies.hash, (violation,))
        return Ruling(request_id, self._answered(verdict), None)

    def fail(self, error: Exception) -> Ruling:
        """Refuse a request that met a bug."""
        report_bug(error)
        return self.refuse("internal", 503, "The admission service failed on this request.")

    def _answered(self, verdict: Verdict) -> Verdict:
        if verdict.allowed or not self.service.dry_run:
            return verdict
        warnings = verdict.violations + verdict.warnings
        return verdict._replace(allowed=True, status=200, violations=(), warnings=warnings)

    def _compare(self, decision: Decision, shadow: Verdict) -> None:
        verdict = decision.verdict
        if shadow.allowed != verdict.allowed:
            change = "newly_allowed" if shadow.allowed else "newly_denied"
        elif (shadow.status, shadow.violations) != (verdict.status, verdict.violations):
            change = "other_reasons"
        elif shadow.warnings != verdict.warnings:
            change = "other_warnings"
        else:
            return
        self.tally.add(("shadow_differences", verdict.operation, change))
        differing = {*shadow.violations} ^ {*verdict.violations}
        differing |= {*shadow.warnings} ^ {*verdict.warnings}
        rules = sorted({violation.rule for violation in differing})
        events.info(
            "shadow_differs",
            id=decision.id,
            operation=verdict.operation,
            change=change,
            rules=rules,
        )
