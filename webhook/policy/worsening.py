"""Law 2: whether a call makes a rule that a thing already breaks any worse.

A rule is taken apart into checks: the terms of `&&` and `||`, the branch of `?:`, and each item of
`each` or of a macro. A check that fails after the call must have failed before it, on the same
item and the same values. Only the sides of a comparison of numbers may move, toward passing.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.printer import local_name
from webhook.model.facts import Subject
from webhook.model.variables import overlaps
from webhook.policy.choices import value_at
from webhook.policy.compiled_expression import CompiledExpression, gap_among
from webhook.policy.compiled_rule import FAILED, SKIPPED, code_of
from webhook.policy.items import Item, identifying_fields, items_of, with_repeats
from webhook.policy.needs import needs_of
from webhook.policy.values_read import Locals, State, TooCostly
from webhook.policy.withholding import only

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_SAYS_EMPTY = (("==", 0), ("<=", 0), ("<", 1))


class _Check(NamedTuple):
    """One part of a rule. `old` and `new` hold its loop variables before and after the call."""

    node: Node
    wanted: bool  # the value that makes the rule pass
    old: Locals
    new: Locals
    is_condition: bool = False  # it says whether the rule applies, as `when` does

    def on(self, node: Node) -> "_Check":
        return self._replace(node=node)


class Worsening:
    """Compares two states of a thing under one rule."""

    def __init__(
        self, each: Node | None, item: str, when: Node, require: Node, engine: Engine
    ) -> None:
        self._each, self._item, self._when, self._require = each, local_name(item), when, require
        self._compiled = cache(partial(CompiledExpression, engine=engine))
        needs = needs_of(code_of(each, when, require, item))
        self._needs = (*needs, *identifying_fields(needs))

    def new_failures(self, subject: Subject, now: datetime) -> list[int] | None:
        """Find what got worse, for a thing that breaks the rule both before and after the call.

        The result has a code for each item of `each`, which is FAILED if the item is worse. It may
        be empty if nothing is worse. It is None if the thing is worse, but no single item can be
        blamed.
        """
        assert subject.before
        # Drop the facts that only other rules read, so that a change in those does not count.
        states = (only(facts, self._needs) for facts in (subject.before, subject.after))
        change = _Change(*(State(self._compiled, facts, subject.changes, now) for facts in states))
        try:
            if self._each is None:
                return [] if self._is_no_worse(change, {}, {}) else None
            return self._of_items(change, self._each)
        except TooCostly:
            return None

    def _of_items(self, change: "_Change", each: Node) -> list[int] | None:
        whole = _Check(each, True, {}, {})
        if all(change.is_untouched(whole.on(n)) for n in (each, self._when, self._require)):
            return []
        try:
            new = items_of(each, change.after, {})
        except EvaluationError:
            parts = (each, self._when, self._require)
            return [] if all(change.reads_alike(whole.on(part)) for part in parts) else None
        results = [self._passes(change.after, {self._item: item.value}) for item in new]
        failing = [
            item for item, passes in zip(new, results, strict=True) if item.is_error or not passes
        ]

        def is_no_worse(old: Item, new: Item) -> bool:
            return self._is_no_worse(change, {self._item: old.value}, {self._item: new.value})

        worse = {id(item) for item in change.unexcused(whole, failing, is_no_worse)}
        if worse and any(item.is_error for item in new):
            return None
        if any(id(i) in worse and passes is None for i, passes in zip(new, results, strict=True)):
            return None
        return [
            SKIPPED if worse.isdisjoint(map(id, same)) else FAILED for same in with_repeats(new)
        ]

    def _passes(self, state: State, local: Locals) -> bool | None:
        """Whether the rule passes in one state, or None if it has an error.

        A `when` that reads an unavailable fact does not matter if `require` holds.
        """
        applies = state.truth(self._when, local)
        if applies is False:
            return True
        holds = state.truth(self._require, local)
        if applies is None:
            is_unavailable = gap_among(self._compiled(self._when).needs, state.facts)
            return True if holds and is_unavailable else None
        return holds

    def _is_no_worse(self, change: "_Change", old: Locals, new: Locals) -> bool:
        if self._passes(change.after, new):
            return True
        return (
            not self._passes(change.before, old)
            and change.is_acceptable(_Check(self._when, False, old, new, is_condition=True))
            and change.is_acceptable(_Check(self._require, True, old, new))
        )


@dataclass
class _Change:
    before: State
    after: State

    def is_acceptable(self, check: _Check) -> bool:
        """Whether a check passes after the call, or failed before it too and is no worse."""
        if self.is_untouched(check) or self.after.truth(check.node, check.new) is check.wanted:
            return True
        was = self.before.truth(check.node, check.old)
        return was is not check.wanted and self._is_no_worse(check)

    def is_untouched(self, check: _Check) -> bool:
        """Whether all that the check can read is unchanged.

        This quick test saves most evaluations.
        """
        old, new = self.before.facts, self.after.facts
        return all(
            check.old.get(name) == check.new.get(name)
            for name in map(local_name, check.node.free_locals())
        ) and not any(
            value_at(old.values, path) != value_at(new.values, path) or gap_among([path], new)
            for path in self.after.compiled(check.node).needs
            if any(overlaps(path, changed) for changed in self.after.changes)
        )

    def reads_alike(self, check: _Check) -> bool:
        return self.is_untouched(check) or (
            self.before.read(check.node, check.old) == self.after.read(check.node, check.new)
        )

    def unexcused(
        self, over: _Check, failing: list[Item], is_no_worse: Callable[[Item, Item], bool]
    ) -> Iterator[Item]:
        """Those of a list's failing items that were not on it before, or are worse than then."""
        earlier = self._earlier(over)
        for item in failing:
            alike = earlier[item.identity]
            for position, old in enumerate(alike):
                if self._is_listed_alike(old, item) and is_no_worse(old, item):
                    del alike[position]  # one old failure excuses only one
                    break
            else:
                yield item

    def _earlier(self, over: _Check) -> dict[Hashable, list[Item]]:
        earlier: dict[Hashable, list[Item]] = defaultdict(list)
        try:
            for item in items_of(over.node, self.before, over.old):
                earlier[item.identity].append(item)
        except EvaluationError:
            earlier.clear()
        return earlier

    def _is_listed_alike(self, old: Item, new: Item) -> bool:
        return all(
            self.is_acceptable(_Check(now.node, not now.was, then.local, now.local, True))
            for then, now in zip(old.conditions, new.conditions, strict=True)
        )

    def _is_no_worse(self, check: _Check) -> bool:
        """Whether a check that fails both before and after the call is no further from passing."""
        node = check.node
        try:
            match node.kind, node.name:
                case "operator", "!":
                    return self._is_no_worse(
                        check._replace(node=node.args[0], wanted=not check.wanted)
                    )
                case "operator", "&&" | "||":
                    return self._of_terms(check)
                case "operator", "?:":
                    return self._of_branch(check)
                case "macro", "all" | "exists":
                    needs_one = (node.name == "all") is not check.wanted
                    return self._of_items(check, needs_one=needs_one)
                case "operator", "in" if self._is_false_twice(check):
                    # The list's other items do not count.
                    return self.reads_alike(check.on(node.args[0])) or self._is_same(check)
                case "operator", name if name in OPPOSITE:
                    return self._of_comparison(check)
        except EvaluationError:
            pass
        return self._is_same(check)

    def _is_same(self, check: _Check) -> bool:
        # A server passes through several statuses in any repair, such as a resize. So of a
        # condition on the status, all that counts is whether it holds.
        if check.is_condition and self._is_on_status(check.node) and self._is_false_twice(check):
            return True
        return self.reads_alike(check)

    def _is_on_status(self, node: Node) -> bool:
        return self.after.compiled(node).needs == ("server.status",) and not node.free_locals()

    def _of_terms(self, check: _Check) -> bool:
        """Compare each term of `&&` or `||` by itself.

        `a || b` means "unless a, require b", so each of its terms is treated like a `when`.
        """
        is_either = (check.node.name == "||") is check.wanted
        if is_either and not self._is_on_status(check.node):
            check = check._replace(is_condition=True)
        return all(self.is_acceptable(check.on(term)) for term in check.node.args)

    def _is_false_twice(self, check: _Check) -> bool:
        """Whether a check fails in both states without an error."""
        results = self.before.truth(check.node, check.old), self.after.truth(check.node, check.new)
        return None not in results

    def _of_branch(self, check: _Check) -> bool:
        test, *branches = check.node.args
        taken = self.after.truth(test, check.new)
        if taken is None:
            return self._is_same(check)
        condition = _Check(test, not taken, check.old, check.new, is_condition=True)
        return self.is_acceptable(condition) and self.is_acceptable(check.on(branches[not taken]))

    def _of_items(self, check: _Check, *, needs_one: bool) -> bool:
        """Compare the items of `all` or `exists`.

        With `needs_one`, one passing item would be enough.
        """
        over, body = check.node.args
        name = local_name(check.node.value)

        def is_no_worse(old: Item, new: Item) -> bool:
            old_local, new_local = {**check.old, name: old.value}, {**check.new, name: new.value}
            return self.is_acceptable(check._replace(node=body, old=old_local, new=new_local))

        failing = [
            item
            for item in items_of(over, self.after, check.new)
            if item.is_error
            or self.after.truth(body, {**check.new, name: item.value}) is not check.wanted
        ]
        if needs_one:  # No item passes, so adding another that does not pass makes nothing worse.
            known = {item.identity for item in items_of(over, self.before, check.old)}
            failing = [item for item in failing if item.identity in known]
        return not any(self.unexcused(check.on(over), failing, is_no_worse))

    def _of_comparison(self, check: _Check) -> bool:
        left, right = check.node.args
        name = check.node.name if check.wanted else OPPOSITE[check.node.name]
        for must_be_empty, says in ((True, name), (False, OPPOSITE[name])):
            if found := filter_that_is_empty(says, left, right):
                test = check._replace(node=found, wanted=not must_be_empty)
                return self._of_items(test, needs_one=not must_be_empty)
        was = [self.before.value(side, check.old) for side in (left, right)]
        now = [self.after.value(side, check.new) for side in (left, right)]
        if not all(type(number) in (int, float) for number in (*was, *now)):
            return self._is_same(check)
        if name == "!=":
            return was == now
        if name == "==" and (was[0] > was[1]) != (now[0] > now[1]):
            return False
        if name.startswith("<") or (name == "==" and was[0] > was[1]):
            return bool(now[0] <= was[0] and now[1] >= was[1])
        return bool(now[0] >= was[0] and now[1] <= was[1])


def filter_that_is_empty(comparison: str, left: Node, right: Node) -> Node | None:
    """If the comparison says that a `filter` is empty, that filter. Otherwise None.

    `size(list.filter(...)) == 0` means the same as `!list.exists(...)`, and is compared like it.
    """
    if comparison == "==" and left.kind == "value":
        left, right = right, left
    if right.kind != "value":
        return None
    if left.name == "size" and (comparison, right.value) in _SAYS_EMPTY:
        left = left.args[0]
    elif (comparison, right.value) != ("==", []):
        return None
    return left if (left.kind, left.name) == ("macro", "filter") else None
