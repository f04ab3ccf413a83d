"""The networks and ports that a stack makes. Nova is not called, but its servers may use them."""

from collections.abc import Mapping
from contextlib import suppress

from webhook.model import Caller, Json
from webhook.resources.network import NETWORK, Network
from webhook.resources.port import PORT, Port
from webhook.tools.preflight.cloud import StackCloud
from webhook.tools.preflight.scope import Made
from webhook.tools.preflight.values import first_unknown, made_up_id
from webhook.variables import interfaces
from webhook.variables.lookups import GapError, Lookups


def network(resource: str, given: Mapping[str, Json], cloud: StackCloud, _: Caller) -> Made:
    fact, extra = Network(id=made_up_id(resource)), given.get("value_specs") or {}
    if isinstance(name := given.get("name"), str):
        fact["name"] = name
    if isinstance(extra, dict) and isinstance(
        external := extra.get("router:external", False), bool
    ):
        fact["external"] = external
    fact["port_security_enabled"] = given.get("port_security_enabled") is not False
    cloud.own[NETWORK, fact["id"]] = fact
    return Made(fact["id"])


def port(resource: str, given: Mapping[str, Json], cloud: StackCloud, caller: Caller) -> Made:
    """Add a port to the simulated cloud. If its network is not known, its id stays unknown."""
    name = given.get("network") or given.get("network_id")
    found = cloud.find(NETWORK, name, caller) if isinstance(name, str) else []
    if len(found) != 1:
        return Made()
    lookups = Lookups(caller, cloud, {})
    fact = Port(id=made_up_id(resource), network=lookups.get(NETWORK, found[0]))
    groups = given.get("security_groups")
    if given.get("port_security_enabled") is False:
        fact["security_groups"] = []
    elif groups is None:
        fact["security_groups"] = interfaces.default_groups([fact["network"]])
    elif isinstance(groups, list) and not first_unknown(groups):
        with suppress(GapError):
            fact["security_groups"] = interfaces.named_groups([*map(str, groups)], "", lookups)
    cloud.own[PORT, fact["id"]] = fact
    return Made(fact["id"])
