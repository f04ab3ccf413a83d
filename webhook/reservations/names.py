"""Claims on the names of servers, and how to tell that the cloud shows them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from webhook.model import Facts, Gap, Json, Request
from webhook.reservations.reservation import Held, NameClaim, project_scope
from webhook.resources.server import SERVER, base_names
from webhook.resources.server_name import SERVER_NAME


def searches(facts: Facts) -> dict[tuple[str, str], Json]:
    """The names that the call looked up, by project and name."""
    found = {}
    for lookup, answer in facts.answers.items():
        kind, _, key = lookup.partition("/")
        if kind == SERVER_NAME and not isinstance(answer, Gap):
            project_id, _, name = key.partition("/")
            found[project_id, name] = answer
    return found


def claims(request: Request, facts: Facts) -> Iterator[NameClaim]:
    """A claim for each name that an allowed call gives to a server."""
    parts = [(facts, "new_server"), *((subject.after, "server") for subject in facts.subjects)]
    servers = (each.values.get(name, {}) for part, name in parts for each in part.with_options())
    names = {server["name"] for server in servers if server.keys() >= {"name", "name_taken"}}
    server_id = "" if "boot" in facts.values else request.target.lower()
    searched, holders = searches(facts), _holders(facts)
    sets_name = any(("server", "name") in subject.overwrites for subject in facts.subjects)
    for project_id, stem in searched:
        listed = {each["id"]: each["name"] for each in searched[project_id, stem]["servers"]}
        for name in sorted(name for name in names if stem in base_names(name)):
            if (is_new := listed.get(server_id) != name) or sets_name:
                yield NameClaim(
                    scope=project_scope(project_id),
                    project_id=project_id,
                    name=name,
                    server_id=server_id,
                    known=sorted(holders[project_id, name]),
                    is_evident=is_new,
                )


def look_alikes(
    own: Sequence[NameClaim], others: Sequence[NameClaim]
) -> Iterator[tuple[NameClaim, NameClaim]]:
    """If two calls give one name, seeing it does not tell which of them has run."""
    by_name = {(claim.project_id, claim.name): claim for claim in own}
    for other in others:
        if claim := by_name.get((other.project_id, other.name)):
            yield claim, other


def outstanding(held: Sequence[Held[NameClaim]], facts: Facts) -> Iterator[Held[NameClaim]]:
    """The claims on names that the call looked up, unless they are seen to have been taken."""
    searched, holders = searches(facts), _holders(facts)
    gone = {each["id"] for found in searched.values() for each in found.get("deleted", ())}
    for each in held:
        claim = each.claim
        seen = holders[claim.project_id, claim.name]
        is_taken = claim.server_id in seen if claim.server_id else seen.difference(claim.known)
        if (is_taken and each.note_result()) or (claim.server_id in gone and not claim.is_evident):
            continue
        if any((claim.project_id, stem) in searched for stem in base_names(claim.name)):
            yield each


def _holders(facts: Facts) -> dict[tuple[str, str], set[str]]:
    """By project and name, the servers that are seen to have it, or had it when deleted."""
    holders = defaultdict(set)
    for (project_id, _), found in searches(facts).items():
        for each in (*found["servers"], *found.get("deleted", ())):
            holders[project_id, each["name"]].add(each["id"])
    for lookup, answer in facts.answers.items():
        if lookup.startswith(f"{SERVER}/") and not isinstance(answer, Gap):
            server: Json = answer
            holders[server["project_id"], server["name"]].add(server["id"])
    return holders
