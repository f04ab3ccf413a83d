"""A call's second look at the cloud, for claims that may be over though its facts cannot tell.

A claim may have been carried out and undone again, or its server may have been deleted. Facts show
neither. But if a claim is known to have ended before they were looked up, they show all that came
of it, and it need not count.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.model import Caller, Gap, Json, LiveSource
from webhook.reservations.reservation import (
    BUSY,
    Claim,
    ClaimKey,
    Held,
    HolderClaim,
    Reservation,
    project_scope,
)
from webhook.reservations.seen import may_be_booted
from webhook.resources.usage import USAGE, RecentServer

# Nova rounds times to a second. If its clock is further behind, a boot counts until its lease ends.
_ROUNDING_SECONDS = 2


class Doubts(NamedTuple):
    """What a first look leaves for a second."""

    settled: Collection[ClaimKey]
    project_ids: Collection[str]  # their recent servers may show that more claims have ended


class Hindsight(NamedTuple):
    """What was known before the facts of a second look were looked up."""

    settled: Collection[ClaimKey]
    recent: Mapping[str, Sequence[RecentServer]]  # by a project's scope

    def ended(self, reservations: Sequence[Reservation]) -> Iterator[Claim]:
        """The claims that the recent servers show to have ended."""
        for scope, servers in self.recent.items():
            own = [each for each in reservations if each.scope == scope]
            yield from _ended_holders([Held(r, c) for r in own for c in r.claims.holders], servers)
            busy = {server["id"] for server in servers if server["status"] in BUSY}
            for claims in (each.claims for each in own if each.is_expired):
                yield from (c for c in claims.counts if c.server_id not in busy)
                yield from (c for c in claims.changes if c.thing.partition("/")[2] not in busy)


async def look_back(doubts: Doubts, source: LiveSource, caller: Caller | Gap | None) -> Hindsight:
    """A project that cannot be looked up is left out, so its claims go on counting."""

    def usages() -> dict[str, Json]:
        if not isinstance(caller, Caller):
            return {}
        return {project_scope(key): source.look(USAGE, key, caller) for key in doubts.project_ids}

    found = usages()
    while found and await source.fetch():
        found = usages()
    known = {key: fact for key, fact in found.items() if isinstance(fact, dict)}
    recent = {key: fact["recent"] for key, fact in known.items() if "recent" in fact}
    return Hindsight(doubts.settled, recent)


def _ended_holders(
    held: Sequence[Held[HolderClaim]], servers: Sequence[RecentServer]
) -> Iterator[HolderClaim]:
    """Those of servers that are deleted, and those of boots whose servers are all past their build.

    Of several boots with one name, there is no telling whose a server is, so they end together.
    """
    gone = {server["id"] for server in servers if server["status"] == "DELETED"}
    boots = defaultdict(list)
    for each in held:
        if (server_id := each.claim.holder["server_id"]) in gone:
            yield each.claim
        elif not (server_id or each.claim.is_joint):  # the other call may outlast the build
            boots[each.claim.name, each.claim.user_id].append(each)
    for (name, user_id), alike in boots.items():
        since = min(each.reservation.made_at for each in alike) - _ROUNDING_SECONDS
        statuses = [each["status"] for each in servers if may_be_booted(each, name, user_id, since)]
        if "BUILD" not in statuses and len(statuses) >= sum(each.claim.servers for each in alike):
            yield from (each.claim for each in alike)
