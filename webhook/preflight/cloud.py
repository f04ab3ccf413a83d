"""The simulated cloud: an inventory, plus what the stack has made so far."""

from dataclasses import dataclass, field

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap


@dataclass
class Cloud:
    """A source of facts that looks at the stack's own flavors and volumes first."""

    inventory: Inventory
    own: dict[tuple[str, str], Fact | Gap | None] = field(default_factory=dict)  # by kind and key

    def identify(self, token: str | None) -> Caller | Gap:
        return self.inventory.identify(token)

    def look(self, kind: str, key: str, caller: Caller) -> Fact | Gap | None:
        if (kind, key) in self.own:
            return self.own[kind, key]
        return self.inventory.look(kind, key, caller)

    def find(self, kind: str, name_or_id: str, caller: Caller) -> list[Fact]:
        """As Heat looks for a flavor or an image: by id, then by name."""
        found = self.look(kind, name_or_id, caller)
        if not isinstance(found, dict):
            named = self.own.get((f"{kind}-name", name_or_id))
            found = self.own.get((kind, named["id"])) if isinstance(named, dict) else None
        if isinstance(found, dict):
            return [found]
        return self.inventory.named(kind, name_or_id, caller)

    def names(self, kind: str, caller: Caller) -> list[str]:
        visible = (f for f in self.inventory.all(kind) if self.look(kind, f["id"], caller))
        return [fact["name"] for fact in visible if "name" in fact]

    def add_flavor(self, flavor: Fact) -> None:
        for kind, key in (("flavor", "id"), ("flavor-id", "id"), ("flavor-name", "name")):
            self.own[kind, flavor[key]] = flavor

    def withhold(self, key: str, why: str) -> None:
        """Make every lookup of a placeholder id fail, so that no rule takes it for a real one."""
        for kind in ("flavor", "image", "volume", "snapshot"):
            self.own[kind, key] = Gap("unrecorded", 503, why)
