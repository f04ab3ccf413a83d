"""The simulated cloud: an inventory, plus what the stack has made so far."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, cast

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap, Json
from webhook.model.resources import Kind, Lookup, Resource
from webhook.resources.flavor import FLAVOR, FLAVOR_ID, FLAVOR_NAME, Flavor
from webhook.resources.image import IMAGE
from webhook.resources.network import NETWORK
from webhook.resources.port import PORT
from webhook.resources.server import Server
from webhook.resources.server_group import SERVER_GROUP
from webhook.resources.server_name import SERVER_NAME
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.usage import USAGE, USER_USAGE, usage_of
from webhook.resources.volume import VOLUME

_NAMED_IN_A_BODY = (FLAVOR, IMAGE, VOLUME, SNAPSHOT, NETWORK, PORT)


@dataclass
class StackCloud:
    """A source of facts that looks at what the stack has made first."""

    inventory: Inventory
    own: dict[tuple[Kind, str], Resource | Gap | None] = field(default_factory=dict)
    _servers: list[Server] = field(default_factory=list)  # those that the stack has booted

    def identify(self, token: str | None) -> Caller | Gap:
        return self.inventory.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if (kind, key) in self.own:
            return self.own[kind, key]
        found: Any = self.inventory.look(kind, key, caller)
        if kind in (USAGE, USER_USAGE) and isinstance(found, dict):
            found = _added(found, usage_of((each.get("flavor"), 1) for each in self._servers))
        elif kind is SERVER_GROUP and isinstance(found, dict) and "member_ids" in found:
            joined = [s["id"] for s in self._servers if found["id"] in s["server_group_ids"]]
            found = found | {"member_ids": [*found["member_ids"], *joined]}
        elif kind is SERVER_NAME and isinstance(found, dict):
            name = key.partition("/")[2]
            own = [{"id": s["id"], "name": name} for s in self._servers if s["name"] == name]
            found = {"servers": [*found["servers"], *own]}
        return cast("Fact | Gap | None", found)

    def find(self, kind: Lookup[Resource], name_or_id: str, caller: Caller) -> list[str]:
        """The ids of the things that Heat would find: by id, then by name."""
        found = self.look(kind, name_or_id, caller)
        if not isinstance(found, dict) and kind is FLAVOR:
            named = self.own.get((FLAVOR_NAME, name_or_id))
            found = self.own.get((kind, named["id"])) if isinstance(named, dict) else None
        if isinstance(found, dict):
            return [str(found.get("id"))]
        return [fact["id"] for fact in self.inventory.named(kind, name_or_id, caller)]

    def names(self, kind: Lookup[Resource], caller: Caller) -> list[str]:
        visible = (f for f in self.inventory.all(kind) if self.look(kind, f["id"], caller))
        return [name for fact in visible if isinstance(name := fact.get("name"), str)]

    def add_flavor(self, flavor: Flavor) -> None:
        self.own[FLAVOR, flavor["id"]] = self.own[FLAVOR_ID, flavor["id"]] = flavor
        self.own[FLAVOR_NAME, flavor["name"]] = flavor

    def add_server(self, name: str, flavor_id: str, group_id: str, caller: Caller) -> None:
        """Count a server in its project's usage and in its group, and take its name."""
        server = Server(id=f"stack-{len(self._servers)}", name=name)
        group = self.look(SERVER_GROUP, group_id, caller)
        server["server_group_ids"] = [group["id"]] if isinstance(group, dict) else []
        if isinstance(flavor := self.look(FLAVOR, flavor_id, caller), dict):
            server["flavor"] = cast("Flavor", flavor)
        self._servers.append(server)

    def withhold(self, key: str, why: str) -> None:
        """Make every lookup of a placeholder id fail, so that no rule takes it for a real one."""
        for kind in _NAMED_IN_A_BODY:
            self.own[kind, key] = Gap("unrecorded", 503, why)


def _added(one: Json, other: Json) -> Json:
    """The sum of two `usage` facts. A total that either one lacks is unknown, and is left out."""
    maps = (one.keys() & other.keys()) - {"servers"}
    totals = {name: dict(Counter(one[name]) + Counter(other[name])) for name in maps}
    return {"servers": one["servers"] + other["servers"], **totals}
