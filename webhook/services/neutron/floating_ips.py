"""Neutron's calls on floating IPs and their port forwardings."""

from functools import partial

from webhook.bodies.shapes import TEXT
from webhook.model import Request
from webhook.resources.floating_ip import FloatingIp
from webhook.services.neutron import bodies
from webhook.services.neutron.bodies import or_null, things_in
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import both
from webhook.variables.networking import steps
from webhook.variables.networking.call import ChangingNetworking
from webhook.variables.networking.edits import Edit, Edits
from webhook.variables.networking.finding import A_FLOATING_IP, A_PORT

_FLOATING_IP, _FORWARDING = "floatingip", "port_forwarding"


class _OnFloatingIps(ChangingNetworking):
    changes = steps.FLOATING_IPS_OF_PORTS


class _Create(_OnFloatingIps):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        has_a_port = any(each.get("port_id") for each in things_in(request.body, _FLOATING_IP))
        return cls.changes if has_a_port else ()

    def edits(self) -> Edits:
        asked = [e for e in things_in(self._request.body, _FLOATING_IP) if e.get("port_id")]
        ports = A_PORT.each(self._lookups, [each["port_id"] for each in asked])
        made = (
            FloatingIp(
                id="",
                project_id=bodies.project_in(each) or self._lookups.caller().project_id,
                address=each.get("floating_ip_address") or "",
                port_id=port["id"],
            )
            for each, port in zip(asked, ports, strict=True)
        )
        return Edits(floating_ips=[Edit(None, each) for each in made])


class _Update(_OnFloatingIps):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        """An update that gives no field at all disassociates the address."""
        asked = request.body[_FLOATING_IP]
        return cls.changes if "port_id" in asked or not asked else ()

    def edits(self) -> Edits:
        if not self.changes_in(self._request):
            return Edits()
        keys = list(filter(None, [self._request.body[_FLOATING_IP].get("port_id")]))
        old, ports = both(
            partial(A_FLOATING_IP.one, self._lookups, self._request.target),
            partial(A_PORT.each, self._lookups, keys),
        )
        return steps.associate(old, ports[0]["id"] if ports else "")


class _Delete(_OnFloatingIps):
    def edits(self) -> Edits:
        return steps.delete_floating_ip(self._lookups, self._request.target)


class _ForwardingCreate(_OnFloatingIps):
    def edits(self) -> Edits:
        keys = [each["internal_port_id"] for each in things_in(self._request.body, _FORWARDING)]
        return steps.forward(self._lookups, self._request.target, keys)


class _ForwardingUpdate(_OnFloatingIps):
    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return cls.changes if request.body[_FORWARDING].get("internal_port_id") else ()

    def edits(self) -> Edits:
        request = self._request
        if not (key := request.body[_FORWARDING].get("internal_port_id")):
            return Edits()
        return steps.forward(self._lookups, request.target, [key], instead_of=request.item)


class _ForwardingDelete(_OnFloatingIps):
    def edits(self) -> Edits:
        return steps.forward(self._lookups, self._request.target, [], instead_of=self._request.item)


_FIELDS = bodies.with_fields({"port_id": or_null(TEXT), "floating_ip_address": or_null(TEXT)})
_TO_A_PORT = {"internal_port_id": TEXT}
_NEW_FORWARDING = bodies.creating(_FORWARDING, bodies.with_fields(_TO_A_PORT, "internal_port_id"))
_CHANGED_FORWARDING = bodies.updating(_FORWARDING, bodies.with_fields(_TO_A_PORT))
_FORWARDINGS = "floatingips/*/port_forwardings"

OPERATIONS = (
    Operation(
        "floating-ip-create",
        (Endpoint("POST", "floatingips", body=bodies.creating(_FLOATING_IP, _FIELDS)),),
        _Create,
    ),
    Operation(
        "floating-ip-update",
        (Endpoint("PUT", "floatingips/*", body=bodies.updating(_FLOATING_IP, _FIELDS)),),
        _Update,
    ),
    Operation("floating-ip-delete", (Endpoint("DELETE", "floatingips/*"),), _Delete),
    Operation(
        "port-forwarding-create",
        (Endpoint("POST", _FORWARDINGS, body=_NEW_FORWARDING),),
        _ForwardingCreate,
    ),
    Operation(
        "port-forwarding-update",
        (Endpoint("PUT", f"{_FORWARDINGS}/*", body=_CHANGED_FORWARDING),),
        _ForwardingUpdate,
    ),
    Operation(
        "port-forwarding-delete", (Endpoint("DELETE", f"{_FORWARDINGS}/*"),), _ForwardingDelete
    ),
)
