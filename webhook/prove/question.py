"""A question about the calls of one operation: which rules must hold, and which must not."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import z3

from webhook.cel import Engine, Node
from webhook.cel.syntax import fingerprint, operator
from webhook.cel.types import CelType
from webhook.compute.catalog import BY_NAME, VARIABLES
from webhook.compute.variables.resource import STANDARD_RESOURCE_CLASSES
from webhook.model.variables import walk
from webhook.policy import Rule
from webhook.policy.compiled_rule import ASK_SCHEMA, FAILED, PASSED
from webhook.policy.exemptions import Exemption
from webhook.policy.scope import Target
from webhook.prove import schemas, variables
from webhook.prove.encoder import Encoder
from webhook.prove.functions import equal
from webhook.prove.logic import Formula, Untranslatable, and_, implies, literal, not_, or_
from webhook.prove.space import Space
from webhook.prove.unchanged import Unchanged
from webhook.prove.values import Known, Ref, Result, Scalar, Value, kind_of, term_of
from webhook.prove.variables import View

_FIELDS = dict(walk(VARIABLES))
_CHOICES = {path: field.values for path, field in _FIELDS.items() if field.values}
_YEAR_9000 = datetime.fromisoformat("9000-01-01T00:00:00Z")


class Guard(NamedTuple):
    """An enforced rule on one operation, with the Exceptions to it."""

    rule: Rule
    target: Target
    exceptions: Sequence[Exemption] = ()

    @property
    def reads(self) -> set[str]:
        conditions = (each.condition(self.target, None) for each in self.exceptions)
        return {
            path for code in (self.rule.steps[self.target].code, *conditions) for path in code.needs
        }

    @property
    def meaning(self) -> str:
        """Equal for two guards that deny the same calls because they are written alike."""
        rule, target = self.rule, self.target
        lifted = sorted(
            (fingerprint(e.condition(target, None).node), e.expires) for e in self.exceptions
        )
        return repr((fingerprint(rule.steps[target].code.node), rule.resource, rule.schema, lifted))


class Question:
    def __init__(self, target: Target, engine: Engine, now: datetime, *, for_example: bool) -> None:
        self.operation = BY_NAME[target]
        self.space = Space(for_example=for_example, maps=variables.maps_in_body(self.operation))
        self._target, self._engine, self._earliest = target, engine, now
        self._call, after, before = (
            Encoder(self.space, engine, view, partial(self._field, view))
            for view in ("call", "after", "before")
        )
        self._after, self._unchanged = after, Unchanged(self.operation, after, before)
        self._relations = dict(variables.relations(self.operation, engine, for_example=for_example))
        self._due: list[str] = []  # relations among the variables that have been read
        self._solver = z3.Solver()

    def assume(self, formula: Formula) -> None:
        self.space.facts.append(formula)

    def check(self, deadline: float, wishes: Sequence[Formula] = ()) -> Any:
        """z3's `sat`, `unsat` or `unknown`. The deadline is a value of `time.monotonic`."""
        self.settle(deadline)
        self._solver.set(timeout=max(int((deadline - time.monotonic()) * 1000), 1))
        return self._solver.check(*wishes)

    def settle(self, deadline: float) -> None:
        """Give the solver all that follows from the formulas so far."""
        while True:
            while self._due:
                node = variables.lowered(self._due.pop(), self.operation, self._engine)
                self.assume(self._call.truth(node, {})[0])
            self.space.settle(deadline)
            if not self._due:
                break
        self._solver.add(and_(*self.space.facts))
        self.space.facts.clear()

    def model(self) -> Any:
        return self._solver.model()

    def conflict(self) -> list[Formula]:
        """After `unsat`: some wishes that cannot all be met."""
        return list(self._solver.unsat_core())

    def allows(self, guard: Guard) -> Formula:
        rule = guard.rule
        objects = self.objects(rule)
        if rule.resource and not self.operation.variables.creates:
            objects = self._objects_to_change(rule, objects)
        return or_(not_(objects), *map(self._exempts, guard.exceptions))

    def objects(self, rule: Rule) -> Formula:
        """Whether a rule fails or errs."""
        code = self._code(rule)
        objects = or_(code.error, self._has(code.value, FAILED))
        if rule.schema is None:
            return objects
        return or_(objects, and_(self._has(code.value, ASK_SCHEMA), not_(self._fits(rule))))

    def passes(self, rule: Rule) -> Formula:
        """Whether a rule, or one item of it, is judged and holds."""
        code = self._code(rule)
        judged = self._has(code.value, PASSED if rule.schema is None else ASK_SCHEMA)
        return and_(not_(code.error), judged, rule.schema is None or self._fits(rule))

    def _code(self, rule: Rule) -> Result:
        encoder = self._after if rule.resource else self._call
        return encoder.result(rule.steps[self._target].code.node, {})

    def _fits(self, rule: Rule) -> Formula:
        return schemas.fits(
            self._call, rule.schema, self.space.value(Ref(("request", "body"), "dyn"))
        )

    def _has(self, code: Value, wanted: int) -> Formula:
        def test(each: Value) -> Formula:
            return equal(self.space, each, Known(wanted))

        return or_(
            *(
                and_(
                    present,
                    self.space.exists(self.space.items(v), test)
                    if kind_of(v) == "list"
                    else test(v),
                )
                for present, v in self.space.cases(code)
            )
        )

    def _objects_to_change(self, rule: Rule, objects: Formula) -> Formula:
        """A check that reads the same values as before the call is let be."""
        node = rule.steps[self._target].code.node
        over, when, require = rule.clauses.lowered(rule.scope, Target(self._target.service, ""))
        assert require
        to_all = and_(objects, not_(self._unchanged.of(node, {})))
        if over is None:
            return to_all

        def is_new_failure(item: Value) -> Formula:
            local = {rule.clauses.item: item}
            fails = and_(self._after.truth(when, local)[0], self._after.truth(require, local)[1])
            check = operator("&&", when, require)
            return fails is not False and and_(
                fails, not_(self._unchanged.of_item(over, check, local))
            )

        try:
            cases = self.space.cases(self._after.result(over, {}).value)
        except Untranslatable:
            return and_(objects, self.space.unknown(f"{fingerprint(node)} is changed", "bool"))
        lists = [case for case in cases if kind_of(case.value) in ("list", "map")]
        to_one = (and_(c, self.space.exists(self.space.items(v), is_new_failure)) for c, v in lists)
        error = self._code(rule).error
        return or_(and_(error, to_all), and_(not_(error), objects, or_(*to_one)))

    def _exempts(self, exception: Exemption) -> Formula:
        now = self._call.result(Node("input", "now", type="timestamp"), {}).value
        holds = self._call.truth(exception.condition(self._target, None).node, {})[0]
        return and_(term_of(now) < literal(exception.expires), holds)

    def _field(self, view: View, ref: Ref) -> Value:
        if not ref.keys:
            is_example = self.space.for_example
            path = variables.canonical(ref.name, self.operation, view, for_example=is_example)
            ref = replace(ref, steps=tuple(path.split(".")), type=_declared(ref))
        if ref.name == "standard_resource_classes":
            return Known(STANDARD_RESOURCE_CLASSES)
        self._due += self._relations.pop(ref.name, ())
        known = len(self.space.leaves)
        value = self.space.value(ref)
        if isinstance(value, Scalar) and len(self.space.leaves) > known:
            self._bound(ref, value)
        return value

    def _bound(self, ref: Ref, value: Scalar) -> None:
        if choices := _CHOICES.get(ref.name.replace(".*", "")):
            self.assume(or_(*(value.term == self.space.literal(choice) for choice in choices)))
        if value.type == "timestamp":
            self.assume(and_(value.term >= 0, value.term <= literal(_YEAR_9000)))
        if ref.name == "now":
            self.assume(value.term >= literal(self._earliest))
        if ref.steps[0] == "each_server":
            first = self.space.value(replace(ref, steps=("new_server", *ref.steps[1:])))
            self._due += self._relations.pop(f"new_server.{ref.steps[1]}", ())
            count = self._field("call", Ref(("boot", "count"), "int"))
            self.assume(implies(term_of(count) == 1, equal(self.space, value, first)))


def _declared(ref: Ref) -> CelType:
    """Nodes that lowering makes itself, such as those of an Exception, have no type."""
    return _FIELDS[ref.name].type if ref.name in _FIELDS else ref.type
