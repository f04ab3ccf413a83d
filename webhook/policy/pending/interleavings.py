"""The states that a thing can reach when a call runs beside pending calls that change it too."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from webhook.calls.catalog import VARIABLES
from webhook.cel import Node
from webhook.model import Facts
from webhook.model.facts import Subject
from webhook.model.limits import MAX_INTERLEAVED_EDITS, MAX_INTERLEAVINGS
from webhook.model.pending import PARTS, Edit, PendingCall, Steps
from webhook.model.variables import ListOf, MapOf, overlaps
from webhook.policy.pending.edits import (
    ON_NO_HOST,
    UNKNOWN,
    Tree,
    applied,
    facts_of,
    fingerprint,
    outcomes_of,
    tree_of,
    value_in,
)
from webhook.policy.pending.parts import on_server, places_in
from webhook.policy.pending.trends import Target
from webhook.policy.resource_rule import ResourceRule

Move = Sequence[Edit]  # one outcome of one call. Its edits take effect together


class TooManyWays(Exception):
    """The pending calls can turn out in more ways than can be judged."""


def moves_on(subject: Subject, changes: Mapping[str, Sequence[Move]]) -> list[Move]:
    """Each outcome of each pending call that changes this thing, or a part that it holds."""
    direct = list(changes.get(subject.key, ()))
    if not any(thing.partition("/")[0] in PARTS for thing in changes):
        return direct
    moves, seen = list(direct), set[Steps]()

    def add_those_on_parts(tree: Tree) -> None:
        for key, places in places_in(tree).items():
            if new := [place for place in places if place not in seen]:
                seen.update(new)
                moves.extend(on_server(move, new, tree) for move in changes.get(key, ()))

    # A part may come with this call or with a pending one, and may go with either.
    trees = [tree_of(each) for each in (subject.after, subject.before) if each]
    additions = (edit for move in direct for edit in move if edit["value"] is not None)
    widest = applied(additions, trees[0])
    for tree in (widest, *trees):
        add_those_on_parts(tree)
    # A change to a port may in turn bring a group that another pending call changes.
    for move in moves[len(direct) :]:
        if any(edit["place"][-1] == "security_groups" for edit in move):
            add_those_on_parts(applied(move, widest))
    return moves


def moves_by_thing(pending: Iterable[PendingCall]) -> dict[str, list[Move]]:
    moves: dict[str, list[Move]] = defaultdict(list)
    for call in pending:
        for change in call.get("changes", ()):
            for outcome in change["outcomes"]:
                moves[change["thing"]].append([_of_call(edit, call["id"]) for edit in outcome])
    return dict(moves)


def _of_call(edit: Edit, call_id: str) -> Edit:
    """Each call numbers its new items from 0, so add the call's id to keep them apart."""
    if all(isinstance(step, str) for step in edit["place"]):
        return edit
    place = [f"\0{call_id} {step}" if isinstance(step, int) else step for step in edit["place"]]
    return Edit(place=place, value=edit["value"])


class Interleavings:
    """One thing under one rule. `exceptions_read` holds what the rule's Exceptions read of it."""

    def __init__(
        self,
        rule: ResourceRule,
        exceptions_read: Sequence[str],
        subject: Subject,
        moves: Sequence[Move],
    ) -> None:
        self._rule, self._exceptions_read, self._subject = rule, exceptions_read, subject
        self._moves = [move for move in moves if any(map(self._is_read, move))]

    def __bool__(self) -> bool:
        return bool(self._moves)

    def worst_cases(self) -> list[Subject] | None:
        """A few states such that, if the rule holds in all of them, it holds in every state.

        They have no `before`, so an old failure excuses nothing in them. The result is None if the
        rule's text does not tell which states are the worst.
        """
        edits = [edit for move in self._moves for edit in move]
        if any(map(self._is_read_by_exception, edits)):
            return None
        cases = {}
        for own in self._own:
            after = applied(own, self._before)
            for check in self._rule.checks:
                if (hurting := _hurting(check, edits, after)) is None:
                    return None
                case = applied(sorted(hurting, key=_after_what_it_needs), after)
                cases[fingerprint(case)] = self._as_after(case)
        return [self._subject._replace(after=case, before=None) for case in cases.values()]

    def every_case(self) -> Iterator[Subject]:
        """The thing without this call and with it, after any of the pending calls in any order."""
        subject = self._subject
        earlier = self._reachable([(self._before,)])
        pairs = [(before, applied(own, before)) for (before,) in earlier for own in self._own]
        for before, after in self._reachable(pairs):
            was = subject.before and facts_of(before, subject.before)
            yield subject._replace(before=was, after=self._as_after(after))

    def _as_after(self, tree: Tree) -> Facts:
        """A new thing keeps its choices. Those of one that exists are among the call's outcomes."""
        after = self._subject.after
        facts = facts_of(tree, after)
        return facts if self._subject.before else facts._replace(choices=after.choices)

    def _reachable(self, starts: list[tuple[Tree, ...]]) -> list[tuple[Tree, ...]]:
        found = {fingerprint(*trees): trees for trees in starts}
        waiting = list(found.values())
        edits_per_state, edits = sum(map(len, self._moves)), 0
        while waiting:
            edits += edits_per_state
            if len(found) > MAX_INTERLEAVINGS or edits > MAX_INTERLEAVED_EDITS:
                raise TooManyWays
            trees = waiting.pop()
            for move in self._moves:
                changed = tuple(applied(move, tree) for tree in trees)
                if found.setdefault(fingerprint(*changed), changed) is changed:
                    waiting.append(changed)
        return list(found.values())

    @cached_property
    def _before(self) -> Tree:
        """For a new thing, which has nothing before it, this is the thing as the call makes it."""
        return tree_of(self._subject.before or self._subject.after)

    @cached_property
    def _own(self) -> list[list[Edit]]:
        if not self._subject.before:
            return [[]]
        return outcomes_of(self._subject, (*self._rule.reads, *self._exceptions_read))

    def _is_read(self, edit: Edit) -> bool:
        target = _target(edit["place"])
        return (
            target is None
            or any(target.trend(check) != 0 for check in self._rule.checks)
            or self._is_read_by_exception(edit)
        )

    def _is_read_by_exception(self, edit: Edit) -> bool:
        path = ".".join(map(str, edit["place"][:2]))
        return any(overlaps(path, read) for read in self._exceptions_read)


def _after_what_it_needs(edit: Edit) -> tuple[bool, int]:
    return "only_with" in edit, len(edit["place"])


def _hurting(check: Node, edits: Sequence[Edit], tree: Tree) -> list[Edit] | None:
    """The edits that move a check toward failing, or None if that cannot be told of each."""
    values: dict[tuple[str | int, ...], object] = {}
    hurting = []
    for edit in edits:
        place, value = tuple(edit["place"]), edit["value"]
        target = _target(place)
        if target and (trend := target.trend(check)) == 0:
            continue
        if not (target and trend and target.key is not None):
            return None
        if value is not None:  # it must add an item, and not give one another value
            there = value_in(tree, place)
            if there not in (None, UNKNOWN, value) or values.setdefault(place, value) != value:
                return None
        if (trend < 0) == (value is not None):
            hurting.append(edit)
    return hurting


def _target(place: Steps) -> Target | None:
    """The field that an edit sets, or adds an item to. None for the mark of being on no host."""
    if list(place) == [ON_NO_HOST]:
        return None
    fields, steps = VARIABLES, iter(place)
    for name in map(str, steps):
        field = fields.get(name)
        key = next(steps, None) if field and isinstance(field.type, ListOf | MapOf) else None
        fields = field.children if field else {}
    return Target(name, key)
