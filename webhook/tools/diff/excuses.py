"""Law 2 as a formula: whether a call makes a rule that a thing already breaks no worse.

This follows policy/worsening.py step by step. Where a step has no formula, the answer is an
unknown that is the same only for checks that are written alike, so no proof can rest on it.
"""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from webhook.cel import Node
from webhook.cel.syntax import fingerprint
from webhook.model.variables import ListOf, Struct
from webhook.policy.needs import needs_of
from webhook.policy.values_read import is_variable, map_entry
from webhook.policy.worsening import OPPOSITE, filter_that_is_empty
from webhook.services.operation import Operation
from webhook.tools.diff.encoder import Encoder, LocalValues
from webhook.tools.diff.functions import by_cases, contains, equal, is_nan, look_up
from webhook.tools.diff.logic import SORTS, Formula, Untranslatable, and_, implies, not_, or_
from webhook.tools.diff.values import (
    Evaluated,
    Known,
    Ref,
    Symbol,
    Value,
    boolean,
    identity,
    kind_of,
    term_of,
)
from webhook.tools.diff.variables import ONLY_REMOVE, changes


class _Test(NamedTuple):
    """One check of a rule, with the variables of the item that it is about, before and after."""

    node: Node
    wanted: bool  # the value that makes the rule pass
    old: LocalValues
    new: LocalValues
    is_condition: bool = False  # it says whether the rule applies, as `when` does

    @property
    def values(self) -> list[Value]:
        """Those of the variables that it reads."""
        names = sorted(self.node.free_locals())
        return [local[name] for local in (self.old, self.new) for name in names]

    def on(self, node: Node) -> "_Test":
        return self._replace(node=node)

    def about(self, name: str, pair: "_Pair") -> "_Test":
        return self._replace(old={**self.old, name: pair.old}, new={**self.new, name: pair.new})


class _Pair(NamedTuple):
    """An item of a list after the call, and the same item before it."""

    new: Value
    old: Value  # it means nothing unless `was_there`
    was_there: Formula
    is_listed_alike: Formula = True  # each `filter` that keeps it is no worse


_PairTest: TypeAlias = Callable[[_Pair], Formula]
# Whether each check is acceptable. The check is held too, so that z3 does not reuse its terms' ids.
KnownChecks: TypeAlias = dict[Hashable, tuple[Formula, _Test]]


