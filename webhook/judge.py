"""The stages of a decision, in order. Every route and command goes through them.

1. Read: work out what the call means to its service.
2. Gather: look up the facts that the rules read.
3. Decide: evaluate the rules. This does no I/O, so a replay gives the same verdict.

The service then records the Decision, which holds the result of each stage, and answers.
"""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from webhook.calls import DEFAULT_REDACTION, EVERYTHING, Redaction, gather, read
from webhook.calls.gathering import gather_existing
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
from webhook.model.request import ResourceType
from webhook.policy import PolicySet
from webhook.policy.decide import decide, decide_existing
from webhook.policy.scope import existing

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

    def judge(self, call: Call, source: Source, now: datetime | None = None) -> Decision:
        """Decide on a call, with facts that are at hand."""
        request = read(call, self.redaction)
        facts = self._gather(call, request, source)
        return self._decide(request, facts, now)

    async def judge_live(self, call: Call, source: LiveSource) -> Decision:
        """Decide on a call, asking a cloud until no answer leads to another question."""
        request = read(call, self.redaction)
        facts = self._gather(call, request, source)
        if isinstance(facts.caller, Gap):
            # The token is not checked yet. This shows the source what it will be asked for.
            self._gather(call._replace(caller=Caller()), request, source)
        while await source.fetch():
            facts = self._gather(call, request, source)
        return self._decide(request, facts, None)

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

    def _needs(self, request: Request) -> frozenset[str] | None:
        needs = self.policies.needs_of(request)
        if self.shadow and (more := self.shadow.needs_of(request)) is not None:
            needs = more.union(needs or ())
        return EVERYTHING.union(needs or ()) if self.gather_all else needs

    def _gather(self, call: Call, request: Request, source: Source) -> Facts:
        if request.operation == READ or request.fault or (needs := self._needs(request)) is None:
            return _NO_FACTS
        caller = call.caller if isinstance(call.caller, Caller) else source.identify(call.token)
        return gather(request, caller, needs, source)

    def _decide(self, request: Request, facts: Facts, now: datetime | None) -> Decision:
        now = now or datetime.now(UTC)
        verdict = decide(self.policies, request, facts, now)
        shadow = decide(self.shadow, request, facts, now) if self.shadow else None
        return Decision(new_request_id(), now, request, facts, verdict, shadow)
