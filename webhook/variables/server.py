"""`server` and `new_server`. This view describes a server as it is; see also effect.py."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.resources.flavor import FLAVOR, FLAVOR_NAME, Flavor
from webhook.resources.host import HOST, HOSTS
from webhook.resources.image import ANY_IMAGE
from webhook.resources.key_pair import KEY_PAIR
from webhook.resources.mappings import Device
from webhook.resources.network import NETWORK, PROJECT_NETWORKS, Network
from webhook.resources.port import PORT, SERVER_PORTS, Port
from webhook.resources.resize_origin import RESIZE_ORIGIN
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.security_group import SECURITY_GROUP, SecurityGroup
from webhook.resources.server import SERVER_ATTRIBUTES, Server
from webhook.resources.server_group import SERVER_GROUP, ServerGroup
from webhook.resources.server_name import SERVER_NAME
from webhook.variables import interfaces, server_disks
from webhook.variables.boot_disks import DISK_IDS, DISK_LOOKUPS, DISK_PLACES
from webhook.variables.declare import View, variable
from webhook.variables.disk import DiskView, with_flavor_disks
from webhook.variables.flavor import FlavorCopyView, ServerFlavorView
from webhook.variables.image import ImageView
from webhook.variables.lookups import FieldUnknown, GapError, Lookups, known
from webhook.variables.network import NetworkView
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.placement import Place
from webhook.variables.port import PortView, with_subports
from webhook.variables.security_group import Allowance
from webhook.variables.server_group import ServerGroupView

_STATUSES = (
    "ACTIVE", "BUILD", "DELETED", "ERROR", "HARD_REBOOT", "MIGRATING", "PASSWORD", "PAUSED",
    "REBOOT", "REBUILD", "RESCUE", "RESIZE", "REVERT_RESIZE", "SHELVED", "SHELVED_OFFLOADED",
    "SHUTOFF", "SOFT_DELETED", "SUSPENDED", "UNKNOWN", "VERIFY_RESIZE",
)  # fmt: skip
_MAX_GUESSED_ROOTS = 8
_DETAIL = (SERVER_ATTRIBUTES,)
_DISK_LOOKUPS = (*DISK_LOOKUPS, ROOT_VOLUME, ANY_IMAGE)
_DISK_IDS = (*DISK_IDS, "rebuild.imageRef", "volumeAttachment.volumeId")
_PORT_LOOKUPS = (SERVER_PORTS, PORT, NETWORK, PROJECT_NETWORKS)
_PORT_PLACES = ("server.networks", "interfaceAttachment.net_id", "interfaceAttachment.port_id")
_GROUP_PLACES = (*_PORT_PLACES, "server.security_groups.*.name", "*SecurityGroup.name")
_NAME_PLACES = ("server.name", "server.min_count", "server.max_count", "rebuild.name")
_PLACEMENT_LOOKUPS = (*_DETAIL, HOST, HOSTS, RESIZE_ORIGIN)
PLACEMENT_PLACES = (
    *(f"server.{key}" for key in ("availability_zone", "host", "hypervisor_hostname")),
    *(f"{action}.host" for action in ("migrate", "os-migrateLive", "evacuate", "unshelve")),
    *("os-migrateLive.force", "evacuate.force", "unshelve.availability_zone"),
)


@dataclass(slots=True)
class ServerView(View):
    _fact: Server
    _lookups: Lookups

    @variable()
    def id(self) -> str:
        """The server's id."""
        return self._fact["id"]

    @variable(body=_NAME_PLACES)
    def name(self) -> str:
        """Its name."""
        return known(self._fact.get("name"))

    @variable(lookups=(SERVER_NAME,), body=_NAME_PLACES)
    def name_taken(self) -> bool:
        """Another server of its project has that name."""
        name = self.name()
        others = self._lookups.get(SERVER_NAME, f"{self.project_id()}/{self._name_stem()}")
        return any(each["name"] == name and each["id"] != self.id() for each in others["servers"])

    @variable(lookups=_DETAIL, body=(*_NAME_PLACES, "server.hostname", "rebuild.hostname"))
    def hostname(self) -> str:
        """The host name that its guest is given. A rename does not change it."""
        return known(self._with("hostname").get("hostname"))

    @variable()
    def project_id(self) -> str:
        """Its project."""
        return known(self._fact.get("project_id"))

    @variable(lookups=_DETAIL)
    def user_id(self) -> str:
        """The user who booted it."""
        return known(self._with("user_id").get("user_id"))

    @variable(body=("os-resetState.state",), changed_by="the guest or its host", usual=_STATUSES)
    def status(self) -> str:
        """Such as `ACTIVE` or `SHUTOFF`."""
        return known(self._fact.get("status"))

    @variable(lookups=_DETAIL)
    def locked(self) -> bool:
        """It is locked."""
        return known(self._with("locked").get("locked"))

    @variable(lookups=_PLACEMENT_LOOKUPS, body=PLACEMENT_PLACES)
    def availability_zone(self) -> str:
        """Its zone."""
        return known(self._fact.get("availability_zone"))

    @variable(lookups=_PLACEMENT_LOOKUPS, body=PLACEMENT_PLACES)
    def host(self) -> str:
        """Its compute host."""
        return known(self._with("host").get("host"))

    @variable(body=("server.metadata.**", "metadata.**", "meta.**", "rebuild.metadata.**"))
    def metadata(self) -> dict[str, str]:
        """Its metadata."""
        return known(self._fact.get("metadata"))

    @variable(lookups=_DETAIL, body=("server.tags", "tags"))
    def tags(self) -> list[str]:
        """Its tags, sorted."""
        return known(self._with("tags").get("tags"))

    @variable(lookups=(*_DETAIL, KEY_PAIR), body=("server.key_name", "rebuild.key_name"))
    def key_name(self) -> str:
        """Its key pair's name. After a boot or rebuild, it is spelled as Nova stores it."""
        return known(self._with("key_name").get("key_name"))

    @variable(
        lookups=(FLAVOR, FLAVOR_NAME, RESIZE_ORIGIN),
        ids=("server.flavorRef", "resize.flavorRef"),
        stored=True,
    )
    def flavor(self) -> FlavorCopyView:
        """The copy that it took of its flavor."""
        return ServerFlavorView(self._flavor(), self._lookups)

    @variable(lookups=_DISK_LOOKUPS, body=DISK_PLACES, ids=_DISK_IDS)
    def volume_backed(self) -> bool:
        """False unless the API proves that its root is a volume."""
        return server_disks.is_volume_backed(self._fact, self._lookups)

    @variable(body=("server.imageRef", "rebuild.imageRef"), lookups=(ROOT_VOLUME,))
    def image_id(self) -> str:
        """The image that it was booted from, if the API shows one."""
        return known(self._fact.get("image_id"))

    @variable(lookups=_DISK_LOOKUPS, body=DISK_PLACES, ids=_DISK_IDS)
    def image(self) -> ImageView:
        """What its root disk was made from."""
        try:
            root = self._root()
        except GapError as error:
            likely = []
            for disk in self._possible_roots():
                with suppress(GapError, FieldUnknown):
                    likely.append(disk.image())
            raise GapError(error.gap, likely) from None
        return self._disk(root).image()

    @variable(
        lookups=(*_DISK_LOOKUPS, RESIZE_ORIGIN),
        body=(*DISK_PLACES, "volumeAttachment.delete_on_termination"),
        ids=(*_DISK_IDS, "resize.flavorRef"),
    )
    def disks(self) -> list[DiskView]:
        """Its disks, the root first. Every volume has the source `volume`."""
        try:
            root = self._root()
        except GapError as error:
            raise GapError(error.gap, self._possible_roots()) from None
        devices = [*with_flavor_disks([root], self._flavor(), ""), *self._data_devices(root)]
        return [self._disk(device) for device in devices]

    @variable(lookups=(*_PORT_LOOKUPS, SECURITY_GROUP), body=_GROUP_PLACES)
    def ports(self) -> list[PortView]:
        """Its ports. The parent port of a trunk is followed by its subports."""
        ports = with_subports(self._ports())
        surroundings, allowance = self._surroundings(ports), self._allowance()
        return [PortView(port, surroundings, allowance) for port in ports]

    @variable(lookups=_PORT_LOOKUPS, body=_PORT_PLACES)
    def networks(self) -> list[NetworkView]:
        """The networks that it has a port on, each once."""
        unique = {each["id"] or each.get("name"): each for each in self._networks()}
        return [NetworkView(each) for each in sorted(unique.values(), key=lambda each: each["id"])]

    @variable(lookups=(*_PORT_LOOKUPS, SECURITY_GROUP), body=_GROUP_PLACES)
    def security_groups(self) -> list[str]:
        """The names of the security groups on any of its ports, sorted."""
        return sorted({known(group.get("name")) for group in self._security_groups()})

    @variable(lookups=(*_DETAIL, SERVER_GROUP), body=("*:scheduler_hints.group",))
    def server_groups(self) -> list[ServerGroupView]:
        """The server groups that it is in."""

        def group(key: str) -> ServerGroup:
            return self._lookups.of_existing().get(SERVER_GROUP, key)

        return [ServerGroupView(key, partial(group, key)) for key in self._server_group_ids()]

    def places(self) -> Iterable[Place] | None:
        """Where it may be: nowhere if it has no host, and None if its variables say where."""
        return () if self._has_no_host() else None

    # The parts that the variables are made from. An Effect overrides those that its call changes.

    def _with(self, key: str) -> Server:
        """A description that should have this key. Nova shows some only to an admin."""
        if key in self._fact:
            return self._fact
        return self._lookups.of_existing().get(SERVER_ATTRIBUTES, self.id())

    def _has_no_host(self) -> bool:
        status = self._fact.get("status")
        if status in ("BUILD", "ERROR"):  # not scheduled yet, or no host was found
            return self._with("host").get("host") == ""
        return status == "SHELVED_OFFLOADED"

    def _name_stem(self) -> str:
        """The name without the number that Nova adds in a boot of several servers."""
        return self.name()

    def _flavor(self) -> Flavor:
        return self._completed(self._fact.get("flavor"))

    def _completed(self, shown: Flavor | None) -> Flavor:
        if shown and len(shown) > 1:
            return shown
        try:
            if shown:  # an old microversion shows only the id
                return self._lookups.get(FLAVOR, shown["id"])
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
        raise GapError(Gap("unavailable", 503, f"The flavor of server {self.id()} is not known."))

    def _root(self) -> Device:
        return server_disks.root_device(self._fact, self._lookups)

    def _possible_roots(self) -> list[server_disks.ServerDiskView]:
        """To look up while Nova is asked which it is."""
        attached = self._fact.get("volume_ids", [])[:_MAX_GUESSED_ROOTS]
        return [self._disk(server_disks.volume_device(key)) for key in attached]

    def _data_devices(self, root: Device) -> list[Device]:
        return server_disks.data_devices(self._fact, root)

    def _disk(self, device: Device) -> server_disks.ServerDiskView:
        if device.field:  # the request names it, so the caller must be able to see it
            return server_disks.ServerDiskView(device, self._flavor, self._lookups)
        disk = server_disks.ServerDiskView(device, self._flavor, self._lookups.of_existing())
        disk.attached_to = self._fact
        return disk

    def _ports(self) -> list[Port]:
        if self._fact.get("status") == "BUILD":
            raise FieldUnknown  # Nova may not have made them yet
        return self._lookups.of_existing().get(SERVER_PORTS, self.id())["ports"]

    def _allowance(self) -> Allowance:
        return Allowance()

    def _surroundings(self, ports: list[Port]) -> Surroundings:
        return Surroundings(self._lookups, ports)

    def _networks(self) -> list[Network]:
        return interfaces.networks_of(self._ports())

    def _security_groups(self) -> list[SecurityGroup]:
        return interfaces.groups_of(self._ports())

    def _server_group_ids(self) -> list[str]:
        return known(self._with("server_group_ids").get("server_group_ids"))
