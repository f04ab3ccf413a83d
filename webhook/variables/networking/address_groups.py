"""The address groups that a call changes or names in a rule, as parts for reservations.

A change to an address group finds its security groups through the rules that name it. It cannot
find a rule that a parallel call is making, and that call cannot see the change. So both claim the
address group.
"""

from webhook.model import Json
from webhook.model.facts import Part
from webhook.resources.address_group import ADDRESS_GROUPS, AddressGroup
from webhook.resources.security_group import RULES
from webhook.resources.security_group_rule import Rule
from webhook.variables.lookups import Lookups, both
from webhook.variables.networking.edits import Edits, applied, both_states, current
from webhook.variables.networking.finding import search
from webhook.variables.networking.steps import RULES_OF_GROUPS


def address_groups_of(edits: Edits, lookups: Lookups) -> list[Part]:
    keys = {
        *(each["id"] for each in both_states(edits.address_groups)),
        *(each["remote_address_group_id"] for each in both_states(edits.rules)),
    }
    groups, rules = both(
        lambda: search(lookups, ADDRESS_GROUPS, "id", keys),
        lambda: search(lookups, RULES, "remote_address_group_id", keys),
    )
    return [
        Part(
            "addresses",
            each["id"],
            _shown(each, rules),
            _shown(current(edits.address_groups, each["id"]) or each, applied(edits.rules, rules)),
            fields=("ranges", "rules"),
            changes=RULES_OF_GROUPS,
        )
        for each in groups
    ]


def _shown(group: AddressGroup, rules: list[Rule]) -> Json:
    own = (each for each in rules if each["remote_address_group_id"] == group["id"])
    return {
        "ranges": group["addresses"],
        "rules": [{"id": each["id"], "group_id": each["group_id"]} for each in own],
    }
