"""What ports refer to: their networks, groups, rules and floating IPs.

Each kind is looked up only when a rule reads it, and then for all the ports in one search.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import chain
from typing import Any, Generic

from webhook.model import Gap
from webhook.model.resources import Lookup, ResourceT
from webhook.resources.address_group import ADDRESS_GROUPS
from webhook.resources.base.neutron import Found
from webhook.resources.floating_ip import FLOATING_IPS, FloatingIp
from webhook.resources.network import NETWORKS, Network
from webhook.resources.port import Port, group_ids_of, network_ids_of
from webhook.resources.security_group import DEFAULT_NAME, RULES, SECURITY_GROUPS, SecurityGroup
from webhook.resources.security_group_rule import DEFAULT_RULES, OWN_GROUP, Rule
from webhook.variables.lookups import FieldUnknown, GapError, Lookups, both, known, together
from webhook.variables.networking.edits import NO_EDITS, Edits, applied, current
from webhook.variables.networking.finding import search
from webhook.variables.shared_views import SharedViews


class _Search(Generic[ResourceT]):
    """One search for all the values that are expected to be asked for, made at the first."""

    def __init__(
        self,
        lookups: Lookups,
        kind: Lookup[Found[ResourceT]],
        field: str,
        expected: Callable[[], Iterable[str]],
        fact_key: str = "",
    ) -> None:
        self._lookups, self._kind, self._field, self._expected = lookups, kind, field, expected
        self._fact_key = fact_key or field
        self._result: Mapping[str, list[ResourceT]] | Gap | None = None

    def where(self, value: str) -> list[ResourceT]:
        listed = self.everything().get(value)
        return search(self._lookups, self._kind, self._field, [value]) if listed is None else listed

    def one(self, value: str) -> ResourceT:
        return known(next(iter(self.where(value)), None))

    def everything(self) -> Mapping[str, list[ResourceT]]:
        if self._result is None:
            try:
                self._result = self._search()
            except GapError as error:
                self._result = error.gap
        if isinstance(self._result, Gap):
            raise GapError(self._result)
        return self._result

    def _search(self) -> Mapping[str, list[ResourceT]]:
        values = set(self._expected())
        by_value = defaultdict(list)
        for each in search(self._lookups, self._kind, self._field, values):
            by_value[each.get(self._fact_key)].append(each)
        # In an inventory, a thing that names no owner is every project's.
        unowned = by_value[""] if self._field == "project_id" else []
        return {value: by_value[value] + unowned for value in values}


class Surroundings:
    """Of these ports and further groups. Others can be asked about too, at a search for each."""

    def __init__(
        self, lookups: Lookups, ports: Sequence[Port] = (), group_ids: Iterable[str] = ()
    ) -> None:
        groups = {*group_ids, *(key for port in ports for key in group_ids_of(port))}
        networks = {key for port in ports for key in network_ids_of(port)}
        made = [port for port in ports if port["id"]]

        def remote_address_groups() -> Iterable[str]:
            lists = self._rules.everything().values()
            return (rule["remote_address_group_id"] for rules in lists for rule in rules)

        self.shown: dict[str, SharedViews[Any]] = {}  # by a group's id, the views of its rules
        self._lookups, self._edits = lookups, NO_EDITS
        self._floating_edits: Callable[[], Edits] = Edits
        self._networks = _Search(lookups, NETWORKS, "id", lambda: networks)
        self._groups = _Search(lookups, SECURITY_GROUPS, "id", lambda: groups)
        self._rules = _Search(lookups, RULES, "security_group_id", lambda: groups, "group_id")
        self._address_groups = _Search(lookups, ADDRESS_GROUPS, "id", remote_address_groups)
        self._floating = _Search(lookups, FLOATING_IPS, "port_id", lambda: (p["id"] for p in made))
        # Neutron cannot be asked what is forwarded to a port, only what a project forwards.
        self._forwarding = _Search(
            lookups, FLOATING_IPS, "project_id", lambda: (p.get("project_id", "") for p in made)
        )

    def after(self, edits: Edits) -> "Surroundings":
        """The same as these edits would leave them. The two share their searches."""
        changed = self.with_floating_ips_after(lambda: edits)
        changed._edits, changed.shown = edits, {}
        return changed

    def with_floating_ips_after(self, edits: Callable[[], Edits]) -> "Surroundings":
        """For a call that changes nothing else. Its edits are worked out only if they matter."""
        changed = copy(self)
        changed._floating_edits = edits
        return changed

    def network(self, network: Network) -> Network:
        """The whole of a network of which only the id may be given."""
        if edited := current(self._edits.networks, network["id"]):
            return edited
        return network if len(network) > 1 else self._networks.one(network["id"])

    def group(self, group: SecurityGroup, project_id: str) -> SecurityGroup:
        """Likewise for a group. A project's default group may be given by its name alone."""
        if (group["id"], group.get("name")) == ("", DEFAULT_NAME) and project_id:
            own = search(self._lookups, SECURITY_GROUPS, "project_id", [project_id])
            group = next((each for each in own if each["name"] == DEFAULT_NAME), group)
        if edited := current(self._edits.groups, group["id"]):
            return edited
        return group if "name" in group else self._groups.one(group["id"])

    def rules(self, group: SecurityGroup) -> list[Rule]:
        if group["id"]:
            rules = applied(self._edits.rules, self._rules.where(group["id"]))
            return [rule for rule in rules if rule["group_id"] == group["id"]]
        if group.get("name") != DEFAULT_NAME and "project_id" not in group:
            raise FieldUnknown(f"the security group {group.get('name')} is not known")
        return self._rules_of_new_group(is_default=group.get("name") == DEFAULT_NAME)

    def addresses(self, address_group_id: str) -> list[str]:
        edited = current(self._edits.address_groups, address_group_id)
        return (edited or self._address_groups.one(address_group_id))["addresses"]

    def floating_ips(self, port: Port) -> list[str]:
        """The addresses that lead to a port, wholly or by forwarding."""
        if not port["id"]:
            return known(port.get("floating_ips"))
        project_id = known(port.get("project_id"))
        searches = [
            partial(self._floating.where, port["id"]),
            partial(self._forwarding.where, project_id),
        ]
        lists, edits = both(partial(together, searches), self._floating_edits)
        every = applied(edits.floating_ips, chain.from_iterable(lists))
        return sorted({each["address"] for each in every if _leads_to(each, port["id"])})

    def _rules_of_new_group(self, *, is_default: bool) -> list[Rule]:
        flag = "used_in_default_sg" if is_default else "used_in_non_default_sg"
        defaults = search(self._lookups, DEFAULT_RULES, flag, ["True"])
        return [
            _copied(each) for each in applied(self._edits.default_rules, defaults) if each.get(flag)
        ]


def _copied(default_rule: Rule) -> Rule:
    """The copy is a new rule, in a group that has no id yet."""
    remote = default_rule["remote_group_id"]
    return default_rule | {"id": "", "remote_group_id": "" if remote == OWN_GROUP else remote}


def _leads_to(floating_ip: FloatingIp, port_id: str) -> bool:
    if floating_ip["port_id"]:
        return floating_ip["port_id"] == port_id
    return any(each["port_id"] == port_id for each in known(floating_ip.get("forwardings")))
