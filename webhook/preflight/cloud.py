"""The simulated cloud: an inventory, plus what the stack has made so far."""

from dataclasses import dataclass, field

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap
from webhook.model.resources import Flavor, Kind, Resource


@dataclass
class Cloud:
    """A source of facts that looks at the stack's own flavors and volumes first."""

    inventory: Inventory
    own: dict[tuple[Kind, str], Resource | Gap | None] = field(default_factory=dict)

    def identify(self, token: str | None) -> Caller | Gap:
        return self.inventory.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if (kind, key) in self.own:
            return self.own[kind, key]
        return self.inventory.look(kind, key, caller)

    def find(self, kind: Kind, name_or_id: str, caller: Caller) -> list[str]:
        """The ids of the flavors or images that Heat would find: by id, then by name."""
        found = self.look(kind, name_or_id, caller)
        if not isinstance(found, dict) and kind is Kind.FLAVOR:
            named = self.own.get((Kind.FLAVOR_NAME, name_or_id))
            found = self.own.get((kind, named["id"])) if isinstance(named, dict) else None
        if isinstance(found, dict):
            return [str(found.get("id"))]
        return [fact["id"] for fact in self.inventory.named(kind, name_or_id, caller)]

    def names(self, kind: Kind, caller: Caller) -> list[str]:
        visible = (f for f in self.inventory.all(kind) if self.look(kind, f["id"], caller))
        return [name for fact in visible if isinstance(name := fact.get("name"), str)]

    def add_flavor(self, flavor: Flavor) -> None:
        self.own[Kind.FLAVOR, flavor["id"]] = self.own[Kind.FLAVOR_ID, flavor["id"]] = flavor
        self.own[Kind.FLAVOR_NAME, flavor["name"]] = flavor

    def withhold(self, key: str, why: str) -> None:
        """Make every lookup of a placeholder id fail, so that no rule takes it for a real one."""
        for kind in (Kind.FLAVOR, Kind.IMAGE, Kind.VOLUME, Kind.SNAPSHOT):
            self.own[kind, key] = Gap("unrecorded", 503, why)
