"""Calls that make a security group, or add a rule to one, so that it has the wanted values."""

from webhook.model import Json
from webhook.resources.base.neutron import search_key
from webhook.resources.security_group import SECURITY_GROUPS
from webhook.resources.security_group_rule import ANY_PROTOCOL
from webhook.tools.diff.examples.draft import Draft

_PORTS = range(1, 65536)


def create(draft: Draft) -> None:
    draft.body = {"security_group": {"name": _wanted(draft).get("name", "example")}}


def add_rules(draft: Draft) -> None:
    """The group has no rules before the call."""
    wanted = _wanted(draft)
    key = draft.world.new_id(wanted)
    group = {"id": key, "name": wanted.get("name", "example"), "project_id": draft.project_id}
    draft.world.add(SECURITY_GROUPS, search_key("id", [key]), {"items": [group]})
    rules = [
        {"security_group_id": key, **_rule(each or {})} for each in wanted.get("rules") or [{}]
    ]
    draft.body = {"security_group_rules": rules} if rules[1:] else {"security_group_rule": rules[0]}


def _wanted(draft: Draft) -> Json:
    return draft.want("kept_security_group") | draft.want("after_security_group")


def _rule(wanted: Json) -> Json:
    """The solver does not know how a rule's fields follow from one another, so some must yield."""
    by_flag = "udp" if wanted.get("udp") and not wanted.get("tcp") else "tcp"
    protocol = wanted.get("protocol") if wanted.get("protocol") != "example" else None
    cidr = str(wanted.get("remote_cidr"))
    if "/" not in cidr:
        cidr = "10.0.0.0/8" if wanted.get("public") is False else "0.0.0.0/0"
    rule = {
        "direction": wanted.get("direction", "ingress"),
        "ethertype": "IPv6" if ":" in cidr else "IPv4",
        "remote_ip_prefix": cidr,
    }
    if protocol == ANY_PROTOCOL:
        return rule
    low = wanted.get("port_min", wanted.get("port_max", _PORTS[0]))
    ports = sorted(
        min(max(port, _PORTS[0]), _PORTS[-1]) for port in (low, wanted.get("port_max", low))
    )
    return rule | {
        "protocol": protocol or by_flag,
        "port_range_min": ports[0],
        "port_range_max": ports[1],
    }
