"""What a fact is, and how one is asked for. webhook/resources/ declares each kind of them.

A fact is plain JSON, because decision logs store it. It is redacted, shared between requests and
never changed. A key is absent when the source did not give it, or when an older release wrote the
record; rules then see the field as unavailable.
"""

from collections.abc import Container, Mapping
from typing import Generic, Self, TypeAlias, TypedDict, TypeVar, cast

Fact: TypeAlias = Mapping[str, object]


class Resource(TypedDict):
    """Any fact that has an id."""

    id: str


FactT = TypeVar("FactT", bound=Fact)
ResourceT = TypeVar("ResourceT", bound=Resource)
_Answer_co = TypeVar("_Answer_co", bound=Fact, covariant=True)


class Lookup(str, Generic[_Answer_co]):
    """A kind of lookup, typed by its answer. As text, it is the name that decision logs give it."""

    noun: str  # what a message calls the thing
    collection: str  # the list of an inventory that answers it, and its name in a Test's `outage`
    asks_if_taken: bool  # it checks that the name or id of a new thing is free

    def __new__(cls, name: str, noun: str, collection: str, asks_if_taken: bool = False) -> Self:
        kind = super().__new__(cls, name)
        kind.noun, kind.collection, kind.asks_if_taken = noun, collection, asks_if_taken
        return kind

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str, bool]]:
        return type(self), (str(self), self.noun, self.collection, self.asks_if_taken)


Kind: TypeAlias = Lookup[Fact]  # a lookup of any kind


def without(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy that lacks these optional keys."""
    return cast("ResourceT", {key: value for key, value in fact.items() if key not in keys})


def only(fact: ResourceT, keys: Container[str]) -> ResourceT:
    """A copy with the id and, of the other keys, only these."""
    return without(fact, [key for key in fact if key != "id" and key not in keys])