class Excuses:
    def __init__(
        self,
        operation: Operation,
        after: Encoder,
        before: Encoder,
        reads: Sequence[str],
        known: KnownChecks,
    ) -> None:
        """`reads` holds the dotted paths that the rule reads. `known` is shared between rules."""
        self._known = known
        self._reads = sorted(reads)
        self._operation, self._after, self._before = operation, after, before
        self._space = after.space

    def is_no_worse(
        self, over: Node | None, item: str, when: Node, require: Node, broke_it: Formula
    ) -> Formula:
        """For a thing that breaks the rule with these clauses after the call.

        `broke_it` says whether it did before. That mostly follows from the checks themselves.
        """

        def passes(local: LocalValues) -> Formula:
            applies, is_skipped = self._after.truth(when, local)
            return or_(is_skipped, and_(applies, self._after.truth(require, local)[0]))

        def is_excused(test: _Test) -> Formula:
            return and_(
                self._is_acceptable(test._replace(node=when, wanted=False, is_condition=True)),
                self._is_acceptable(test),
            )

        whole = _Test(require, True, {}, {})
        if over is None:
            return is_excused(whole)

        def is_worse(pair: _Pair) -> Formula:
            test = whole.about(item, pair)
            excused = and_(pair.was_there, pair.is_listed_alike, is_excused(test))
            return not_(or_(passes(test.new), excused))

        clauses = Node("macro", "each", (over, when, require), item)
        otherwise = and_(broke_it, self._unknown(whole.on(clauses), "is no worse"))
        try:
            is_no_worse = self._of_list(whole.on(over), is_worse, otherwise)
            items = self._space.items(self._after.result(over, {}).value)
            has_failure = self._space.exists(items, lambda each: not_(passes({item: each})))
        except Untranslatable:
            return otherwise
        # An excused item failed before. But an error in `when` can break a rule with no such item.
        return and_(is_no_worse, or_(has_failure, broke_it))

    def _is_acceptable(self, test: _Test) -> Formula:
        """Whether a check passes after the call, or failed before it too and is no worse."""
        if self._is_untouched(test):
            return True
        key = self._name(test), *map(identity, test.values)
        if key not in self._known:
            passes = self._after.truth(test.node, test.new)[not test.wanted]
            self._known[key] = or_(passes, self._is_no_worse(test)), test
        return self._known[key][0]

    def _failed(self, test: _Test) -> Formula:
        """Whether a check failed before the call."""
        return not_(self._before.truth(test.node, test.old)[not test.wanted])

    def _is_untouched(self, test: _Test) -> bool:
        return all(test.old[name] is test.new[name] for name in test.node.free_locals()) and not (
            any(changes(self._operation, path) for path in needs_of(test.node))
        )

    def _is_no_worse(self, test: _Test) -> Formula:
        """For a check that fails after the call: whether it failed before, and as badly."""
        node = test.node
        try:
            match node.kind, node.name:
                case "operator", "!":
                    negated = test._replace(node=node.args[0], wanted=not test.wanted)
                    return self._is_no_worse(negated)
                case "operator", "&&" | "||":
                    return self._of_terms(test)
                case "operator", "?:":
                    return self._of_branch(test)
                case "macro", "all" | "exists":
                    needs_one = (node.name == "all") is not test.wanted
                    return self._of_items(test, node, test.wanted, needs_one=needs_one)
                case "operator", "in":
                    is_false_twice = and_(self._failed(test), not_(self._errs(test)))
                    is_same_item = self._reads_alike(test.on(node.args[0]))
                    return or_(and_(is_false_twice, is_same_item), self._is_same(test))
                case "operator", name if name in OPPOSITE:
                    return self._of_comparison(test)
        except Untranslatable:
            return self._may_be_no_worse(test)
        return self._is_same(test)

    def _is_same(self, test: _Test) -> Formula:
        is_on_status = test.is_condition and _is_on_status(test.node)
        is_same = or_(is_on_status and not_(self._errs(test)), self._reads_alike(test))
        return and_(self._failed(test), is_same)

    def _may_be_no_worse(self, test: _Test) -> Formula:
        return and_(self._failed(test), self._unknown(test, "is no worse"))

    def _of_terms(self, test: _Test) -> Formula:
        if (test.node.name == "||") is test.wanted and not _is_on_status(test.node):
            test = test._replace(is_condition=True)
        return and_(*(self._is_acceptable(test.on(term)) for term in test.node.args))

    def _of_branch(self, test: _Test) -> Formula:
        condition, *branches = test.node.args
        sides = self._after.truth(condition, test.new)
        taken = (
            and_(
                side,
                self._is_acceptable(_Test(condition, bool(index), test.old, test.new, True)),
                self._is_acceptable(test.on(branches[index])),
            )
            for index, side in enumerate(sides)
        )
        return or_(*taken, and_(not_(or_(*sides)), self._is_same(test)))

    def _of_items(self, test: _Test, macro: Node, wanted: bool, *, needs_one: bool) -> Formula:
        """For a macro whose body must have the wanted value for every item, or for just one."""
        over, body = macro.args

        def is_worse(pair: _Pair) -> Formula:
            inner = test._replace(node=body, wanted=wanted).about(macro.value, pair)
            fails = not_(self._after.truth(body, inner.new)[not wanted])
            excused = and_(pair.was_there, pair.is_listed_alike, self._is_acceptable(inner))
            return and_(fails, not needs_one or pair.was_there, not_(excused))

        is_no_worse = self._of_list(test.on(over), is_worse, self._may_be_no_worse(test))
        # An item that is no worse failed before. But a filter is an error if any one item is.
        follows = not needs_one and (macro is test.node or not_(self._errs(test)))
        return and_(is_no_worse, or_(follows, self._failed(test)))

    def _of_comparison(self, test: _Test) -> Formula:
        name = test.node.name if test.wanted else OPPOSITE[test.node.name]
        for must_be_empty, says in ((True, name), (False, OPPOSITE[name])):
            if found := filter_that_is_empty(says, *test.node.args):
                return self._of_items(test, found, not must_be_empty, needs_one=not must_be_empty)
        sides = [each for side in test.node.args for each in self._results(test.on(side))]
        is_same = self._is_same(test)
        moved = by_cases(self._space, partial(_moved, name, is_same), *(s.value for s in sides))
        cases = (case for side in sides for case in self._space.cases(side.value))
        has_nan = or_(*(and_(present, is_nan(self._space, value)) for present, value in cases))
        is_closer = _if(has_nan, self._unknown(test, "is no worse"), term_of(moved.value))
        return _if(
            or_(*(side.error for side in sides)),
            is_same,
            and_(self._failed(test), is_closer),
        )

    # Lists

    def _of_list(self, over: _Test, is_worse: _PairTest, if_error: Formula) -> Formula:
        """Whether no item of a list is worse. Raises Untranslatable."""
        return _if(self._errs(over), if_error, not_(self._has_item(over, is_worse)))

    def _has_item(self, over: _Test, wanted: _PairTest) -> Formula:
        node, space = over.node, self._space
        if (node.kind, node.name) == ("macro", "filter") and not self._is_untouched(over):

            def is_kept_and_wanted(pair: _Pair) -> Formula:
                test = _Test(node.args[1], False, over.old, over.new, True).about(node.value, pair)
                was_there = and_(pair.was_there, self._before.truth(test.node, test.old)[0])
                is_alike = and_(pair.is_listed_alike, self._is_acceptable(test))
                return and_(
                    self._after.truth(test.node, test.new)[0],
                    wanted(pair._replace(was_there=was_there, is_listed_alike=is_alike)),
                )

            return self._has_item(over.on(node.args[0]), is_kept_and_wanted)
        pair_of = self._pairing(over)
        items = space.items(self._after.result(node, over.new).value)
        return space.exists(items, lambda item: wanted(pair_of(item)))

    def _pairing(self, over: _Test) -> Callable[[Value], _Pair]:
        """How to find an item again in the list before the call. Raises Untranslatable."""
        node, space = over.node, self._space
        source = node.args[0] if node.name == "sorted" and node.kind == "call" else node
        only_removes = source.kind == "input" and self._operation.name in ONLY_REMOVE
        if self._is_untouched(over) or only_removes:
            return lambda item: _Pair(item, item, True)
        if source.kind != "input":
            raise Untranslatable
        earlier = self._before.result(source, {}).value
        if not _has_objects(source):
            return lambda item: _Pair(item, item, term_of(contains(space, item, earlier).value))
        if space.for_example:  # it is built by adding the item
            return lambda item: _Pair(item, item, False)

        def pair_of(item: Value) -> _Pair:
            assert isinstance(item, Ref)
            assert isinstance(earlier, Ref)
            index = space.unknown(f"earlier index of {item.name}", "int", item.keys)
            was_there, old = space.item(earlier, index)
            return _Pair(item, old, was_there)

        return pair_of

    # The values that a check reads, as in policy/values_read.py

    def _reads_alike(self, test: _Test) -> Formula:
        return and_(*self._each_read_alike(test))

    def _each_read_alike(self, test: _Test) -> Iterator[Formula]:
        node = test.node
        if self._is_untouched(test):
            return
        if is_variable(node) and node.type in SORTS:
            old, new = self._results(test)
            yield equal(self._space, old.value, new.value)
        elif (entry := map_entry(node)) and (is_same := self._is_same_entry(test, *entry)):
            yield from is_same
        elif entry or is_variable(node) or node.kind == "macro" or node.name == "sorted":
            yield self._unknown(test._replace(wanted=True, is_condition=False), "reads alike")
        else:
            for argument in node.args:
                yield from self._each_read_alike(test.on(argument))

    def _is_same_entry(self, test: _Test, owner: Node, key: Node | str) -> tuple[Formula, ...]:
        """What must hold for a map to have the same entry. Empty if the key is not plain."""
        if isinstance(key, str):
            key = Node("value", value=key, type="string")
        names = self._results(test.on(key))
        if any(name.error is not False or not _is_text(name.value) for name in names):
            return ()
        old, new = (
            look_up(self._space, mapping.value, name.value)
            for mapping, name in zip(self._results(test.on(owner)), names, strict=True)
        )
        has_same_value = and_(not_(old.error), equal(self._space, old.value, new.value))
        return self._reads_alike(test.on(key)), _if(new.error, old.error, has_same_value)

    def _results(self, test: _Test) -> tuple[Evaluated, Evaluated]:
        return self._before.result(test.node, test.old), self._after.result(test.node, test.new)

    def _errs(self, test: _Test) -> Formula:
        return or_(*(result.error for result in self._results(test)))

    def _name(self, test: _Test) -> str:
        """Equal for two checks that the law treats alike, apart from their items."""
        # Objects are compared by each field that any check of the rule reads.
        has_objects = any(_has_objects(p) or isinstance(p.type, Struct) for p in test.node.walk())
        fields = [path for path in self._reads if has_objects and path.count(".") > 1]
        return f"{fingerprint(test.node)} {test.wanted} {test.is_condition} {fields}"

    def _unknown(self, test: _Test, question: str) -> Formula:
        name, *terms = self._after.named(f"{self._name(test)} {question}", test.values)
        # An example does not count on an excuse that the solver cannot follow.
        return not self._space.for_example and self._space.unknown(name, "bool", terms)


def _if(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return and_(implies(condition, then), or_(condition, otherwise))


def _moved(name: str, is_same: Formula, *values: Value) -> Evaluated:
    """Whether each side of a comparison stayed or moved toward passing, if they are numbers.

    `values` holds the left side before and after the call, then the right side.
    """
    kinds = {kind_of(value) for value in values}
    if "uint" in kinds:
        raise Untranslatable
    if not kinds <= {"int", "double"}:
        return Evaluated(boolean(is_same))
    left_was, left, right_was, right = map(term_of, values)
    down, up = (
        and_(toward(left, left_was), toward(right_was, right))
        for toward in (operator.le, operator.ge)
    )
    if name == "==":
        return Evaluated(
            boolean(_if(left_was > right_was, and_(left > right, down), and_(left <= right, up)))
        )
    return Evaluated(boolean({"!": and_(down, up), "<": down, ">": up}[name[0]]))


def _is_on_status(node: Node) -> bool:
    return needs_of(node) == ("server.status",) and not node.free_locals()


def _has_objects(node: Node) -> bool:
    return isinstance(node.type, ListOf) and isinstance(node.type.item, Struct)


def _is_text(value: Value) -> bool:
    return isinstance(value, Known | Symbol) and kind_of(value) == "string"
