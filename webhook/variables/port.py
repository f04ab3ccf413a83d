"""An item of `server.ports`, and one of `address_pairs`."""

from collections.abc import Iterable
from dataclasses import dataclass

from webhook.resources.floating_ip import FLOATING_IPS
from webhook.resources.network import NETWORKS
from webhook.resources.neutron_access import NEUTRON_ACCESS
from webhook.resources.port import Port
from webhook.resources.security_group import SECURITY_GROUPS
from webhook.variables.declare import View, variable
from webhook.variables.lookups import known
from webhook.variables.network import NetworkView
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.security_group import Allowance, SecurityGroupView, is_public

TRUSTED_OWNER = "network:"  # Neutron filters no port whose device_owner starts with this


@dataclass(slots=True)
class PortView(View):
    _fact: Port
    _surroundings: Surroundings
    _allowance: Allowance | None = None  # that of its server

    @variable()
    def id(self) -> str:
        """Empty for a port that is yet to be made."""
        return self._fact["id"]

    @variable(lookups=(NETWORKS,))
    def network(self) -> NetworkView:
        """The network that it is on."""
        return NetworkView(self._surroundings.network(known(self._fact.get("network"))))

    @variable()
    def port_security(self) -> bool:
        """Its traffic is filtered. If this is false, everything passes, whatever its groups say."""
        is_trusted = self._fact.get("device_owner", "").startswith(TRUSTED_OWNER)
        return not is_trusted and known(self._fact.get("port_security_enabled"))

    @variable()
    def allowed_address_pairs(self) -> list[str]:
        """The further addresses and ranges that it may use as its own, sorted."""
        return known(self._fact.get("allowed_address_pairs"))

    @variable(lookups=(FLOATING_IPS, NEUTRON_ACCESS), body=("*FloatingIp.*address",))
    def floating_ips(self) -> list[str]:
        """The floating addresses that lead or forward to it, sorted. One that Neutron has yet to
        choose is an empty string."""
        return self._surroundings.floating_ips(self._fact)

    @variable(lookups=(SECURITY_GROUPS,))
    def security_groups(self) -> list[SecurityGroupView]:
        """The groups whose rules say what passes."""
        project_id = self._fact.get("project_id", "")
        groups = known(self._fact.get("security_groups"))
        allowance = self._allowance or Allowance()
        allowance.spend(len(groups))
        return [SecurityGroupView(g, project_id, self._surroundings, allowance) for g in groups]


@dataclass(slots=True)
class AddressPairView(View):
    _cidr: str

    @variable()
    def cidr(self) -> str:
        """Its range. One address ends in `/32` or `/128`."""
        return self._cidr

    @variable()
    def public(self) -> bool:
        """The range holds an address that is not private."""
        return is_public(self._cidr)


def with_subports(ports: Iterable[Port]) -> list[Port]:
    return [each for port in ports for each in (port, *port.get("subports", ()))]
