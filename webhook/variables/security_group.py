"""`security_group`, which is also an item of `server.ports[].security_groups`."""

import ipaddress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal, cast

from webhook.model import Gap
from webhook.model.limits import MAX_SERVER_RULES, MAX_TOUCHED_RULES
from webhook.resources.address_group import ADDRESS_GROUPS
from webhook.resources.security_group import RULES, SecurityGroup
from webhook.resources.security_group_rule import ANY_PROTOCOL, DEFAULT_RULES, Rule
from webhook.variables.declare import View, variable
from webhook.variables.lookups import GapError, known
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.shared_views import SharedViews

_TOO_MANY = Gap(
    "refused",
    400,
    f"A server's ports or a group would have more than {MAX_SERVER_RULES} security groups and "
    "rules in all, which is too many to check. Use fewer, or ask an operator.",
)
_TOO_MANY_IN_ALL = Gap(
    "refused",
    400,
    f"The servers that this call affects have more than {MAX_TOUCHED_RULES} security groups and "
    "rules in all, which is too many to check. Ask an operator.",
)
# The ranges that the internet does not route: private, shared, loopback and link-local ones.
_NOT_PUBLIC = [
    ipaddress.ip_network(each)
    for each in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),
        *("127.0.0.0/8", "169.254.0.0/16", "fc00::/7", "fe80::/10", "::1/128"),
    )
]


@lru_cache(maxsize=4096)
def is_public(cidr: str) -> bool:
    """Whether a range holds any address that may be on the internet."""
    inner = ipaddress.ip_network(cidr, strict=False)
    return not any(
        inner.network_address in outer and inner.prefixlen >= outer.prefixlen
        for outer in _NOT_PUBLIC
    )


@dataclass(slots=True)
class SecurityGroupRuleView(View):
    _fact: Rule
    _address: str = ""  # one range of its remote address group

    @variable()
    def id(self) -> str:
        """Empty for a new rule. For each range of an address group it ends in `/` and the range."""
        key = self._fact["id"]
        return f"{key}/{self._address}" if key and self._address else key

    @variable()
    def direction(self) -> Literal["ingress", "egress"]:
        """Whether it lets traffic in or out."""
        return cast("Literal['ingress', 'egress']", self._fact["direction"])

    @variable(lower_case=True)
    def protocol(self) -> str:
        """Its name, such as `tcp` for 6, or its number if it has none. `any` stands for all."""
        return self._fact["protocol"]

    @variable()
    def tcp(self) -> bool:
        """It lets TCP through: `protocol` is `tcp` or `any`."""
        return self.protocol() in ("tcp", ANY_PROTOCOL)

    @variable()
    def udp(self) -> bool:
        """It lets UDP through: `protocol` is `udp` or `any`."""
        return self.protocol() in ("udp", ANY_PROTOCOL)

    @variable()
    def port_min(self) -> int:
        """The first port of its range. It is 1 for a rule without ports, such as one for ICMP."""
        return self._fact["port_min"]

    @variable()
    def port_max(self) -> int:
        """The last port of its range. It is 65535 for a rule without ports."""
        return self._fact["port_max"]

    @variable()
    def remote_cidr(self) -> str:
        """The other end's range: `0.0.0.0/0` or `::/0` if it names none, and empty for a group."""
        return self._address or self._fact["remote_cidr"]

    @variable()
    def remote_group_id(self) -> str:
        """The security group whose ports are the other end, if it names one."""
        return self._fact["remote_group_id"]

    @variable()
    def public(self) -> bool:
        """`remote_cidr` holds an address that is not private, as `0.0.0.0/1` or `::/0` does."""
        return bool(self.remote_cidr()) and is_public(self.remote_cidr())


@dataclass(slots=True)
class Allowance:
    """How many more groups and rules one server may show. Each port repeats those of its groups."""

    _within: "Allowance | None" = None  # that of all the servers that a call touches
    _left: int = MAX_SERVER_RULES
    _refusal: Gap = _TOO_MANY

    @classmethod
    def of_touched_servers(cls) -> "Allowance":
        return cls(None, MAX_TOUCHED_RULES, _TOO_MANY_IN_ALL)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise GapError(self._refusal)
        if self._within:
            self._within.spend(count)


@dataclass(slots=True)
class SecurityGroupView(View):
    _fact: SecurityGroup
    _project_id: str  # whose default group is meant, if the fact has only that name
    _surroundings: Surroundings
    _allowance: Allowance | None = None  # that of the server whose port has it

    @variable()
    def id(self) -> str:
        """Empty for a group that Neutron has yet to make."""
        return self._fact["id"] or self._whole()["id"]

    @variable()
    def name(self) -> str:
        """Its name, or its id if it has none."""
        return known((self._whole() if self._fact["id"] else self._fact).get("name"))

    @variable(lookups=(RULES, DEFAULT_RULES, ADDRESS_GROUPS))
    def rules(self) -> list[SecurityGroupRuleView]:
        """What it lets through. A rule with an address group is listed once for each range."""
        group, shown = self._fact if self._fact["id"] else self._whole(), self._surroundings.shown
        if (views := shown.get(group["id"])) is None:
            every = self._surroundings.rules(group)
            made = (SecurityGroupRuleView(r, each) for r in every for each in self._ranges(r))
            views = SharedViews(islice(made, MAX_SERVER_RULES + 1))
            if group["id"]:
                shown[group["id"]] = views
        (self._allowance or Allowance()).spend(len(views))
        return views

    def _whole(self) -> SecurityGroup:
        return self._surroundings.group(self._fact, self._project_id)

    def _ranges(self, rule: Rule) -> list[str]:
        """Of an address group, a rule takes only the ranges of its own IP version."""
        if not (key := rule["remote_address_group_id"]):
            return [""]
        is_v6 = rule["ethertype"] == "IPv6"
        ranges = [each for each in self._surroundings.addresses(key) if (":" in each) == is_v6]
        return ranges or [""]
