"""An item of `server.networks`."""

from dataclasses import dataclass

from webhook.resources.network import Network
from webhook.variables.declare import View, variable
from webhook.variables.lookups import known


@dataclass(slots=True)
class NetworkView(View):
    _fact: Network

    @variable()
    def id(self) -> str:
        """Empty for the network that `auto` would make."""
        return self._fact["id"]

    @variable()
    def name(self) -> str:
        """The network's name."""
        return known(self._fact.get("name"))

    @variable()
    def external(self) -> bool:
        """Neutron's `router:external`."""
        return known(self._fact.get("external"))
