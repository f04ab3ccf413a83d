"""The lookups of one request: each is made once, and its answer is kept for the log."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, TypeAlias, TypeVar

from webhook.model import Caller, Fact, Gap, Source
from webhook.model.gap import NotFound
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.masks import is_masked
from webhook.model.resources import FactT, Kind, Lookup
from webhook.resources.flavor import FLAVOR
from webhook.resources.image import ANY_IMAGE, IMAGE, Image
from webhook.variables.declare import View

_T = TypeVar("_T")
_U = TypeVar("_U")
_Answer: TypeAlias = Callable[[str, Callable[[], FactT]], FactT]


class GapError(Exception):
    """A variable cannot be worked out, for the reason in `gap`.

    `likely` holds the objects that it will probably turn out to be. Gathering evaluates them and
    drops the results, so that a live cloud gets their lookups in the same round trip.
    """

    def __init__(self, gap: Gap, likely: Sequence[View] = ()) -> None:
        self.gap, self.likely = gap, likely


class FieldUnknown(Exception):
    """A fact lacks the key that a variable is made from. An argument says why."""


def known(value: _T | None, why: str = "") -> _T:
    """For `known(fact.get(key))`: an absent key makes the variable unavailable, never a default."""
    if value is None:
        raise FieldUnknown(why)
    return value


def masked(what: str, field: str = "") -> GapError:
    """The error for a variable that could only be worked out from the content of a secret."""
    message = f"A rule cannot check {what}, because it is masked as a secret."
    return GapError(Gap("refused", 400, message, field))


def together(steps: Sequence[Callable[[], _T]]) -> list[_T]:
    """Try every step before giving up, so that a live cloud gets their lookups in one round."""
    results, errors = [], []
    for step in steps:
        try:
            results.append(step())
        except GapError as error:
            errors.append(error)
    if errors:
        # Its traceback holds this frame. Left in the list, it would keep all that was gathered
        # alive until a garbage collection, which stops every thread.
        del errors[1:]
        raise errors.pop()
    return results


def both(first: Callable[[], _T], second: Callable[[], _U]) -> tuple[_T, _U]:
    """`together`, for two steps of different types."""
    steps: list[Callable[[], Any]] = [first, second]
    one, other = together(steps)
    return one, other


class Lookups:
    """`kinds` replaces some kinds of lookup with others, for a service that has its own flavors."""

    __slots__ = ("_caller", "_kinds", "_replaced", "_source", "answers")

    def __init__(self, caller: Caller | Gap, source: Source, kinds: Mapping[Kind, Kind]) -> None:
        self._caller, self._source, self._kinds = caller, source, kinds
        self._replaced: Mapping[Kind, _Answer[Any]] = {}
        self.answers: dict[str, Fact | Gap] = {}

    def caller(self) -> Caller:
        if isinstance(self._caller, Gap):
            raise GapError(self._caller)
        return self._caller

    def of_existing(self) -> "Lookups":
        """The same lookups, for what a server already has and the request does not name."""
        existing = _ExistingLookups(self._caller, self._source, {IMAGE: ANY_IMAGE})
        existing.answers, existing._replaced = self.answers, self._replaced
        return existing

    def replacing(self, kind: Lookup[FactT], answer: _Answer[FactT]) -> "Lookups":
        """The same lookups in a cloud where the facts of one kind are different.

        `answer` takes a key and a function that gives the fact as it is, and returns the fact as
        it would be. Only the real facts are kept for the log, so a replay replaces them again.
        """
        changed, earlier = copy(self), self._replaced.get(kind)

        def chained(key: str, look: Callable[[], FactT]) -> FactT:
            return answer(key, partial(earlier, key, look) if earlier else look)

        changed._replaced = {**self._replaced, kind: chained}
        return changed

    def get(self, kind: Lookup[FactT], key: str, field: str = "") -> FactT:
        """The fact, or GapError. `field` is the place in the body that names the key, if any."""
        if is_masked(key):
            raise masked(field or f"the {kind.noun}", field)
        if self._replaced and (answer := self._replaced.get(kind)):
            fact: FactT = answer(key, partial(self._look, kind, key, field))
            return fact
        return self._look(kind, key, field)

    def _look(self, kind: Lookup[FactT], key: str, field: str) -> FactT:
        asked = self._kinds.get(kind, kind)
        name = "/".join((asked, key))
        answer: Any = self.answers.get(name)
        if answer is None:
            caller = self.caller()
            answer = self._source.look(asked, key, caller) if key else None
            if answer is None:
                answer = _not_found(kind, key, field)
            self.answers[name] = answer
        if isinstance(answer, Gap):
            answer = self._instead(kind, key, answer)
        fact: FactT = answer  # a source answers each kind with the type that it declares
        return fact

    def _instead(self, kind: Kind, key: str, gap: Gap) -> Fact:
        raise GapError(gap)


class _ExistingLookups(Lookups):
    """What is not found here is no mistake of the caller's."""

    __slots__ = ()

    def _instead(self, kind: Kind, key: str, gap: Gap) -> Fact:
        if not isinstance(gap, NotFound):
            raise GapError(gap)
        if kind is IMAGE:
            deleted: Image = {"present": True, "id": key, "status": "deleted"}
            return deleted
        shown = key[:MAX_VALUE_CHARS]
        raise GapError(Gap("unavailable", 503, f"The {kind.noun} {shown} is not known."))


def _not_found(kind: Kind, key: str, field: str) -> Gap:
    """As in Nova, an unknown id is a 404 in the path and a 400 in the body."""
    shown = key[:MAX_VALUE_CHARS] or "with an empty id"
    message = f"There is no {kind.noun} {shown}, or this project cannot see it."
    if kind is FLAVOR and field:
        message += " Name a flavor by its id."
    return Gap("missing", 400 if field else 404, message, field)
