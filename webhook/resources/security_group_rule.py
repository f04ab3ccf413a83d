"""The rules of security groups, each in one normal form however it was written.

Neutron also keeps default rules, which it copies into every group that it makes.
"""

import re
from collections.abc import Collection
from typing import NotRequired, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import integer
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.address_group import canonical_cidr
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import Converted, cells, renamed
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, InventoryOnly, Query, live
from webhook.resources.base.neutron import (
    ONLY_SEARCHED,
    Found,
    among,
    export_neutron_list,
    found,
    search,
)
from webhook.resources.base.stored import Loading, Table, owner_of, stored


class Rule(TypedDict):
    id: str  # "" for a new one
    group_id: str
    project_id: str
    direction: str
    ethertype: str
    protocol: str
    port_min: int
    port_max: int
    # Exactly one of these three says which other end the rule is for.
    remote_cidr: str
    remote_group_id: str
    remote_address_group_id: str
    # A default rule says which new groups get it.
    used_in_default_sg: NotRequired[bool]
    used_in_non_default_sg: NotRequired[bool]


DEFAULT_RULES = Lookup[Found[Rule]](
    "default-rules", "default rules of security groups", "default_security_group_rules"
)
LISTED_RULE = Lookup[Rule]("security-group-rule", "security group rule", "security_group_rules")
_LISTED_DEFAULT = Lookup[Rule]("default-rule", "default rule", "default_security_group_rules")

ANY_PROTOCOL = "any"
OWN_GROUP = "PARENT"  # as the remote group of a default rule: the group that gets the rule

_ALL_PORTS = (1, 65535)
_EVERYWHERE = {"IPv4": "0.0.0.0/0", "IPv6": "::/0"}
_PROTOCOLS = {
    0: ANY_PROTOCOL, 1: "icmp", 2: "igmp", 4: "ipip", 6: "tcp", 8: "egp", 17: "udp", 33: "dccp",
    41: "ipv6-encap", 43: "ipv6-route", 44: "ipv6-frag", 46: "rsvp", 47: "gre", 50: "esp", 51: "ah",
    58: "ipv6-icmp", 59: "ipv6-nonxt", 60: "ipv6-opts", 89: "ospf", 112: "vrrp", 113: "pgm",
    132: "sctp", 136: "udplite",
}  # fmt: skip
# `ip` and `hopopt` are names for the number 0, which iptables takes for every protocol.
_OTHER_NAMES = {"": ANY_PROTOCOL, "ip": ANY_PROTOCOL, "hopopt": ANY_PROTOCOL, "icmpv6": "ipv6-icmp"}
_WITH_PORTS = ("tcp", "udp", "udplite", "sctp", "dccp")


def read_rule(data: Json, _: Redaction = DEFAULT_REDACTION) -> Rule:
    """A rule as Neutron shows it, or as a request gives it. Raises InvalidResource."""
    if not isinstance(data, dict):
        raise InvalidResource("must be an object")
    if (direction := fields.keyword(data, "direction")) not in ("ingress", "egress"):
        raise InvalidResource("must be ingress or egress", "direction")
    ethertype = (fields.keyword(data, "ethertype") or "ipv4").replace("ip", "IP")
    if ethertype not in _EVERYWHERE:
        raise InvalidResource("must be IPv4 or IPv6", "ethertype")
    protocol = _protocol(data, ethertype)
    low, high = (_port(data, key) for key in ("port_range_min", "port_range_max"))
    if protocol not in _WITH_PORTS:  # ICMP has its type and code in those fields
        low = high = None
    group, address_group = (
        fields.text(data, key) for key in ("remote_group_id", "remote_address_group_id")
    )
    cidr = canonical_cidr(data.get("remote_ip_prefix") or _EVERYWHERE[ethertype])
    if cidr is None:
        raise InvalidResource("must be a range such as 10.0.0.0/8", "remote_ip_prefix")
    return {
        "id": fields.text(data, "id"),
        "group_id": fields.text(data, "security_group_id"),
        "project_id": owner_of(data),
        "direction": direction,
        "ethertype": ethertype,
        "protocol": protocol,
        "port_min": low or _ALL_PORTS[0],
        "port_max": high or _ALL_PORTS[1],
        "remote_cidr": "" if group or address_group else cidr,
        "remote_group_id": group,
        "remote_address_group_id": address_group,
    }


def read_default_rule(data: Json, _: Redaction = DEFAULT_REDACTION) -> Rule:
    return read_rule(data) | {
        "used_in_default_sg": fields.flag(data, "used_in_default_sg", False),
        "used_in_non_default_sg": fields.flag(data, "used_in_non_default_sg", True),
    }


def _protocol(data: Json, ethertype: str) -> str:
    name = fields.keyword(data, "protocol")
    if (number := integer(name)) is not None:
        name = _PROTOCOLS.get(number, str(number))
    elif not re.fullmatch("([a-z][a-z0-9-]*)?", name):
        raise InvalidResource("must be the name or number of a protocol", "protocol")
    return "ipv6-icmp" if (name, ethertype) == ("icmp", "IPv6") else _OTHER_NAMES.get(name, name)


