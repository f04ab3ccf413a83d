"""CEL's operators and functions, on values that each have one kind."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import z3

from webhook.cel import signatures
from webhook.cel.regex import SEARCH
from webhook.cel.types import CelType, list_of, map_of
from webhook.tools.diff import patterns
from webhook.tools.diff.logic import SORTS, Formula, Term, Untranslatable, and_, literal, not_, or_
from webhook.tools.diff.space import Space
from webhook.tools.diff.values import (
    ERROR,
    Entries,
    Evaluated,
    Known,
    Member,
    Members,
    Ref,
    Symbol,
    TypeName,
    Value,
    boolean,
    kind_of,
    merged,
    term_of,
)

_NUMBERS = {"int", "double"}
_TYPES: dict[str, CelType] = {"list": list_of("dyn"), "map": map_of("dyn")}
_SIGNATURES = signatures.OPERATORS | signatures.FUNCTIONS | signatures.METHODS | signatures.HELPERS
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_TESTS: dict[str, Callable[[Term, Term], Formula]] = {
    "startsWith": lambda text, part: z3.PrefixOf(part, text),
    "endsWith": lambda text, part: z3.SuffixOf(part, text),
    "contains": z3.Contains,
}
_LIMITS = {  # beyond which a result is an error
    "int": (-(2**63), 2**63 - 1),
    "duration": (-(2**63 // 1000), 2**63 // 1000),
    "timestamp": (-62135596800 * 10**6, 253402300800 * 10**6 - 1),
}


def by_cases(space: Space, function: Callable[..., Evaluated], *values: Value) -> Evaluated:
    """Apply a function to each combination of kinds that its arguments can have."""
    cases = []
    for combination in product(*map(space.cases, values)):
        condition = and_(*(item.present for item in combination))
        cases.append((condition, function(*(item.value for item in combination))))
    return merged(cases)


def truth(space: Space, result: Evaluated) -> tuple[Formula, Formula]:
    """Whether a condition is true, and whether it is false. Otherwise it is an error."""
    try:
        cases = [item for item in space.cases(result.value) if kind_of(item.value) == "bool"]
    except Untranslatable:
        cases = [Member(space.fresh("bool"), Symbol("bool", space.fresh("bool")))]
    is_fine = not_(result.error)
    return (
        and_(is_fine, or_(*(and_(case, term_of(value)) for case, value in cases))),
        and_(is_fine, or_(*(and_(case, not_(term_of(value))) for case, value in cases))),
    )


def equal(space: Space, left: Value, right: Value) -> Formula:
    return term_of(by_cases(space, partial(_equal, space), left, right).value)


def _equal(space: Space, left: Value, right: Value) -> Evaluated:
    kinds = {kind_of(left), kind_of(right)}
    if "object" in kinds:
        raise Untranslatable
    if len(kinds) > 1 and kinds != _NUMBERS:
        return Evaluated(Known(False))
    if kinds <= {"list", "map"}:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Known) and not one.value:
                return Evaluated(boolean(not_(space.exists(space.items(other), lambda _: True))))
        raise Untranslatable
    if isinstance(left, Known) and isinstance(right, Known):
        return Evaluated(Known(left.value == right.value))
    return Evaluated(boolean(space.term(left) == space.term(right)))


def look_up(space: Space, owner: Value, key: Value) -> Evaluated:
    """`owner[key]`, which is an error if there is no such key or index."""
    kinds = kind_of(owner), kind_of(key)
    if kinds[0] not in ("list", "map") or kinds == ("list", "string"):
        return ERROR
    if kinds not in (("list", "int"), ("map", "string")):
        raise Untranslatable
    if isinstance(owner, Ref):
        present, value = space.item(owner, space.term(key))
        return Evaluated(value, not_(present))
    cases = [
        (and_(present, equal(space, key, Known(name))), Evaluated(value))
        for name, (present, value) in _by_key(space, owner).items()
    ]
    return merged([*cases, (not_(or_(*(condition for condition, _ in cases))), ERROR)])


def _by_key(space: Space, owner: Value) -> dict[Any, Member]:
    if isinstance(owner, Entries):
        return {key: Member(True, value) for key, value in owner.values.items()}
    if isinstance(owner, Known) and isinstance(owner.value, dict):
        return {key: Member(True, Known(value)) for key, value in owner.value.items()}
    items = space.items(owner)
    certain = [part for part in items.parts if isinstance(part, Member) and part.present is True]
    if not items.is_ordered or len(certain) != len(items.parts):
        raise Untranslatable
    return dict(enumerate(certain))


def contains(space: Space, item: Value, owner: Value) -> Evaluated:
    if kind_of(owner) == "map":
        if kind_of(item) != "string":
            raise Untranslatable
        return Evaluated(boolean(not_(look_up(space, owner, item).error)))
    if kind_of(owner) != "list":
        return ERROR
    if kind_of(item) in ("list", "map") and not isinstance(owner, Known):
        raise Untranslatable  # now, since a search is also tried later
    return Evaluated(boolean(space.exists(space.items(owner), partial(equal, space, item))))


def result_kind(name: str, values: Sequence[Value]) -> CelType | None:
    """None if the function does not take these kinds."""
    if name not in _SIGNATURES or any(kind_of(value) == "object" for value in values):
        raise Untranslatable
    kinds: list[Any] = [_TYPES.get(kind_of(value), kind_of(value)) for value in values]
    return signatures.result_type(_SIGNATURES[name], kinds)


def is_nan(space: Space, value: Value) -> Formula:
    """A double that is computed, such as `double(text)`, can be NaN. The solver's reals cannot."""
    if not (isinstance(value, Symbol) and value.type == "double") or space.for_example:
        return False
    leaf = space.leaves.get(value.term.get_id())
    is_real = z3.is_to_real(value.term) or (leaf is not None and leaf.ref.is_input)
    return not is_real and space.unknown("is NaN", "bool", [value.term])


