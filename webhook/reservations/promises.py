"""Claims on what Nova will go on to ask of Cinder and Neutron, for a call that was allowed.

Nova carries a boot or an attach out in steps: it makes one port, then the next. Judged by itself, a
step could be refused although the whole was allowed. The server may break a rule until its last
port is there, or an Exception may have named the boot. And beside its own pending call, the step
would count twice.

So an allowed call to Nova promises the server that it was judged on. A later call that only moves
that server toward the promise is not judged on it again. It does not matter who sends that call,
since it can bring about nothing that was not allowed.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import eq
from typing import TypeAlias

from webhook.calls.catalog import VARIABLES
from webhook.model import Caller, Facts, Json, Request
from webhook.model.facts import Subject
from webhook.model.variables import Field, any_overlap
from webhook.policy.pending.counts import COUNTED
from webhook.policy.withholding import without_path
from webhook.reservations.changes import scope_of
from webhook.reservations.reservation import PromiseClaim, Reservation
from webhook.reservations.seen import servers_in
from webhook.resources.server import base_names
from webhook.services.registry import SERVICES

_BUILT_IN_STEPS = ("ports", "networks", "security_groups")  # Nova changes one port at a time
_SET_ELSEWHERE = (*_BUILT_IN_STEPS, "image")  # Cinder reimages a root volume
_SHOWN_LAST = ("ports", "networks", "image")  # a group's name shows after the first port has it
_OF_DISKS = ("disks", "image", "volume_backed")  # Nova makes volumes while it makes ports
# By a server's status, the fields that are not yet what the call to Nova will leave.
_UNSETTLED = {"BUILD": ("status", *_OF_DISKS), "REBUILD": ("status",)}

_List: TypeAlias = list[Json]
_Match: TypeAlias = Callable[[Json, Json], bool]


def claims(request: Request, facts: Facts, *, is_exempt: bool) -> Iterator[PromiseClaim]:
    """What an allowed call to Nova promises. `is_exempt` says that it needed an Exception."""
    if SERVICES[request.service].backs_servers or not isinstance(facts.caller, Caller):
        return
    for subject in facts.subjects:
        if subject.kind == "server" and _has_later_steps(subject, is_exempt=is_exempt):
            is_boot = subject.before is None
            yield PromiseClaim(
                scope=scope_of(subject),
                server_id=subject.id,
                name=request.body["server"].get("name", "").strip() if is_boot else "",
                user_id=facts.caller.user_id if is_boot else "",
                before=subject.before.values.get("server", {}) if subject.before else {},
                after=subject.after.values,
                left_open=[path for choice in subject.after.choices for path in choice.paths],
            )


def _has_later_steps(subject: Subject, *, is_exempt: bool) -> bool:
    server = subject.after.values.get("server", {})
    if subject.before is None:
        # The step that adds a boot's only port passes as the boot did, unless it comes too early.
        is_at_risk = is_exempt or not server.keys().isdisjoint(_OF_DISKS)
        return any(len(server.get(name, ())) > (0 if is_at_risk else 1) for name in _BUILT_IN_STEPS)
    return any_overlap((f"server.{n}" for n in _SET_ELSEWHERE if n in server), subject.changes)


def still_open(reservation: Reservation) -> list[PromiseClaim]:
    """Its promises, unless the call is seen to be carried out. A later call then stands alone."""
    done = (claim for claim in reservation.claims.changes if claim.settled)
    places = {tuple(edit["place"][:2]) for c in done for each in c.outcomes for edit in each}
    is_over = reservation.is_expired or any(("server", name) in places for name in _SHOWN_LAST)
    return [] if is_over else reservation.claims.promises


def possible_step(request: Request, facts: Facts) -> Subject | None:
    """The server of a call that could be one of Nova's steps, each of which touches just one."""
    servers = [each for each in facts.subjects if each.kind == "server"]
    is_possible = SERVICES[request.service].backs_servers and len(servers) == 1
    return servers[0] if is_possible and servers[0].id else None


def is_kept_by(promise: PromiseClaim, subject: Subject, facts: Facts) -> bool:
    """Whether a call does nothing to this server but move it toward the promise."""
    server = servers_in(facts).get(subject.id, {})
    if not (subject.before and _is_about(promise, server)):
        return False
    if any_overlap((*subject.before.gaps, *subject.after.gaps), subject.changes):
        return False
    unsettled = _UNSETTLED.get(server["status"], ())
    ignored = (*COUNTED, *promise.left_open, *(f"server.{name}" for name in ("id", *unsettled)))
    rest = subject.after.values
    for path in ignored:
        if not any_overlap([path], subject.changes):
            rest = without_path(rest, path.split("."))
    states = promise.before, *(each.values["server"] for each in (subject.before, subject.after))
    promised = promise.after["server"]
    for name in states[-1].keys() & _BUILT_IN_STEPS:
        first, before, after = (each.get(name, []) for each in states)
        is_as = partial(_is_as, fields=VARIABLES["server"].children[name].children)
        if name not in promised or not _is_a_step(first, before, after, promised[name], is_as):
            return False
        rest = without_path(rest, ["server", name])
    return _is_as(rest, promise.after, VARIABLES)


def _is_about(promise: PromiseClaim, server: Json) -> bool:
    if promise.server_id:
        return bool(promise.server_id == server.get("id"))
    is_building = server.get("status") == "BUILD" and server.get("user_id") == promise.user_id
    return is_building and promise.name in base_names(server.get("name", ""))


def _is_a_step(first: _List, before: _List, after: _List, last: _List, is_as: _Match) -> bool:
    """Whether going from `before` to `after` is on the way from the first list to the last."""
    # An item with no id yet matches any look-alike, so it is tried last.
    last = sorted(last, key=lambda item: isinstance(item, dict) and item.get("id") == "")
    added, removed = _unmatched(after, before, eq), _unmatched(before, after, eq)
    kept = _unmatched(after, added, eq)
    to_come = _unmatched(last, kept, lambda promised, item: is_as(item, promised))
    to_go = _unmatched(first, last, is_as)
    wanted = ((added, to_come), (removed, to_go), (after, [*to_go, *last]))
    return not any(_unmatched(items, expected, is_as) for items, expected in wanted)


def _unmatched(items: _List, others: _List, match: _Match) -> _List:
    """The items that are left when each of the others is paired with at most one."""
    free, left = list(others), []
    for item in items:
        if (at := next((n for n, other in enumerate(free) if match(item, other)), None)) is None:
            left.append(item)
        else:
            del free[at]
    return left


def _is_as(real: Json, promised: Json, fields: Mapping[str, Field]) -> bool:
    """Whether a value is as it was promised. `fields` are its own, if it is made of objects.

    The promise may have more fields, and has no id for a thing that was yet to be made.
    """
    if not fields:
        return bool(real == promised)
    if isinstance(real, list):
        is_as = partial(_is_as, fields=fields)
        return len(real) == len(promised) and not _unmatched(real, promised, is_as)
    return all(
        name in promised
        and (
            (name, promised[name]) == ("id", "")
            or _is_as(value, promised[name], fields[name].children)
        )
        for name, value in real.items()
    )
