"""The calls that Nova's older microversions pass on to Neutron.

Neutron may not be guarded, so each is judged here as the call that Nova makes of it.
"""

import ipaddress
from collections.abc import Sequence
from copy import copy
from functools import partial
from urllib.parse import unquote

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Gap, Json, Request
from webhook.model.request import ResourceType
from webhook.resources.base.fields import InvalidResource
from webhook.resources.floating_ip import FloatingIp
from webhook.resources.port import Port
from webhook.resources.security_group_rule import Rule, read_rule
from webhook.services.nova.on_server import OnServer
from webhook.variables.effect import Effect, check_body
from webhook.variables.lookups import GapError, Lookups, both
from webhook.variables.networking import steps
from webhook.variables.networking.call import ChangingNetworking
from webhook.variables.networking.edits import NO_EDITS, Edits
from webhook.variables.networking.finding import A_FLOATING_IP
from webhook.variables.networking.subjects import transitions_of
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.resource import Transition
from webhook.variables.server import ServerView

_GROUPS, _RULES, _FLOATING_IPS = "os-security-groups", "os-security-group-rules", "os-floating-ips"
_CHANGES = {
    ("PUT", _GROUPS): steps.NAMES_OF_GROUPS,
    ("DELETE", _GROUPS): steps.RULES_OF_GROUPS,
    ("POST", _RULES): steps.RULES_OF_GROUPS,
    ("DELETE", _RULES): steps.RULES_OF_GROUPS,
    ("DELETE", _FLOATING_IPS): steps.FLOATING_IPS_OF_PORTS,
}
_NAMED_GROUP = shapes.under("security_group", shapes.under("name", TEXT))
_NEW_RULE = shapes.under("security_group_rule", shapes.under("parent_group_id", TEXT))


def _route(request: Request) -> tuple[str, str]:
    return request.method, request.path.split("/")[1]


class NetworkProxy(ChangingNetworking):
    creates = ("security-group",)
    reaches_others = True
    changes = (*steps.NAMES_OF_GROUPS, *steps.RULES_OF_GROUPS, *steps.FLOATING_IPS_OF_PORTS)

    @classmethod
    def creates_in(cls, request: Request) -> tuple[ResourceType, ...]:
        return cls.creates if _route(request) == ("POST", _GROUPS) else ()

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return _CHANGES.get(_route(request), ())

    def edits(self) -> Edits:
        lookups, route = self._lookups, _route(self._request)
        key = "".join(self._request.path.split("/")[2:3])
        if route == ("POST", _GROUPS):
            project_id = lookups.caller().project_id
            return steps.create_groups([{"id": "", "name": self._name(), "project_id": project_id}])
        if route == ("PUT", _GROUPS):
            return steps.rename_group(lookups, key, self._name())
        if route == ("POST", _RULES):
            return steps.create_rules(lookups, [self._rule()])
        deletes = {
            ("DELETE", _GROUPS): steps.delete_group,
            ("DELETE", _RULES): steps.delete_rule,
            ("DELETE", _FLOATING_IPS): steps.delete_floating_ip,
        }
        return deletes[route](lookups, key) if route in deletes else NO_EDITS

    def _name(self) -> str:
        check_body(_NAMED_GROUP, self._request)
        return str(self._request.body["security_group"]["name"])

    def _rule(self) -> Rule:
        check_body(_NEW_RULE, self._request)
        try:
            return read_rule(_as_neutron_rule(self._request.body["security_group_rule"]))
        except InvalidResource:
            message = "The rule's protocol, ports or cidr cannot be read."
            raise GapError(Gap("invalid", 400, message, "security_group_rule")) from None


def _as_neutron_rule(asked: Json) -> Json:
    rule = {"security_group_id": asked["parent_group_id"], "direction": "ingress"}
    protocol, ports = asked.get("ip_protocol"), [asked.get("from_port"), asked.get("to_port")]
    if group_id := asked.get("group_id"):
        rule["remote_group_id"] = group_id
    elif cidr := unquote(str(asked.get("cidr") or "")):
        rule |= {"remote_ip_prefix": cidr, "ethertype": "IPv6" if ":" in cidr else "IPv4"}
    # Nova drops the protocol of a rule that has only one of its two ports.
    if protocol and None not in ports:
        rule |= {"protocol": protocol, "port_range_min": ports[0], "port_range_max": ports[1]}
    elif ports == [None, None] and str(protocol).lower() in ("tcp", "udp", "icmp"):
        rule["protocol"] = protocol
    return rule


_FLOATING_ACTIONS = ("addFloatingIp", "removeFloatingIp")


class WithAddress(Effect):
    """Unless the call names a fixed address, Nova picks the port, so each one is an outcome."""

    changes = ("ports.floating_ips",)
    uncertain = ("ports",)

    _port_id = ""  # of this outcome

    def outcomes(self) -> Sequence["WithAddress"] | None:
        if self._request.action != "addFloatingIp" or self._fact.get("status") == "BUILD":
            return None
        keys = self._port_ids()
        outcomes = [copy(self) for _ in keys]
        for outcome, key in zip(outcomes, keys, strict=True):
            outcome._port_id = key
        return outcomes if len(keys) > 1 else None

    def _surroundings(self, ports: list[Port]) -> Surroundings:
        return super()._surroundings(ports).with_floating_ips_after(self._edits)

    def _edits(self) -> Edits:
        if self._request.action not in _FLOATING_ACTIONS:
            return NO_EDITS
        floating_ip, keys = _named_floating_ip(self._request, self._lookups), self._port_ids()
        if self._request.action == "removeFloatingIp":  # Nova refuses another server's address
            return steps.associate(floating_ip, "") if floating_ip["port_id"] in keys else NO_EDITS
        return steps.associate(floating_ip, self._port_id or keys[0]) if keys else NO_EDITS

    def _port_ids(self) -> list[str]:
        """Of the ports that the call may be about."""
        is_add, asked = self._request.action == "addFloatingIp", self._arguments()
        named = asked.get("fixed_address") if isinstance(asked, dict) else None

        def fits(address: str) -> bool:
            return address == named if named else ":" not in address

        return [
            port["id"]
            for port in self._ports()
            if not is_add or "fixed_ips" not in port or any(map(fits, port["fixed_ips"]))
        ]


class MovingAddress(OnServer):
    """The server that had the floating IP loses it."""

    reaches_others = True

    def transitions(self, kind: ResourceType) -> list[Transition]:
        own = super().transitions(kind)
        if self._request.action != "addFloatingIp":
            return own
        server, floating_ip = both(
            self.server, partial(_named_floating_ip, self._request, self._lookups)
        )
        losers = transitions_of(steps.associate(floating_ip, ""), kind, self._lookups)
        return own + [each for each in losers if _id_of(each) != server.id()]


def _id_of(transition: Transition) -> str:
    server = transition.after.server()
    return server.id() if isinstance(server, ServerView) else ""


def _named_floating_ip(request: Request, lookups: Lookups) -> FloatingIp:
    check_body(shapes.under(request.action, shapes.under("address", _ADDRESS)), request)
    address = request.body[request.action]["address"]
    return A_FLOATING_IP.one(lookups, address, "floating_ip_address")


def _is_address(value: Json) -> bool:
    try:
        return type(value) is str and bool(ipaddress.ip_address(value))
    except ValueError:
        return False


_ADDRESS = shapes.value_that("an IP address", _is_address)
