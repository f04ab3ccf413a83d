"""The server that a boot would make."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Literal, TypeVar

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Json, Request
from webhook.model.masks import is_masked, repeats_a_mask
from webhook.resources.flavor import Flavor
from webhook.resources.mappings import Device
from webhook.resources.network import NETWORK, Network
from webhook.resources.port import PORT, Port
from webhook.resources.security_group import SecurityGroup
from webhook.resources.server import Server, hostname_from
from webhook.resources.server_group import SERVER_GROUP
from webhook.services.nova.key_pairs import stored_key_name
from webhook.variables import interfaces
from webhook.variables.boot_disks import BootDisks
from webhook.variables.effect import check_body
from webhook.variables.lookups import Lookups, both, masked, together
from webhook.variables.placement import Destination, Pin, Place, with_no_zone_too
from webhook.variables.server import ServerView
from webhook.variables.server_disks import ServerDiskView
from webhook.variables.server_group import ServerGroupView

_T = TypeVar("_T")

HINT_KEYS = ("os:scheduler_hints", "OS-SCH-HNT:scheduler_hints")  # Nova reads the first it finds
_NEWER_THAN_V2 = ("hostname", "tags", "host", "hypervisor_hostname")

_PLACE = shapes.under("server", shapes.object_of({"host": TEXT, "hypervisor_hostname": TEXT}))
_BODY = shapes.object_of(
    {
        "server": shapes.object_of(
            {
                "hostname": TEXT,
                "key_name": TEXT,
                "tags": shapes.list_of(TEXT),
                "security_groups": shapes.list_of(shapes.object_of({"name": TEXT})),
            }
        ),
        **dict.fromkeys(HINT_KEYS, shapes.object_of({"group": TEXT})),
    }
)


def destination(request: Request) -> Destination:
    """An admin may force a host with `zone:host:node`, or ask the scheduler for one."""
    server = request.body["server"]
    host, _, node = server.get("availability_zone", "").partition(":")[2].partition(":")
    if host or node:
        return Destination(host, node, forced=True)
    if request.legacy:
        return Destination()
    check_body(_PLACE, request)
    return Destination(server.get("host", ""), server.get("hypervisor_hostname", ""))


class Booted(ServerView):
    """One of the `count` servers that a boot makes."""

    def __init__(
        self, server: Json, count: int, disks: BootDisks, request: Request, lookups: Lookups
    ) -> None:
        if request.legacy:
            server = {key: value for key, value in server.items() if key not in _NEWER_THAN_V2}
        check_body(_BODY, request._replace(body={**request.body, "server": server}))
        caller = lookups.caller()
        self._stem: str = server.get("name", "").strip()
        fact: Server = {
            "id": "",
            "name": self._stem,
            "hostname": server.get("hostname") or hostname_from(self._stem),
            "project_id": caller.project_id,
            "user_id": caller.user_id,
            "status": "ACTIVE",
            "locked": False,
            "metadata": server.get("metadata", {}),
            "tags": sorted(set(server.get("tags", ()))),
            "image_id": server.get("imageRef", ""),
        }
        super().__init__(fact, lookups)
        self._asked, self._boot_disks, self._request = server, disks, request
        self._count = count

    def numbered(self, suffix: str) -> "Booted":
        """One server among several. Nova adds a suffix such as "-2" to the names that it makes."""
        one, hostname = copy(self), self._fact["hostname"]
        if hostname and not self._asked.get("hostname"):
            hostname += suffix
        one._fact = {**self._fact, "name": self._stem + suffix, "hostname": hostname}
        return one

    def hostname(self) -> str:
        if is_masked(self._stem) and not self._asked.get("hostname"):
            raise masked("server.name", "server.name")
        return super().hostname()

    def key_name(self) -> str:
        return stored_key_name(self._asked.get("key_name", ""), self._lookups)

    def tags(self) -> list[str]:
        if repeats_a_mask(self._asked.get("tags", ())):
            raise masked("a tag", "server.tags")
        return super().tags()

    def availability_zone(self) -> str:
        return destination(self._request).zone_after(self._named_zone, self._lookups)

    def places(self) -> Iterable[Place]:
        asked, pin = destination(self._request), Pin(self._named_zone, is_a_zone=True)
        places = asked.places(pin, self._lookups)
        if self._named_zone() or asked != Destination():
            return places
        return with_no_zone_too(places)

    def host(self) -> str:
        return destination(self._request).host_after(self._lookups)

    def volume_backed(self) -> bool:
        return self._root().destination == "volume"

    def server_groups(self) -> list[ServerGroupView]:
        body = self._request.body
        key = next((key for key in HINT_KEYS if key in body), "")
        if not (group_id := key and body[key].get("group")):
            return []
        group = self._lookups.get(SERVER_GROUP, group_id, f"{key}.group")
        return [ServerGroupView(group["id"], lambda: group, booted=self._count)]

    def _named_zone(self) -> str:
        return str(self._asked.get("availability_zone", "")).partition(":")[0]

    def _name_stem(self) -> str:
        return self._stem

    def _flavor(self) -> Flavor:
        return self._boot_disks.flavor()

    def _root(self) -> Device:
        return next(device for device in self._boot_disks.mapped() if device.is_root)

    def _data_devices(self, root: Device) -> list[Device]:
        """The flavor's ephemeral and swap space stands for the mappings that divide it up."""
        flavor = self._flavor()
        space = {"ephemeral": flavor.get("ephemeral_gb"), "swap": flavor.get("swap_mb"), "": 0}
        devices = self._boot_disks.mapped()
        return [d for d in devices if not (d is root or d.optional or space[d.scratch])]

    def _disk(self, device: Device) -> ServerDiskView:
        return ServerDiskView(device, self._flavor, self._lookups)

    def _ports(self) -> list[Port]:
        """A port that exists keeps its own groups. Those in the request go on the new ports."""
        new, old = both(self._new_ports, self._named_ports)
        return old + new

    def _new_ports(self) -> list[Port]:
        networks, groups = both(self._networks_of_new_ports, self._named_groups)
        return [interfaces.new_port(self.project_id(), each, groups) for each in networks]

    # These two need fewer lookups than the whole ports do.

    def _networks(self) -> list[Network]:
        new, old = both(self._networks_of_new_ports, self._named_ports)
        return new + interfaces.networks_of(old)

    def _security_groups(self) -> list[SecurityGroup]:
        new, old = both(self._groups_of_new_ports, self._named_ports)
        return new + interfaces.groups_of(old)

    def _named_ports(self) -> list[Port]:
        return self._each("port", lambda key, at: self._lookups.get(PORT, key, at))

    def _networks_of_new_ports(self) -> list[Network]:
        asked = self._asked.get("networks")
        if asked and asked != "auto":
            return self._each("uuid", lambda key, at: self._lookups.get(NETWORK, key, at))
        return interfaces.networks_if_unnamed(self.project_id(), self._lookups, auto=bool(asked))

    def _groups_of_new_ports(self) -> list[SecurityGroup]:
        return self._named_groups() or interfaces.default_groups(self._networks_of_new_ports())

    def _named_groups(self) -> list[SecurityGroup]:
        """Nova takes `default` alone as if no group were named."""
        asked = self._asked.get("networks")
        if asked and asked != "auto" and not self._each("uuid", lambda key, _: key):
            return []
        groups = self._asked.get("security_groups", ())
        names = sorted({group["name"] for group in groups if group.get("name")})
        if names in ([], ["default"]):
            return []
        return interfaces.named_groups(names, "server.security_groups", self._lookups)

    def _each(self, key: Literal["port", "uuid"], get: Callable[[str, str], _T]) -> list[_T]:
        """`get(id, place)` for the entries of `networks` that go by this key. A port wins."""
        asked = self._asked.get("networks")
        return together(
            [
                partial(get, entry.get(key) or "", f"server.networks[{index}].{key}")
                for index, entry in enumerate(asked if isinstance(asked, list) else ())
                if key == ("port" if entry.get("port") else "uuid")
            ]
        )
