"""What one call claims, and how much the reservations of other calls still count for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product

from webhook.model import Decision, Facts
from webhook.model.facts import OF_KIND, OF_SUBJECT
from webhook.model.pending import PARTS, Edit, PendingCall, PendingName
from webhook.model.variables import any_overlap
from webhook.policy.pending.counts import reads_counts
from webhook.policy.pending.parts import edits_of, places_held
from webhook.reservations import changes, counts, holders, names, promises
from webhook.reservations.hindsight import Hindsight
from webhook.reservations.needs import with_companions
from webhook.reservations.reservation import (
    Claim,
    ClaimKey,
    Claims,
    Held,
    HolderClaim,
    Reservation,
    Scopes,
    project_scope,
)


def claims_of(decision: Decision, needs: frozenset[str]) -> Claims:
    """What an allowed call must reserve. `needs` holds what the enforced rules read."""
    request, facts, claims = decision.request, decision.facts, Claims()
    if reads_counts(needs):
        claims.counts += counts.claims(request, facts)
        claims.names += names.claims(request, facts)
    reads, wider = _of_subjects(needs), _of_subjects(with_companions(needs))
    parts = [each for each in facts.parts if OF_KIND + "server" in needs or not PARTS[each.kind]]
    for part in parts:
        if any_overlap(part.changes, reads):
            claims.changes += changes.claims_on(part)
    for subject in facts.subjects:
        if OF_KIND + subject.kind not in needs:
            continue
        if subject.before and subject.id:
            claims.changes += changes.claims(subject, wider, parts)
        held, links = holders.claims(request, subject, reads)
        claims.holders += held
        claims.links += links
    if OF_KIND + "server" in needs:
        claims.promises += promises.claims(
            request, facts, is_exempt=bool(decision.verdict.exceptions)
        )
    return claims


def _of_subjects(needs: frozenset[str]) -> list[str]:
    return [path.removeprefix(OF_SUBJECT) for path in needs if path.startswith(OF_SUBJECT)]


def scopes_of(facts: Facts, claims: Claims) -> Scopes:
    """Where the reservations are that can bear on a call."""
    guarded = {
        *claims.scopes,
        *map(counts.scope_of, counts.counters(facts)),
        *(project_scope(project_id) for project_id, _ in names.searches(facts)),
        *(changes.scope_of(subject) for subject in facts.subjects if subject.id),
    }
    states = (each for subject in facts.subjects for each in (subject.before, subject.after))
    held = (key for each in states if each for key in places_held(each.values))
    return Scopes(frozenset(guarded), frozenset(held))


def with_linked(scopes: Scopes, reservations: Sequence[Reservation], facts: Facts) -> Scopes:
    """Add the scopes that these reservations lead to: a part's new servers, and their parts."""
    changed = {part.key for part in facts.parts}
    servers = {each.id for each in facts.subjects if each.id}
    links = (c.leads_to for r in reservations for c in r.claims.links if c.scope in changed)
    parts = (
        key
        for each in reservations
        for claim in each.claims.holders
        if claim.holder["server_id"] in servers or not changed.isdisjoint(claim.parts)
        for key in claim.parts
    )
    # A joint claim may be written to the scope of a group that a port is getting.
    edits = (
        *(edits_of(part) for part in facts.parts if part.kind == "port"),
        *(c.outcomes[0] for r in reservations for c in r.claims.changes if _is_port(c.thing)),
    )
    groups = map(holders.groups_given, edits)
    return Scopes(scopes.guarded.union(links, *groups), scopes.watched.union(parts))


