"""Steer the solver toward an ordinary call, and teach it the functions that it lacks."""

import re
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import z3

from webhook.calls import EVERYTHING, gather, read
from webhook.cel import EvaluationError
from webhook.model import Json
from webhook.model.variables import MapOf
from webhook.services.operation import Operation
from webhook.tools.diff import patterns
from webhook.tools.diff.examples.calls import build
from webhook.tools.diff.logic import Formula, Untranslatable, and_, implies, not_, or_
from webhook.tools.diff.question import Question
from webhook.tools.diff.space import EXAMPLE_SECRET, JSON_KINDS, Application, Leaf, ModelReader
from webhook.tools.diff.values import Known, Ref, kind_of

_USUAL = {"string": "example", "int": 1, "double": 1.0, "bool": False}
_TEXTS = ("example", "Example", " example", "", "1", "10.0.0.1")
_MAX_AMOUNT = 2**31 - 1  # as in Nova's schemas
_READABLE = "^[!-~]([ -~]*[!-~])?$|^$"
_MISSING, _ERROR = object(), object()


class Wishes:
    """Each wish has a rank. When some conflict, the lowest is given up."""

    def __init__(self, question: Question, now: datetime) -> None:
        self._question, self._now = question, now
        self._ordinary = _ordinary_values(question.operation)
        self._wishes: dict[int, tuple[float, Formula]] = {}
        self._seen: set[int] = set()

    def grant(self, deadline: float) -> Any:
        """Solve, keeping as many wishes as possible."""
        self._add_new(deadline)
        while time.monotonic() < deadline:
            halfway = (time.monotonic() + deadline) / 2
            answer = self._question.check(halfway, [wish for _, wish in self._wishes.values()])
            if answer == z3.unknown and self._wishes:  # any example is better than none
                self._wishes.clear()
                continue
            if answer != z3.unsat:
                return answer
            conflict = [wish.get_id() for wish in self._question.conflict()]
            if not conflict:
                break
            del self._wishes[min(conflict, key=lambda key: self._wishes[key][0])]
        return z3.unknown

    def learn(self, read: ModelReader) -> bool:
        """Rule out what is wrong or unreadable in a model. False if nothing is."""
        space, lessons = self._question.space, []
        for each in space.applications.values():
            arguments = [read(argument.term, argument.type) for argument in each.arguments]
            said = _ERROR if read(each.error, "bool") else read(each.result.term, each.result.type)
            if said != _true_value(each, arguments):
                lessons.append(self._lesson(each, arguments))
        for term, spelling in space.texts.spellings.values():
            if not re.search(_READABLE, read(term, "string")):
                lessons.append(z3.InRe(spelling, patterns.searched(_READABLE)))
        self._question.assume(and_(*lessons))
        return bool(lessons)

    def exclude(self, model: Any) -> None:
        """Ask for another model."""
        terms = [leaf.term for leaf in self._question.space.leaves.values() if leaf.ref.is_input]
        self._question.assume(or_(*(term != model.eval(term, True) for term in terms)))

    def _add_new(self, deadline: float) -> None:
        space = self._question.space
        self._question.settle(deadline)
        for leaf in list(
            space.leaves.values()
        ):  # keys that a call has anyway must be reckoned with
            owner = self._ordinary_at(leaf.ref.steps[:-1])
            for key in owner if leaf.aspect == "present" and isinstance(owner, dict) else ():
                space.item(Ref(leaf.ref.steps[:-1], MapOf(leaf.ref.type)), space.literal(key))  # type: ignore[arg-type]
        self._question.settle(deadline)
        for key, leaf in space.leaves.items():
            if key not in self._seen and leaf.ref.is_input:
                self._seen.add(key)
                for rank, wish in self._of_leaf(leaf):
                    self._wish(rank, wish)
        for key, application in space.applications.items():
            if key not in self._seen:
                self._seen.add(key)
                self._try_samples(application)

    def _wish(self, rank: float, formula: Formula) -> None:
        name = self._question.space.fresh("bool")
        self._question.assume(implies(name, formula))
        self._wishes[name.get_id()] = rank, name

    def _of_leaf(self, leaf: Leaf) -> Iterator[tuple[float, Formula]]:
        term, usual = leaf.term, self._ordinary_at(leaf.ref.steps)
        literal = self._question.space.literal
        # Rather change the thing than the caller, and the caller than the call's spelling.
        rank = {"caller": 1.2, "request": 1.4, "now": 1.6}.get(str(leaf.ref.steps[0]), 1.0)
        rank -= 0.1 * len(leaf.ref.keys) + 0.2 * (usual is _MISSING)
        if leaf.aspect == "present":
            owner = self._ordinary_at(leaf.ref.steps[:-1])
            keys = map(literal, owner if isinstance(owner, dict) else ())
            had = or_(*(leaf.ref.steps[-1] == key for key in keys))
            yield rank + 1, term == had
            yield 3, leaf.ref.steps[-1] != literal("")
            yield 0, or_(had, leaf.ref.steps[-1] == literal("example"))
        elif leaf.aspect == "kind":
            kinds = [kind_of(Ref((), kind)) for kind in JSON_KINDS]
            yield (
                rank + 1,
                term == kinds.index("string" if usual is _MISSING else kind_of(Known(usual))),
            )
        elif leaf.aspect == "size":
            size = len(usual) if isinstance(usual, list | dict) else 0
            yield from ((2 + more / 10, term <= size + more) for more in (0, 1, 2, 10))
        elif leaf.kind == "timestamp":
            yield rank, term == literal(self._now)
            yield 3, term % 10**6 == 0
        else:
            is_usual = usual is not _MISSING and kind_of(Known(usual)) == leaf.kind
            usual = usual if is_usual else _USUAL[leaf.kind]
            yield rank, term == literal(usual)
            if leaf.kind == "string":
                yield rank + 0.5, or_(term == literal(usual), term == literal("other"))
                yield 3, or_(term == literal(usual), term != literal(""))
                yield 5, term != literal(EXAMPLE_SECRET)
            elif leaf.kind == "int" and not leaf.ref.name.endswith("bytes"):
                self._question.assume(term <= _MAX_AMOUNT)

    def _try_samples(self, application: Application) -> None:
        """Tell the solver some true values of a function, and wish that it uses one."""
        first, *rest = application.arguments
        space = self._question.space
        others = [space.texts.known(each.term) for each in rest if each.type == "string"]
        if len(others) != len(rest) or None in others:
            return
        hours = [self._now + timedelta(hours=25 * number) for number in range(24)]
        samples: Any = {"string": _TEXTS, "timestamp": hours}.get(first.type, ())
        for sample in samples:
            self._question.assume(self._lesson(application, [sample, *others]))
        is_sample = or_(*(first.term == space.literal(sample) for sample in samples))
        # Most text is as lowerAscii and trim would leave it.
        is_kept = first.type == application.result.type and first.term == application.result.term
        self._wish(4, or_(is_sample, is_kept))

    def _lesson(self, application: Application, arguments: list[Any]) -> Formula:
        """What a function really gives for these arguments."""
        literal, value = self._question.space.literal, _true_value(application, arguments)
        try:
            terms = zip(application.arguments, map(literal, arguments), strict=True)
            given = and_(*(each.term == term for each, term in terms))
            if value is _ERROR:
                return implies(given, application.error)
            gives = and_(application.result.term == literal(value), not_(application.error))
        except Untranslatable:
            return True
        return implies(given, gives)

    def _ordinary_at(self, steps: tuple[Any, ...]) -> Json:
        value = self._ordinary
        for step in steps:
            if isinstance(value, list):
                is_first = z3.is_int_value(step) and step.as_long() < len(value)
                value = value[step.as_long()] if is_first else _MISSING
            elif isinstance(value, dict):
                value = value.get(self._question.space.key_text(step), _MISSING)
            else:
                return _MISSING
        return value


@cache
def _ordinary_values(operation: Operation) -> Json:
    """The variables of a call that nothing was wanted of."""
    call, world = build(operation, {})
    assert call.caller
    return gather(read(call), call.caller, EVERYTHING, world).values


def _true_value(application: Application, arguments: list[Any]) -> Any:
    try:
        return application.function(*arguments)
    except EvaluationError:
        return _ERROR
