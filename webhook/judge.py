"""The stages of a decision, in order. Every route and command goes through them.

1. Read: work out what the call means to its service.
2. Gather: look up the facts that the rules read.
3. Fill defaults: for a boot whose sender can patch it, work out what the policies add. The facts
   that the rules read are then those of the patched call.
4. Decide: evaluate the rules. This does no I/O, so a replay gives the same verdict.
5. Reserve: in the service, on a live cloud, decide again beside the calls that are still pending,
   and leave a reservation if the call is allowed.

The service then records the Decision, which holds the result of each stage, and answers.
"""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from webhook.bodies.patch import patched
from webhook.calls import DEFAULT_REDACTION, EVERYTHING, Redaction, gather, read
from webhook.calls.gathering import gather_existing
from webhook.calls.user_data import WithUserData
from webhook.calls.workload import beside_others, with_lookups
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


class _Case(NamedTuple):
    """What one policy set's rules judge: the request with that set's defaults, and its facts."""

    request: Request
    facts: Facts


def new_request_id() -> str:
    """An id in the form that OpenStack services give their requests: a random UUID."""
    digits = os.urandom(16).hex()  # `uuid.uuid4` would take a fortieth of a decision's time
    return f"req-{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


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
        return self._judge(call, read(call, self.redaction), source, now)

    async def judge_in_worker(self, call: Call, source: Source) -> Decision:
        """The same, without holding up the event loop's other calls."""
        request = read(call, self.redaction)
        return await with_lookups(request, source, partial(self._judge, call, request))

    def _judge(
        self, call: Call, request: Request, source: Source, now: datetime | None = None
    ) -> Decision:
        if self._has_defaults_for(request):
            return self._judge_filled(call, request, source, now or datetime.now(UTC))
        facts = self._gather(call, request, source)
        return self._decide(request, facts, now)

    def judge_beside(
        self, pending: Sequence[PendingCall] | Gap, call: Call, source: Source, now: datetime
    ) -> Decision:
        """The same, beside pending calls that are at hand too, such as those of a record."""
        request = read(call, self.redaction)
        judge = self._reserving if pending else self
        if self._has_defaults_for(request):
            return judge._judge_filled(call, request, source, now, pending)
        facts = judge._gather(call, request, source)
        return self._decide(request, facts._replace(pending=pending) if pending else facts, now)

    async def judge_live(self, call: Call, source: LiveSource) -> Decision:
        """Decide on a call, asking a cloud until no answer leads to another question."""
        request = read(call, self.redaction)
        if self._has_defaults_for(request):
            return await self._judge_filled_live(call, request, source)
        gathering = partial(self._gather, call, request)
        facts = await with_lookups(request, source, gathering)
        if isinstance(facts.caller, Gap):
            # The token is not checked yet. This shows the source what it will be asked for.
            unchecked = call._replace(caller=Caller())
            await with_lookups(request, source, partial(self._gather, unchecked, request))
        while await source.fetch():
            facts = await with_lookups(request, source, gathering)
        return await beside_others(request, facts, self._decide, request, facts, None)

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
            request, own = decision.shadow_case or (request, facts)
            own = own._replace(pending=facts.pending)
            work = partial(beside_pending, self.shadow, request, own, decision.time, shadow)
            shadow = await beside_others(request, own, work)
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
        return _facts_of(call, request, needs, source)

    def _has_defaults_for(self, request: Request) -> bool:
        return request.call.can_patch and any(
            each and each.filling.live and each.filling.open_in(request)
            for each in (self.policies, self.shadow)
        )

    def _fill(
        self, policies: PolicySet, call: Call, sent: Request, source: Source, now: datetime
    ) -> _Case:
        defaults = policies.filling.open_in(sent)
        as_sent = _facts_of(call, sent, policies.filling.needs(defaults), source)
        filled = policies.filling.fill(defaults, sent, as_sent, now)
        request = sent._replace(body=patched(sent.body, filled.patch))
        # Even if a default still waits for a lookup, so that the rules' lookups share its round.
        facts = self._gather(call, request, source)
        answers = {**as_sent.answers, **facts.answers}
        return _Case(request, facts._replace(caller=as_sent.caller, answers=answers, filled=filled))

    def _fill_each(self, call: Call, sent: Request, source: Source, now: datetime) -> list[_Case]:
        """The case of the enforced set, and then that of the shadow set if there is one."""
        return [self._fill(s, call, sent, source, now) for s in (self.policies, self.shadow) if s]

    def _judge_filled(
        self,
        call: Call,
        sent: Request,
        source: Source,
        now: datetime,
        pending: Sequence[PendingCall] | Gap = (),
    ) -> Decision:
        cases = self._fill_each(call, sent, source, now)
        return self._decide_each([_Case(r, f._replace(pending=pending)) for r, f in cases], now)

    async def _judge_filled_live(self, call: Call, sent: Request, source: LiveSource) -> Decision:
        now = datetime.now(UTC)  # defaults may read it, and the record holds only one time
        filling = partial(self._fill_each, call, sent, now=now)
        cases = await with_lookups(sent, source, filling)
        if isinstance(cases[0].facts.caller, Gap):
            unchecked = call._replace(caller=Caller())
            await with_lookups(sent, source, partial(self._fill_each, unchecked, sent, now=now))
        while await source.fetch():
            cases = await with_lookups(sent, source, filling)
        return await beside_others(sent, cases[0].facts, self._decide_each, cases, now)

    def _decide_each(self, cases: list[_Case], now: datetime) -> Decision:
        (request, facts), other = cases[0], cases[-1]
        verdict = decide(self.policies, request, facts, now)
        if not self.shadow:
            return Decision(new_request_id(), now, request, facts, verdict)
        shadow = decide(self.shadow, *other, now)
        facts = facts._replace(answers={**other.facts.answers, **facts.answers})
        return Decision(new_request_id(), now, request, facts, verdict, shadow, shadow_case=other)

    def _decide(self, request: Request, facts: Facts, now: datetime | None) -> Decision:
        now = now or datetime.now(UTC)
        verdict = decide(self.policies, request, facts, now)
        shadow = decide(self.shadow, request, facts, now) if self.shadow else None
        return Decision(new_request_id(), now, request, facts, verdict, shadow)


def _facts_of(call: Call, request: Request, needs: frozenset[str], source: Source) -> Facts:
    caller = call.caller if isinstance(call.caller, Caller) else source.identify(call.token)
    return gather(request, caller, needs, WithUserData(source, call))
