"""An inventory in memory, as a source of facts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, overload

from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.facts.inventory.entries import Contents, Entry
from webhook.facts.inventory.flavors import Flavors
from webhook.facts.inventory.hosts import HostList
from webhook.facts.inventory.index import FLAVOR_KINDS, Index, no_list, not_given
from webhook.facts.inventory.networks import Networking
from webhook.facts.inventory.reader import InventoryReader
from webhook.facts.inventory.servers import Servers
from webhook.model import Caller, Diagnostic, Fact, Gap, Json, UserError
from webhook.model.resources import Flavor, Kind, Resource, Server, VolumeType

UNKNOWN_DEFAULT_TOKEN = "default_token is not one of the tokens"

_NO_TOKEN = Gap("missing", 401, "The request has no token. Send one in X-Auth-Token.")
_BAD_TOKEN = Gap("missing", 401, "The token is not valid.")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SERVICE_ACCOUNT = Caller(roles=("admin",))
# Lookups whose answer is one entry's fact, with nothing added from other entries.
_STORED_WHOLE = frozenset({*FLAVOR_KINDS, Kind.IMAGE, Kind.VOLUME, Kind.SNAPSHOT})
# Lookups that are about an entry of another kind.
_SUBJECTS = {
    Kind.ROOT_VOLUME: Kind.SERVER,
    Kind.SERVER_ATTRIBUTES: Kind.SERVER,
    Kind.SERVER_PORTS: Kind.SERVER,
    Kind.RESIZE_ORIGIN: Kind.SERVER,
    Kind.ANY_IMAGE: Kind.IMAGE,
    Kind.GROUP_MEMBERS: Kind.SERVER_GROUP,
}
# A cloud is asked these with the service account's token, so who calls does not matter.
_FOR_ANY_CALLER = frozenset(
    {
        Kind.SERVER_ATTRIBUTES,
        Kind.SERVER_PORTS,
        Kind.RESIZE_ORIGIN,
        Kind.ANY_IMAGE,
        Kind.SERVER_GROUP,
    }
)
# Many inventories leave these lists out, which does not mean that the cloud has no such things.
_NO_LIST = {
    kind: no_list(kind) for kind in (Kind.NETWORK, Kind.PORT, Kind.SERVER_GROUP, Kind.PROJECT)
}


class Inventory:
    """Answers each lookup from an index. `Inventory()` is an empty one."""

    def __init__(
        self,
        contents: Contents | None = None,
        redaction: Redaction = DEFAULT_REDACTION,
        *,
        is_sample: bool = False,
        warnings: Iterable[Diagnostic] = (),
        below: Index | None = None,
    ) -> None:
        self.is_sample = is_sample
        self.warnings = tuple(warnings)  # about files that loaded but are incomplete
        self._redaction = redaction
        self._index = Index(contents := contents or Contents(), below)
        self._contents = replace(contents, entries={})  # the index has those
        self._flavors = Flavors(self._index)
        self._hosts = HostList(self._index, contents)
        self._servers = Servers(self._index, self._flavors, self._hosts)
        self._networking = Networking(self._index)

    @property
    def tokens(self) -> Mapping[str, Caller]:
        return self._contents.tokens

    def pack(self) -> None:
        """Compress its long lists. A lookup in one then takes tens of microseconds."""
        self._index.pack()

    def identify(self, token: str | None) -> Caller | Gap:
        token = token or self._contents.default_token
        return self._contents.tokens.get(token, _BAD_TOKEN) if token else _NO_TOKEN

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind in _STORED_WHOLE:  # most lookups are these, so they are spared the cases below
            entry = self._index.find_visible(kind, key, caller)
            return entry.fact if entry else None
        answer: Fact | Gap | None
        match kind:
            case Kind.FLAVOR_USE:
                answer = self._flavors.use(Kind.FLAVOR, key)
            case Kind.MOGAN_FLAVOR_USE:
                answer = self._flavors.use(Kind.MOGAN_FLAVOR, key)
            case Kind.FLAVOR_NAME:
                answer = self._flavors.named(Kind.FLAVOR, key)
            case Kind.MOGAN_FLAVOR_NAME:
                answer = self._flavors.named(Kind.MOGAN_FLAVOR, key)
            case Kind.FLAVOR_ID:
                answer = {"id": key} if key in self._index.of(Kind.FLAVOR) else None
            case Kind.VOLUME_TYPE:
                answer = self._volume_type(key)
            case Kind.DEFAULT_VOLUME_TYPE:
                answer = self._default_volume_type(key)
            case Kind.PROJECT_NETWORKS:
                answer = self._networking.project_networks(key)
            case Kind.SECURITY_GROUP:
                answer = self._networking.security_group(key, caller)
            case Kind.USAGE:
                answer = self._servers.usage(key)
            case Kind.SERVER_NAME:
                project_id, _, name = key.partition("/")
                answer = self._servers.named(project_id, name)
            case Kind.HOST:
                answer = self._hosts.named(key)
            case Kind.HOSTS:
                answer = self._hosts.whole
            case _:
                answer = self._by_id(kind, key, caller)
        return answer

    @overload
    def all(self, kind: Literal[Kind.FLAVOR, Kind.MOGAN_FLAVOR]) -> Iterable[Flavor]: ...
    @overload
    def all(self, kind: Literal[Kind.SERVER]) -> Iterable[Server]: ...
    @overload
    def all(self, kind: Kind) -> Iterable[Resource]: ...
    def all(self, kind: Kind) -> Iterable[Resource]:
        """Every fact of a kind, whoever may see it."""
        return (self._fact(kind, entry) for entry in self._index.of(kind).values())

    def named(self, kind: Kind, name: str, caller: Caller) -> list[Resource]:
        """The things of this kind and name that the caller sees."""
        return [
            self._fact(kind, entry)
            for entry in self._index.named(kind, name)
            if self._index.is_visible(kind, entry, caller)
        ]

    def volumes_of(self, server_id: str) -> list[str]:
        """The ids of the volumes that are attached to a server."""
        entry: Entry[Server] | None = self._index.of(Kind.SERVER).get(server_id)
        return list(entry.fact.get("volume_ids", ())) if entry else []

    def extended(self, data: Json) -> "Inventory":
        """A copy with more inventory data, which wins where an id is in both."""
        reader = InventoryReader(self._redaction, is_strict=True)  # nobody would see a warning
        errors = [f"{each.message}. {each.hint}".strip() for each in reader.errors(data)]
        contents = self._contents.merged(reader.contents)
        if contents.default_token and contents.default_token not in contents.tokens:
            errors.append(f"{UNKNOWN_DEFAULT_TOKEN}.")
        if errors:
            raise UserError(" ".join(errors))
        return Inventory(
            contents,
            self._redaction,
            is_sample=self.is_sample,
            warnings=self.warnings,
            below=self._index,
        )

    def _by_id(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        subject = _SUBJECTS.get(kind, kind)
        if subject in _NO_LIST and not self._index.has_list(subject):
            return _NO_LIST[subject]
        asker = _SERVICE_ACCOUNT if kind in _FOR_ANY_CALLER else caller
        if not (entry := self._index.find_visible(subject, key, asker)):
            return None
        match kind:
            case Kind.ROOT_VOLUME:
                return self._servers.root_volume(entry)
            case Kind.SERVER_PORTS:
                return self._networking.server_ports(entry)
            case Kind.RESIZE_ORIGIN:
                return self._servers.resize_origin(entry)
            case Kind.GROUP_MEMBERS:
                return self._servers.members(entry)
        return self._fact(subject, entry)

    def _fact(self, kind: Kind, entry: Entry[Any]) -> Resource:
        """An entry's fact, completed from the entries that it refers to."""
        if kind == Kind.SERVER:
            return self._servers.fact(entry)
        fact: Resource = self._networking.port(entry) if kind == Kind.PORT else entry.fact
        return fact

    def _default_volume_type(self, project_id: str) -> VolumeType | Gap:
        key = self._contents.default_types.get(project_id, self._contents.default_volume_type)
        if key is None:
            return not_given("default_volume_type, which Cinder uses when a call names no type")
        if listed := self._volume_type(key):
            return listed
        is_id = project_id in self._contents.default_types or _UUID.fullmatch(key)
        return not_given(f"the volume type {key}") if is_id else {"id": "", "name": key}

    def _volume_type(self, name_or_id: str) -> VolumeType | None:
        """Nova takes the exact id or the exact name."""
        by_id = self._index.of(Kind.VOLUME_TYPE).get(name_or_id)
        entries: list[Entry[VolumeType]]
        entries = [by_id] if by_id else self._index.named(Kind.VOLUME_TYPE, name_or_id)
        return entries[0].fact if entries else None