class Ledger:
    """Compares reservations with a call's facts, and marks the claims that those settle."""

    def __init__(
        self,
        reservations: Sequence[Reservation],
        facts: Facts,
        own: Claims,
        hindsight: Hindsight | None,
    ) -> None:
        self._keys = {
            id(claim): (each.id, each.scope, position)
            for each in reservations
            for position, claim in enumerate(each.claims)
        }
        self._reservations = reservations
        self._ended = set(hindsight.settled if hindsight else ())  # before the facts' lookups
        for claim in hindsight.ended(reservations) if hindsight else ():
            claim.settled = True
            self._ended.add(self._keys[id(claim)])
        self._calls: dict[str, PendingCall] = {}
        # Whether a claim counts only because the facts may be older than its end.
        self.counts_settled = False
        self._counted = Claims()
        self._add_counts(facts)
        self._add_names(facts)
        unseen = self._add_holders(facts)
        self.joins_settled = False  # whether a joint claim rests on such a claim
        self._joint = [*filter(None, self._joint_claims(own, facts))]
        self._add_changes(facts, unseen.union(*(each.new_parts for each in self._joint)))

    @property
    def pending(self) -> list[PendingCall]:
        return [self._calls[key] for key in sorted(self._calls)]

    @property
    def settled(self) -> set[ClaimKey]:
        every = (claim for each in self._reservations for claim in each.claims)
        return {self._keys[id(claim)] for claim in every if claim.settled}

    def find_promise(self, decision: Decision, own: Claims) -> Claims:
        """Note the pending call of which this one is a step. Returns what is left to claim."""
        if not (subject := promises.possible_step(decision.request, decision.facts)):
            return own
        held = (Held(r, c) for r in self._reservations for c in promises.still_open(r))
        for reservation, claim in held:
            is_kept = promises.is_kept_by(claim, subject, decision.facts)
            if is_kept and (call := self._call_of(reservation, claim)):
                call["carried_out_on"] = subject.key
                others = [each for each in own.changes if each.thing != subject.key]
                # A call on a server that exists has claimed the change already, and a boot has not.
                return replace(own, changes=others) if claim.server_id else own
        return own

    def with_joint_claims(self, own: Claims) -> Claims:
        links = (link for each in self._joint for link in holders.links_to(each))
        return replace(own, holders=[*own.holders, *self._joint], links=[*own.links, *links])

    def look_alikes(self, own: Claims) -> Iterator[tuple[Claim, Claim]]:
        """Pairs of the call's own claim and another's whose results cannot be told apart."""
        yield from names.look_alikes(own.names, self._counted.names)
        yield from changes.look_alikes(own.changes, self._counted.changes)

    def _call_of(self, reservation: Reservation, claim: Claim) -> PendingCall | None:
        """The pending call to which a claim that the facts do not show belongs, if it counts."""
        if self._keys[id(claim)] in self._ended:
            return None
        self.counts_settled |= claim.settled
        call = PendingCall(id=reservation.id, operation=reservation.operation)
        return self._calls.setdefault(reservation.id, call)

    def _add_counts(self, facts: Facts) -> None:
        held = [Held(r, c) for r in self._reservations for c in r.claims.counts if _lasts(r, c)]
        for (reservation, claim), totals in counts.outstanding(held, facts):
            if call := self._call_of(reservation, claim):
                call.setdefault("counts", {})[claim.counter] = totals

    def _add_names(self, facts: Facts) -> None:
        held = [Held(r, c) for r in self._reservations for c in r.claims.names if _lasts(r, c)]
        for reservation, claim in names.outstanding(held, facts):
            if call := self._call_of(reservation, claim):
                self._counted.names.append(claim)
                call.setdefault("names", []).append(
                    PendingName(
                        project_id=claim.project_id, server_id=claim.server_id, name=claim.name
                    )
                )

    def _add_holders(self, facts: Facts) -> set[str]:
        """Returns the keys of the things that bear on the call only through pending calls."""
        held = [Held(r, c) for r in self._reservations for c in r.claims.holders if _lasts(r, c)]
        servers = {each.id for each in facts.subjects if each.id}
        unseen = {key for _, c in held if c.holder["server_id"] in servers for key in c.parts}
        for reservation, claim in holders.outstanding(held, facts):
            if call := self._call_of(reservation, claim):
                self._counted.holders.append(claim)
                call.setdefault("holders", []).append(claim.holder)
                unseen.update(claim.parts, [f"server/{claim.holder['server_id']}"])
        return unseen

    def _joint_claims(self, own: Claims, facts: Facts) -> Iterator[HolderClaim | None]:
        for holder, part in product(self._counted.holders, facts.parts):
            if part.kind == "port":
                yield holders.joint_claim(holder, part.key, edits_of(part))
        held = (Held(r, c) for r in self._reservations for c in r.claims.changes if _lasts(r, c))
        of_ports = [claim for _, claim in held if _is_port(claim.thing)]
        for holder, change in product(own.holders, of_ports):
            if change.thing in holder.new_parts and self._keys[id(change)] not in self._ended:
                joint = holders.joint_claim(holder, change.thing, change.outcomes[0])
                self.joins_settled |= bool(joint and change.settled)
                yield joint

    def _add_changes(self, facts: Facts, unseen: Collection[str]) -> None:
        """A call's claims on one thing take effect together, so they are joined again."""
        parts: dict[tuple[str, str], list[list[list[Edit]]]] = defaultdict(list)
        held = [Held(r, c) for r in self._reservations for c in r.claims.changes if _lasts(r, c)]
        for reservation, claim in changes.outstanding(held, facts, unseen):
            if self._call_of(reservation, claim):
                self._counted.changes.append(claim)
                parts[reservation.id, claim.thing].append(claim.outcomes)
        for (call_id, thing), every in parts.items():
            outcomes = [[e for edits in picked for e in edits] for picked in product(*every)]
            self._calls[call_id].setdefault("changes", []).append(
                {"thing": thing, "outcomes": outcomes}
            )


def _is_port(key: str) -> bool:
    return key.startswith("port/")


def _lasts(reservation: Reservation, claim: Claim) -> bool:
    return not reservation.is_expired or (claim.lingers and not claim.settled)