def apply(space: Space, name: str, *values: Value) -> Evaluated:
    """Raises Untranslatable."""
    result = _apply(space, name, values)
    has_nan = name in (*_ORDER, "==", "!=") and or_(*(is_nan(space, each) for each in values))
    if has_nan is False:
        return result
    # Engines differ on whether it is false or an error to put NaN in order.
    with_nan = Evaluated(Known(name == "!="), name in _ORDER and space.unknown("NaN errs", "bool"))
    return merged([(has_nan, with_nan), (not_(has_nan), result)])


def _apply(space: Space, name: str, values: Sequence[Value]) -> Evaluated:
    first, kind = values[0], kind_of(values[0])
    match name:
        case "==" | "!=":
            same = term_of(_equal(space, *values).value)
            return Evaluated(boolean(same if name == "==" else not_(same)))
        case "in":
            return contains(space, *values)
        case "[]":
            return look_up(space, *values)
        case "type" if kind in (*SORTS, "list", "map", "null", "object"):
            return Evaluated(
                Known(TypeName({"null": "null_type", "object": "map"}.get(kind, kind)))
            )
    result = result_kind(name, values)
    if result is None:
        return ERROR
    if name == "dyn" or (name == kind and kind in SORTS):  # a conversion to its own type
        return Evaluated(first)
    if kind in ("list", "map"):
        return _on_collection(space, name, values)
    return _on_scalars(space, name, str(result), values)


def _on_collection(space: Space, name: str, values: Sequence[Value]) -> Evaluated:
    if name == "size":
        return Evaluated(Symbol("int", space.size(values[0])))
    lists = [space.items(value) for value in values]
    parts = [part for each in lists for part in each.parts]
    if name == "+":
        return Evaluated(Members(parts, all(each.is_ordered for each in lists)))
    if name == "sorted":
        may_err = kind_of(values[0]) == "list" and not _holds_only(values[0], ("int", "string"))
        return Evaluated(
            Members(parts, is_ordered=False), may_err and _sort_error(space, values[0])
        )
    amounts = [p for p in parts if isinstance(p, Member) and isinstance(p.value, Known | Symbol)]
    if name == "sum" and len(amounts) == len(parts) and {kind_of(v) for _, v in amounts} == {"int"}:
        return _checked("int", z3.Sum([z3.If(present, term_of(v), 0) for present, v in amounts]))
    raise Untranslatable


def _holds_only(value: Value, kinds: Sequence[CelType]) -> bool:
    return isinstance(value, Ref) and value.type in [list_of(kind) for kind in kinds]


def _sort_error(space: Space, value: Value) -> Formula:
    if not isinstance(value, Ref):
        raise Untranslatable
    return space.unknown(f"{value.name} cannot be sorted", "bool", value.keys)


def _on_scalars(space: Space, name: str, result: str, values: Sequence[Value]) -> Evaluated:
    kinds, terms = [kind_of(value) for value in values], [space.term(value) for value in values]
    if kinds[0] == "string":
        return _on_text(space, name, values)
    left, right = terms[0], terms[-1]
    match name, kinds:
        case "!", _:
            return Evaluated(boolean(not_(left)))
        case "<" | "<=" | ">" | ">=", [kind, _] if kind != "bool":
            return Evaluated(boolean(_ORDER[name](left, right)))
        case "double", ["int"]:
            return Evaluated(Symbol("double", z3.ToReal(left)))
        case "+" | "-" | "*" | "/" | "%", _ if result in _LIMITS:
            return _arithmetic(name, result, terms)
    raise Untranslatable


def _on_text(space: Space, name: str, values: Sequence[Value]) -> Evaluated:
    def argument(index: int) -> Term:
        term = space.term(values[index])
        return space.texts.spelt(term) if kind_of(values[index]) == "string" else term

    def text(spelling: Term) -> Symbol:
        return Symbol("string", space.texts.with_spelling(spelling))

    match name, values[1:]:
        case "size", _:
            return Evaluated(Symbol("int", z3.Length(argument(0))))
        case "+", _:
            return Evaluated(text(z3.Concat(argument(0), argument(1))))
        case "indexOf", [_]:
            return Evaluated(Symbol("int", z3.IndexOf(argument(0), argument(1), 0)))
        case "substring", [_, *rest]:
            whole, start = argument(0), argument(1)
            end = argument(2) if rest else z3.Length(whole)
            is_within = and_(start >= 0, start <= end, end <= z3.Length(whole))
            return Evaluated(text(z3.SubString(whole, start, end - start)), not_(is_within))
        case _, [Known(pattern)] if name == SEARCH:
            searched = patterns.searched(pattern)
            return Evaluated(boolean(z3.InRe(argument(0), searched)))
    if test := (_TEXT_TESTS | _ORDER).get(name):
        return Evaluated(boolean(test(argument(0), argument(1))))
    raise Untranslatable


def _arithmetic(name: str, kind: str, terms: list[Term]) -> Evaluated:
    left, right = terms if terms[1:] else (literal(0), terms[0])
    if name in ("+", "-", "*"):
        exact = {"+": operator.add, "-": operator.sub, "*": operator.mul}[name]
        return _checked(kind, exact(left, right))
    quotient = z3.If(left >= 0, left / right, -(-left / right))  # CEL rounds toward zero
    value = quotient if name == "/" else left - quotient * right
    return Evaluated(Symbol(kind, value), or_(right == 0, _checked(kind, quotient).error))


def _checked(kind: str, term: Term) -> Evaluated:
    least, most = _LIMITS[kind]
    return Evaluated(Symbol(kind, term), or_(term < least, term > most))
