"""Nova's calls that attach things to a server, and detach them."""

from dataclasses import replace

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.bodies.values import boolean
from webhook.model.collation import may_be_same
from webhook.resources.mappings import Device
from webhook.resources.network import NETWORK, Network
from webhook.resources.port import PORT, Port
from webhook.resources.security_group import SecurityGroup
from webhook.services.nova.network_proxy import MovingAddress, WithAddress
from webhook.services.nova.on_server import on_server
from webhook.services.operation import Endpoint
from webhook.variables import interfaces
from webhook.variables.effect import Effect
from webhook.variables.lookups import FieldUnknown, both
from webhook.variables.server_disks import ServerDiskView, volume_device

_VOLUME = shapes.under(
    "volumeAttachment",
    shapes.object_of(
        {"volumeId": TEXT, "delete_on_termination": shapes.BOOLEAN}, required=("volumeId",)
    ),
)


class _NamingVolume(Effect):
    changes = ("disks",)
    body = _VOLUME

    def _named(self, *, is_root: bool = False) -> Device:
        volume_id = self._arguments("volumeAttachment")["volumeId"]
        device = volume_device(volume_id, "volumeAttachment.volumeId", is_root=is_root)
        return replace(device, delete_on_termination=bool(self._asks_to_delete()))

    def _asks_to_delete(self) -> bool | None:
        asked = self._arguments("volumeAttachment", newer_than_v2=("delete_on_termination",))
        return boolean(asked.get("delete_on_termination"))


class WithVolume(_NamingVolume):
    def _data_devices(self, root: Device) -> list[Device]:
        return [*super()._data_devices(root), self._named()]


class WithoutVolume(Effect):
    changes = ("disks",)

    def _data_devices(self, root: Device) -> list[Device]:
        devices = super()._data_devices(root)
        return [each for each in devices if not may_be_same(each.volume_id, self._request.item)]


class WithSwappedVolume(_NamingVolume):
    """Naming the same volume again only sets `delete_on_termination`."""

    def _disk(self, device: Device) -> ServerDiskView:
        old = super()._disk(device)
        if not may_be_same(device.volume_id, self._request.item):
            return old
        new = self._named(is_root=device.is_root)
        if self._asks_to_delete() is None:
            new.delete_on_termination = old.delete_on_termination()
        return replace(super()._disk(new), new_image=old.image)  # Nova copies the data across


class WithInterface(Effect):
    changes = ("ports", "networks", "security_groups")
    body = shapes.object_of(
        {"interfaceAttachment": shapes.object_of({"net_id": TEXT, "port_id": TEXT})}
    )

    def _ports(self) -> list[Port]:
        old, new = both(super()._ports, self._new_ports)
        return old + [port for port in new if not (port["id"] and port in old)]

    def _new_ports(self) -> list[Port]:
        asked = self._arguments("interfaceAttachment")
        if port_id := asked.get("port_id"):
            return [self._lookups.get(PORT, port_id, "interfaceAttachment.port_id")]
        if network_id := asked.get("net_id"):
            networks = [self._lookups.get(NETWORK, network_id, "interfaceAttachment.net_id")]
        else:
            networks = interfaces.networks_if_unnamed(self.project_id(), self._lookups)
        return [interfaces.new_port(self._fact.get("project_id", ""), each) for each in networks]


class WithoutInterface(Effect):
    changes = WithInterface.changes

    def _ports(self) -> list[Port]:
        ports = super()._ports()
        if not all(port["id"] for port in ports):  # an inventory that lists no ports
            raise FieldUnknown
        return [port for port in ports if not may_be_same(port["id"], self._request.item)]


class _NamingGroup(Effect):
    """Nova changes each of the server's own ports, but no subport."""

    changes = ("ports.security_groups", "security_groups")
    body = shapes.object_of({}, others=shapes.under("name", TEXT))

    def _ports(self) -> list[Port]:
        ports, named = both(super()._ports, self._named)
        return [
            port | {"security_groups": self._groups_after(port["security_groups"], named)}
            if "security_groups" in port
            else port
            for port in ports
        ]

    def _networks(self) -> list[Network]:
        return interfaces.networks_of(super()._ports())  # without a lookup of the group

    def _named(self) -> SecurityGroup:
        field = f"{self._request.action}.name"
        return interfaces.named_groups([self._arguments()["name"]], field, self._lookups)[0]

    def _groups_after(self, old: list[SecurityGroup], named: SecurityGroup) -> list[SecurityGroup]:
        raise NotImplementedError


class WithSecurityGroup(_NamingGroup):
    def _groups_after(self, old: list[SecurityGroup], named: SecurityGroup) -> list[SecurityGroup]:
        return old if any(_is_same_group(each, named) for each in old) else [*old, named]

    def _security_groups(self) -> list[SecurityGroup]:
        """The group counts even on a server that has no port, for which Nova refuses the call."""
        return [*super()._security_groups(), self._named()]


class WithoutSecurityGroup(_NamingGroup):
    def _groups_after(self, old: list[SecurityGroup], named: SecurityGroup) -> list[SecurityGroup]:
        return [each for each in old if not _is_same_group(each, named)]


def _is_same_group(one: SecurityGroup, other: SecurityGroup) -> bool:
    key = "id" if one["id"] and other["id"] else "name"
    return one.get(key) == other.get(key)


_VOLUMES, _INTERFACES = "servers/*/os-volume_attachments", "servers/*/os-interface"
_ATTACH_VOLUME = Endpoint("POST", _VOLUMES, payload=("volumeAttachment",))
_ATTACH_INTERFACE = Endpoint("POST", _INTERFACES, payload=("interfaceAttachment",))

OPERATIONS = (
    on_server("volume-attach", _ATTACH_VOLUME, effect=WithVolume),
    on_server("volume-detach", Endpoint("DELETE", f"{_VOLUMES}/*"), effect=WithoutVolume),
    on_server("volume-swap", Endpoint("PUT", f"{_VOLUMES}/*"), effect=WithSwappedVolume),
    on_server("interface-attach", _ATTACH_INTERFACE, effect=WithInterface),
    on_server("interface-detach", Endpoint("DELETE", f"{_INTERFACES}/*"), effect=WithoutInterface),
    on_server("security-group-add", "addSecurityGroup", effect=WithSecurityGroup),
    on_server("security-group-remove", "removeSecurityGroup", effect=WithoutSecurityGroup),
    on_server("share-attach", Endpoint("POST", "servers/*/shares")),
    on_server("share-detach", Endpoint("DELETE", "servers/*/shares/*")),
    on_server(
        "server-address",
        *("addFixedIp", "removeFixedIp", "addFloatingIp", "removeFloatingIp"),
        effect=WithAddress,
        variables=MovingAddress,
    ),
    on_server("network-reset", "resetNetwork", "injectNetworkInfo"),
)
