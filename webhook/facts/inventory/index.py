"""An inventory's entries, by kind and id."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from webhook.facts.inventory.entries import Contents, Entry
from webhook.model import Caller, Gap
from webhook.model.resources import Kind

FLAVOR_KINDS = (Kind.FLAVOR, Kind.MOGAN_FLAVOR)


class Index:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._entries = dict(contents.entries)
        # Most clouds run on MySQL, where an id matches in any letter case.
        self._folded = {
            kind: {_fold(key): entry for key, entry in entries.items() if _fold(key) != key}
            for kind, entries in self._entries.items()
        }

    def has_list(self, kind: Kind) -> bool:
        """Whether some file gives the list, even as an empty one."""
        return kind in self._entries

    def of(self, kind: Kind) -> Mapping[str, Entry[Any]]:
        return self._entries.get(kind, {})

    def find(self, kind: Kind, key: str) -> Entry[Any] | None:
        if not (entries := self._entries.get(kind)):
            return None
        return entries.get(key) or entries.get(_fold(key)) or self._folded[kind].get(_fold(key))

    def find_visible(self, kind: Kind, key: str, caller: Caller) -> Entry[Any] | None:
        entry = self.find(kind, key)
        return entry if entry and self.is_visible(kind, entry, caller) else None

    def named(self, kind: Kind, name: str) -> list[Entry[Any]]:
        return self._by_name[kind].get(name, []) if kind in self._entries else []

    def is_visible(self, kind: Kind, entry: Entry[Any], caller: Caller) -> bool:
        """What the inventory does not restrict is visible. Nova applies its own rules later."""
        if "admin" in caller.roles:
            return True
        fact = entry.fact
        if kind in FLAVOR_KINDS and not fact.get("is_public"):
            granted = self._contents.flavor_access.get(fact["id"])
            return granted is None or caller.project_id in granted
        if entry.owner in ("", caller.project_id) or entry.is_shared:
            return True
        if kind == Kind.NETWORK:
            return bool(fact.get("external"))
        if entry.links:  # the owner of a network sees every port on it
            network = self.find(Kind.NETWORK, entry.links.network_id)
            return bool(network and network.owner and network.owner == caller.project_id)
        # Glance lets a member use an image whether or not the member has accepted it.
        is_shared = kind == Kind.IMAGE and fact.get("visibility") == "shared"
        return is_shared and caller.project_id in self._contents.image_members.get(fact["id"], ())

    @cached_property
    def _by_name(self) -> Mapping[Kind, Mapping[str, list[Entry[Any]]]]:
        index: dict[Kind, dict[str, list[Entry[Any]]]] = {}
        for kind, entries in self._entries.items():
            index[kind] = defaultdict(list)
            for entry in entries.values():
                index[kind][entry.fact.get("name", "")].append(entry)
        return index


def not_given(what: str) -> Gap:
    return Gap("unavailable", 503, f"The inventory does not give {what}.")


def no_list(kind: Kind) -> Gap:
    return Gap("unavailable", 503, f"The inventory has no list of {kind.collection}.")


def _fold(key: str) -> str:
    return key.rstrip(" ").lower()
