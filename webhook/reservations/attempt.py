"""Judge a call against one reading of the store, and say what to write back. This does no I/O."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from webhook.model import Call, Decision, Gap
from webhook.model.limits import MAX_RESERVED_BYTES
from webhook.model.pending import PendingCall
from webhook.policy import PolicySet
from webhook.policy.decide import beside_pending
from webhook.reservations.hindsight import Doubts, Hindsight
from webhook.reservations.ledger import Ledger
from webhook.reservations.reservation import Claims, Reservation, Snapshot, Update, project_scope

_MAX_EXPIRED_BYTES = MAX_RESERVED_BYTES // 16  # of a project, before they are cleared away

_TOO_MANY = Gap(
    "unavailable", 503, "Too many calls like this one were made just now. Try again in a minute."
)


class Attempt(NamedTuple):
    decision: Decision
    doubts: Doubts | None = None  # if given, nothing is reserved and the call needs a second look


class Judged(NamedTuple):
    """A call with its decision as things are, before any pending call is counted."""

    call: Call
    decision: Decision
    policies: PolicySet
    facts_began: float  # the `time.monotonic()` before its first lookup
    hindsight: Hindsight | None = None  # given in a second look, which is the last

    def beside(self, pending: Sequence[PendingCall] | Gap) -> Decision:
        alone = self.decision
        facts = alone.facts._replace(pending=pending)
        verdict = beside_pending(self.policies, alone.request, facts, alone.time, alone.verdict)
        return alone._replace(facts=facts, verdict=verdict)

    def against(self, snapshot: Snapshot, claims: Claims, lease: int) -> tuple[Attempt, Update]:
        key, now = _call_key(self.call), snapshot.now
        earlier_tries = {each.id for each in snapshot.reservations if key and each.call_key == key}
        others = [each for each in snapshot.reservations if each.id not in earlier_tries]
        stored = [each.claims.to_bytes() for each in others]
        ledger = Ledger(others, self.decision.facts, claims, self.hindsight)
        claims = ledger.with_joint_claims(ledger.find_promise(self.decision, claims))
        is_full = any(_size(others, scope) > MAX_RESERVED_BYTES for scope in claims.scopes)
        decision = self.beside(_TOO_MANY if is_full else ledger.pending)
        doubts = None if self.hindsight else _doubts(decision, claims, ledger, others)
        if reserves := decision.verdict.allowed and not (doubts or self.call.dry_run):
            for one, other in ledger.look_alikes(claims):
                one.is_evident = other.is_evident = False
        changed = [r for r, old in zip(others, stored, strict=True) if r.claims.to_bytes() != old]
        for each in changed:
            if any(claim.lingers and claim.settled for claim in each.claims):
                # It may have ended only just now, and other calls may have older facts.
                each.expires_at = max(each.expires_at, now)
        if not reserves:
            return Attempt(decision, doubts), Update(changed=changed)
        operation = decision.request.operation
        added = [
            Reservation(decision.id, scope, operation, key, claims.within(scope), now, now + lease)
            for scope in sorted(claims.scopes)
        ]
        return Attempt(decision._replace(is_reserved=True)), Update(added, changed, earlier_tries)


def _size(reservations: Sequence[Reservation], scope: str) -> int:
    return sum(each.size for each in reservations if each.scope == scope)


def _doubts(
    decision: Decision, own: Claims, ledger: Ledger, others: Sequence[Reservation]
) -> Doubts | None:
    """The reasons for a second look, if claims that may have ended do any harm."""
    # A claim that outlasts its lease waits for a later call on its server, which may never come.
    expired = [each for each in others if each.is_expired]
    owners = {each.project_id for each in decision.facts.subjects if each.kind == "server"}
    projects = {key for key in owners if _size(expired, project_scope(key)) > _MAX_EXPIRED_BYTES}
    if decision.verdict.is_conflict:
        holders = (holder for call in ledger.pending for holder in call.get("holders", ()))
        projects.update(holder["project_id"] for holder in holders)
        is_harmed = ledger.counts_settled
    else:  # a joint claim, or a call with a look-alike, would count for its whole lease
        alike = (other for _, other in ledger.look_alikes(own))
        is_harmed = ledger.joins_settled or any(other.settled for other in alike)
    return Doubts(ledger.settled, projects) if projects or is_harmed else None


def _call_key(call: Call) -> str:
    """Two calls count as one only if their sender gave both one id, and they are the same."""
    if not call.id:
        return ""
    body = call.body if isinstance(call.body, bytes) else repr(call.body).encode()
    head = repr((call.id, call.service, call.method, call.path, call.token, call.caller))
    return hashlib.sha256(head.encode() + body).hexdigest()
