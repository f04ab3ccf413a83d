"""What a call must gather, beyond what rules read, to make its claims and recognise others'."""

from functools import lru_cache

from webhook.model.pending import OF_PARTS
from webhook.model.variables import overlaps
from webhook.policy.pending.counts import of_thing

# For each variable that a rule may read, those that go with it.
_COMPANIONS = {
    # A boot's servers are recognised by their name and flavor.
    "usage": ("boot.name", "usage.servers"),
    "usage.resources": ("usage.flavors",),
    "usage.user": ("usage.user.servers",),
    "usage.user.resources": ("usage.user.flavors",),
    "server.name_taken": ("server.name",),
    # The project's usage tells of a member that was booted and deleted again.
    "server.server_groups.size": ("server.server_groups.id", "boot.name", "usage.servers"),
    # These say which parts a value comes from.
    "server.image": ("server.disks.id", "server.disks.role"),
    "server.disks": ("server.disks.id", "server.disks.role"),
    "server.networks": ("server.networks.id", "server.ports.id"),
    "server.ports": ("server.ports.id",),
    "server.ports.network": ("server.ports.network.id",),
    "server.ports.security_groups": ("server.ports.security_groups.id",),
    "server.ports.security_groups.rules": ("server.ports.security_groups.rules.id",),
    "server.security_groups": (
        "server.ports.id",
        "server.ports.security_groups.id",
        "server.ports.security_groups.name",
    ),
}


@lru_cache(maxsize=256)
def with_companions(needs: frozenset[str]) -> frozenset[str]:
    def beside(need: str, path: str) -> str:
        """A field of the server goes under the same name as the one that is read."""
        return need.removesuffix(of_thing(need)) + path if path.startswith("server.") else path

    companions = (
        beside(need, path)
        for need in needs
        for read, paths in _COMPANIONS.items()
        if overlaps(of_thing(need), read)
        for path in paths
    )
    return needs.union(companions, [OF_PARTS])
