"""The inventory, as the rules of a scan look things up in it."""

from collections.abc import Mapping
from typing import cast

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap
from webhook.model.resources import Kind
from webhook.resources.flavor import FLAVOR, Flavor
from webhook.resources.image import IMAGE, NO_IMAGE
from webhook.resources.server_group import SERVER_GROUP
from webhook.resources.server_name import SERVER_NAME, NamedServers
from webhook.resources.usage import USAGE, USER_USAGE
from webhook.resources.volume import VOLUME, read_volume
from webhook.services.registry import DEFAULT_SERVICE, SERVICES

# Lookups are made as an admin. Whatever a server uses was visible to its owner at its boot.
ADMIN = Caller(roles=("admin",))
FLAVOR_KINDS = {DEFAULT_SERVICE: FLAVOR} | {
    each: each.kinds[FLAVOR] for each in SERVICES.values() if FLAVOR in each.kinds
}

# Each answer covers many servers, and each of them asks for it.
_SHARED = (SERVER_NAME, USAGE, USER_USAGE, SERVER_GROUP)
# The variables of a boot that come from a thing which the inventory may lack.
_FROM_THE_IMAGE = ("image", "boot.disks.image", "boot.disks.size_gb")
_FROM_A_VOLUME = tuple(
    f"boot.disks.{name}"
    for name in ("image", "size_gb", "volume_type", "volume_type_id", "encrypted")
)


def not_held(what: str) -> Gap:
    return Gap("unrecorded", 503, f"The inventory does not hold {what}.")


class Noting:
    """Notes which of the inventory's lists were used, and works out each shared answer once."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._answers: dict[tuple[Kind, str], Fact | Gap | None] = {}
        self.collections: set[str] = set()

    def identify(self, token: str | None) -> Caller:
        return ADMIN

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        self.collections.add(kind.collection)
        if kind not in _SHARED:
            return self._inventory.look(kind, key, ADMIN)
        if (kind, key) not in self._answers:
            found = self._inventory.look(kind, key, ADMIN)
            if kind == SERVER_NAME and isinstance(found, Mapping):
                # A server asks whether another has its name. Of any two, one is another.
                name = key.partition("/")[2]
                servers = cast(NamedServers, found)["servers"]
                found = NamedServers(servers=[each for each in servers if each["name"] == name][:2])
            self._answers[kind, key] = found
        return self._answers[kind, key]


class BeforeCreation:
    """The inventory as it would be if one flavor or server were not yet in it."""

    def __init__(
        self, source: Noting, caller: Caller, flavor: Flavor | None, root_volume: str | None = None
    ) -> None:
        self._source, self.caller = source, caller
        self._flavor, self._root_volume = flavor, root_volume
        # The variables that rest on a stand-in, so that no rule may read them.
        self.unknown = {
            f"caller.{name}" for name in ("project_name", "domain_id") if not getattr(caller, name)
        }

    def identify(self, token: str | None) -> Caller:
        return self.caller

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind.asks_if_taken:
            return None
        if kind in FLAVOR_KINDS.values() and self._flavor:
            return self._flavor
        if found := self._source.look(kind, key, caller):
            return found
        # Images are often deleted after use. Whether a disk is local is still known.
        if kind == IMAGE:
            self.unknown.update(_FROM_THE_IMAGE)
            return NO_IMAGE
        if kind == VOLUME:
            self.unknown.update(_FROM_A_VOLUME, _FROM_THE_IMAGE if key == self._root_volume else ())
            return read_volume({"id": key})
        return not_held(f"{kind} {key}")
