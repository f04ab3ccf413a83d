"""Expressions that carry their meaning in plain Python beside their CEL text.

A scope is a dict of what an expression can read: `server`, `servers` (all of the project's),
`caller`, and the variables `x` and `y` of loops. Every condition has:

- `cel`, its text, and `reads`, the names of the fields that it reads ("item" for `x` or `y`);
- `value(scope)`, which is True, False, or None if it cannot be evaluated;
- `_change`, which `change` below calls if it fails in both scopes.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum


class Change(IntEnum):
    """What law 2 says of a call. Of several checks, the highest counts."""

    NONE = 0
    ITEM_MENDED = 1
    NUMBER_CLOSER = 2
    UNSPECIFIED = 3  # docs/resource-rules.md allows either answer
    NUMBER_FURTHER = 4
    OTHER_VALUES = 5
    NEW_ITEM = 6
    NEW_CHECK = 7


def change(condition, wanted, before, after, is_condition=False):
    """How a condition that should be `wanted` fares between two scopes.

    `is_condition` is true within `when`, a filter, the test of `?:` and the terms of `||`.
    """
    failed = condition.value(before) is not wanted
    if condition.value(after) is wanted:
        return Change.ITEM_MENDED if failed else Change.NONE
    return condition._change(wanted, before, after, is_condition) if failed else Change.NEW_CHECK


def same_fields(names, before, after):
    def field(scope, name):
        if name == "usage":
            return [server.flavor for server in scope["servers"]]
        if name == "item":
            return scope.get("x"), scope.get("y")
        return scope[name] if name == "caller" else getattr(scope["server"], name)

    return all(field(before, name) == field(after, name) for name in names)


def _attempt(function, scope):
    try:
        return function(scope)
    except KeyError:
        return None


def _join(values, decisive):
    """CEL's `||` if `decisive` is True, and its `&&` if False. A decisive term hides errors."""
    if decisive in values:
        return decisive
    return None if None in values else not decisive


def _nothing(scope):
    return ()


@dataclass
class Check:
    """A condition that has no parts and compares no numbers."""

    cel: str
    reads: set[str]
    holds: Callable
    values: Callable = _nothing  # what must stay the same while it fails
    may_count: Callable = _nothing  # values of which the docs do not say whether they must

    def value(self, scope):
        return _attempt(self.holds, scope)

    def _change(self, wanted, before, after, is_condition):
        if is_condition and self.reads == {"status"}:
            return Change.NONE  # all that counts is whether it holds
        if self.values(before) != self.values(after):
            return Change.OTHER_VALUES
        same = self.may_count(before) == self.may_count(after)
        return Change.NONE if same else Change.UNSPECIFIED


@dataclass
class Number:
    cel: str
    reads: set[str]
    of: Callable


OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Comparison:
    def __init__(self, left, sign, right):
        self.left, self.sign, self.right = left, sign, right
        self.cel = f"{left.cel} {sign} {right.cel}"
        self.reads = left.reads | right.reads

    def _sides(self, scope):
        return _attempt(self.left.of, scope), _attempt(self.right.of, scope)

    def value(self, scope):
        sides = self._sides(scope)
        return None if None in sides else OPERATORS[self.sign](*sides)

    def _change(self, wanted, before, after, is_condition):
        old, new = self._sides(before), self._sides(after)
        if old == new:
            return Change.NONE
        if None in old or None in new:
            same_error = [side is None for side in old] == [side is None for side in new]
            return Change.UNSPECIFIED if same_error else Change.OTHER_VALUES
        sign = self.sign if wanted else _OPPOSITES[self.sign]
        if sign == "!=":
            return Change.OTHER_VALUES  # both sides moved, and came no nearer to differing
        if abs(new[0] - new[1]) > abs(old[0] - old[1]):
            return Change.NUMBER_FURTHER
        left_must_fall = sign in ("<", "<=") or (sign == "==" and old[0] > old[1])
        (old_high, old_low), (high, low) = (old, new) if left_must_fall else (old[::-1], new[::-1])
        is_closer = old_low <= low <= high <= old_high
        return Change.NUMBER_CLOSER if is_closer else Change.UNSPECIFIED


