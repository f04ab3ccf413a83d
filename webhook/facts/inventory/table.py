"""The entries of one kind, by id and by what else they are searched by."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from webhook.facts.inventory.entries import Entry
from webhook.facts.inventory.groupings import Grouping
from webhook.facts.inventory.packed import Packed, PackedGroups


class EntryTable(Mapping[str, Entry[Any]]):
    """Entries laid over those of another table, which is shared and not copied."""

    def __init__(self, own: Mapping[str, Entry[Any]], below: "EntryTable | None" = None) -> None:
        self._own, self._below = own, below
        self._all = own if below is None else ChainMap(own, below)  # type: ignore[arg-type]
        self._hides = below is not None and any(key in below for key in own)
        self._groups: dict[Grouping, Mapping[str, Sequence[str]]] = {}

    def __getitem__(self, key: str) -> Entry[Any]:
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

    def where(self, grouping: Grouping, key: str) -> list[Entry[Any]]:
        return [self[each] for each in self.ids(grouping, key)]

    def last(self, grouping: Grouping, key: str) -> Entry[Any] | None:
        return self[ids[-1]] if (ids := self.ids(grouping, key)) else None

    def keys_of(self, grouping: Grouping) -> set[str]:
        """They may include some that no entry has any more."""
        older = () if self._below is None else self._below.keys_of(grouping)
        return {*older, *self._grouped(grouping)}

    def packed(self, groupings: Iterable[Grouping]) -> "EntryTable":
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
