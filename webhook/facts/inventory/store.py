"""An inventory in memory, as a source of facts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from webhook.compute import DEFAULT_REDACTION, Redaction, resources
from webhook.facts.inventory.entries import SIZES, Contents, Entry, FlavorCopy, without
from webhook.facts.inventory.reader import Reader
from webhook.facts.inventory.root_volume import root_volume_id
from webhook.model import Caller, Diagnostic, Fact, Gap, Json, UserError

UNKNOWN_DEFAULT_TOKEN = "default_token is not one of the tokens"

_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid.")
_UNKNOWN_USE = Gap("unavailable", 503, "The inventory does not give every server's flavor.")
_UNKNOWN_NAMES = Gap("unavailable", 503, "The inventory does not give every flavor's name.")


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
        self._flavor_names = {
            kind: {entry.fact.get("name"): entry.fact for entry in self._of(kind).values()}
            for kind in ("flavor", "mogan-flavor")
        }
        # This holds None if some server's flavor is unknown.
        self._used_flavors = self._flavor_ids_of(self._of("server").values())

    @property
    def tokens(self) -> Mapping[str, Caller]:
        return self._contents.tokens

    def identify(self, token: str | None) -> Caller | Gap:
        token = token or self._contents.default_token
        return self._contents.tokens.get(token, _BAD_TOKEN) if token else _NO_TOKEN

    def look(self, kind: str, key: str, caller: Caller) -> Fact | Gap | None:
        if kind == "volume-type":  # as in Nova, an id or else a name, spelled exactly
            named = (fact for fact in self.all(kind) if fact.get("name") == key)
            entry = self._of(kind).get(key)
            return entry.fact if entry else next(named, None)
        if kind in self._entries:
            entry = self._find(kind, key)
            return self._fact(entry) if entry and self._is_visible(kind, entry, caller) else None
        match kind:
            case "flavor-use":
                in_use = key in self._used_flavors
                return (
                    {"in_use": in_use} if in_use or None not in self._used_flavors else _UNKNOWN_USE
                )
            case "mogan-flavor-use":
                return {"in_use": key in self._used_flavors}
            case "flavor-name":
                return self._flavor_name("flavor", key)
            case "mogan-flavor-name":
                return self._flavor_name("mogan-flavor", key)
            case "flavor-id":
                return {"id": key} if key in self._of("flavor") else None
            case "mogan-flavor-id":
                return {"id": key} if key in self._of("mogan-flavor") else None
            case "root-volume":
                return self._root_volume(key, caller)
        return None

    def all(self, kind: str) -> Iterable[Fact]:
        """Every fact of a kind, whoever may see it."""
        return map(self._fact, self._of(kind).values())

    def named(self, kind: str, name: str, caller: Caller) -> list[Fact]:
        """The flavors, images or servers of this name that the caller sees."""
        entries = self._by_name.get((kind, name), ())
        return [self._fact(entry) for entry in entries if self._is_visible(kind, entry, caller)]

    def volumes_of(self, server_id: str) -> list[str]:
        """The ids of the volumes that are attached to a server."""
        entry = self._of("server").get(server_id)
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
    def _by_name(self) -> Mapping[tuple[str, str], list[Entry]]:
        index = defaultdict(list)
        for kind, entries in self._entries.items():
            for entry in entries.values():
                index[kind, entry.fact.get("name", "")].append(entry)
        return index

    def _of(self, kind: str) -> Mapping[str, Entry]:
        return self._entries.get(kind, {})

    def _find(self, kind: str, key: str) -> Entry | None:
        if not (entries := self._entries.get(kind)):
            return None
        return entries.get(key) or entries.get(_fold(key)) or self._folded[kind].get(_fold(key))

    def _is_visible(self, kind: str, entry: Entry, caller: Caller) -> bool:
        """What the inventory does not restrict is visible. Nova applies its own rules later."""
        if "admin" in caller.roles:
            return True
        fact = entry.fact
        if kind in ("flavor", "mogan-flavor") and not fact.get("is_public"):
            granted = self._contents.flavor_access.get(fact["id"])
            return granted is None or caller.project_id in granted
        if entry.owner in ("", caller.project_id):
            return True
        # Glance lets a member use an image whether or not the member has accepted it.
        is_shared = kind == "image" and fact["visibility"] == "shared"
        return is_shared and caller.project_id in self._contents.image_members.get(fact["id"], ())

    def _flavor_name(self, kind: str, name: str) -> Fact | Gap | None:
        if name in self._flavor_names[kind]:
            return {"name": name}
        return _UNKNOWN_NAMES if None in self._flavor_names[kind] else None

    def _root_volume(self, server_id: str, caller: Caller) -> Fact | None:
        server = self._find("server", server_id)
        if server is None or not self._is_visible("server", server, caller):
            return None
        image = self._find("image", server.fact.get("image_id", ""))
        volume_id = root_volume_id(server, self._of("volume"), image)
        return {} if volume_id is None else {"volume_id": volume_id}

    def _flavor_ids_of(self, servers: Iterable[Entry]) -> set[str | None]:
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

    def _listed_flavor(self, copy: FlavorCopy) -> Fact | None:
        """The flavor that this is a copy of. Sizes must agree, because names can be reused."""
        shown = copy.fact
        if "name" not in shown:  # only an id
            return None
        by_id = self._of("flavor").get(shown["id"])
        by_name = self._flavor_names["flavor"].get(shown["name"]) if shown["name"] else None
        listed = by_id.fact if by_id else by_name
        if listed and all(listed[s] == shown[s] for s in copy.stated_sizes if s in listed):
            return listed
        return None

    def _fact(self, entry: Entry) -> Fact:
        """An entry's fact. A server's copy of its flavor is completed from the listed flavor."""
        copy = entry.flavor_copy
        if copy is None or "name" not in copy.fact:
            return entry.fact
        if listed := self._listed_flavor(copy):
            return entry.fact | {"flavor": _completed(copy, listed)}
        return entry.fact if copy.stated_sizes else without(entry.fact, ["flavor"])


def _completed(copy: FlavorCopy, listed: Fact) -> Fact:
    shown = copy.fact
    stated = {size: shown[size] for size in copy.stated_sizes}
    if not copy.states_specs:
        flavor = stated | listed
    else:  # the copy has the extra specs that the server was built with
        inherited = ("id", "name", "is_public", "disabled", *SIZES)
        flavor = without(shown, SIZES) | stated | {k: listed[k] for k in inherited if k in listed}
        if len(stated) < len(SIZES) and "extra_specs" in shown:
            flavor.pop("resources", None)  # it was computed from fewer sizes
            flavor = resources.with_extra_specs(flavor, shown["extra_specs"])
    if resources.is_marked_by_key(listed) or resources.is_marked_by_key(shown):
        flavor["local_disks"] = False
    return flavor


def _fold(key: str) -> str:
    return key.rstrip(" ").lower()
