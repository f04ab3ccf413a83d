"""Neutron's calls on security groups, their rules and the address groups that rules refer to."""

from collections.abc import Set

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Json, Request
from webhook.resources.address_group import canonical_cidr
from webhook.resources.security_group_rule import read_default_rule, read_rule
from webhook.services.neutron import bodies
from webhook.services.neutron.bodies import things_in
from webhook.services.operation import Endpoint, Operation
from webhook.variables.networking import steps
from webhook.variables.networking.call import ChangingNetworking
from webhook.variables.networking.edits import Edit, Edits
from webhook.variables.networking.finding import A_DEFAULT_RULE, A_GROUP, AN_ADDRESS_GROUP
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.security_group import SecurityGroupView

_GROUP, _RULE, _DEFAULT_RULE = (
    "security_group",
    "security_group_rule",
    "default_security_group_rule",
)


class _GroupCreate(ChangingNetworking):
    creates = ("security-group",)

    def edits(self) -> Edits:
        own = self._lookups.caller().project_id
        return steps.create_groups(
            {"id": "", "name": each.get("name", ""), "project_id": bodies.project_in(each) or own}
            for each in things_in(self._request.body, _GROUP)
        )


class _OnGroup(ChangingNetworking):
    def security_group(self) -> SecurityGroupView:
        group = A_GROUP.one(self._lookups, self._request.target)
        return SecurityGroupView(group, "", self._surroundings())

    def _surroundings(self) -> Surroundings:
        return Surroundings(self._lookups)


class _GroupUpdate(_OnGroup):
    changes = steps.NAMES_OF_GROUPS

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return cls.changes if "name" in request.body[_GROUP] else ()

    def edits(self) -> Edits:
        if (name := self._request.body[_GROUP].get("name")) is None:
            return Edits()
        return steps.rename_group(self._lookups, self._request.target, name)

    def _surroundings(self) -> Surroundings:
        return super()._surroundings().after(self.edits())


class _GroupDelete(_OnGroup):
    changes = steps.RULES_OF_GROUPS

    def edits(self) -> Edits:
        return steps.delete_group(self._lookups, self._request.target)


class _RuleCreate(ChangingNetworking):
    changes = steps.RULES_OF_GROUPS

    def edits(self) -> Edits:
        rules = [read_rule(each) for each in things_in(self._request.body, _RULE)]
        return steps.create_rules(self._lookups, rules)


class _RuleDelete(ChangingNetworking):
    changes = steps.RULES_OF_GROUPS

    def edits(self) -> Edits:
        return steps.delete_rule(self._lookups, self._request.target)


class _DefaultRuleCreate(ChangingNetworking):
    """It changes no group that exists, and so no server."""

    changes = ("security_group.rules",)

    def edits(self) -> Edits:
        asked = things_in(self._request.body, _DEFAULT_RULE)
        return Edits(default_rules=[Edit(None, read_default_rule(e) | {"id": ""}) for e in asked])


class _DefaultRuleDelete(_DefaultRuleCreate):
    def edits(self) -> Edits:
        rule = A_DEFAULT_RULE.one(self._lookups, self._request.target)
        return Edits(default_rules=[Edit(rule, None)])


class _AddressesAdd(ChangingNetworking):
    changes = steps.RULES_OF_GROUPS

    def edits(self) -> Edits:
        old = AN_ADDRESS_GROUP.one(self._lookups, self._request.target)
        named = set(filter(None, map(canonical_cidr, self._request.body["addresses"])))
        new = old | {"addresses": sorted(self._result(set(old["addresses"]), named))}
        return Edits(address_groups=[Edit(old, new)])

    def _result(self, present: Set[str], named: Set[str]) -> Set[str]:
        return present | named


class _AddressesRemove(_AddressesAdd):
    def _result(self, present: Set[str], named: Set[str]) -> Set[str]:
        return present - named


def _rule_of_a_group(value: Json) -> None:
    bodies.read_by(read_rule)(value)
    shapes.under("security_group_id", TEXT)(value)


_NAMED = bodies.with_fields({"name": TEXT})
_ADDRESSES = shapes.under("addresses", shapes.list_of(bodies.RANGE))
_NEW_DEFAULT_RULE = bodies.creating(_DEFAULT_RULE, bodies.read_by(read_default_rule))

OPERATIONS = (
    Operation(
        "security-group-create",
        (Endpoint("POST", "security-groups", body=bodies.creating(_GROUP, _NAMED)),),
        _GroupCreate,
    ),
    Operation(
        "security-group-update",
        (Endpoint("PUT", "security-groups/*", body=bodies.updating(_GROUP, _NAMED)),),
        _GroupUpdate,
    ),
    Operation("security-group-delete", (Endpoint("DELETE", "security-groups/*"),), _GroupDelete),
    Operation(
        "security-group-rule-create",
        (Endpoint("POST", "security-group-rules", body=bodies.creating(_RULE, _rule_of_a_group)),),
        _RuleCreate,
    ),
    # Neutron routes an update of a rule, but lets it change nothing that says what passes.
    Operation("security-group-rule-update", (Endpoint("PUT", "security-group-rules/*"),)),
    Operation(
        "security-group-rule-delete", (Endpoint("DELETE", "security-group-rules/*"),), _RuleDelete
    ),
    Operation(
        "default-rule-create",
        (Endpoint("POST", "default-security-group-rules", body=_NEW_DEFAULT_RULE),),
        _DefaultRuleCreate,
    ),
    Operation("default-rule-update", (Endpoint("PUT", "default-security-group-rules/*"),)),
    Operation(
        "default-rule-delete",
        (Endpoint("DELETE", "default-security-group-rules/*"),),
        _DefaultRuleDelete,
    ),
    # No rule refers to a new address group, and Neutron deletes none that a rule refers to.
    Operation("address-group-create", (Endpoint("POST", "address-groups"),)),
    Operation("address-group-update", (Endpoint("PUT", "address-groups/*"),)),
    Operation("address-group-delete", (Endpoint("DELETE", "address-groups/*"),)),
    Operation(
        "address-group-add",
        (Endpoint("PUT", "address-groups/*/add_addresses", body=_ADDRESSES),),
        _AddressesAdd,
    ),
    Operation(
        "address-group-remove",
        (Endpoint("PUT", "address-groups/*/remove_addresses", body=_ADDRESSES),),
        _AddressesRemove,
    ),
)
