"""A lowered expression as a value that depends on the unknown request."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

from webhook.cel import Engine, EvaluationError, Node
from webhook.cel.regex import SEARCH
from webhook.cel.syntax import call, constant, fingerprint
from webhook.model.variables import Struct
from webhook.tools.diff import functions, masks
from webhook.tools.diff.functions import by_cases, truth
from webhook.tools.diff.logic import (
    SORTS,
    Formula,
    Term,
    Untranslatable,
    and_,
    is_negation,
    not_,
    or_,
)
from webhook.tools.diff.space import Application, Space
from webhook.tools.diff.values import (
    ERROR,
    Entries,
    Evaluated,
    Known,
    Member,
    Members,
    Ref,
    Spread,
    Symbol,
    TypeName,
    Value,
    boolean,
    identity,
    kind_of,
    merged,
)

LocalValues: TypeAlias = Mapping[str, Value]

_NEVER_ERR = ("lowerAscii", "upperAscii", "trim", "reverse", "replace", "string", "isIP", "isCIDR")


class Encoder:
    """`field` gives the value of a declared field, from the steps that lead to it and its type."""

    def __init__(
        self,
        space: Space,
        engine: Engine,
        name: str,
        field: Callable[[Ref], Value],
        *,
        with_masks: bool,
    ) -> None:
        self.with_masks = with_masks  # whether to read a masked value's content is an error
        self.space, self._engine, self._name, self._field = space, engine, name, field
        self._results: dict[Hashable, tuple[Evaluated, list[Value]]] = {}

    def result(self, node: Node, local: LocalValues) -> Evaluated:
        values = [local[name] for name in sorted(node.free_locals())]
        # Each macro that is translated adds a search for the solver, so none is translated twice.
        key = fingerprint(node), *map(identity, values)
        if key not in self._results:
            try:
                result = self._exact(node, local)
            except Untranslatable:
                result = self._opaque(node, values)
            self._results[key] = result, values  # z3 would give the id of a freed term to another
        return self._results[key][0]

    def truth(self, node: Node, local: LocalValues) -> tuple[Formula, Formula]:
        return truth(self.space, self.result(node, local))

    def named(self, name: str, values: Sequence[Value]) -> tuple[str | Term, ...]:
        """Steps for a Ref that is the same whenever this name and these values are."""
        terms: list[Term] = []
        for value in values:
            if isinstance(value, Symbol):
                name, terms = f"{name} {value.type}", [*terms, value.term]
            elif isinstance(value, Ref):
                name, terms = f"{name} {value.name} {kind_of(value)}", [*terms, *value.keys]
            else:
                name += f" {value.value!r}" if isinstance(value, Known) else self.space.fresh_name()
        return (name, *terms)

    def _opaque(self, node: Node, values: Sequence[Value]) -> Evaluated:
        ref = Ref(
            self.named(f"{self._name} {fingerprint(node)}", values), node.type, is_input=False
        )
        error = self.space.leaf(replace(ref, type="bool"), "error", "bool")
        return Evaluated(self.space.value(ref), error)

    def _exact(self, node: Node, local: LocalValues) -> Evaluated:
        args = node.args
        match node.kind, node.name:
            case "value", _:
                return Evaluated(Known(node.value))
            case "verbatim", name if node.value is None:
                return Evaluated(Known(TypeName(name)))
            case "verbatim", _:
                raise Untranslatable
            case "local", name:
                return Evaluated(local[name])
            case "input", path:
                return Evaluated(self._field(Ref(tuple(path.split(".")), node.type)))
            case "operator", "&&" | "||":
                return _logical(node.name, [self.truth(arg, local) for arg in args])
            case "operator", "?:":
                yes, no = self.truth(args[0], local)
                sides = zip((yes, no), args[1:], strict=True)
                cases = [(c, self.result(arg, local)) for c, arg in sides if c is not False]
                return merged([*cases, (_neither(yes, no), ERROR)])
        results = [self.result(arg, local) for arg in (args[:1] if node.kind == "macro" else args)]
        result = self._strict(node, local, [each.value for each in results])
        return Evaluated(result.value, or_(*(each.error for each in results), result.error))

    def _strict(self, node: Node, local: LocalValues, values: list[Value]) -> Evaluated:
        """For nodes that are an error if any of these values is."""
        if node.kind == "list":
            if all(isinstance(value, Known) for value in values):
                return Evaluated(
                    Known([value.value for value in values if isinstance(value, Known)])
                )
            return Evaluated(Members([Member(True, value) for value in values]))
        if node.kind == "map":
            keys = [k.value for k in values[::2] if isinstance(k, Known) and kind_of(k) == "string"]
            if len(set(keys)) * 2 != len(values):
                raise Untranslatable
            return Evaluated(Entries(dict(zip(keys, values[1::2], strict=True))))
        step: Callable[..., Evaluated] = partial(self._call, node)
        if node.kind == "macro":
            step = partial(self._macro, node, local)
        elif node.kind in ("select", "has"):
            step = partial(self._select, node)
        return by_cases(self.space, step, *values)

    def _select(self, node: Node, owner: Value) -> Evaluated:
        if isinstance(owner, Ref) and isinstance(owner.type, Struct):
            if node.kind == "has" or not owner.is_input or node.name not in owner.type.fields:
                raise Untranslatable
            kind = owner.type.fields[node.name].type
            return Evaluated(self._field(Ref((*owner.steps, node.name), kind)))
        if kind_of(owner) != "map":
            return ERROR
        found = functions.look_up(self.space, owner, Known(node.name))
        return found if node.kind == "select" else Evaluated(boolean(not_(found.error)))

    def _call(self, node: Node, *values: Value) -> Evaluated:
        plain = self._unguarded(node, values)
        return masks.guarded(self.space, node, values, plain) if self.with_masks else plain

    def _unguarded(self, node: Node, values: Sequence[Value]) -> Evaluated:
        known = [value.value for value in values if isinstance(value, Known)]
        if len(known) == len(values) and all(kind_of(value) in SORTS for value in values):
            return self._computed(node, known)
        try:
            return functions.apply(self.space, node.name, *values)
        except Untranslatable:
            if not (node.type in SORTS and all(kind_of(value) in SORTS for value in values)):
                raise
        return self._uninterpreted(
            node, [Symbol(kind_of(v), self.space.term(v)) for v in values], known
        )

    def _computed(self, node: Node, arguments: list[Any]) -> Evaluated:
        if node.name == "type":
            return functions.apply(self.space, "type", Known(arguments[0]))
        if node.type in ("uint", "bytes"):  # Python's values do not show these types
            raise Untranslatable
        try:
            return Evaluated(Known(_run(self._engine, node.kind, node.name, *arguments)))
        except EvaluationError:
            return ERROR

    def _uninterpreted(self, node: Node, arguments: list[Symbol], known: list[Any]) -> Evaluated:
        """All that is known is that equal arguments give equal results."""
        space, kind = self.space, str(node.type)
        name, terms = (
            f"{node.name} {[each.type for each in arguments]}",
            [a.term for a in arguments],
        )
        is_safe = node.name in _NEVER_ERR or (node.name == SEARCH and bool(known))
        error = not is_safe and space.unknown(f"{name} error", "bool", terms)
        result = Symbol(kind, space.unknown(name, kind, terms))
        function = partial(_run, self._engine, node.kind, node.name)
        space.applications[result.term.get_id()] = Application(function, arguments, result, error)
        return Evaluated(result, error)

    def _macro(self, node: Node, local: LocalValues, over: Value) -> Evaluated:
        if kind_of(over) not in ("list", "map"):
            return ERROR
        space, items = self.space, self.space.items(over)
        has_condition = node.name != "map" or len(node.args) == 3

        @cache
        def step(item: Value) -> tuple[Formula, Formula, Evaluated]:
            """Whether the condition is true, whether it is false, and what the item becomes."""
            inner = {**local, node.value: item}
            yes, no = self.truth(node.args[1], inner) if has_condition else (True, False)
            is_mapped = node.name == "map" and yes is not False
            return yes, no, self.result(node.args[-1], inner) if is_mapped else Evaluated(item)

        def errs(item: Value) -> Formula:
            yes, no, result = step(item)
            return or_(_neither(yes, no), and_(yes, result.error))

        def kept(item: Member) -> Member:
            yes, _, result = step(item.value)
            return Member(and_(item.present, yes), result.value)

        error = space.exists(items, errs)
        if node.name in ("all", "exists"):
            decided = space.exists(items, lambda item: step(item)[node.name == "all"])
            value = decided if node.name == "exists" else not_(decided)
            return Evaluated(boolean(value), and_(not_(decided), error))
        parts = [kept(p) if isinstance(p, Member) else _mapped(p, kept) for p in items.parts]
        result = Members(parts, items.is_ordered)
        if node.name == "exists_one":
            return Evaluated(boolean(space.size(result) == 1), error)
        return Evaluated(result, error)


def _mapped(spread: Spread, change: Callable[[Member], Member]) -> Spread:
    return Spread(spread.over, lambda index: change(spread.at(index)))


def _neither(yes: Formula, no: Formula) -> Formula:
    return False if is_negation(yes, no) else not_(or_(yes, no))


def _logical(name: str, operands: list[tuple[Formula, Formula]]) -> Evaluated:
    """`||` is true if any operand is, even if another is an error. Likewise `&&` and false."""
    decided = or_(*(no if name == "&&" else yes for yes, no in operands))
    error = and_(not_(decided), or_(*(_neither(yes, no) for yes, no in operands)))
    return Evaluated(boolean(not_(decided) if name == "&&" else decided), error)


@lru_cache(maxsize=4096, typed=True)
def _run(engine: Engine, kind: Any, name: str, *arguments: Any) -> Any:
    return engine.compile(Node(kind, name, tuple(map(_as_node, arguments))))({})


def _as_node(value: Any) -> Node:
    if isinstance(value, datetime):
        return call("timestamp", constant(value.isoformat()))
    if isinstance(value, timedelta):
        return call("duration", constant(f"{value // timedelta(microseconds=1)}us"))
    return constant(value)
