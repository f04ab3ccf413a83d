"""Claims on the fields of a thing that exists, and how to tell that the cloud shows them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from webhook.model import Facts
from webhook.model.facts import Part, Subject
from webhook.model.pending import PART, PARTS, Edit, Steps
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
from webhook.policy.pending.parts import edits_of, places_in
from webhook.policy.withholding import only, without_path
from webhook.reservations.reservation import ChangeClaim, Held, adds_new_item, project_scope
from webhook.reservations.seen import busy_in

# By kind of thing. Moving, rebuilding, retyping or reimaging one can take hours.
_OF_A_VOLUME = {"volume.volume_type", "volume.image"}
_SLOW_TO_CHANGE = {
    "server": {"server.host", "server.image"},
    "volume": _OF_A_VOLUME,
    "disk": _OF_A_VOLUME,
}


def scope_of(subject: Subject) -> str:
    return project_scope(subject.project_id) if subject.kind == "server" else subject.key


def claims(subject: Subject, reads: Sequence[str], parts: Sequence[Part]) -> Iterator[ChangeClaim]:
    """What an allowed call does to the variables at `reads`, apart from what it does to `parts`."""
    assert subject.before
    before, after = (_without_counts(each, reads) for each in (subject.before, subject.after))
    outcomes = outcomes_of(subject._replace(before=before, after=after), reads)
    tree = tree_of(before)
    if parts:
        places = places_in(tree)
        inside = {place for part in parts for place in places.get(part.key, ())}
        outcomes = [[e for e in each if not _lies_in(e, inside)] for each in outcomes]
    return _claims(subject, scope_of(subject), outcomes, tree)


def claims_on(part: Part) -> Iterator[ChangeClaim]:
    """What an allowed call does to a part, whichever servers come to hold it."""
    return _claims(part, part.key, [edits_of(part)], as_tree({PART: part.before}))


def _lies_in(edit: Edit, places: Collection[Steps]) -> bool:
    return any(tuple(edit["place"][:length]) in places for length in range(len(edit["place"])))


def _claims(
    thing: Subject | Part, scope: str, outcomes: list[list[Edit]], tree: Tree
) -> Iterator[ChangeClaim]:
    """A later call may look up only some variables, so each has a claim that settles by itself.

    What the call leaves open has one more.
    """
    certain = [edit for edit in outcomes[0] if all(edit in other for other in outcomes[1:])]
    by_variable: dict[object, list[Edit]] = defaultdict(list)
    for edit in certain:
        by_variable[tuple(edit["place"][:2])].append(edit)
    every = [[edits] for edits in by_variable.values()]
    if outcomes[1:] and any(rest := [[e for e in each if e not in certain] for each in outcomes]):
        every.append(rest)
    for each in every:
        lists = {tuple(e["place"][:-1]) for outcome in each for e in outcome if adds_new_item(e)}
        yield ChangeClaim(
            scope=scope,
            thing=thing.key,
            outcomes=each,
            known=sorted({key for place in lists for key in _ids_in(place, tree)}),
            is_evident=not _is_shown(each, tree),
            lingers=any(path in thing.changes for path in _SLOW_TO_CHANGE.get(thing.kind, ())),
        )


def _without_counts(thing: Facts, reads: Sequence[str]) -> Facts:
    def edit(part: Facts) -> Facts:
        values = only(part, reads).values
        for path in COUNTED:
            values = without_path(values, path.split("."))
        return part._replace(values=values)

    return thing.edited(edit)


def look_alikes(
    own: Iterable[ChangeClaim], others: Iterable[ChangeClaim]
) -> Iterator[tuple[ChangeClaim, ChangeClaim]]:
    """The pairs of which either could make the other seem to have happened."""
    places = _Places(own)
    for other in others:
        alike = {id(c): c for c, one, two in places.meeting(other) if _could_help(one, two)}
        yield from ((claim, other) for claim in alike.values())


class _Places:
    """The edits of some claims, by place.

    Two edits meet if they have one place, or the place of one lies within the other's. An item
    that has no id yet is a place of its own.
    """

    def __init__(self, claims: Iterable[ChangeClaim]) -> None:
        self._at: dict[Steps, list[tuple[ChangeClaim, Edit]]] = defaultdict(list)
        self._within: dict[Steps, list[tuple[ChangeClaim, Edit]]] = defaultdict(list)
        for claim in claims:
            for edit in chain(*claim.outcomes):
                place = (claim.thing, *edit["place"])
                self._at[place].append((claim, edit))
                for length in range(2, len(place)):
                    self._within[place[:length]].append((claim, edit))

    def meeting(self, other: ChangeClaim) -> Iterator[tuple[ChangeClaim, Edit, Edit]]:
        """Each claim and edit here that meets an edit of the other claim, and that edit."""
        for edit in chain(*other.outcomes):
            place: Steps = (other.thing,)
            for step in edit["place"]:
                if not isinstance(step, str):
                    break
                place = (*place, step)
                yield from ((*each, edit) for each in self._at.get(place, ()))
            else:
                yield from ((*each, edit) for each in self._within.get(place, ()))


def _could_help(one: Edit, other: Edit) -> bool:
    """Whether either of two edits that meet could make the other seem to have happened."""
    return len(one["place"]) != len(other["place"]) or one["value"] == other["value"]


def outstanding(
    held: Sequence[Held[ChangeClaim]], facts: Facts, unseen: Collection[str]
) -> Iterator[Held[ChangeClaim]]:
    """The claims on the call's things that may yet change what the facts show.

    `unseen` names more things that bear on the call, but that it has not looked up.
    """
    by_thing = defaultdict(list)
    for each in held:
        by_thing[each.claim.thing].append(each)
    trees, busy = _as_they_are(facts, by_thing.keys()), busy_in(facts)
    for thing, own in by_thing.items():
        if (tree := trees.get(thing)) is None:
            yield from own if thing in unseen else ()
            continue
        _name_new_items([claim for _, claim in own], tree)
        to_come, done = [], []
        for each in own:
            if each.reservation.is_expired and thing not in busy:
                each.claim.settled = True
            elif _is_shown(each.claim.outcomes, tree) and each.note_result():
                done.append(each)
            else:
                to_come.append(each)
        yield from to_come
        # The facts may be older than both, and the one that is done may have come last.
        settled = _Places(claim for _, claim in to_come if claim.settled)
        yield from (each for each in done if any(settled.meeting(each.claim)))


def _as_they_are(facts: Facts, wanted: Collection[str]) -> dict[str, Tree]:
    """By key, those of the wanted things and parts that the call has looked up."""
    trees = {s.key: tree_of(s.before) for s in facts.subjects if s.before and s.key in wanted}
    if any(key.partition("/")[0] in PARTS for key in wanted):
        # A part that the call brings to a server is, after the call, still as it was looked up.
        for subject in facts.subjects:
            for state in map(tree_of, filter(None, (subject.before, subject.after))):
                for key, places in places_in(state).items():
                    trees.setdefault(key, {PART: value_in(state, places[0])})
        for part in facts.parts:
            seen = trees.get(part.key, {}).get(PART, {})
            trees[part.key] = {PART: seen | as_tree(part.before)}
    return trees


def _is_shown(outcomes: Sequence[Sequence[Edit]], tree: Tree) -> bool:
    return any(each and all(_holds(edit, tree) for edit in each) for each in outcomes)


def _holds(edit: Edit, tree: Tree) -> bool:
    there = value_in(tree, edit["place"])
    if there is UNKNOWN or adds_new_item(edit):
        return False
    if isinstance(value_in(tree, edit["place"][:-1]), Items):  # its fields may have changed since
        return (there is None) == (edit["value"] is None)
    if isinstance(value := as_tree(edit["value"]), Items) and isinstance(there, Items):
        return value.keys() == there.keys()
    return bool(there == value)


def _ids_in(place: Steps, tree: Tree) -> list[str]:
    items = value_in(tree, place)
    return [key for key in items if isinstance(key, str)] if isinstance(items, Items) else []


def _name_new_items(claims: Sequence[ChangeClaim], tree: Tree) -> None:
    """Give each item that had no id that of a look-alike which has appeared since, one to one."""
    edits = (edit for claim in claims for edit in chain(*claim.outcomes))
    taken = {edit["place"][-1] for edit in edits if edit["value"] is not None}
    for claim in claims:
        known = set(claim.known)
        for edit in filter(adds_new_item, chain(*claim.outcomes)):
            parent, predicted = edit["place"][:-1], as_tree(edit["value"])
            for key in _ids_in(parent, tree):
                is_free = key not in taken and key not in known
                if is_free and _looks_like(predicted, value_in(tree, [*parent, key])):
                    edit["place"] = [*parent, key]
                    taken.add(key)
                    break


def _looks_like(predicted: Tree, real: Tree, *, is_id: bool = True) -> bool:
    """Whether two agree in the fields that both have, apart from the ids that were not known."""
    if isinstance(predicted, Items) and isinstance(real, Items):
        return len(predicted) == len(real) and all(
            any(_looks_like(item, other) for other in real.values()) for item in predicted.values()
        )
    if isinstance(predicted, dict) and isinstance(real, dict):
        both = predicted.keys() & real.keys()
        return all(_looks_like(predicted[key], real[key], is_id=key == "id") for key in both)
    return bool(predicted == real) or (is_id and predicted == "")
