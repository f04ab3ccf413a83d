"""Claims on `usage` and on a server group's size, and how to tell that the cloud shows them.

A gateway never sees Nova's answer, so nothing says which server a boot made. Boots are therefore
matched with the servers that have appeared since, one to one. A boot that finds no match only
counts twice until its lease ends.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from webhook.model import Caller, Facts, Gap, Json, Request
from webhook.model.pending import Totals
from webhook.reservations.reservation import BUSY, CountClaim, Held, project_scope
from webhook.reservations.seen import servers_in
from webhook.resources.server import base_names, hostname_from
from webhook.resources.server_group import SERVER_GROUP
from webhook.resources.usage import USAGE, USER_USAGE, RecentServer

_Made = dict[int, set[str]]  # by the `id()` of a boot's claim, the servers that it is matched with


def counters(facts: Facts) -> dict[str, Json]:
    """The counts that the call looked up, by the keys of PendingCall.counts."""
    found = {}
    for name, answer in facts.answers.items():
        kind = name.partition("/")[0]
        if isinstance(answer, Gap):
            continue
        fact: Json = answer
        if kind in (USAGE, USER_USAGE):
            found[name] = fact
        elif kind == SERVER_GROUP and "member_ids" in fact:
            found[f"{kind}/{fact['id']}"] = fact
    return found


def without_recent_servers(facts: Facts) -> Facts:
    """The facts for the record. No rule reads a project's recent servers, and they can be many."""
    if not any(name.partition("/")[0] in (USAGE, USER_USAGE) for name in facts.answers):
        return facts
    answers: dict[str, Json] = dict(facts.answers)
    for name, fact in counters(facts).items():
        if "recent" in fact:
            answers[name] = {key: fact[key] for key in fact if not key.startswith("recent")}
    return facts._replace(answers=answers)


def scope_of(counter: str) -> str:
    """A group has a scope of its own, since an admin may boot into another project's group."""
    kind, key, *_ = counter.split("/")
    return counter if kind == SERVER_GROUP else project_scope(key)


def claims(request: Request, facts: Facts) -> Iterator[CountClaim]:
    """What an allowed call adds to each count: the most that it can, if it leaves that open."""
    looked_up = counters(facts)
    parts = [facts, *(subject.after for subject in facts.subjects)]
    values = [option.values for part in parts for option in part.with_options()]
    for counter, fact in looked_up.items():
        if not (totals := _increase(counter, fact, values)):
            continue
        claim = CountClaim(scope=scope_of(counter), counter=counter, totals=totals)
        if "boot" in facts.values and isinstance(facts.caller, Caller):
            claim.name, claim.user_id = facts.values["boot"]["name"], facts.caller.user_id
            claim.hostname = request.body["server"].get("hostname") or hostname_from(claim.name)
            claim.since = fact.get("recent_since", "")
            alike = (each["id"] for each in fact.get("recent", ()) if _fits(claim, each))
            claim.known = sorted({*alike, *fact.get("member_ids", ())})
        else:
            claim.server_id, claim.lingers = request.target.lower(), "servers" not in totals
        yield claim


def _increase(counter: str, fact: Json, values: Sequence[Json]) -> Totals:
    kind = counter.partition("/")[0]
    if kind == SERVER_GROUP:
        servers = (each.get(name, {}) for each in values for name in ("server", "new_server"))
        groups = (group for server in servers for group in server.get("server_groups", ()))
        sizes = (group.get("size", 0) for group in groups if group.get("id") == fact["id"])
        added = max(sizes, default=0) - len(fact["member_ids"])
        return {"servers": added} if added > 0 else {}
    totals: Json = {}
    for each in values:
        usage = each.get("usage", {})
        usage = usage.get("user", {}) if kind == USER_USAGE else usage
        if (added := usage.get("servers", 0) - fact["servers"]) > totals.get("servers", 0):
            totals["servers"] = added
        for name in ("flavors", "resources"):
            for key, amount in usage.get(name, {}).items():
                if (added := amount - fact[name].get(key, 0)) > totals.get(name, {}).get(key, 0):
                    totals.setdefault(name, {})[key] = added
    result: Totals = totals
    return result


def outstanding(
    held: Sequence[Held[CountClaim]], facts: Facts
) -> Iterator[tuple[Held[CountClaim], Totals]]:
    """What the facts do not show of each claim. One that they prove to have ended is settled."""
    looked_up, servers = counters(facts), servers_in(facts)
    for counter, fact in looked_up.items():
        own = [each for each in held if each.claim.counter == counter]
        boots = [each for each in own if not each.claim.server_id]
        recent = _recent_for(counter, looked_up).get("recent", ())
        if "member_ids" in fact:
            made = _members(boots, fact["member_ids"], recent, held)
        else:
            made = _servers(boots, recent)
        for each in boots:
            count, own_servers = each.claim.totals["servers"], made[id(each.claim)]
            # A call on one of them may resize it, and it would then not be recognised again.
            in_call = (key for key in own_servers if key in servers)
            each.claim.made = sorted({*each.claim.made, *in_call})
            if left := count - len(own_servers):
                yield each, _part(each.claim.totals, left, count)
        by_id = {server["id"]: server for server in fact.get("recent", ())}
        for each in own:
            if server_id := each.claim.server_id:
                if server_id in fact.get("member_ids", ()) or _has_ended(
                    each, by_id.get(server_id)
                ):
                    each.note_result()
                else:
                    yield each, each.claim.totals


