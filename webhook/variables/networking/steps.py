"""The edits that each kind of call makes. A function takes what the call names, already read."""

from collections.abc import Iterable, Sequence

from webhook.bodies.values import clean_text
from webhook.model import Gap
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.resources import without
from webhook.resources.floating_ip import FloatingIp, Forwarding
from webhook.resources.port import Port
from webhook.resources.security_group import RULES, SecurityGroup
from webhook.resources.security_group_rule import Rule
from webhook.variables.lookups import GapError, Lookups, both, known
from webhook.variables.networking.edits import Edit, Edits
from webhook.variables.networking.finding import (
    A_FLOATING_IP,
    A_GROUP,
    A_PORT,
    A_RULE,
    AN_ADDRESS_GROUP,
    search,
)

# The variables that each kind of step can change.
EVERY_PORT_FIELD = ("server.ports", "server.networks", "server.security_groups")
RULES_OF_GROUPS = ("security_group.rules", "server.ports.security_groups.rules")
NAMES_OF_GROUPS = (
    "security_group.name",
    "server.ports.security_groups.name",
    "server.security_groups",
)
FLOATING_IPS_OF_PORTS = ("server.ports.floating_ips",)


def refused(message: str) -> GapError:
    """For a change whose result no rule could keep track of."""
    return GapError(Gap("refused", 409, clean_text(message)))


def create_groups(groups: Iterable[SecurityGroup]) -> Edits:
    return Edits(groups=[Edit(None, each) for each in groups])


def rename_group(lookups: Lookups, key: str, name: str) -> Edits:
    group = A_GROUP.one(lookups, key)
    return Edits(groups=[Edit(group, group | {"name": name or group["id"]})])


def delete_group(lookups: Lookups, key: str) -> Edits:
    """Neutron deletes no group that a port has. It does delete the rules that refer to one."""
    group_id = A_GROUP.one(lookups, key)["id"]
    rules = search(lookups, RULES, "remote_group_id", [group_id])
    return Edits(rules=[Edit(each, None) for each in rules if each["group_id"] != group_id])


def create_rules(lookups: Lookups, rules: Sequence[Rule]) -> Edits:
    keys = ([rule["group_id"] for rule in rules], [rule["remote_group_id"] for rule in rules])
    remotes = [rule["remote_address_group_id"] for rule in rules]
    groups, address_groups = both(
        lambda: A_GROUP.each(lookups, [*keys[0], *filter(None, keys[1])]),
        lambda: AN_ADDRESS_GROUP.each(lookups, filter(None, remotes)),
    )
    # Neutron's database may take an id in another letter case.
    asked = [*keys[0], *filter(None, keys[1]), *filter(None, remotes)]
    ids = {key: each["id"] for key, each in zip(asked, [*groups, *address_groups], strict=True)}

    def stored(rule: Rule) -> Rule:
        return rule | {
            "id": "",
            "group_id": ids[rule["group_id"]],
            "remote_group_id": ids.get(rule["remote_group_id"], ""),
            "remote_address_group_id": ids.get(rule["remote_address_group_id"], ""),
        }

    return Edits(rules=[Edit(None, stored(rule)) for rule in rules])


def delete_rule(lookups: Lookups, key: str) -> Edits:
    return Edits(rules=[Edit(A_RULE.one(lookups, key), None)])


def associate(floating_ip: FloatingIp, port_id: str) -> Edits:
    """With no port, this disassociates it."""
    return Edits(floating_ips=[Edit(floating_ip, floating_ip | {"port_id": port_id})])


def delete_floating_ip(lookups: Lookups, key: str) -> Edits:
    return Edits(floating_ips=[Edit(A_FLOATING_IP.one(lookups, key), None)])


def forward(
    lookups: Lookups, key: str, port_keys: Sequence[str], instead_of: str | None = None
) -> Edits:
    """Make a floating IP forward to these ports, and no longer as the forwarding `instead_of`."""
    old, ports = both(
        lambda: A_FLOATING_IP.one(lookups, key), lambda: A_PORT.each(lookups, port_keys)
    )
    if any({port["project_id"], old["project_id"]} - {""} > {old["project_id"]} for port in ports):
        raise refused(
            "A floating IP may forward only to ports of its own project, because Neutron cannot "
            "be asked what other projects forward to a port."
        )
    forwardings = known(old.get("forwardings"))
    kept = [each for each in forwardings if each["id"] != instead_of]
    if instead_of is not None and len(kept) == len(forwardings):
        message = f"There is no port forwarding {instead_of[:MAX_VALUE_CHARS]}."
        raise GapError(Gap("missing", 404, message))
    new = old | {"forwardings": [*kept, *(Forwarding(id="", port_id=p["id"]) for p in ports)]}
    return Edits(floating_ips=[Edit(old, new)])


def set_subports(parent: Port, subport_ids: Iterable[str]) -> Edit[Port]:
    keys = sorted(set(subport_ids))
    return Edit(
        parent, parent | {"subport_ids": keys} if keys else without(parent, ["subport_ids"])
    )
