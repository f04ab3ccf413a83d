"""What a masked secret does to an operation on it. This follows cel/masking.py.

A rule may test a mask's presence and length. Any other look at it is an error, which denies.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from webhook.cel import Node
from webhook.model.masks import MARK
from webhook.tools.diff.functions import by_cases
from webhook.tools.diff.logic import Formula, and_, implies, not_, or_
from webhook.tools.diff.space import Space
from webhook.tools.diff.values import Evaluated, Known, Symbol, Value, boolean, kind_of, term_of

_KEEPS_MASKS = ("+", "dyn", "lowerAscii", "string", "trim", "upperAscii")
_MEASURES = ("size", "type")


def is_masked(value: Value) -> Formula:
    return isinstance(value, Symbol) and value.is_masked


def is_masked_number(space: Space, value: Value) -> Formula:
    """A number in a body becomes a text when it is masked."""
    if is_masked(value) is False or space.for_example:
        return False
    return and_(is_masked(value), space.unknown("was a number", "bool", [space.term(value)]))


def guarded(space: Space, node: Node, operands: Sequence[Value], plain: Evaluated) -> Evaluated:
    """The result of an operator or function, given what it is if no operand is masked."""
    value, refused = plain.value, or_(*map(is_masked, operands))
    if node.name in ("==", "!="):
        refused = _cannot_compare(space, *operands)
    elif node.name == "in" and isinstance(listed := operands[1], Known):
        constants = listed.value if kind_of(listed) in ("list", "map") else ()
        refused = or_(*(_cannot_compare(space, operands[0], Known(each)) for each in constants))
    elif node.name == "in" and kind_of(operands[1]) == "list":
        if plain.error is False:
            refused = and_(not_(term_of(value)), _cannot_search(space, *operands))
    elif node.name in (*_KEEPS_MASKS, *_MEASURES):
        if node.name in _KEEPS_MASKS and isinstance(value, Symbol):
            value = replace(value, is_masked=refused) if refused is not False else value
        untyped = (each for arg, each in zip(node.args, operands, strict=True) if arg.type == "dyn")
        refused = or_(*(is_masked_number(space, each) for each in untyped))
    return Evaluated(value, or_(plain.error, refused))


def _cannot_compare(space: Space, left: Value, right: Value) -> Formula:
    """A mask is known to differ from some texts, such as those of another length."""
    text, other = (right, left) if is_masked(left) is False else (left, right)
    if is_masked(text) is False or space.for_example:
        return False
    if kind_of(other) in ("int", "double"):
        return is_masked_number(space, text)
    if kind_of(other) != "string":
        return False
    terms = space.term(text), space.term(other)
    if isinstance(other, Known) and MARK not in other.value:
        space.facts.append(implies(is_masked(text), terms[0] != terms[1]))
        if not other.value:
            return False
    return and_(or_(is_masked(text), is_masked(other)), space.unknown("may equal", "bool", terms))


def _cannot_search(space: Space, wanted: Value, among: Value) -> Formula:
    def compared(*pair: Value) -> Evaluated:
        return Evaluated(boolean(_cannot_compare(space, *pair)))

    compare = partial(by_cases, space, compared, wanted)
    return space.exists(space.items(among), lambda item: term_of(compare(item).value))
