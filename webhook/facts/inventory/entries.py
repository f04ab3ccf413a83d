"""From the data of one inventory file to facts, with every fault at its path."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.compute import Redaction, resources
from webhook.compute.envelope import caller_from_json
from webhook.compute.resources import Nonsense
from webhook.documents import DocumentPath
from webhook.model import Caller, Fact, Json, UserError, did_you_mean, nearest

API_VERSION = "nova-admission/v1"

_LISTS = ("flavors", "images", "volumes", "snapshots", "servers")
_KEYS = (*_LISTS, "flavor_access", "tokens", "default_token", "apiVersion")
_OWNER_KEYS = (
    "os-vol-tenant-attr:tenant_id",
    "os-extended-snapshot-attributes:project_id",
    "tenant_id",
    "project_id",
)
_FLAVOR_KEYS = (
    *("id", "name", "description", "vcpus", "ram", "disk", "swap", "ephemeral", "rxtx_factor"),
    *("is_public", "disabled", "extra_specs", "local_disks", "links"),
    *("OS-FLV-EXT-DATA:ephemeral", "os-flavor-access:is_public", "OS-FLV-DISABLED:disabled"),
)
# What rules or `openstack flavor show` call the same fields.
_OTHER_NAMES = {
    "ram_mb": "ram",
    "memory_mb": "ram",
    "disk_gb": "disk",
    "root_gb": "disk",
    "swap_mb": "swap",
    "properties": "extra_specs",
}
# A flavor's sizes, each with the keys that give it.
SIZES = {
    "vcpus": ("vcpus",),
    "ram_mb": ("ram",),
    "disk_gb": ("disk",),
    "ephemeral_gb": ("ephemeral", "OS-FLV-EXT-DATA:ephemeral"),
    "swap_mb": ("swap",),
}


class Problem(NamedTuple):
    path: DocumentPath
    message: str
    hint: str = ""


class Entry(NamedTuple):
    fact: Fact
    owner: str = ""  # the only project that sees it, if there is one
    inherits_specs: bool = False  # a server whose flavor is listed without extra specs
    volumes: tuple[str, ...] = ()  # attached to a server
    stated_sizes: tuple[str, ...] = ()  # those that a server's copy of its flavor gives


@dataclass
class Contents:
    """What one file holds, or several laid over each other."""

    entries: dict[str, dict[str, Entry]] = field(default_factory=lambda: defaultdict(dict))
    access: dict[str, frozenset[str]] = field(default_factory=dict)
    tokens: dict[str, Caller] = field(default_factory=dict)
    default_token: str | None = None

    def under(self, upper: "Contents") -> "Contents":
        """These contents, with whatever has the same id in `upper` replaced."""
        merged = Contents(
            access=self.access | upper.access,
            tokens=self.tokens | upper.tokens,
            default_token=upper.default_token or self.default_token,
        )
        for kind, entries in (*self.entries.items(), *upper.entries.items()):
            merged.entries[kind].update(entries)
        return merged


class Reader:
    """Fills `contents` as `problems` is iterated."""

    def __init__(self, redaction: Redaction) -> None:
        self.contents = Contents()
        self._redaction = redaction
        self._server_flavors: dict[str, tuple[Fact, tuple[str, ...]]] = {}  # many servers share one

    def problems(self, data: Json) -> Iterator[Problem]:
        if not isinstance(data, dict):
            hint = f"Its keys are {', '.join(_KEYS)}."
            yield Problem((), "an inventory must be a map", hint)
            return
        if data.get("apiVersion", API_VERSION) != API_VERSION:
            message = f"this release reads only inventories of apiVersion {API_VERSION}"
            yield Problem(("apiVersion",), message, "Upgrade nova-admission, or correct it.")
            return
        for key, value in data.items():
            if key not in _KEYS:
                yield Problem((key,), f"unknown key {key!r}", did_you_mean(str(key), _KEYS))
            elif value is None:
                continue
            elif key in _LISTS:
                yield from self._list(key, value)
            elif key == "flavor_access":
                yield from self._map(key, value, self._grant)
            elif key == "tokens":
                yield from self._map(key, value, self._token)
            elif key == "default_token":
                self.contents.default_token = str(value)

    def _list(self, key: str, items: Json) -> Iterator[Problem]:
        if not isinstance(items, list):
            yield Problem((key,), f"{key} must be a list")
            return
        for index, item in enumerate(items):
            try:
                kind, entry = self._entry(key.removesuffix("s"), item)
            except Nonsense as error:
                place = ".".join((f"{key}[{index}]", *error.path))
                yield Problem((key, index, *error.path), f"{place} {error.problem}")
                continue
            if kind == "flavor":
                yield from _flavor_problems(item, (key, index))
            if self.contents.entries[kind].setdefault(entry.fact["id"], entry) is not entry:
                message = f"{key}[{index}] repeats the id {entry.fact['id']!r}"
                yield Problem((key, index), message, "Keep one of the two.")

    def _entry(self, kind: str, item: Json) -> tuple[str, Entry]:
        if not isinstance(item, dict):
            raise Nonsense("must be a map")
        redaction = self._redaction
        match kind:
            case "flavor":
                fact = resources.flavor({"extra_specs": {}, **item}, redaction)
                if isinstance(projects := item.get("projects"), list):  # Mogan's access list
                    self.contents.access[fact["id"]] = frozenset(map(str, projects))
                return "mogan-flavor" if resources.is_mogan(item) else kind, Entry(fact)
            case "image":
                fact = resources.image(item, redaction)
                return kind, Entry(fact, fact["owner"] if fact["visibility"] == "private" else "")
            case "server":
                return kind, self._server(item)
        fact = (resources.volume if kind == "volume" else resources.snapshot)(item, redaction)
        return kind, Entry(fact, next((str(item[key]) for key in _OWNER_KEYS if item.get(key)), ""))

    def _server(self, item: Json) -> Entry:
        shown = item.get("flavor")
        if not (isinstance(shown, dict) and shown):
            fact = resources.server(item, self._redaction)
            return Entry(fact, fact["project_id"], volumes=resources.attached_volumes(item))
        fact = resources.server({**item, "flavor": None}, self._redaction)
        if (key := repr(shown)) not in self._server_flavors:
            self._server_flavors[key] = self._server_flavor(shown)
        fact["flavor"], stated = self._server_flavors[key]
        volumes = resources.attached_volumes(item)
        return Entry(fact, fact["project_id"], "extra_specs" not in shown, volumes, stated)

    def _server_flavor(self, shown: Json) -> tuple[Fact, tuple[str, ...]]:
        """A copy, and the sizes that it states: one written by hand may leave some out."""
        stated = tuple(size for size, keys in SIZES.items() if any(key in shown for key in keys))
        if stated or ("id" not in shown and shown.keys() & {"name", "original_name"}):
            shown = {"vcpus": 0, "extra_specs": {}, **shown}
        return resources.server_flavor(shown, self._redaction), stated

    def _map(self, key: str, items: Json, add: Callable[[str, Json], None]) -> Iterator[Problem]:
        if not isinstance(items, dict):
            yield Problem((key,), f"{key} must be a map")
            return
        for number, (name, item) in enumerate(items.items(), 1):
            try:
                add(str(name), item)
            except UserError as error:  # by number, since the name may be a token
                yield Problem((key, name), f"entry {number} of {key} is wrong", str(error))

    def _grant(self, flavor_id: str, grants: Json) -> None:
        projects = [
            grant.get("tenant_id") if isinstance(grant, dict) else grant
            for grant in (grants if isinstance(grants, list) else [None])
        ]
        if not all(type(project) in (str, int) for project in projects):
            raise UserError("Give a list of project ids, or of maps with a tenant_id.")
        self.contents.access[flavor_id] = frozenset(map(str, projects))

    def _token(self, token: str, caller: Json) -> None:
        self.contents.tokens[token] = caller_from_json(caller)


def _flavor_problems(item: Json, path: DocumentPath) -> Iterator[Problem]:
    """Unknown keys are normal in API output, but a misspelt one would silently change verdicts."""
    for key in map(str, item):
        if key not in _FLAVOR_KEYS:
            meant = _OTHER_NAMES.get(key) or nearest(key, _FLAVOR_KEYS, cutoff=0.8)
            if meant and meant not in item:
                yield Problem((*path, key), f"a flavor has no {key!r}", f"Did you mean {meant}?")
    if item.keys() == {"id", "name", "links"}:
        hint = "List flavors as /flavors/detail shows them."
        yield Problem(path, f"flavors[{path[1]}] has no sizes", hint)
