"""The stages of a decision, in order. Every route and command goes through them.

1. Read: work out what the call means to its service.
2. Gather: look up the facts that the rules read.
3. Decide: evaluate the rules. This does no I/O, so a replay gives the same verdict.
4. Reserve: in the service, on a live cloud, decide again beside the calls that are still pending,
   and leave a reservation if the call is allowed.

The service then records the Decision, which holds the result of each stage, and answers.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from webhook.calls import DEFAULT_REDACTION, EVERYTHING, Redaction, gather, read
from webhook.calls.gathering import gather_existing
from webhook.calls.user_data import WithUserData
from webhook.calls.workload import beside_others
from webhook.model import (
    READ,
    Call,
    Caller,
    Decision,
    Facts,
    Gap,
    LiveSource,
    Request,
    Source,
    Verdict,
)
from webhook.model.pending import PendingCall
from webhook.model.request import ResourceType
from webhook.policy import PolicySet
from webhook.policy.decide import beside_pending, decide, decide_existing
from webhook.policy.scope import existing
from webhook.reservations.attempt import Attempt, Judged
from webhook.reservations.counts import without_recent_servers
from webhook.reservations.hindsight import Hindsight, look_back
from webhook.reservations.needs import with_companions

if TYPE_CHECKING:  # only a service on a live cloud needs the database library
    from webhook.reservations.desk import Desk

_NO_FACTS = Facts(None, {}, {}, {})


def new_request_id() -> str:
    """An id in the form that OpenStack services give their requests."""
    return f"req-{uuid.uuid4()}"


@dataclass(frozen=True)
class Judge:
    """A policy set and the settings that bear on its verdicts. A reload makes a new one."""

    policies: PolicySet
    shadow: PolicySet | None = None
    redaction: Redaction = DEFAULT_REDACTION
    gather_all: bool = False  # also look up what no rule reads, for a later replay
    _reserves: bool = False  # also gather what reservations need

    def judge(self, call: Call, source: Source, now: datetime | None = None) -> Decision:
        """Decide on a call, with facts that are at hand."""
        request = read(call, self.redaction)
        facts = self._gather(call, request, source)
        return self._decide(request, facts, now)

    def judge_beside(
        self, pending: Sequence[PendingCall] | Gap, call: Call, source: Source, now: datetime
    ) -> Decision:
        """The same, beside pending calls that are at hand too, such as those of a record."""
        request = read(call, self.redaction)
        facts = (self._reserving if pending else self)._gather(call, request, source)
        return self._decide(request, facts._replace(pending=pending) if pending else facts, now)

    async def judge_live(self, call: Call, source: LiveSource) -> Decision:
        """Decide on a call, asking a cloud until no answer leads to another question."""
        request = read(call, self.redaction)
        facts = self._gather(call, request, source)
        if isinstance(facts.caller, Gap):
            # The token is not checked yet. This shows the source what it will be asked for.
            self._gather(call._replace(caller=Caller()), request, source)
        while await source.fetch():
            facts = await beside_others(facts, self._gather, call, request, source)
        return await beside_others(facts, self._decide, request, facts, None)

    async def judge_and_reserve(
        self, call: Call, look_up: Callable[[Call], LiveSource], desk: "Desk"
    ) -> Decision:
        """Decide on a call that is about to run. `look_up` gives a view with no answers yet."""

        async def attempt(hindsight: Hindsight | None) -> Attempt:
            began = time.monotonic()
            alone = await self._reserving.judge_live(call, look_up(call))
            return await desk.reserve(Judged(call, alone, self.policies, began, hindsight))

        decision, doubts = await attempt(None)
        if doubts:
            hindsight = await look_back(doubts, look_up(call), decision.facts.caller)
            decision, _ = await attempt(hindsight)
        request, facts, shadow = decision.request, decision.facts, decision.shadow
        if self.shadow and shadow:
            shadow = beside_pending(self.shadow, request, facts, decision.time, shadow)
        return decision._replace(facts=without_recent_servers(facts), shadow=shadow)

    def judge_existing(
        self,
        service: str,
        resource: ResourceType,
        key: str,
        caller: Caller,
        source: Source,
        now: datetime,
    ) -> tuple[Verdict, Facts]:
        """Judge the server or flavor with this id by the `resource` rules. `caller` looks it up."""
        needs = self.policies.needs(*existing(service, resource)) or frozenset()
        facts = gather_existing(service, resource, key, caller, needs, source)
        return decide_existing(self.policies, service, resource, facts, now), facts

    @cached_property
    def _reserving(self) -> "Judge":
        return replace(self, _reserves=True)

    def _needs(self, request: Request) -> frozenset[str] | None:
        needs = self.policies.needs_of(request)
        if self.shadow and (more := self.shadow.needs_of(request)) is not None:
            needs = more.union(needs or ())
        if self.gather_all:
            needs = EVERYTHING.union(needs or ())
        return with_companions(needs) if needs and self._reserves else needs

    def _gather(self, call: Call, request: Request, source: Source) -> Facts:
        if request.operation == READ or request.fault or (needs := self._needs(request)) is None:
            return _NO_FACTS
        caller = call.caller if isinstance(call.caller, Caller) else source.identify(call.token)
        return gather(request, caller, needs, WithUserData(source, call))

    def _decide(self, request: Request, facts: Facts, now: datetime | None) -> Decision:
        now = now or datetime.now(UTC)
        verdict = decide(self.policies, request, facts, now)
        shadow = decide(self.shadow, request, facts, now) if self.shadow else None
        return Decision(new_request_id(), now, request, facts, verdict, shadow)
