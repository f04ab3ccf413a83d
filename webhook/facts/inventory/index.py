"""An inventory's entries, by kind and id."""

from typing import Any

from webhook.facts.inventory import groupings
from webhook.facts.inventory.entries import Contents, Entry
from webhook.facts.inventory.table import EntryTable
from webhook.model import Caller, Gap
from webhook.model.resources import Kind

FLAVOR_KINDS = (Kind.FLAVOR, Kind.MOGAN_FLAVOR)
_EMPTY = EntryTable({})


class Index:
    def __init__(self, contents: Contents, below: "Index | None" = None) -> None:
        """The entries of `contents` are laid over those `below`."""
        self._flavor_access, self._image_members = contents.flavor_access, contents.image_members
        self._shared_with = contents.shared_with
        self._tables: dict[Kind, EntryTable] = dict(below._tables) if below else {}
        for kind, entries in contents.entries.items():
            self._tables[kind] = EntryTable(entries, self._tables.get(kind))

    def pack(self) -> None:
        for kind, searched_by in groupings.OF_LONG_LISTS.items():
            if kind in self._tables:
                self._tables[kind] = self._tables[kind].packed(searched_by)

    def has_list(self, kind: Kind) -> bool:
        """Whether some file gives the list, even as an empty one."""
        return kind in self._tables

    def of(self, kind: Kind) -> EntryTable:
        return self._tables.get(kind, _EMPTY)

    def find(self, kind: Kind, key: str) -> Entry[Any] | None:
        table = self.of(kind)
        try:
            return table[key]
        except KeyError:
            folded = groupings.fold(key)
            return table.get(folded) or table.last(groupings.folded_id, folded)

    def find_visible(self, kind: Kind, key: str, caller: Caller) -> Entry[Any] | None:
        entry = self.find(kind, key)
        return entry if entry and self.is_visible(kind, entry, caller) else None

    def named(self, kind: Kind, name: str) -> list[Entry[Any]]:
        return self.of(kind).where(groupings.name, name)

    def shared_with(self, entry: Entry[Any]) -> frozenset[str]:
        """The projects that Neutron's RBAC policies share it with. "*" stands for all."""
        return self._shared_with.get(entry.fact["id"], frozenset())

    def is_visible(self, kind: Kind, entry: Entry[Any], caller: Caller) -> bool:
        """What the inventory does not restrict is visible. Nova applies its own rules later."""
        if "admin" in caller.roles:
            return True
        fact = entry.fact
        if kind in FLAVOR_KINDS and not fact.get("is_public"):
            granted = self._flavor_access.get(fact["id"])
            return granted is None or caller.project_id in granted
        if entry.owner in ("", caller.project_id) or entry.is_shared:
            return True
        if not self.shared_with(entry).isdisjoint(("*", caller.project_id)):
            return True
        if kind == Kind.NETWORK:
            return bool(fact.get("external"))
        if entry.links:  # the owner of a network sees every port on it
            network = self.find(Kind.NETWORK, entry.links.network_id)
            return bool(network and network.owner and network.owner == caller.project_id)
        # Glance lets a member use an image whether or not the member has accepted it.
        is_shared = kind == Kind.IMAGE and fact.get("visibility") == "shared"
        return is_shared and caller.project_id in self._image_members.get(fact["id"], ())


def not_given(what: str) -> Gap:
    return Gap("unavailable", 503, f"The inventory does not give {what}.")


def no_list(kind: Kind) -> Gap:
    return Gap("unavailable", 503, f"The inventory has no list of {kind.collection}.")
