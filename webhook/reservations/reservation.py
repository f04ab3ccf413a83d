"""What the store holds for one call."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import orjson

from webhook.model import Json
from webhook.model.pending import Edit, Holder, Totals
from webhook.resources.base.ids import normalized_id

# While a server shows one of these, the call that moves or rebuilds it has not ended.
BUSY = ("RESIZE", "REVERT_RESIZE", "MIGRATING", "REBUILD")

# Tells a claim from all others, across readings of the store: its call, its scope and its position.
ClaimKey = tuple[str, str, int]


@dataclass(kw_only=True)
class Claim:
    """One thing that an allowed call will do, and that later calls must reckon with."""

    scope: str  # the calls that must see it are those that read this scope
    # Its effect was seen, or the call has ended. It still counts for a call whose facts may be
    # older than that.
    settled: bool = False
    # Whether seeing its result proves that this call has run. It does not if things were like that
    # already, or if other pending calls could bring about the same.
    is_evident: bool = True
    lingers: bool = False  # it outlasts its lease for as long as its server or volume is busy


@dataclass(kw_only=True)
class CountClaim(Claim):
    """The call adds to `usage`, or to the size of a server group."""

    counter: str  # see PendingCall.counts
    totals: Totals
    server_id: str = ""  # of a server that exists; the other fields tell those of a boot
    name: str = ""
    hostname: str = ""
    user_id: str = ""
    since: str = ""  # a server that was made before this time is not the boot's
    known: list[str] = field(default_factory=list)  # and nor is one of these
    made: list[str] = field(default_factory=list)  # its servers that may have been resized since


@dataclass(kw_only=True)
class NameClaim(Claim):
    """The call gives a server a name."""

    project_id: str
    name: str
    server_id: str  # "" for a boot
    known: list[str]  # the servers that have had the name already


@dataclass(kw_only=True)
class ChangeClaim(Claim):
    """The call edits a thing that exists. The first two fields are those of PendingChange."""

    thing: str
    outcomes: list[list[Edit]]
    known: list[str]  # the ids that a new item of a list cannot have


@dataclass(kw_only=True)
class PromiseClaim(Claim):
    """Nova will call Cinder or Neutron to make a server as this call was judged to leave it."""

    server_id: str  # "" for a boot, whose servers are known by the next two
    name: str
    user_id: str
    before: Json  # the fields of `server` that rules read
    after: Json  # all the variables that they read
    left_open: list[str]  # the dotted paths of those that Nova chooses


@dataclass(kw_only=True)
class HolderClaim(Claim):
    """The call gives a server parts that other calls can change."""

    holder: Holder
    parts: list[str]  # the keys of all that it will have
    new_parts: list[str]  # those of them that the call gives it
    name: str = ""  # with the next two, what tells the servers of a boot
    user_id: str = ""
    servers: int = 1
    is_joint: bool = False  # the server gets the parts only together with another call

    @property
    def judged_parts(self) -> list[str]:
        """Those whose changes are judged on this server. The rest are in another claim too."""
        return self.new_parts if self.is_joint else self.parts


@dataclass(kw_only=True)
class LinkClaim(Claim):
    """It lies in the scope of a part, and leads to the scope that has the HolderClaim."""

    leads_to: str


@dataclass
class Claims:
    """The claims of one call, by kind. Each kind has a module that makes and recognises it."""

    counts: list[CountClaim] = field(default_factory=list)
    names: list[NameClaim] = field(default_factory=list)
    changes: list[ChangeClaim] = field(default_factory=list)
    promises: list[PromiseClaim] = field(default_factory=list)
    holders: list[HolderClaim] = field(default_factory=list)
    links: list[LinkClaim] = field(default_factory=list)

    def __iter__(self) -> Iterator[Claim]:
        return chain.from_iterable(vars(self).values())

    @property
    def scopes(self) -> set[str]:
        return {claim.scope for claim in self}

    def within(self, scope: str) -> "Claims":
        return Claims(*([c for c in each if c.scope == scope] for each in vars(self).values()))

    def end(self) -> None:
        """Settle the claims, since the service has answered that the call took effect.

        A new item with no id is left to be matched by sight. Another call's claim may have been
        matched with it already, and this claim then stands for that call. So is a move or rebuild,
        which Nova answers before it has begun.
        """
        for claim in (*self.counts, *self.names):
            claim.settled = True
        for holder in self.holders:
            is_boot = not holder.holder["server_id"]  # whose parts come later
            holder.settled |= not (is_boot or holder.is_joint)
        for change in self.changes:
            is_slow = change.lingers and change.thing.startswith("server/")
            edits = chain.from_iterable(change.outcomes)
            change.settled |= not (is_slow or any(map(adds_new_item, edits)))

    def to_bytes(self) -> bytes:
        return orjson.dumps(self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Claims":
        data = orjson.loads(stored)
        return cls(
            [CountClaim(**each) for each in data["counts"]],
            [NameClaim(**each) for each in data["names"]],
            [ChangeClaim(**each) for each in data["changes"]],
            [PromiseClaim(**each) for each in data["promises"]],
            [HolderClaim(**each) for each in data["holders"]],
            [LinkClaim(**each) for each in data["links"]],
        )


@dataclass(eq=False)
class Reservation:
    """One call's claims within one scope."""

    id: str  # of the decision that allowed the call
    scope: str
    operation: str
    call_key: str  # equal for the retries of one call; "" if its sender gave no id
    claims: Claims
    made_at: float  # in seconds, by the store's clock
    expires_at: float
    precedes_facts: bool = False  # it was made before the reader began its lookups
    is_expired: bool = False  # its lease ended before that
    size: int = 0  # the bytes of its claims, as they were read
    server_id: str = ""  # of the new server, if Nova's answer was reported


class Scopes(NamedTuple):
    """What a call reads of the store."""

    guarded: frozenset[str]  # its write fails if another call has written to one of these since
    # Those of the parts that its servers hold. A call that changes one also writes to the scopes of
    # the servers, so these need no guard of their own.
    watched: frozenset[str] = frozenset()


class Snapshot(NamedTuple):
    """One reading of some scopes."""

    now: float
    versions: Mapping[str, str | None]  # by guarded scope; None if nothing was written to it lately
    reservations: list[Reservation]


class Update(NamedTuple):
    """What a call writes to the store."""

    added: Sequence[Reservation] = ()
    changed: Sequence[Reservation] = ()
    removed: Collection[str] = ()  # the ids of decisions


_C = TypeVar("_C", bound=Claim)


class Held(NamedTuple, Generic[_C]):
    """A claim of another call."""

    reservation: Reservation
    claim: _C

    def note_result(self) -> bool:
        """Note that the facts show the claim's result. Returns whether the claim is now settled.

        Facts that are older than the claim prove nothing, since they may show an earlier state.
        """
        if self.claim.is_evident and self.reservation.precedes_facts:
            self.claim.settled = True
        return self.claim.settled


def adds_new_item(edit: Edit) -> bool:
    """Whether it adds an item that has no id yet, such as the port for a new interface."""
    return isinstance(edit["place"][-1], int) and edit["value"] is not None


def project_scope(project_id: str) -> str:
    return f"project/{normalized_id(project_id)}"
