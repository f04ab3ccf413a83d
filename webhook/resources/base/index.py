"""What an inventory holds, as the lookups of each kind search it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from webhook.model import Gap
from webhook.model.resources import Kind, Lookup, ResourceT
from webhook.resources.base.entries import Entry, EntryTable, Grouping

_T = TypeVar("_T")

_EMPTY: EntryTable[Any] = EntryTable({})


class Index:
    """It is pickled between processes, so it holds data and no declarations."""

    def __init__(
        self,
        entries: Mapping[Kind, Mapping[str, Entry[Any, Any]]],
        sides: Mapping[str, Mapping[str, Any]],
        below: "Index | None" = None,
    ) -> None:
        """`entries` are laid over those `below`. `sides` has the other sections, by their keys."""
        self.sides = sides
        self._tables: dict[Kind, EntryTable[Any]] = dict(below._tables) if below else {}
        for kind, own in entries.items():
            self._tables[kind] = EntryTable(own, self._tables.get(kind))
        self._derived: dict[Callable[[Index], Any], Any] = {}

    def pack(self, kind: Kind, searched_by: Iterable[Grouping]) -> None:
        if kind in self._tables:
            self._tables[kind] = self._tables[kind].packed(searched_by)

    def derived(self, make: "Callable[[Index], _T]") -> _T:
        """`make(self)`, worked out once. `make` must be a module's function or class."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: _T = self._derived[make]
        return made

    def has_list(self, kind: Kind) -> bool:
        """Whether some file gives the list, even as an empty one."""
        return kind in self._tables

    def of(self, kind: Lookup[ResourceT]) -> EntryTable[ResourceT]:
        return self._tables.get(kind, _EMPTY)

    def find(self, kind: Lookup[ResourceT], key: str) -> Entry[ResourceT, Any] | None:
        table = self.of(kind)
        try:
            return table[key]
        except KeyError:
            folded = _folded(key)
            return table.get(folded) or table.last(folded_id, folded)

    def named(self, kind: Lookup[ResourceT], name: str) -> list[Entry[ResourceT, Any]]:
        return self.of(kind).where(_name, name)


def not_given(what: str) -> Gap:
    return Gap("unavailable", 503, f"The inventory does not give {what}.")


def no_list(kind: Kind) -> Gap:
    return Gap("unavailable", 503, f"The inventory has no list of {kind.collection}.")


def folded_id(entry: Entry[Any, Any]) -> Iterator[str]:
    if (folded := _folded(entry.fact["id"])) != entry.fact["id"]:
        yield folded


def _folded(key: str) -> str:
    """Most clouds run on MySQL, where an id matches in any letter case."""
    return key.rstrip(" ").lower()


def _name(entry: Entry[Any, Any]) -> Iterator[str]:
    yield entry.fact.get("name", "")
