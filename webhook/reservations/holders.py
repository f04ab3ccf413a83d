"""Claims of a call that gives a server a volume, port, group or network.

Until the cloud shows that, a call that changes the part does not find the server. So the claim
keeps the server as it will be, and such a call is judged on that too.

A server can also get a group from two calls together: one gives it a port, and the other gives that
port the group. The later of the two leaves a joint claim for it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from webhook.bodies.values import amount
from webhook.model import Caller, Facts, Request
from webhook.model.facts import Subject
from webhook.model.pending import PARTS, Edit, Holder, OpenChoice
from webhook.model.variables import any_overlap
from webhook.policy.pending.edits import applied, as_tree, as_values
from webhook.policy.pending.parts import on_server, places_held
from webhook.reservations.changes import scope_of
from webhook.reservations.reservation import Held, HolderClaim, LinkClaim
from webhook.reservations.seen import may_be_booted, servers_in
from webhook.resources.server import base_names

# What another service can change of each kind of part. Without a rule on it, nothing is claimed.
_CAN_CHANGE = {
    "disk": (
        "server.image",
        *(f"server.disks.{n}" for n in ("size_gb", "volume_type", "volume_type_id")),
        *(f"server.disks.{n}" for n in ("encrypted", "image")),
    ),
    "port": ("server.ports", "server.networks", "server.security_groups"),  # with its subports
    "group": (
        "server.security_groups",
        *(f"server.ports.security_groups.{n}" for n in ("name", "rules")),
    ),
    "network": tuple(f"{at}.{n}" for at in PARTS["network"] for n in ("name", "external")),
}
_CLOCK_SECONDS = 60  # by which Nova's clock may differ from the store's


def parts_of(thing: Facts, reads: Sequence[str]) -> dict[str, Sequence[object]]:
    """By its key, where a server holds each part whose changes matter to the rules."""
    kinds = [kind for kind, paths in _CAN_CHANGE.items() if any_overlap(paths, reads)]
    places = places_held(thing.values) if kinds else {}
    return {key: places[key] for key in places if key.partition("/")[0] in kinds}


def claims(
    request: Request, subject: Subject, reads: Sequence[str]
) -> tuple[list[HolderClaim], list[LinkClaim]]:
    after = parts_of(subject.after, reads)
    before = parts_of(subject.before, reads) if subject.before and after else {}
    if not (new := [key for key in after if any(p not in before.get(key, ()) for p in after[key])]):
        return [], []
    choices = [
        OpenChoice(paths=list(each.paths), options=[option.values for option in each.options])
        for each in subject.after.choices
        if not each.is_per_server
    ]
    holder = Holder(
        server_id=subject.id,
        project_id=subject.project_id,
        values=subject.after.values,
        choices=choices,
    )
    claim = HolderClaim(scope=scope_of(subject), holder=holder, parts=sorted(after), new_parts=new)
    if not subject.before and isinstance(caller := subject.after.caller, Caller):
        asked = request.body["server"]
        claim.name, claim.user_id = asked.get("name", "").strip(), caller.user_id
        claim.servers = amount(asked.get("max_count", asked.get("min_count", 1))) or 1
    return [claim], links_to(claim)


def groups_given(edits: Iterable[Edit]) -> set[str]:
    """The keys of the groups that edits to a port put on it. They replace its list whole."""
    lists = (e["value"] for e in edits if tuple(e["place"][1:]) == ("security_groups",))
    return {f"group/{group['id']}" for each in lists for group in each or () if group.get("id")}


def joint_claim(claim: HolderClaim, port: str, edits: Sequence[Edit]) -> HolderClaim | None:
    """The claim's server once a port of it has had these edits, if they bring it a new group."""
    if claim.is_joint or port not in claim.parts:
        return None
    if not (new := groups_given(edits).difference(claim.parts)):
        return None
    values = claim.holder["values"]
    tree = as_tree(values)
    tree = applied(on_server(edits, places_held(values)[port], tree), tree)
    holder: Holder = {**claim.holder, "values": as_values(tree)}
    parts = sorted({*claim.parts, *new}.intersection(places_held(holder["values"])))
    return replace(
        claim, holder=holder, parts=parts, new_parts=sorted(new), settled=False, is_joint=True
    )


def links_to(claim: HolderClaim) -> list[LinkClaim]:
    return [LinkClaim(scope=key, leads_to=claim.scope) for key in claim.new_parts]


def outstanding(held: Sequence[Held[HolderClaim]], facts: Facts) -> Iterator[Held[HolderClaim]]:
    """Those that will hold a part which the call changes, unless it finds them by itself.

    One whose server is seen with its new parts is settled, since this call may take them away.
    """
    changed = {part.key for part in facts.parts}
    places = {
        each.id: places_held(each.before.values)
        for each in (facts.subjects if held else ())
        if each.kind == "server" and each.before
    }
    named = {each.claim.holder["server_id"] for each in held}
    by_name = defaultdict(list)  # the servers that a boot may have made
    for key, server in servers_in(facts).items():
        if key in places and key not in named:
            for name in set(base_names(server.get("name", ""))):
                by_name[name].append(server)
    booted = Counter[tuple[str, str]]()
    for _, claim in held:
        if not changed.isdisjoint(claim.judged_parts):
            booted[claim.name, claim.user_id] += claim.servers

    def is_found(each: Held[HolderClaim], keys: Collection[str]) -> bool:
        claim, wanted = each.claim, places_held(each.claim.holder["values"])

        def has_them(server_id: str) -> bool:
            return all(len(places[server_id].get(key, ())) >= len(wanted[key]) for key in keys)

        if server_id := claim.holder["server_id"]:
            return server_id in places and has_them(server_id)
        # Of several boots with one name, there is no telling whose a server is.
        boot = claim.name, claim.user_id, each.reservation.made_at - _CLOCK_SECONDS
        made = [s for s in by_name[claim.name] if has_them(s["id"]) and may_be_booted(s, *boot)]
        return len(made) >= booted[claim.name, claim.user_id]

    for each in held:
        if each.claim.holder["server_id"] in places and is_found(each, each.claim.new_parts):
            each.note_result()
        if (keys := changed.intersection(each.claim.judged_parts)) and not is_found(each, keys):
            yield each
