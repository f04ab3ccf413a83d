"""An inventory in memory, as a source of facts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from webhook.compute import DEFAULT_REDACTION, Redaction, resources
from webhook.facts.inventory.entries import SIZES, Contents, Entry, Reader
from webhook.model import Caller, Fact, Gap, Json, UserError

UNKNOWN_DEFAULT_TOKEN = "default_token is not one of the tokens"

_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid.")


class Inventory:
    """Answers each lookup in constant time. `Inventory()` is an empty one."""

    def __init__(
        self,
        contents: Contents | None = None,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        is_sample: bool = False,
    ) -> None:
        self.is_sample = is_sample
        self._contents = contents or Contents()
        self._redaction = redaction
        self._entries = dict(self._contents.entries)
        # On MySQL, as most clouds are, an id matches in any letter case.
        self._folded = {
            kind: {_fold(key): entry for key, entry in entries.items() if _fold(key) != key}
            for kind, entries in self._entries.items()
        }
        self._flavor_names = {
            kind: {entry.fact["name"]: entry.fact for entry in self._entries.get(kind, {}).values()}
            for kind in ("flavor", "mogan-flavor")
        }
        self._used_flavors = {
            (self._listed_flavor(entry) or entry.fact.get("flavor", {})).get("id", "")
            for entry in self._entries.get("server", {}).values()
        }

    @property
    def tokens(self) -> Mapping[str, Caller]:
        return self._contents.tokens

    def identify(self, token: str | None) -> Caller | Gap:
        token = token or self._contents.default_token
        return self._contents.tokens.get(token, _BAD_TOKEN) if token else _NO_TOKEN

    def look(self, kind: str, key: str, caller: Caller) -> Fact | None:
        if entries := self._entries.get(kind):
            entry = (
                entries.get(key) or entries.get(_fold(key)) or self._folded[kind].get(_fold(key))
            )
            return self._fact(kind, entry) if entry and self._shows(kind, entry, caller) else None
        flavors, _, question = kind.rpartition("-")
        if question == "use":
            return {"in_use": key in self._used_flavors}
        if question == "name":
            return {"name": key} if key in self._flavor_names[flavors] else None
        if question == "id":
            return {"id": key} if key in self._entries.get(flavors, ()) else None
        return None

    def all(self, kind: str) -> Iterable[Fact]:
        """Every fact of a kind, whoever may see it."""
        return (self._fact(kind, entry) for entry in self._entries.get(kind, {}).values())

    def named(self, kind: str, name: str, caller: Caller) -> list[Fact]:
        """The flavors, images or servers of this name that the caller sees."""
        entries = self._by_name.get((kind, name), ())
        return [self._fact(kind, entry) for entry in entries if self._shows(kind, entry, caller)]

    def volumes_of(self, server_id: str) -> list[str]:
        """The ids of the volumes that are attached to a server."""
        entry = self._entries.get("server", {}).get(server_id)
        return list(entry.volumes) if entry else []

    def extended(self, data: Json) -> "Inventory":
        """A copy with inventory-shaped data laid over it."""
        reader = Reader(self._redaction)
        problems = [f"{each.message}. {each.hint}".strip() for each in reader.problems(data)]
        contents = self._contents.under(reader.contents)
        if contents.default_token and contents.default_token not in contents.tokens:
            problems.append(f"{UNKNOWN_DEFAULT_TOKEN}.")
        if problems:
            raise UserError(" ".join(problems))
        return Inventory(contents, self._redaction, is_sample=self.is_sample)

    @cached_property
    def _by_name(self) -> Mapping[tuple[str, str], list[Entry]]:
        index = defaultdict(list)
        for kind, entries in self._entries.items():
            for entry in entries.values():
                index[kind, entry.fact.get("name", "")].append(entry)
        return index

    def _shows(self, kind: str, entry: Entry, caller: Caller) -> bool:
        """What the inventory does not restrict is shown: Nova applies its own rules afterwards."""
        if "admin" in caller.roles:
            return True
        if kind.endswith("flavor") and not entry.fact["is_public"]:
            granted = self._contents.access.get(entry.fact["id"])
            return granted is None or caller.project_id in granted
        return entry.owner in ("", caller.project_id)

    def _listed_flavor(self, server: Entry) -> Fact | None:
        """The flavor that a server has a copy of. A deleted one's name may have been reused."""
        shown = server.fact.get("flavor", {})
        if "name" not in shown:  # it is no copy, but an id
            return None
        by_id = self._entries.get("flavor", {}).get(shown["id"])
        listed = by_id.fact if by_id else self._flavor_names["flavor"].get(shown["name"] or None)
        same = listed and all(listed[size] == shown[size] for size in server.stated_sizes)
        return listed if same else None

    def _fact(self, kind: str, entry: Entry) -> Fact:
        shown = entry.fact.get("flavor") if kind == "server" else None
        if not shown or "name" not in shown:
            return entry.fact
        if not (listed := self._listed_flavor(entry)):
            if entry.stated_sizes:
                return entry.fact
            return {key: value for key, value in entry.fact.items() if key != "flavor"}  # unknown
        if entry.inherits_specs:
            flavor = dict(listed)
        else:  # the copy has the extra specs that the server was built with
            flavor = shown | {key: listed[key] for key in ("id", "name", "is_public", "disabled")}
            if len(entry.stated_sizes) < len(SIZES):
                flavor |= {size: listed[size] for size in SIZES}
                if "extra_specs" in shown:
                    flavor = resources.with_extra_specs(flavor, shown["extra_specs"])
        if resources.is_marked_by_key(listed) or resources.is_marked_by_key(shown):
            flavor["local_disks"] = False
        return entry.fact | {"flavor": flavor}


def _fold(key: str) -> str:
    return key.rstrip(" ").lower()
