"""The unknowns of one question, and what must hold of them."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any, NamedTuple, TypeAlias

import z3

from webhook.cel.types import CelType, list_of, map_of
from webhook.model.variables import ListOf, MapOf
from webhook.tools.diff.logic import SORTS, Formula, Term, Untranslatable, and_, implies, or_, plain
from webhook.tools.diff.texts import Texts
from webhook.tools.diff.values import (
    Either,
    Entries,
    Known,
    Member,
    Members,
    Ref,
    Spread,
    Symbol,
    Value,
    kind_of,
    term_of,
)

JSON_KINDS: tuple[CelType, ...] = (
    "string", "int", "bool", map_of("dyn"), list_of("dyn"), "double", "null",
)  # fmt: skip
EXAMPLE_ITEMS = 4  # in a list that an example's rules go over
EXAMPLE_SECRET = "https://user:example-secret@example.org"  # it is masked for its shape
_FREE_TEXT = (
    "name", "hostname", "key_name", "tags", "security_groups", "volume_type",
    "metadata", "extra_specs", "properties", "set",
)  # fmt: skip
_MAX_NESTING = 2  # of witnesses that are made while testing other witnesses

ModelReader: TypeAlias = Callable[[Term, str], Any]  # a term of some kind, to its value in a model


class Leaf(NamedTuple):
    """One unknown about the request."""

    ref: Ref
    aspect: str  # "value"; a list's or map's "size"; whether a key is "present"; or a JSON "kind"
    kind: str
    term: Term


class Application(NamedTuple):
    """A call of a function that has no formula, such as lowerAscii."""

    function: Callable[..., Any]  # on plain values; it raises EvaluationError
    arguments: Sequence[Symbol]
    result: Symbol
    error: Formula


@dataclass
class _Search:
    """`exists` over a list or map. It is true of `witness` if it is true of any index."""

    test: Callable[[Term], Formula]
    found: Formula
    tried: set[int] = field(default_factory=set)


class Space:
    """For a proof, a list has any length. For an example it is short, so that it can be built."""

    def __init__(self, *, for_example: bool, maps: Collection[str] = ()) -> None:
        """`maps` holds the dotted paths of JSON values that are sure to be maps."""
        self._maps = maps
        self.for_example = for_example
        self.texts = Texts()
        self.facts: list[Formula] = []
        self.leaves: dict[int, Leaf] = {}
        self.applications: dict[int, Application] = {}
        self._indexes: dict[str, dict[int, tuple[Term, int]]] = defaultdict(dict)
        self._searches: dict[str, list[_Search]] = defaultdict(list)
        self._spare: dict[str, Term] = {}
        self._terms: dict[object, Term] = {}
        self._kinds: dict[int, list[Member]] = {}
        self._nesting, self._numbers = 0, count()

    def term(self, value: Value) -> Term:
        is_text = isinstance(value, Known) and isinstance(value.value, str)
        return (
            self.texts.literal(value.value)
            if isinstance(value, Known) and is_text
            else term_of(value)
        )

    def literal(self, value: Any) -> Term:
        return self.term(Known(value))

    def key_text(self, step: str | Term) -> str:
        """A field's name or a known key, else `*`."""
        return step if isinstance(step, str) else self.texts.known(step) or "*"

    def reader(self, model: Any) -> ModelReader:
        read_text = self.texts.reader(model)
        return lambda term, kind: read_text(term) if kind == "string" else plain(model, term, kind)

    def unknown(self, name: str, kind: str, arguments: Sequence[Term] = ()) -> Term:
        """The same name and arguments give the same term."""
        terms = [z3.BoolVal(each) if isinstance(each, bool) else each for each in arguments]
        key = name, kind, *(each.get_id() for each in terms)
        if key not in self._terms:
            function = z3.Function(name, *(each.sort() for each in terms), SORTS[kind]())
            self._terms[key] = function(*terms)
        return self._terms[key]

    def fresh(self, kind: str) -> Term:
        return self.unknown(self.fresh_name(), kind)

    def fresh_name(self) -> str:
        return f"fresh {next(self._numbers)}"

    def leaf(self, ref: Ref, aspect: str, kind: str) -> Term:
        term = self.unknown(f"{ref.name} {aspect} {kind}", kind, ref.keys)
        if term.get_id() not in self.leaves:
            self.leaves[term.get_id()] = Leaf(ref, aspect, kind, term)
            if aspect == "kind":
                self.facts += [term >= 0, term < len(JSON_KINDS)]
            elif kind == "int":  # declared numbers are all amounts
                is_amount = aspect == "size" or (
                    ref.is_input and ref.steps[:2] != ("request", "body")
                )
                self.facts += [term >= (0 if is_amount else -(2**63)), term < 2**63]
        return term

    def value(self, ref: Ref) -> Value:
        """A reference to a scalar becomes its term."""
        if isinstance(ref.type, str) and ref.type in SORTS:
            term = self.leaf(ref, "value", ref.type)
            return Symbol(ref.type, term, _is_free_text(ref) and self._is_masked(term))
        if ref.type == "dyn" and ".".join(map(self.key_text, ref.steps)) in self._maps:
            return replace(ref, type=map_of("dyn"))
        return Known(None) if ref.type == "null" else ref

    def cases(self, value: Value) -> list[Member]:
        """The value once for each kind that it can have."""
        if isinstance(value, Either):
            return [
                Member(and_(outer, inner), each)
                for outer, part in value.cases
                for inner, each in self.cases(part)
            ]
        if kind_of(value) != "dyn":
            return [Member(True, value)]
        if not (isinstance(value, Ref) and value.is_input):  # it need not be JSON
            raise Untranslatable
        which = self.leaf(value, "kind", "int")
        if which.get_id() not in self._kinds:
            typed = (self.value(replace(value, type=kind)) for kind in JSON_KINDS)
            self._kinds[which.get_id()] = [Member(which == n, each) for n, each in enumerate(typed)]
        return self._kinds[which.get_id()]

    # Lists and maps

    def item(self, ref: Ref, key: Term) -> Member:
        """What a list has at an index, or a map under a key."""
        kind = ref.type
        assert isinstance(kind, ListOf | MapOf)
        self.note_index(ref, key)
        held = replace(
            ref, steps=(*ref.steps, key), type=kind.item if isinstance(kind, ListOf) else kind.value
        )
        if isinstance(kind, ListOf):
            return Member(and_(key >= 0, key < self.leaf(ref, "size", "int")), self.value(held))
        return Member(self.leaf(held, "present", "bool"), self.value(held))

    def items(self, value: Value) -> Members:
        """A list's items, or a map's keys."""
        match value:
            case Members():
                return value
            case Known(list(held)):
                return Members([Member(True, Known(each)) for each in held])
            case Known(dict(held)) | Entries(held):
                return Members([Member(True, Known(key)) for key in held], is_ordered=False)
            case Ref(type=MapOf()):
                spread = Spread(value, lambda key: self._key(value, key))
                return Members([spread], is_ordered=False)
            case Ref(type=ListOf()) if self.for_example:
                self.facts.append(self.leaf(value, "size", "int") <= EXAMPLE_ITEMS)
                return Members([self.item(value, z3.IntVal(n)) for n in range(EXAMPLE_ITEMS)])
            case Ref(type=ListOf()):
                return Members([Spread(value, lambda index: self.item(value, index))])
        raise Untranslatable

    def size(self, value: Value) -> Term:
        if isinstance(value, Ref) and isinstance(value.type, ListOf):
            return self.leaf(value, "size", "int")
        items = self.items(value)
        if all(isinstance(part, Member) for part in items.parts):
            return z3.Sum([z3.If(part[0], 1, 0) for part in items.parts] or [z3.IntVal(0)])
        size = self.leaf(value, "size", "int") if isinstance(value, Ref) else self.fresh("int")
        self.facts += [size >= 0, (size > 0) == self.exists(items, lambda _: True)]
        return size

    def exists(self, items: Members, test: Callable[[Value], Formula]) -> Formula:
        def holds(item: Member) -> Formula:
            return item.present is not False and and_(item.present, test(item.value))

        def of_spread(spread: Spread) -> Formula:
            return self._search(spread.over, lambda index: holds(spread.at(index)))

        return or_(*(holds(p) if isinstance(p, Member) else of_spread(p) for p in items.parts))

    def note_index(self, ref: Ref, index: Term) -> None:
        self._indexes[_domain(ref)].setdefault(index.get_id(), (index, self._nesting))

    def settle(self, deadline: float) -> None:
        """Try each search on every index that the formulas mention, while there is time.

        This says less than "for all indexes", so it can only let a false example through.
        """
        while time.monotonic() < deadline and (
            pending := [
                (search, index, nesting)
                for domain, searches in self._searches.items()
                for search in searches
                for key, (index, nesting) in self._indexes[domain].items()
                if key not in search.tried and nesting < _MAX_NESTING
            ]
        ):
            for search, index, nesting in takewhile(lambda _: time.monotonic() < deadline, pending):
                search.tried.add(index.get_id())
                self._nesting = nesting + 1
                self.facts.append(implies(search.test(index), search.found))
        self._nesting = 0
        self.facts += self.texts.new_facts()

    def _is_masked(self, text: Term) -> Formula:
        if self.for_example:
            return text == self.literal(EXAMPLE_SECRET)
        return self.unknown("is masked", "bool", [text])

    def _key(self, ref: Ref, key: Term) -> Member:
        return Member(self.item(ref, key).present, Symbol("string", key))

    def _search(self, ref: Ref, test: Callable[[Term], Formula]) -> Formula:
        domain = _domain(ref)
        witness = self._spare.pop(domain, None)
        if witness is None:
            witness = self.fresh("int" if isinstance(ref.type, ListOf) else "string")
        found = test(witness)
        if found is False:  # as for the errors of most macros
            self._spare[domain] = witness
        else:
            self._searches[domain].append(_Search(test, found, {witness.get_id()}))
        return found


def _is_free_text(ref: Ref) -> bool:
    """Whether a value can hold a secret. An id, a status, a role or a zone cannot."""
    names = [step for step in ref.steps if isinstance(step, str)]
    is_free = not ref.is_input or "body" in names or names[-1] in _FREE_TEXT
    return ref.type == "string" and is_free


def _domain(ref: Ref) -> str:
    return f"{ref.name} {kind_of(ref)}"
