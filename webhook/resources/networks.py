"""Neutron's networks, security groups and ports."""

from collections.abc import Mapping
from typing import NamedTuple

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Json
from webhook.model.resources import Network, Port, SecurityGroup
from webhook.resources import fields

EXTERNAL = "router:external"


class PortLinks(NamedTuple):
    """A port as Neutron shows it: it only has the ids of what it belongs to."""

    id: str
    device_id: str
    network_id: str
    group_ids: tuple[str, ...]


def network(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Network:
    """A network as Neutron shows it. It lacks the flags that are not shown."""
    fact: Network = {"id": fields.identifier(data), "name": fields.name(data, redaction)}
    if data.get(EXTERNAL) is not None:
        fact["external"] = fields.switch(data, EXTERNAL)
    for key in ("port_security_enabled", "admin_state_up"):
        if data.get(key) is not None:
            fact[key] = fields.switch(data, key)
    return fact


def security_group(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> SecurityGroup:
    """A security group as Neutron shows it."""
    group_id = fields.identifier(data)
    return {"id": group_id, "name": fields.name(data, redaction) or group_id}


def port_links(data: Json) -> PortLinks:
    """From a port as Neutron shows it."""
    return PortLinks(
        fields.identifier(data),
        fields.text(data, "device_id"),
        fields.text(data, "network_id"),
        tuple(fields.texts(data, "security_groups")),
    )


def port(
    links: PortLinks, networks: Mapping[str, Network], groups: Mapping[str, SecurityGroup]
) -> Port:
    """A port with its network and groups, which are given by id.

    Of a network that is not given, only the id is known. If a group is not given, the port lacks
    `security_groups`.
    """
    fact: Port = {"id": links.id}
    if links.network_id:
        fact["network"] = networks.get(links.network_id, {"id": links.network_id})
    if all(key in groups for key in links.group_ids):
        fact["security_groups"] = [groups[key] for key in links.group_ids]
    return fact