def _port(data: Json, key: str) -> int | None:
    """Neutron takes whatever Python's `int` does, so 22.9 is 22 and true is 1."""
    try:
        return None if data.get(key) is None else int(data[key])
    except (TypeError, ValueError, OverflowError):
        raise InvalidResource("must be a whole number", key) from None


# In a live cloud

RULE_FIELDS = (
    *("id", "direction", "ethertype", "protocol", "port_range_min", "port_range_max"),
    *("remote_ip_prefix", "remote_group_id", "remote_address_group_id"),
)
_EXTENSION = "security-groups-default-rules"
_DEFAULTS_API = ApiResource(
    "network",
    "default-security-group-rules",
    "default_security_group_rule",
    read_default_rule,
    required=("direction", "used_in_default_sg"),
    kept=(*RULE_FIELDS, "used_in_default_sg", "used_in_non_default_sg"),
)
# What a Neutron without that extension gives new groups: all traffic out, and for a project's
# default group also all traffic from its other members.
_BUILT_IN = [
    {"id": f"{direction}-{ethertype}", "direction": direction, "ethertype": ethertype}
    | {"used_in_default_sg": True, "used_in_non_default_sg": not remote, "remote_group_id": remote}
    for direction, remote in (("egress", None), ("ingress", OWN_GROUP))
    for ethertype in _EVERYWHERE
]


@live(DEFAULT_RULES, _DEFAULTS_API, "The default rules of security groups")
async def _fetch_defaults(query: Query[Rule]) -> Found[Rule]:
    shown = await search(query, _EXTENSION)
    if shown is None:
        return among(map(read_default_rule, _BUILT_IN), query.key, _shown_value)
    return found(query.read_all(shown))


def _shown_value(rule: Rule, field: str) -> str:
    return str(rule.get(field))


@exporter(order=75)
async def _export(export: Export) -> None:
    await export_neutron_list(
        export, _LISTED_DEFAULT, _DEFAULTS_API, extension=_EXTENSION, without_extension=_BUILT_IN
    )


# In an inventory

_ONLY_LISTED = InventoryOnly(
    (
        LISTED_RULE,
        _LISTED_DEFAULT,
    ),
    ONLY_SEARCHED,
)

_COLUMNS = {
    "IP Protocol": "protocol",
    "Ethertype": "ethertype",
    "IP Range": "remote_ip_prefix",
    "Direction": "direction",
    "Remote Security Group": "remote_group_id",
    "Remote Address Group": "remote_address_group_id",
    "Security Group": "security_group_id",
    "Used in default Security Group": "used_in_default_sg",
    "Used in custom Security Group": "used_in_non_default_sg",
}
_NEEDED_COLUMNS = ("IP Protocol", "IP Range", "Port Range", "Direction", "Remote Security Group")


def rule_object(item: Json) -> Converted:
    return renamed(item, {"ether_type": "ethertype"}) if isinstance(item, dict) else item, ()


def _row(row: Json) -> Converted:
    """The client prints ports as `22:22`, and ICMP's type and code as `type=8:code=0`."""
    if lacking := [name for name in _NEEDED_COLUMNS if name not in row]:
        raise InvalidResource(f"needs the column {lacking[0]}")
    data, ports = cells(row, _COLUMNS), fields.text(row, "Port Range")
    if ports and "=" not in ports:
        low, _, high = ports.partition(":")
        data |= {"port_range_min": low, "port_range_max": high or low}
    return data, ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Rule, None]:
    fields.identifier(data)
    if not data.get("security_group_id"):  # the client leaves it out if it lists one group's
        raise InvalidResource("needs security_group_id, or the column Security Group")
    return Entry(read_rule(data), None, owner_of(data))


def _default_entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Rule, None]:
    fields.identifier(data)
    return Entry(read_default_rule(data), None)


_RULES = Table(
    key="security_group_rules",
    kind=LISTED_RULE,
    order=12,
    wrapper="security_group_rule",
    signatures=("direction,security_group_id", "IP Protocol,IP Range"),
    from_object=rule_object,
    from_row=_row,
    entry=_entry,
    is_counted=False,
)
_DEFAULTS = Table(
    key="default_security_group_rules",
    kind=_LISTED_DEFAULT,
    order=17,
    wrapper="default_security_group_rule",
    signatures=("direction,used_in_default_sg", "Used in default Security Group"),
    precedence=1,
    from_object=rule_object,
    from_row=_row,
    entry=_default_entry,
    is_counted=False,
)


@stored(DEFAULT_RULES)
def _stored_defaults(index: Index, key: str, _: Caller) -> Found[Rule] | Gap:
    if not index.has_list(_LISTED_DEFAULT):
        return no_list(_LISTED_DEFAULT)
    return among((each.fact for each in index.of(_LISTED_DEFAULT).values()), key, _shown_value)
