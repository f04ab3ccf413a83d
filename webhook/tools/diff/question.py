"""A question about the calls of one operation: which rules must hold, and which must not."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import z3

from webhook.calls.catalog import BY_NAME, VARIABLES
from webhook.cel import Engine, Node
from webhook.cel.syntax import fingerprint
from webhook.cel.types import CelType
from webhook.model.facts import OF_SUBJECT, PLACE
from webhook.model.request import ResourceType
from webhook.model.variables import Struct, overlaps, walk
from webhook.policy import Rule
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.compiled_rule import ASK_SCHEMA, FAILED, PASSED
from webhook.policy.exemptions import Exemption
from webhook.policy.scope import Target
from webhook.services.nova.moves import Moved, Shelved
from webhook.tools.diff import schemas, variables
from webhook.tools.diff.encoder import Encoder
from webhook.tools.diff.excuses import Excuses, KnownChecks
from webhook.tools.diff.functions import equal
from webhook.tools.diff.logic import Formula, and_, literal, not_, or_
from webhook.tools.diff.space import Space
from webhook.tools.diff.values import Evaluated, Known, Ref, Symbol, Value, kind_of, term_of
from webhook.tools.diff.variables import Viewpoint
from webhook.variables.resource import STANDARD_RESOURCE_CLASSES

_FIELDS = dict(walk(VARIABLES))
_CHOICES = {path: field.values for path, field in _FIELDS.items() if field.values}
_YEAR_9000 = datetime.fromisoformat("9000-01-01T00:00:00Z")


class Guard(NamedTuple):
    """An enforced rule on one operation, with the Exceptions to it."""

    rule: Rule
    target: Target
    exceptions: Sequence[Exemption] = ()

    def condition(self, exception: Exemption) -> CompiledExpression:
        return exception.condition(self.target, self.rule.resource)

    @property
    def reads(self) -> set[str]:
        codes = self.rule.steps[self.target].code, *map(self.condition, self.exceptions)
        return {path for code in codes for path in code.needs}

    @property
    def meaning(self) -> str:
        """Equal for two guards that deny the same calls because they are written alike."""
        rule = self.rule
        lifted = sorted((fingerprint(self.condition(e).node), e.expires) for e in self.exceptions)
        code = fingerprint(rule.steps[self.target].code.node)
        return repr((code, rule.resource, rule.schema, lifted))


class Question:
    """It is about one way that a call can turn out: one server of a boot, on one host, and so on.

    A rule denies a call if it denies some such way, and allows it only if it allows each. So if no
    single way is denied by one rule and allowed by the others, then no call is.
    """

    def __init__(
        self,
        target: Target,
        resource: ResourceType | None,
        engine: Engine,
        now: datetime,
        *,
        for_example: bool,
        with_masks: bool = True,
    ) -> None:
        """`resource` is the kind of thing that the question is about, if it is about one."""
        self.operation, self._resource = BY_NAME[target], resource
        self._is_apart = variables.is_apart(self.operation, resource)
        self.space = Space(for_example=for_example, maps=variables.maps_in_body(self.operation))
        self._target, self._engine, self._earliest = target, engine, now
        encoder = partial(Encoder, self.space, engine, with_masks=with_masks)
        self._for_facts = encoder("facts", partial(self._field, "call"), with_masks=False)
        self._call, self._after, self._before = (
            encoder(view, partial(self._field, view)) for view in ("call", "after", "before")
        )
        # An Exception to a `resource` rule sees the call and the thing side by side.
        self._beside_after, self._beside_before = (
            encoder(f"call and {view}", partial(self._field_beside, view))
            for view in ("after", "before")
        )
        self._checks: KnownChecks = {}
        self._relations = dict(variables.relations(self.operation, engine, for_example=for_example))
        self._due: list[str] = []  # relations among the variables that have been read
        self._solver = z3.Solver()

    def assume(self, formula: Formula) -> None:
        self.space.facts.append(formula)

    def check(self, deadline: float, wishes: Sequence[Formula] = ()) -> Any:
        """z3's `sat`, `unsat` or `unknown`. The deadline is a value of `time.monotonic`."""
        self.settle(deadline)
        return self._solve(deadline, wishes)

    def is_impossible(self, deadline: float) -> bool:
        """Whether it is proved that no call meets what has been assumed."""
        # Most edits leave each loop over a list as it was, and the proof then needs none of its
        # items. It takes much longer to try every loop on every item.
        self.settle(0)
        halfway = (time.monotonic() + deadline) / 2
        return bool(self._solve(halfway) == z3.unsat or self.check(deadline) == z3.unsat)

    def _solve(self, deadline: float, wishes: Sequence[Formula] = ()) -> Any:
        self._solver.set(timeout=max(int((deadline - time.monotonic()) * 1000), 1))
        return self._solver.check(*wishes)

    def settle(self, deadline: float) -> None:
        """Give the solver all that follows from the formulas so far."""
        while True:
            while self._due:
                node = variables.lowered(self._due.pop(), self.operation, self._engine)
                self.assume(self._for_facts.truth(node, {})[0])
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
        if resource := guard.rule.resource:
            is_apart = self._is_apart or variables.is_apart(self.operation, resource)
            # A rule about another kind of thing may find none to judge.
            return (is_apart and resource != self._resource) or self._allows_thing(guard)
        exempts = (self._exempts(guard, each, self._call) for each in guard.exceptions)
        return or_(not_(self.objects(guard.rule)), *exempts)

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

    def _code(self, rule: Rule) -> Evaluated:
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

    def _allows_thing(self, guard: Guard) -> Formula:
        """The laws of policy/laws.py."""
        rule = guard.rule
        reads_place = _reads_place(rule.steps[self._target].code.needs)
        is_judged = and_(self._has_a_thing(), not reads_place or not_(self._ends_on_no_host()))
        is_exempt = self._is_exempt(guard, self._beside_after, self._ends_on_no_host)
        allows = or_(not_(is_judged), not_(self.objects(rule)), is_exempt)
        is_made = rule.resource in self.operation.variables.creates
        if is_made and not (self._is_apart and self.operation.changes):
            return allows
        is_new_to_it = or_(
            is_made and self.space.unknown("the thing is new", "bool"),
            reads_place and self._starts_on_no_host(),
            self._is_exempt(guard, self._beside_before, self._starts_on_no_host),
        )
        return or_(allows, and_(not_(is_new_to_it), self._is_excused(rule)))

    def _is_excused(self, rule: Rule) -> Formula:
        """Whether the thing broke the rule already, and law 2 lets the call pass."""
        over, when, require = rule.clauses.lowered(rule.scope, Target(self._target.service, ""))
        assert require
        code = self._before.result(rule.steps[self._target].code.node, {})
        broke_it = or_(code.error, self._has(code.value, FAILED))
        if self.operation.winds_down:
            return broke_it
        excuses = Excuses(
            self.operation,
            self._after,
            self._before,
            rule.steps[self._target].code.needs,
            self._checks,
        )
        return excuses.is_no_worse(over, rule.clauses.item, when, require, broke_it)

    def _has_a_thing(self) -> Formula:
        is_of_group = self.operation.name == "server-group-delete" and not self.space.for_example
        return not is_of_group or self.space.unknown("the group has members", "bool")

    def _starts_on_no_host(self) -> Formula:
        return self._before.truth(variables.on_no_host(self._engine), {})[0]

    def _ends_on_no_host(self) -> Formula:
        operation = self.operation
        if "server" in operation.variables.creates or issubclass(operation.effect, Moved):
            return issubclass(operation.effect, Shelved)
        # Nova is about to place a server that is being built.
        return and_(self._starts_on_no_host(), self.space.unknown("it is not placed", "bool"))

    def _is_exempt(
        self, guard: Guard, state: Encoder, is_on_no_host: Callable[[], Formula]
    ) -> Formula:
        """What an Exception for a place does for a server on no host is left unknown."""
        for_places = [
            each
            for each in guard.exceptions
            if _reads_place(path.removeprefix(OF_SUBJECT) for path in guard.condition(each).needs)
        ]
        anywhere, here = (
            or_(
                *(
                    self._exempts(guard, each, state)
                    for each in guard.exceptions
                    if (each in for_places) is kind
                )
            )
            for kind in (False, True)
        )
        if not for_places:
            return anywhere
        which = sorted((fingerprint(guard.condition(e).node), e.expires) for e in for_places)
        nowhere = self.space.unknown(f"{state is self._beside_after} exempt by {which}", "bool")
        is_hostless = is_on_no_host()
        return or_(anywhere, and_(is_hostless, nowhere), and_(not_(is_hostless), here))

    def _exempts(self, guard: Guard, exception: Exemption, state: Encoder) -> Formula:
        now = self._call.result(Node("input", "now", type="timestamp"), {}).value
        holds = state.truth(guard.condition(exception).node, {})[0]
        return and_(term_of(now) < literal(exception.expires), holds)

    def _field_beside(self, view: Viewpoint, ref: Ref) -> Value:
        if f"{ref.steps[0]}." != OF_SUBJECT:
            return self._field("call", ref)
        if isinstance(ref.type, Struct):
            return ref
        return self._field(view, replace(ref, steps=ref.steps[1:]))

    def _field(self, view: Viewpoint, ref: Ref) -> Value:
        if isinstance(ref.type, Struct) and not ref.keys:
            return ref  # each of its fields gets its own name when it is read
        if not ref.keys:
            is_example = self.space.for_example
            if self._is_apart and self._resource and view != "call":
                path = variables.apart_name(ref.name, self.operation, view, self._resource)
            else:
                path = variables.canonical(ref.name, self.operation, view, for_example=is_example)
            ref = replace(ref, steps=tuple(path.split(".")), type=_declared(ref))
        if ref.name == "standard_resource_classes":
            return Known(STANDARD_RESOURCE_CLASSES)
        self._due += self._relations.pop(ref.name, ())
        known = len(self.space.leaves)
        value = self.space.value(ref)
        if isinstance(value, Symbol) and len(self.space.leaves) > known:
            self._bound(ref, value)
        return value

    def _bound(self, ref: Ref, value: Symbol) -> None:
        if choices := _CHOICES.get(ref.name.replace(".*", "")):
            self.assume(or_(*(value.term == self.space.literal(choice) for choice in choices)))
        if value.type == "timestamp":
            self.assume(and_(value.term >= 0, value.term <= literal(_YEAR_9000)))
        if ref.name == "now":
            self.assume(value.term >= literal(self._earliest))
        if ref.steps[0] == "place":
            self._bound_place(ref, value)

    def _bound_place(self, ref: Ref, value: Symbol) -> None:
        path, operation = f"server.{ref.steps[1]}", self.operation
        if not (operation.variables.creates or variables.changes(operation, path)):
            before = self._before.result(Node("input", path, type="string"), {}).value
            self.assume(or_(self._starts_on_no_host(), equal(self.space, value, before)))
        elif self.space.for_example and (path == "server.host" or operation.name != "boot"):
            self.assume(value.term != self.space.literal(""))


def _reads_place(paths: Iterable[str]) -> bool:
    return any(overlaps(path, part) for path in paths for part in PLACE)


def _declared(ref: Ref) -> CelType:
    """Nodes that lowering makes itself, such as those of an Exception, have no type."""
    return _FIELDS[ref.name].type if ref.name in _FIELDS else ref.type
