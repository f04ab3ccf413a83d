"""Judge a call against one reading of the store, and say what to write back. This does no I/O."""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from webhook.model import Call, Decision, Gap
from webhook.model.limits import MAX_RESERVED_BYTES
from webhook.model.pending import PendingCall
from webhook.policy import PolicySet
from webhook.policy.decide import beside_pending
from webhook.reservations.ledger import ClaimKey, Ledger
from webhook.reservations.reservation import Claims, Reservation, Snapshot, Update

_GRACE_SECONDS = 30  # longer than any call's lookups take

_TOO_MANY = Gap(
    "unavailable", 503, "Too many calls like this one were made just now. Try again in a minute."
)


class Attempt(NamedTuple):
    decision: Decision
    # If any, the call is in conflict with claims that have ended. Its facts may be older than
    # that, so look them up again and leave these out.
    ended: Collection[ClaimKey] = ()


class Judged(NamedTuple):
    """A call with its decision as things are, before any pending call is counted."""

    call: Call
    decision: Decision
    policies: PolicySet
    facts_began: float  # the `time.monotonic()` before its first lookup
    ended: Collection[ClaimKey] = ()  # from an earlier Attempt

    def beside(self, pending: Sequence[PendingCall] | Gap) -> Decision:
        alone = self.decision
        facts = alone.facts._replace(pending=pending)
        verdict = beside_pending(self.policies, alone.request, facts, alone.time, alone.verdict)
        return alone._replace(facts=facts, verdict=verdict)

    def against(self, snapshot: Snapshot, claims: Claims, lease: int) -> tuple[Attempt, Update]:
        if any(snapshot.sizes[claim.scope] > MAX_RESERVED_BYTES for claim in claims):
            return Attempt(self.beside(_TOO_MANY)), Update()
        key, now = _call_key(self.call), snapshot.now
        earlier_tries = {each.id for each in snapshot.reservations if key and each.call_key == key}
        others = [each for each in snapshot.reservations if each.id not in earlier_tries]
        stored = [each.claims.to_bytes() for each in others]
        ledger = Ledger(others, self.decision.facts, self.ended)
        claims = ledger.find_promise(self.decision, claims)
        decision = self.beside(ledger.pending)
        if reserves := decision.verdict.allowed and not self.call.dry_run:
            ledger.mark_look_alikes(claims)
        changed = [r for r, old in zip(others, stored, strict=True) if r.claims.to_bytes() != old]
        for each in changed:
            if any(claim.lingers and claim.settled for claim in each.claims):
                # It may have ended only just now, and other calls may have older facts.
                each.expires_at = max(each.expires_at, now + _GRACE_SECONDS)
        if not reserves:
            may_pass = decision.verdict.is_conflict and ledger.counts_settled
            return Attempt(decision, ledger.settled if may_pass else ()), Update(changed=changed)
        operation = decision.request.operation
        added = [
            Reservation(decision.id, scope, operation, key, claims.within(scope), now, now + lease)
            for scope in sorted({claim.scope for claim in claims})
        ]
        return Attempt(decision._replace(is_reserved=True)), Update(added, changed, earlier_tries)


def _call_key(call: Call) -> str:
    """Two calls count as one only if their sender gave both one id, and they are the same."""
    if not call.id:
        return ""
    body = call.body if isinstance(call.body, bytes) else repr(call.body).encode()
    head = repr((call.id, call.service, call.method, call.path, call.token, call.caller))
    return hashlib.sha256(head.encode() + body).hexdigest()
