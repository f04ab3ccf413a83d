"""The entries of one list of an inventory, by id and by what else they are searched by."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from webhook.model.resources import Resource, ResourceT
from webhook.resources.base.packed import Packed, PackedGroups

_Fact_co = TypeVar("_Fact_co", bound=Resource, covariant=True)
_Details_co = TypeVar("_Details_co", covariant=True)


class Entry(NamedTuple, Generic[_Fact_co, _Details_co]):
    fact: _Fact_co
    details: _Details_co  # what else the lookups of its kind need to know about it
    owner: str = ""  # if set, only this project and those granted access see the entry
    unknown: tuple[str, ...] = ()  # fields that the file does not give, and so the fact lacks


# Gives the keys that an entry can be searched by. It must be a module's function, to be pickled.
Grouping: TypeAlias = Callable[[Entry[Any, Any]], Iterable[str]]


class EntryTable(Mapping[str, Entry[ResourceT, Any]]):
    """Entries laid over those of another table, which is shared and not copied."""

    def __init__(
        self, own: Mapping[str, Entry[ResourceT, Any]], below: "EntryTable[ResourceT] | None" = None
    ) -> None:
        self._own, self._below = own, below
        self._all = own if below is None else ChainMap(own, below)  # type: ignore[arg-type]
        self._hides = below is not None and any(key in below for key in own)
        self._groups: dict[Grouping, Mapping[str, Sequence[str]]] = {}

    def __getitem__(self, key: str) -> Entry[ResourceT, Any]:
        return self._all[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def ids(self, grouping: Grouping, key: str) -> Sequence[str]:
        """Of the entries to which the grouping gives this key, in their order."""
        own = self._grouped(grouping).get(key, ())
        if self._below is None:
            return own
        older = self._below.ids(grouping, key)
        if self._hides:
            older = [each for each in older if each not in self._own]
        return [*older, *own] if own else older

    def where(self, grouping: Grouping, key: str) -> list[Entry[ResourceT, Any]]:
        return [self[each] for each in self.ids(grouping, key)]

    def last(self, grouping: Grouping, key: str) -> Entry[ResourceT, Any] | None:
        return self[ids[-1]] if (ids := self.ids(grouping, key)) else None

    def keys_of(self, grouping: Grouping) -> set[str]:
        """They may include some that no entry has any more."""
        older = () if self._below is None else self._below.keys_of(grouping)
        return {*older, *self._grouped(grouping)}

    def packed(self, groupings: Iterable[Grouping]) -> "EntryTable[ResourceT]":
        """The same in far less memory, and with these groupings worked out."""
        whole = EntryTable(dict(self))
        table = EntryTable(entries := Packed(whole._own))
        addresses = entries.addresses()
        for grouping in groupings:
            table._groups[grouping] = PackedGroups(whole._grouped(grouping), entries, addresses)
        return table

    def _grouped(self, grouping: Grouping) -> Mapping[str, Sequence[str]]:
        if grouping not in self._groups:
            groups = defaultdict(list)
            for id_, entry in self._own.items():
                for key in grouping(entry):
                    groups[key].append(id_)
            self._groups[grouping] = groups
        return self._groups[grouping]
