"""Claims on the fields of a thing that exists, and how to tell that the cloud shows them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product

from webhook.model import Facts, Json
from webhook.model.facts import Subject
from webhook.model.pending import Edit
from webhook.policy.pending.counts import COUNTED
from webhook.policy.pending.edits import (
    UNKNOWN,
    Items,
    Tree,
    as_tree,
    outcomes_of,
    tree_of,
    value_in,
)
from webhook.policy.withholding import only, without_path
from webhook.reservations.reservation import BUSY, ChangeClaim, Held, adds_new_item, project_scope
from webhook.resources.server import SERVER
from webhook.resources.server.several import SEVERAL_SERVERS

_SLOW_TO_CHANGE = {"server.host", "server.image"}  # moving or rebuilding can take hours


def scope_of(subject: Subject) -> str:
    return project_scope(subject.project_id) if subject.kind == "server" else subject.key


def claims(subject: Subject, reads: Sequence[str]) -> Iterator[ChangeClaim]:
    """What an allowed call does to the variables at `reads`.

    A later call may look up only some of them, so each variable has a claim that settles by
    itself. What the call leaves open has one more.
    """
    assert subject.before
    before, after = (_without_counts(each, reads) for each in (subject.before, subject.after))
    outcomes = outcomes_of(subject._replace(before=before, after=after), reads)
    certain = [edit for edit in outcomes[0] if all(edit in other for other in outcomes)]
    by_variable: dict[object, list[Edit]] = defaultdict(list)
    for edit in certain:
        by_variable[tuple(edit["place"][:2])].append(edit)
    every = [[edits] for edits in by_variable.values()]
    if any(uncertain := [[e for e in outcome if e not in certain] for outcome in outcomes]):
        every.append(uncertain)
    tree = tree_of(before)
    for each in every:
        new_items = (edit for outcome in each for edit in outcome if adds_new_item(edit))
        yield ChangeClaim(
            scope=scope_of(subject),
            thing=subject.key,
            outcomes=each,
            known=sorted({key for edit in new_items for key in _ids_beside(edit, tree)}),
            is_evident=not _is_shown(each, tree),
            lingers=not _SLOW_TO_CHANGE.isdisjoint(subject.changes),
        )


def _without_counts(thing: Facts, reads: Sequence[str]) -> Facts:
    def edit(part: Facts) -> Facts:
        values = only(part, reads).values
        for path in COUNTED:
            values = without_path(values, path.split("."))
        return part._replace(values=values)

    return thing.edited(edit)


def mark_look_alikes(own: Iterable[ChangeClaim], others: Sequence[ChangeClaim]) -> None:
    for claim in own:
        for other in others:
            if any(_could_help(one, two) for one, two in _pairs_of_edits(claim, other)):
                claim.is_evident = other.is_evident = False


def _pairs_of_edits(one: ChangeClaim, other: ChangeClaim) -> Iterator[tuple[Edit, Edit]]:
    """Those that meet: they have one place, or the place of one lies within the other's."""
    if one.thing == other.thing:
        for first, second in product(chain(*one.outcomes), chain(*other.outcomes)):
            places = zip(first["place"], second["place"], strict=False)
            if all(a == b and isinstance(a, str) for a, b in places):
                yield first, second


def _could_help(one: Edit, other: Edit) -> bool:
    """Whether either of two edits that meet could make the other seem to have happened."""
    return len(one["place"]) != len(other["place"]) or one["value"] == other["value"]


def outstanding(held: Sequence[Held[ChangeClaim]], facts: Facts) -> Iterator[Held[ChangeClaim]]:
    """The claims on the call's things that may yet change what the facts show."""
    by_thing = defaultdict(list)
    for each in held:
        by_thing[each.claim.thing].append(each)
    for subject in facts.subjects:
        if not (subject.before and (own := by_thing.get(subject.key))):
            continue
        tree = tree_of(subject.before)
        _name_new_items([claim for _, claim in own], tree)
        to_come, done = [], []
        for each in own:
            if (
                each.reservation.is_expired
                and server_in(facts, subject.id).get("status") not in BUSY
            ):
                each.claim.settled = True
            elif _is_shown(each.claim.outcomes, tree) and each.note_result():
                done.append(each)
            else:
                to_come.append(each)
        yield from to_come
        # The facts may be older than both, and the one that is done may have come last.
        settled = [claim for _, claim in to_come if claim.settled]
        yield from (a for a in done if any(any(_pairs_of_edits(a.claim, b)) for b in settled))


def server_in(facts: Facts, server_id: str) -> Json:
    """The server as it was looked up, or an empty object."""
    for lookup, answer in facts.answers.items():
        kind = lookup.partition("/")[0]
        fact: Json = answer
        if kind in (SERVER, SEVERAL_SERVERS) and isinstance(fact, dict):
            for server in fact.get("servers", [fact]):
                if server["id"] == server_id:
                    return server
    return {}


def _is_shown(outcomes: Sequence[Sequence[Edit]], tree: Tree) -> bool:
    return any(each and all(_holds(edit, tree) for edit in each) for each in outcomes)


def _holds(edit: Edit, tree: Tree) -> bool:
    there = value_in(tree, edit["place"])
    if there is UNKNOWN or adds_new_item(edit):
        return False
    if isinstance(value_in(tree, edit["place"][:-1]), Items):  # its fields may have changed since
        return (there is None) == (edit["value"] is None)
    return bool(there == as_tree(edit["value"]))


def _ids_beside(edit: Edit, tree: Tree) -> list[str]:
    items = value_in(tree, edit["place"][:-1])
    return [key for key in items if isinstance(key, str)] if isinstance(items, Items) else []


def _name_new_items(claims: Sequence[ChangeClaim], tree: Tree) -> None:
    """Give each item that had no id that of a look-alike which has appeared since, one to one."""
    edits = [(claim, edit) for claim in claims for each in claim.outcomes for edit in each]
    taken = {edit["place"][-1] for _, edit in edits if edit["value"] is not None}
    for claim, edit in edits:
        if not adds_new_item(edit):
            continue
        parent = list(edit["place"][:-1])
        for key in _ids_beside(edit, tree):
            is_free = key not in taken and key not in claim.known
            if is_free and looks_like(as_tree(edit["value"]), value_in(tree, [*parent, key])):
                edit["place"] = [*parent, key]
                taken.add(key)
                break


def looks_like(predicted: Tree, real: Tree) -> bool:
    """Whether two agree in the fields that both have, apart from the ids that were not known."""
    if isinstance(predicted, Items) and isinstance(real, Items):
        return len(predicted) == len(real) and all(
            any(looks_like(item, other) for other in real.values()) for item in predicted.values()
        )
    if isinstance(predicted, dict) and isinstance(real, dict):
        known = (
            key for key in predicted.keys() & real.keys() if predicted[key] != "" or key != "id"
        )
        return all(looks_like(predicted[key], real[key]) for key in known)
    return bool(predicted == real)