def _has_ended(held: Held[CountClaim], server: RecentServer | None) -> bool:
    """For a resize, a revert or a restore. A server that is busy is always among the recent."""
    status, totals = server["status"] if server else "", held.claim.totals
    if held.reservation.is_expired and status not in BUSY:
        return True
    if "servers" in totals:
        return status not in ("", "DELETED")
    return status == "DELETED" or bool(server and server["flavor"] in totals.get("flavors", ()))


def _recent_for(counter: str, looked_up: dict[str, Json]) -> Json:
    """The fact whose recent servers go with a counter. A group has none, so it uses `usage`."""
    if counter.startswith(f"{SERVER_GROUP}/"):
        return next((fact for key, fact in looked_up.items() if key.startswith(f"{USAGE}/")), {})
    return looked_up[counter]


def _servers(boots: Sequence[Held[CountClaim]], recent: Sequence[RecentServer]) -> _Made:
    by_name, by_hostname, ids = defaultdict(list), defaultdict(list), {s["id"] for s in recent}
    for server in recent:
        for name in base_names(server["name"]):
            by_name[name].append(server)
        for name in base_names(server["hostname"]):
            by_hostname[name].append(server)

    def look_alikes(claim: CountClaim) -> list[str]:
        """The likeliest come first. A server may have been given the name of another."""
        named = (*by_hostname[claim.hostname], *by_name[claim.name])
        alike = (each["id"] for each in named if _fits(claim, each))
        return [*(key for key in claim.made if key in ids), *alike]

    return _matched(boots, look_alikes, defaultdict(set))


def _members(
    boots: Sequence[Held[CountClaim]],
    members: list[str],
    recent: Sequence[RecentServer],
    held: Sequence[Held[CountClaim]],
) -> _Made:
    """A group does not list a member that was deleted again, but the recent servers do.

    They do not show its group, though. So it is taken for a boot's only if every boot of that name,
    into whatever group, has found its servers.
    """
    every = [h for h in held if h.claim.counter.startswith(f"{USAGE}/") and not h.claim.server_id]
    found = _servers(every, recent)
    in_doubt = {c.name for _, c in every if len(found[id(c)]) < c.totals["servers"]}
    gone = {server["id"] for server in recent if server["status"] == "DELETED"}
    deleted = {r.id: found[id(c)] & gone for r, c in every if c.name not in in_doubt}
    made: _Made = {id(claim): deleted.get(reservation.id, set()) for reservation, claim in boots}
    return _matched(boots, lambda _: members, made)


def _matched(
    boots: Sequence[Held[CountClaim]], candidates: Callable[[CountClaim], list[str]], made: _Made
) -> _Made:
    """Give each server to one boot. The boots that are surest, or have least choice, go first."""
    taken = set[str]().union(*made.values())
    noted = {key for r, claim in boots for key in (r.server_id, *claim.made)}
    for reservation, claim in sorted(
        boots, key=lambda each: (each.claim.settled, len(each.claim.known)), reverse=True
    ):
        own = made[id(claim)]
        known, noted_here = set(claim.known), {reservation.server_id, *claim.made}
        for key in sorted(candidates(claim), key=lambda key: key != reservation.server_id):
            if len(own) == claim.totals["servers"]:
                break
            is_of_another = key in noted and key not in noted_here
            if not (key in taken or key in known or is_of_another):
                own.add(key)
                taken.add(key)
    return made


def _fits(boot: CountClaim, server: RecentServer) -> bool:
    def is_named(asked: str, shown: str) -> bool:
        return bool(shown) and asked in (base_names(shown) if is_several else (shown,))

    flavors, is_several = boot.totals.get("flavors"), boot.totals["servers"] > 1
    return (
        (is_named(boot.name, server["name"]) or is_named(boot.hostname, server["hostname"]))
        and server["user_id"] == boot.user_id
        and (not flavors or server["flavor"] in flavors)
        and bool(boot.since and server["created_at"])
        and datetime.fromisoformat(server["created_at"]) >= datetime.fromisoformat(boot.since)
    )


def _part(totals: Totals, servers: int, of: int) -> Totals:
    """The share of some of a boot's servers."""
    part = Totals(servers=servers)
    for name in ("flavors", "resources"):
        if name in totals:
            part[name] = {key: amount * servers // of for key, amount in totals[name].items()}
    return part
