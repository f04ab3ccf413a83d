"""The ports that a boot or an interface attach gives a server, worked out as Nova does."""

from collections.abc import Sequence
from functools import partial

from webhook.bodies.values import is_uuid
from webhook.model.gap import NotFound
from webhook.resources.network import PROJECT_NETWORKS, Network
from webhook.resources.port import Port
from webhook.resources.security_group import DEFAULT_NAME, SECURITY_GROUP, SecurityGroup
from webhook.variables.lookups import GapError, Lookups, known, together
from webhook.variables.port import with_subports

DEFAULT_GROUP: SecurityGroup = {"id": "", "name": DEFAULT_NAME}

# What Neutron makes for `networks: auto` when the project has no network.
_AUTO_ALLOCATED: Network = {
    "id": "",
    "name": "auto_allocated_network",
    "external": False,
    "port_security_enabled": True,
}


def networks_if_unnamed(project_id: str, lookups: Lookups, *, auto: bool = False) -> list[Network]:
    """Nova takes the project's only network. With several, it refuses; all are given here."""
    networks = lookups.of_existing().get(PROJECT_NETWORKS, project_id)["networks"]
    if not auto:
        return networks
    return [each for each in networks if each.get("admin_state_up", True)] or [_AUTO_ALLOCATED]


def default_groups(networks: Sequence[Network]) -> list[SecurityGroup]:
    """The groups that Neutron gives new ports on these networks, when none is asked for."""
    is_secured = any(each.get("port_security_enabled", True) for each in networks)
    return [DEFAULT_GROUP] if is_secured else []


def new_port(project_id: str, network: Network, groups: Sequence[SecurityGroup] = ()) -> Port:
    """The port that Neutron makes when it is given only a network, and perhaps groups."""
    port: Port = {
        "id": "",
        "project_id": project_id,
        "network": network,
        "security_groups": list(groups) or default_groups([network]),
        "allowed_address_pairs": [],
        "floating_ips": [],
    }
    if "port_security_enabled" in network:
        port["port_security_enabled"] = network["port_security_enabled"]
    return port


def networks_of(ports: Sequence[Port]) -> list[Network]:
    return [known(port.get("network")) for port in with_subports(ports)]


def groups_of(ports: Sequence[Port]) -> list[SecurityGroup]:
    return [group for port in with_subports(ports) for group in known(port.get("security_groups"))]


def named_groups(keys: Sequence[str], field: str, lookups: Lookups) -> list[SecurityGroup]:
    """Nova takes a group's id wherever it takes its name."""
    return together([partial(_named_group, key, field, lookups) for key in keys])


def _named_group(key: str, field: str, lookups: Lookups) -> SecurityGroup:
    if key == DEFAULT_NAME:
        return DEFAULT_GROUP
    try:
        # A name is looked up too, since Neutron's database may match it in any letter case.
        return lookups.get(SECURITY_GROUP, key, field)
    except GapError as error:
        if isinstance(error.gap, NotFound) and not is_uuid(key):
            return {"id": "", "name": key}  # for Nova to refuse, or for an inventory to leave out
        raise
