"""An inventory's flavors by name, and how they relate to the copies that servers hold."""

from collections.abc import Mapping
from functools import cached_property

from webhook import resources
from webhook.facts.inventory import groupings
from webhook.facts.inventory.entries import Entry, FlavorCopy
from webhook.facts.inventory.index import FLAVOR_KINDS, Index, not_given
from webhook.model import Gap
from webhook.model.resources import Flavor, FlavorUse, Kind, Server, Taken, only, without
from webhook.resources.flavors import SIZES


class Flavors:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._completed: dict[str, Flavor | None] = {}  # by the digest of a FlavorCopy

    def named(self, kind: Kind, name: str) -> Taken | Gap | None:
        if flavor := self._flavor_names[kind].get(name):
            return {"name": name, "id": flavor["id"]} if kind == Kind.FLAVOR else {"name": name}
        return not_given("every flavor's name") if None in self._flavor_names[kind] else None

    def use(self, kind: Kind, flavor_id: str) -> FlavorUse | Gap:
        in_use = flavor_id in self._used_flavors
        if kind == Kind.FLAVOR and not in_use and None in self._used_flavors:
            return not_given("every server's flavor")
        return {"in_use": in_use}

    def of_server(self, server: Entry[Server]) -> Flavor | None:
        """A server's copy of its flavor, completed from the listed flavor."""
        copy = server.flavor_copy
        if copy is None or "name" not in copy.fact:
            return server.fact.get("flavor")
        if copy.digest not in self._completed:
            listed = self._listed_flavor(copy)
            alone = copy.fact if copy.stated_sizes else None
            self._completed[copy.digest] = _completed(copy, listed) if listed else alone
        return self._completed[copy.digest]

    def in_full(self, server: Entry[Server]) -> Flavor | None:
        """As `of_server`, but a flavor that is given only by id is replaced by the listed one."""
        flavor = self.of_server(server)
        if flavor and "name" not in flavor:
            listed: Entry[Flavor] | None = self._index.of(Kind.FLAVOR).get(flavor["id"])
            return listed.fact if listed else flavor
        return flavor

    @cached_property
    def _flavor_names(self) -> Mapping[Kind, Mapping[str | None, Flavor]]:
        """A flavor whose name is unknown is under the key None."""
        return {
            kind: {entry.fact.get("name"): entry.fact for entry in self._index.of(kind).values()}
            for kind in FLAVOR_KINDS
        }

    @cached_property
    def _used_flavors(self) -> set[str | None]:
        """Their ids, and None if some server's flavor is unknown."""
        ids: set[str | None] = set()
        servers = self._index.of(Kind.SERVER)
        examples = (
            servers.last(groupings.flavor, key) for key in servers.keys_of(groupings.flavor)
        )
        for server in filter(None, examples):
            if copy := server.flavor_copy:
                ids.add((self._listed_flavor(copy) or copy.fact)["id"])
            elif "flavor" in server.unknown:
                ids.add(None)
            elif "flavor" in server.fact:
                ids.add(server.fact["flavor"]["id"])
        return ids

    def _listed_flavor(self, copy: FlavorCopy) -> Flavor | None:
        """The flavor that this is a copy of. Sizes must agree, because names can be reused."""
        shown = copy.fact
        if "name" not in shown:  # only an id
            return None
        by_id: Entry[Flavor] | None = self._index.of(Kind.FLAVOR).get(shown["id"])
        by_name = self._flavor_names[Kind.FLAVOR].get(shown["name"]) if shown["name"] else None
        listed = by_id.fact if by_id else by_name
        if listed and all(listed[s] == shown[s] for s in copy.stated_sizes if s in listed):
            return listed
        return None


def _completed(copy: FlavorCopy, listed: Flavor) -> Flavor:
    shown = copy.fact
    stated = only(shown, copy.stated_sizes)
    if not copy.states_specs:
        flavor = stated | listed
    else:  # the copy has the extra specs that the server was built with
        inherited = only(listed, ("name", "is_public", "disabled", *SIZES))
        flavor = without(shown, SIZES) | stated | inherited
        if len(copy.stated_sizes) < len(SIZES) and "extra_specs" in shown:
            flavor.pop("resources", None)  # it was computed from fewer sizes
            flavor = resources.with_extra_specs(flavor, shown["extra_specs"])
    if resources.is_marked_by_key(listed) or resources.is_marked_by_key(shown):
        flavor["local_disks"] = False
    return flavor
