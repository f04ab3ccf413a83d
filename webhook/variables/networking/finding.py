"""Find things in Neutron: many at once in any project, or one that the caller names."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple

from webhook.model import Gap
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.masks import is_masked
from webhook.model.resources import Lookup, ResourceT
from webhook.resources.address_group import ADDRESS_GROUPS
from webhook.resources.base.ids import MAX_ID_CHARS
from webhook.resources.base.neutron import Found, search_key
from webhook.resources.floating_ip import FLOATING_IPS
from webhook.resources.network import NETWORKS
from webhook.resources.neutron_access import NEUTRON_ACCESS
from webhook.resources.port import PORTS
from webhook.resources.rbac_policy import RBAC_POLICIES
from webhook.resources.security_group import RULES, SECURITY_GROUPS
from webhook.resources.security_group_rule import DEFAULT_RULES
from webhook.resources.trunk import TRUNKS
from webhook.variables.lookups import GapError, Lookups, masked, together


def search(
    lookups: Lookups, kind: Lookup[Found[ResourceT]], field: str, values: Iterable[str]
) -> list[ResourceT]:
    """The things of any project whose field has one of these values."""
    wanted = set(filter(None, values))
    return lookups.of_existing().get(kind, search_key(field, wanted))["items"] if wanted else []


class Named(NamedTuple, Generic[ResourceT]):
    """A kind of thing that a call can name."""

    kind: Lookup[Found[ResourceT]]
    noun: str
    path: str  # of its collection in Neutron's API

    def one(self, lookups: Lookups, key: str, field: str = "id") -> ResourceT:
        """As Neutron does, this answers alike for what does not exist and what is hidden."""
        if is_masked(key):
            raise masked(f"the {self.noun}")
        candidates = search(lookups, self.kind, field, [key]) if _could_exist(key) else []
        for each in candidates:
            if self._is_visible(lookups, each):
                return each
        raise self._not_found(key)

    def listed(self, lookups: Lookups, keys: Iterable[str]) -> list[ResourceT]:
        """Those with these ids that exist, whether or not the caller may see them."""
        return search(lookups, self.kind, "id", filter(_could_exist, keys))

    def each(
        self, lookups: Lookups, keys: Iterable[str], listed: list[ResourceT] | None = None
    ) -> list[ResourceT]:
        """Several by id, in one search. Pass `listed` if that has been made already."""
        wanted = list(keys)
        found = self.listed(lookups, wanted) if listed is None else listed
        by_id = {each["id"]: each for each in found}

        def step(key: str) -> Callable[[], ResourceT]:
            # The database may take another spelling of an id, which only it can tell.
            return lambda: checked(by_id[key]) if key in by_id else self.one(lookups, key)

        def checked(thing: ResourceT) -> ResourceT:
            if not self._is_visible(lookups, thing):
                raise self._not_found(thing["id"])
            return thing

        return together([step(key) for key in wanted])

    def _is_visible(self, lookups: Lookups, thing: ResourceT) -> bool:
        caller = lookups.caller()
        if "admin" in caller.roles or thing.get("project_id") in ("", caller.project_id):
            return True
        try:
            lookups.get(NEUTRON_ACCESS, f"{self.path}/{thing['id']}")
        except GapError as error:
            if error.gap.status not in (403, 404):
                raise
            return False
        return True

    def _not_found(self, key: str) -> GapError:
        shown = key[:MAX_VALUE_CHARS] or "with an empty id"
        message = f"There is no {self.noun} {shown}, or this project cannot see it."
        return GapError(Gap("missing", 404, message))


def _could_exist(key: str) -> bool:
    return len(key) <= MAX_ID_CHARS and key.isprintable() and not is_masked(key)


A_PORT = Named(PORTS, "port", "ports")
A_NETWORK = Named(NETWORKS, "network", "networks")
A_GROUP = Named(SECURITY_GROUPS, "security group", "security-groups")
A_RULE = Named(RULES, "security group rule", "security-group-rules")
A_DEFAULT_RULE = Named(DEFAULT_RULES, "default rule", "default-security-group-rules")
AN_ADDRESS_GROUP = Named(ADDRESS_GROUPS, "address group", "address-groups")
A_FLOATING_IP = Named(FLOATING_IPS, "floating IP", "floatingips")
A_TRUNK = Named(TRUNKS, "trunk", "trunks")
AN_RBAC_POLICY = Named(RBAC_POLICIES, "RBAC policy", "rbac-policies")
