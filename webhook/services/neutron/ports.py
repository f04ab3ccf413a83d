"""Neutron's calls on ports and trunks, and those on routers that take a port over."""

from collections.abc import Iterable
from functools import partial

from webhook.bodies import shapes
from webhook.bodies.shapes import BOOLEAN, TEXT
from webhook.bodies.values import boolean
from webhook.model import Json, Request
from webhook.resources.address_group import canonical_cidr
from webhook.resources.port import BINDING_HOST, PORTS, Port, addresses_in, group_ids_of
from webhook.resources.security_group import SecurityGroup
from webhook.resources.trunk import Trunk
from webhook.services.neutron import bodies
from webhook.services.neutron.bodies import or_null, things_in
from webhook.services.operation import Endpoint, Operation
from webhook.variables import interfaces
from webhook.variables.lookups import both, known, together
from webhook.variables.networking import steps
from webhook.variables.networking.call import ChangingNetworking
from webhook.variables.networking.edits import Edit, Edits
from webhook.variables.networking.finding import A_GROUP, A_NETWORK, A_PORT, A_TRUNK, search
from webhook.variables.networking.steps import EVERY_PORT_FIELD
from webhook.variables.networking.subjects import SUBPORT, servers_with
from webhook.variables.port import TRUSTED_OWNER, AddressPairView
from webhook.variables.touched import existing_servers

# What changes when a server gains or loses a port.
_PORT_SECURITY = ("server.ports.port_security",)
_CHANGED_BY_KEY = {
    "device_id": EVERY_PORT_FIELD,
    "device_owner": EVERY_PORT_FIELD,  # a subport is found by it
    "port_security_enabled": _PORT_SECURITY,
    "allowed_address_pairs": ("server.ports.allowed_address_pairs",),
    "security_groups": ("server.ports.security_groups", "server.security_groups"),
}
_FIELDS = {
    "network_id": TEXT,
    "device_id": TEXT,
    "device_owner": TEXT,
    "port_security_enabled": BOOLEAN,
    "security_groups": or_null(shapes.list_of(TEXT)),
    "allowed_address_pairs": or_null(shapes.list_of(shapes.under("ip_address", bodies.RANGE))),
}
_SUBPORTS = or_null(shapes.list_of(shapes.under("port_id", TEXT)))


def _with(port: Port, asked: Json, groups: Iterable[SecurityGroup]) -> Port:
    """The port with those fields changed that the body gives."""
    new = port.copy()
    for key in ("device_id", "device_owner"):
        if key in asked:
            new[key] = asked[key]
    if "port_security_enabled" in asked:
        new["port_security_enabled"] = bool(boolean(asked["port_security_enabled"]))
    if "allowed_address_pairs" in asked:
        new["allowed_address_pairs"] = addresses_in(asked, "allowed_address_pairs")
    if "security_groups" in asked:
        new["security_groups"] = [{"id": key} for key in sorted({each["id"] for each in groups})]
    return new


class _WritingPorts(ChangingNetworking):
    changes = EVERY_PORT_FIELD

    def address_pairs(self) -> list[AddressPairView]:
        asked = things_in(self._request.body, "port")
        pairs = (pair for each in asked for pair in addresses_in(each, "allowed_address_pairs"))
        return [
            AddressPairView(each) for each in sorted(set(filter(None, map(canonical_cidr, pairs))))
        ]


class _PortCreate(_WritingPorts):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        on_a_device = any(each.get("device_id") for each in things_in(request.body, "port"))
        return cls.changes if on_a_device else ()

    def edits(self) -> Edits:
        asked = things_in(self._request.body, "port")
        group_ids = sorted({key for each in asked for key in each.get("security_groups") or ()})
        networks, groups = both(
            partial(A_NETWORK.each, self._lookups, [each["network_id"] for each in asked]),
            partial(A_GROUP.each, self._lookups, group_ids),
        )
        by_id = dict(zip(group_ids, groups, strict=True))
        ports = []
        for each, network in zip(asked, networks, strict=True):
            project_id = bodies.project_in(each) or self._lookups.caller().project_id
            named = (by_id[key] for key in each.get("security_groups") or ())
            port = _with(interfaces.new_port(project_id, network), each, named)
            if port.get("device_owner", "").startswith(TRUSTED_OWNER):
                port |= {"port_security_enabled": False, "security_groups": []}
            elif "security_groups" not in each:
                is_secured = port.get("port_security_enabled", True)
                port["security_groups"] = [interfaces.DEFAULT_GROUP] * is_secured
            ports.append(Edit(None, port))
        return Edits(ports=ports)


class _PortUpdate(_WritingPorts):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        asked = request.body["port"]
        return tuple({path: None for key in asked for path in _CHANGED_BY_KEY.get(key, ())})

    def edits(self) -> Edits:
        asked = self._request.body["port"]
        keys = asked.get("security_groups") or ()
        old, listed = both(
            partial(A_PORT.one, self._lookups, self._request.target),
            partial(A_GROUP.listed, self._lookups, keys),
        )
        # A port may keep a group that the caller cannot see.
        kept = [each for each in old.get("security_groups", ()) if each["id"] in keys]
        added = A_GROUP.each(self._lookups, sorted(set(keys) - set(group_ids_of(old))), listed)
        new = _with(old, asked, [*kept, *added])
        if self._would_hide(old, new) and not (BINDING_HOST in asked and not asked[BINDING_HOST]):
            raise steps.refused(
                "The port would stay plugged into its server, where no rule could find it. "
                "Detach it first, with `openstack server remove port` or from its trunk."
            )
        return Edits(ports=[Edit(old, new)])

    def _would_hide(self, old: Port, new: Port) -> bool:
        """Only Nova unplugs a port, and it then clears the port's host, which no member may do."""
        is_subport = old.get("device_owner") == SUBPORT
        keys = ("device_id", "device_owner") if is_subport else ("device_id",)
        if not old.get("is_bound", True) or all(old.get(key) == new.get(key) for key in keys):
            return False
        return bool(existing_servers(servers_with([old], self._lookups), self._lookups))


