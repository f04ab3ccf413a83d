"""An inventory in memory, as a source of facts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, overload

from webhook.compute import DEFAULT_REDACTION, Redaction, resources
from webhook.compute.resources.flavors import SIZES
from webhook.facts.inventory.entries import Contents, Entry, FlavorCopy
from webhook.facts.inventory.reader import Reader
from webhook.facts.inventory.root_volume import root_volume_id
from webhook.model import Caller, Diagnostic, Fact, Gap, Json, UserError
from webhook.model.resources import (
    Flavor,
    Kind,
    Resource,
    RootVolume,
    Server,
    Taken,
    VolumeType,
    only,
    without,
)

UNKNOWN_DEFAULT_TOKEN = "default_token is not one of the tokens"

_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid.")
_UNKNOWN_USE = Gap("unavailable", 503, "The inventory does not give every server's flavor.")
_UNKNOWN_NAMES = Gap("unavailable", 503, "The inventory does not give every flavor's name.")

_FLAVOR_KINDS = (Kind.FLAVOR, Kind.MOGAN_FLAVOR)


class Inventory:
    """Answers each lookup in constant time. `Inventory()` is an empty one."""

    def __init__(
        self,
        contents: Contents | None = None,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        is_sample: bool = False,
        warnings: Iterable[Diagnostic] = (),
    ) -> None:
        self.is_sample = is_sample
        self.warnings = tuple(warnings)  # about files that loaded but are incomplete
        self._contents = contents or Contents()
        self._redaction = redaction
        self._entries = dict(self._contents.entries)
        # Most clouds run on MySQL, where an id matches in any letter case.
        self._folded = {
            kind: {_fold(key): entry for key, entry in entries.items() if _fold(key) != key}
            for kind, entries in self._entries.items()
        }
        # A flavor whose name is unknown is under the key None.
        self._flavor_names: dict[Kind, dict[str | None, Flavor]] = {
            kind: {entry.fact.get("name"): entry.fact for entry in self._of(kind).values()}
            for kind in _FLAVOR_KINDS
        }
        # This holds None if some server's flavor is unknown.
        self._used_flavors = self._flavor_ids_of(self._of(Kind.SERVER).values())

    @property
    def tokens(self) -> Mapping[str, Caller]:
        return self._contents.tokens

    def identify(self, token: str | None) -> Caller | Gap:
        token = token or self._contents.default_token
        return self._contents.tokens.get(token, _BAD_TOKEN) if token else _NO_TOKEN

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind == Kind.VOLUME_TYPE:  # as in Nova, an id or else a name, spelled exactly
            named = (fact for fact in self.all(kind) if fact.get("name") == key)
            by_id: Entry[VolumeType] | None = self._of(kind).get(key)
            return by_id.fact if by_id else next(named, None)
        if kind in self._entries:
            entry = self._find(kind, key)
            return self._fact(entry) if entry and self._is_visible(kind, entry, caller) else None
        match kind:
            case Kind.FLAVOR_USE:
                in_use = key in self._used_flavors
                return (
                    {"in_use": in_use} if in_use or None not in self._used_flavors else _UNKNOWN_USE
                )
            case Kind.MOGAN_FLAVOR_USE:
                return {"in_use": key in self._used_flavors}
            case Kind.FLAVOR_NAME:
                return self._flavor_name(Kind.FLAVOR, key)
            case Kind.MOGAN_FLAVOR_NAME:
                return self._flavor_name(Kind.MOGAN_FLAVOR, key)
            case Kind.FLAVOR_ID:
                return {"id": key} if key in self._of(Kind.FLAVOR) else None
            case Kind.ROOT_VOLUME:
                return self._root_volume(key, caller)
        return None

    @overload
    def all(self, kind: Literal[Kind.FLAVOR, Kind.MOGAN_FLAVOR]) -> Iterable[Flavor]: ...
    @overload
    def all(self, kind: Literal[Kind.SERVER]) -> Iterable[Server]: ...
    @overload
    def all(self, kind: Kind) -> Iterable[Resource]: ...
    def all(self, kind: Kind) -> Iterable[Resource]:
        """Every fact of a kind, whoever may see it."""
        return map(self._fact, self._of(kind).values())

    def named(self, kind: Kind, name: str, caller: Caller) -> list[Resource]:
        """The flavors, images or servers of this name that the caller sees."""
        entries = self._by_name.get((kind, name), ())
        return [self._fact(entry) for entry in entries if self._is_visible(kind, entry, caller)]

    def volumes_of(self, server_id: str) -> list[str]:
        """The ids of the volumes that are attached to a server."""
        entry: Entry[Server] | None = self._of(Kind.SERVER).get(server_id)
        return list(entry.fact.get("volume_ids", ())) if entry else []

    def extended(self, data: Json) -> "Inventory":
        """A copy with more inventory data, which wins where an id is in both."""
        reader = Reader(self._redaction)
        errors = [f"{each.message}. {each.hint}".strip() for each in reader.errors(data)]
        contents = self._contents.merged(reader.contents)
        if contents.default_token and contents.default_token not in contents.tokens:
            errors.append(f"{UNKNOWN_DEFAULT_TOKEN}.")
        if errors:
            raise UserError(" ".join(errors))
        return Inventory(
            contents, self._redaction, is_sample=self.is_sample, warnings=self.warnings
        )

    @cached_property
    def _by_name(self) -> Mapping[tuple[Kind, str], list[Entry[Resource]]]:
        index = defaultdict(list)
        for kind, entries in self._entries.items():
            for entry in entries.values():
                index[kind, entry.fact.get("name", "")].append(entry)
        return index

    def _of(self, kind: Kind) -> Mapping[str, Entry[Any]]:
        return self._entries.get(kind, {})

    def _find(self, kind: Kind, key: str) -> Entry[Any] | None:
        if not (entries := self._entries.get(kind)):
            return None
        return entries.get(key) or entries.get(_fold(key)) or self._folded[kind].get(_fold(key))

    def _is_visible(self, kind: Kind, entry: Entry[Resource], caller: Caller) -> bool:
        """What the inventory does not restrict is visible. Nova applies its own rules later."""
        if "admin" in caller.roles:
            return True
        fact = entry.fact
        if kind in _FLAVOR_KINDS and not fact.get("is_public"):
            granted = self._contents.flavor_access.get(fact["id"])
            return granted is None or caller.project_id in granted
        if entry.owner in ("", caller.project_id):
            return True
        # Glance lets a member use an image whether or not the member has accepted it.
        is_shared = kind == Kind.IMAGE and fact.get("visibility") == "shared"
        return is_shared and caller.project_id in self._contents.image_members.get(fact["id"], ())

    def _flavor_name(self, kind: Kind, name: str) -> Taken | Gap | None:
        if name in self._flavor_names[kind]:
            return {"name": name}
        return _UNKNOWN_NAMES if None in self._flavor_names[kind] else None

    def _root_volume(self, server_id: str, caller: Caller) -> RootVolume | None:
        server: Entry[Server] | None = self._find(Kind.SERVER, server_id)
        if server is None or not self._is_visible(Kind.SERVER, server, caller):
            return None
        image = self._find(Kind.IMAGE, server.fact.get("image_id", ""))
        volume_id = root_volume_id(server, self._of(Kind.VOLUME), image)
        return {} if volume_id is None else {"volume_id": volume_id}

    def _flavor_ids_of(self, servers: Iterable[Entry[Server]]) -> set[str | None]:
        ids: set[str | None] = set()
        copies = {}  # many servers share one, and matching it to a listed flavor is slow
        for server in servers:
            if server.flavor_copy:
                copies[id(server.flavor_copy)] = server.flavor_copy
            elif "flavor" in server.unknown:
                ids.add(None)
            elif "flavor" in server.fact:
                ids.add(server.fact["flavor"]["id"])
        return ids | {(self._listed_flavor(copy) or copy.fact)["id"] for copy in copies.values()}

    def _listed_flavor(self, copy: FlavorCopy) -> Flavor | None:
        """The flavor that this is a copy of. Sizes must agree, because names can be reused."""
        shown = copy.fact
        if "name" not in shown:  # only an id
            return None
        by_id: Entry[Flavor] | None = self._of(Kind.FLAVOR).get(shown["id"])
        by_name = self._flavor_names[Kind.FLAVOR].get(shown["name"]) if shown["name"] else None
        listed = by_id.fact if by_id else by_name
        if listed and all(listed[s] == shown[s] for s in copy.stated_sizes if s in listed):
            return listed
        return None

    def _fact(self, entry: Entry[Any]) -> Resource:
        """An entry's fact. A server's copy of its flavor is completed from the listed flavor."""
        fact: Resource = entry.fact
        copy = entry.flavor_copy
        if copy is None or "name" not in copy.fact:
            return fact
        server: Server = entry.fact
        if listed := self._listed_flavor(copy):
            return server | {"flavor": _completed(copy, listed)}
        return server if copy.stated_sizes else without(server, ["flavor"])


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


def _fold(key: str) -> str:
    return key.rstrip(" ").lower()
