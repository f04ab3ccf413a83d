"""Neutron's calls on networks, and on the RBAC policies that can make one external."""

from webhook.bodies.shapes import BOOLEAN, TEXT
from webhook.bodies.values import boolean
from webhook.model import Json, Request
from webhook.resources.network import EXTERNAL, NETWORKS
from webhook.resources.port import PORTS
from webhook.resources.rbac_policy import AS_EXTERNAL, RBAC_POLICIES
from webhook.services.neutron import bodies
from webhook.services.operation import Endpoint, Operation
from webhook.variables.networking.call import ChangingNetworking
from webhook.variables.networking.edits import Edit, Edits
from webhook.variables.networking.finding import A_NETWORK, AN_RBAC_POLICY, search
from webhook.variables.networking.steps import EVERY_PORT_FIELD
from webhook.variables.port import TRUSTED_OWNER

_NAME = ("server.networks.name", "server.ports.network.name")
_IS_EXTERNAL = ("server.networks.external", "server.ports.network.external")


class _NetworkUpdate(ChangingNetworking):
    changes = (*_NAME, *_IS_EXTERNAL)

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        asked = request.body["network"]
        return (*(_NAME if "name" in asked else ()), *(_IS_EXTERNAL if EXTERNAL in asked else ()))

    def edits(self) -> Edits:
        asked = self._request.body["network"]
        old = A_NETWORK.one(self._lookups, self._request.target)
        new = old.copy()
        if "name" in asked:
            new["name"] = asked["name"]
        if EXTERNAL in asked:
            new["external"] = bool(boolean(asked[EXTERNAL]))
        return Edits(networks=[Edit(old, new)])


class _NetworkDelete(ChangingNetworking):
    """Neutron deletes the ports that claim to be its own, and refuses if there is any other."""

    changes = EVERY_PORT_FIELD

    def edits(self) -> Edits:
        network = A_NETWORK.one(self._lookups, self._request.target)
        ports = search(self._lookups, PORTS, "network_id", [network["id"]])
        own = (each for each in ports if each.get("device_owner", "").startswith(TRUSTED_OWNER))
        return Edits(ports=[Edit(each, None) for each in own])


def _made_external(body: Json) -> list[str]:
    """The networks that the policies of a create are about, if they make them external."""
    asked = bodies.things_in(body, "rbac_policy")
    return [each["object_id"] for each in asked if each["action"] == AS_EXTERNAL]


class _PolicyCreate(ChangingNetworking):
    changes = _IS_EXTERNAL

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return cls.changes if _made_external(request.body) else ()

    def edits(self) -> Edits:
        networks = A_NETWORK.each(self._lookups, _made_external(self._request.body))
        return Edits(networks=[Edit(each, each | {"external": True}) for each in networks])


class _PolicyDelete(ChangingNetworking):
    changes = _IS_EXTERNAL

    def edits(self) -> Edits:
        policy = AN_RBAC_POLICY.one(self._lookups, self._request.target)
        if policy["action"] != AS_EXTERNAL:
            return Edits()
        every = search(self._lookups, RBAC_POLICIES, "object_id", [policy["object_id"]])
        if any(each["action"] == AS_EXTERNAL and each["id"] != policy["id"] for each in every):
            return Edits()
        networks = search(self._lookups, NETWORKS, "id", [policy["object_id"]])
        return Edits(networks=[Edit(each, each | {"external": False}) for each in networks])


_CHANGED_NETWORK = bodies.updating("network", bodies.with_fields({"name": TEXT, EXTERNAL: BOOLEAN}))
_NEW_POLICY = bodies.creating(
    "rbac_policy", bodies.with_fields({"object_id": TEXT, "action": TEXT}, "object_id", "action")
)

OPERATIONS = (
    Operation("network-create", (Endpoint("POST", "networks"),)),
    Operation(
        "network-update", (Endpoint("PUT", "networks/*", body=_CHANGED_NETWORK),), _NetworkUpdate
    ),
    Operation("network-delete", (Endpoint("DELETE", "networks/*"),), _NetworkDelete),
    Operation(
        "rbac-policy-create", (Endpoint("POST", "rbac-policies", body=_NEW_POLICY),), _PolicyCreate
    ),
    # An update changes only whom a policy is for.
    Operation("rbac-policy-update", (Endpoint("PUT", "rbac-policies/*"),)),
    Operation("rbac-policy-delete", (Endpoint("DELETE", "rbac-policies/*"),), _PolicyDelete),
)