class _PortDelete(ChangingNetworking):
    changes = EVERY_PORT_FIELD

    def edits(self) -> Edits:
        return Edits(ports=[Edit(A_PORT.one(self._lookups, self._request.target), None)])


class _RouterInterfaceAdd(ChangingNetworking):
    """A router may take a port that has no device, such as a subport. It is then not filtered."""

    changes = _PORT_SECURITY

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return cls.changes if request.body.get("port_id") else ()

    def edits(self) -> Edits:
        if not (key := self._request.body.get("port_id")):
            return Edits()
        old = A_PORT.one(self._lookups, key)
        return Edits(ports=[Edit(old, old | {"device_owner": "network:router_interface"})])


class _OnTrunk(ChangingNetworking):
    changes = EVERY_PORT_FIELD

    def _trunk_and_parent(self) -> tuple[Trunk, Port]:
        trunk = A_TRUNK.one(self._lookups, self._request.target)
        parents = search(self._lookups, PORTS, "id", [trunk["port_id"]])
        return trunk, known(next(iter(parents), None))

    def _subport_ids(self, asked: Json, project_id: str = "") -> list[str]:
        """Of the subports in the body. With a project, they are to join a trunk of that one."""
        ports = A_PORT.each(self._lookups, [e["port_id"] for e in asked.get("sub_ports") or ()])
        is_foreign = any(port["project_id"] not in ("", project_id) for port in ports)
        if project_id and is_foreign and "admin" not in self._lookups.caller().roles:
            raise steps.refused(
                "A subport must be in its trunk's project, because Neutron cannot be asked which "
                "other project's trunk a port is in."
            )
        return [port["id"] for port in ports]


class _TrunkCreate(_OnTrunk):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        has_any = any(each.get("sub_ports") for each in things_in(request.body, "trunk"))
        return cls.changes if has_any else ()

    def edits(self) -> Edits:
        asked = things_in(self._request.body, "trunk")
        return Edits(ports=together([partial(self._edit, each) for each in asked]))

    def _edit(self, asked: Json) -> Edit[Port]:
        project_id = bodies.project_in(asked) or self._lookups.caller().project_id
        parent, subport_ids = both(
            partial(A_PORT.one, self._lookups, asked["port_id"]),
            partial(self._subport_ids, asked, project_id),
        )
        return steps.set_subports(parent, subport_ids)


class _TrunkDelete(_OnTrunk):
    def edits(self) -> Edits:
        return Edits(ports=[steps.set_subports(self._trunk_and_parent()[1], ())])


class _SubportAdd(_OnTrunk):
    def edits(self) -> Edits:
        trunk, parent = self._trunk_and_parent()
        added = self._subport_ids(self._request.body, trunk["project_id"])
        return Edits(ports=[steps.set_subports(parent, [*trunk["subport_ids"], *added])])


class _SubportRemove(_OnTrunk):
    def edits(self) -> Edits:
        trunk, parent = self._trunk_and_parent()
        removed = self._subport_ids(self._request.body)
        return Edits(ports=[steps.set_subports(parent, set(trunk["subport_ids"]) - set(removed))])


_NEW_PORT = bodies.creating("port", bodies.with_fields(_FIELDS, "network_id"))
_CHANGED_PORT = bodies.updating("port", bodies.with_fields(_FIELDS))
_NEW_TRUNK = bodies.creating(
    "trunk", bodies.with_fields({"port_id": TEXT, "sub_ports": _SUBPORTS}, "port_id")
)
_SOME_SUBPORTS = shapes.under("sub_ports", _SUBPORTS)
_INTERFACE = shapes.object_of({"port_id": or_null(TEXT)})

OPERATIONS = (
    Operation("port-create", (Endpoint("POST", "ports", body=_NEW_PORT),), _PortCreate),
    Operation("port-update", (Endpoint("PUT", "ports/*", body=_CHANGED_PORT),), _PortUpdate),
    Operation("port-delete", (Endpoint("DELETE", "ports/*"),), _PortDelete),
    Operation("trunk-create", (Endpoint("POST", "trunks", body=_NEW_TRUNK),), _TrunkCreate),
    Operation("trunk-update", (Endpoint("PUT", "trunks/*"),)),
    Operation("trunk-delete", (Endpoint("DELETE", "trunks/*"),), _TrunkDelete),
    Operation(
        "subport-add", (Endpoint("PUT", "trunks/*/add_subports", body=_SOME_SUBPORTS),), _SubportAdd
    ),
    Operation(
        "subport-remove",
        (Endpoint("PUT", "trunks/*/remove_subports", body=_SOME_SUBPORTS),),
        _SubportRemove,
    ),
    Operation(
        "router-interface-add",
        (Endpoint("PUT", "routers/*/add_router_interface", body=_INTERFACE),),
        _RouterInterfaceAdd,
    ),
)