class Not:
    def __init__(self, term):
        self.term, self.cel, self.reads = term, f"!({term.cel})", term.reads

    def value(self, scope):
        value = self.term.value(scope)
        return None if value is None else not value

    def _change(self, wanted, before, after, is_condition):
        return change(self.term, not wanted, before, after, is_condition)


class Junction:
    def __init__(self, sign, *terms):
        self.sign, self.terms = sign, terms
        self.cel = f" {sign} ".join(f"({term.cel})" for term in terms)
        self.reads = set().union(*(term.reads for term in terms))

    def value(self, scope):
        return _join([term.value(scope) for term in self.terms], self.sign == "||")

    def _change(self, wanted, before, after, is_condition):
        is_either = wanted is (self.sign == "||")  # `!(a && b)` is an `||` too
        is_condition = is_condition or (is_either and self.reads != {"status"})
        return max(change(term, wanted, before, after, is_condition) for term in self.terms)


class Respelt:
    """Other text for the same condition, such as the name of a variable that holds it."""

    def __init__(self, cel, term):
        self.cel, self.reads = cel, term.reads
        self.value, self._change = term.value, term._change


TRUE = Check("true", set(), lambda scope: True)
FALSE = Check("false", set(), lambda scope: False)


class Choice:
    """`test ? then : otherwise`. A rule's `when`, and a filter, mean the same with `true` last."""

    def __init__(self, test, then, otherwise=TRUE):
        self.test, self.branches = test, {True: then, False: otherwise}
        self.cel = f"({test.cel}) ? ({then.cel}) : ({otherwise.cel})"
        self.reads = test.reads | then.reads | otherwise.reads

    def value(self, scope):
        taken = self.test.value(scope)
        return None if taken is None else self.branches[taken].value(scope)

    def _change(self, wanted, before, after, is_condition):
        old, new = self.test.value(before), self.test.value(after)
        if old is None or new is None:
            same = old is new and same_fields(self.reads, before, after)
            return Change.NONE if same else Change.UNSPECIFIED
        if old is not new:
            return Change.NEW_CHECK
        # The test led to the failure, so it counts as a check that should have gone the other way.
        return max(
            change(self.test, not new, before, after, is_condition=True),
            change(self.branches[new], wanted, before, after, is_condition),
        )


@dataclass
class Items:
    """A list to loop over. `of` gives its items, each under what makes it the same item."""

    cel: str
    reads: set[str]
    of: Callable
    kind: str  # "disk", "key" or "tag"


class Loop:
    """`all` or `exists` over a list, which may first be filtered."""

    def __init__(self, macro, items, name, body, keep=None):
        self.items, self.name, self.keep = items, name, keep
        self.decisive = macro == "exists"
        self.list_cel = f"{items.cel}.filter({name}, {keep.cel})" if keep else items.cel
        self.cel = f"{self.list_cel}.{macro}({name}, {body.cel})"
        self.body = Choice(keep, body, FALSE if self.decisive else TRUE) if keep else body
        self.reads = items.reads | self.body.reads

    def _scopes(self, scope):
        return {key: scope | {self.name: item} for key, item in self.items.of(scope).items()}

    def value(self, scope):
        scopes = self._scopes(scope).values()
        if self.keep and any(self.keep.value(each) is None for each in scopes):
            return None
        return _join([self.body.value(each) for each in scopes], self.decisive)

    def _change(self, wanted, before, after, is_condition):
        old, new = self._scopes(before), self._scopes(after)
        changes = [
            change(self.body, wanted, old[key], new[key], is_condition) for key in new if key in old
        ]
        if wanted is self.decisive and (self.items.reads or self.keep):
            # One item would do, so the list may gain and lose others.
            is_clear = same_fields(self.body.reads, before, after)
            is_clear = is_clear and max(changes, default=Change.NONE) < Change.UNSPECIFIED
            return Change.NONE if is_clear else Change.UNSPECIFIED
        if any(self.body.value(new[key]) is not wanted for key in new if key not in old):
            changes.append(Change.NEW_ITEM)
        if any(self.body.value(old[key]) is not wanted for key in old if key not in new):
            changes.append(Change.ITEM_MENDED)
        return max(changes, default=Change.NONE)


def none_of(items, name, keep, spelling):
    """A filter whose result must be empty. `spelling` has `{}` where the filtered list goes."""
    loop = Loop("all", items, name, FALSE, keep)
    return Respelt(spelling.format(loop.list_cel), loop)
