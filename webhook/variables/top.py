"""The names that a rule starts from. An operation subclasses this, and overrides those it has."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import ClassVar

from webhook.model import Request
from webhook.model.facts import Part
from webhook.model.request import ResourceType
from webhook.resources.flavor import FLAVOR
from webhook.resources.neutron_access import NEUTRON_ACCESS
from webhook.resources.resize_origin import RESIZE_ORIGIN
from webhook.resources.security_group import SECURITY_GROUPS
from webhook.resources.server import SERVER
from webhook.resources.usage import USAGE
from webhook.resources.user_data import USER_DATA
from webhook.resources.volume import SHOWN_VOLUME
from webhook.variables.boot import BootView
from webhook.variables.boot_disks import DISK_IDS, DISK_LOOKUPS, DISK_PLACES
from webhook.variables.caller import CallerView
from webhook.variables.change import Change, ChangeView
from webhook.variables.declare import View, variable
from webhook.variables.effect import Effect
from webhook.variables.flavor import FlavorCopyView, FlavorView
from webhook.variables.image import ImageView
from webhook.variables.lookups import Lookups
from webhook.variables.port import AddressPairView
from webhook.variables.project import ProjectView
from webhook.variables.request import RequestView
from webhook.variables.resource import STANDARD_RESOURCE_CLASSES, Fork, PartTransition, Transition
from webhook.variables.security_group import SecurityGroupView
from webhook.variables.server import ServerView
from webhook.variables.usage import UsageView
from webhook.variables.user_data import UserDataView
from webhook.variables.volume import VolumeView


class Variables(View):
    creates: ClassVar[tuple[ResourceType, ...]] = ()  # the kinds of resource that the call can make
    changes: ClassVar[tuple[str, ...]] = ()  # dotted paths, beside those of the operation's Effect
    # A call to Nova that can change things which it does not name, and the caller may not see.
    reaches_others: ClassVar[bool] = False
    # For a kind of resource that another service holds, the operation that Nova then asks it for.
    followed_by: ClassVar[Mapping[ResourceType, str]] = {}

    def __init__(
        self, request: Request, change: Change, lookups: Lookups, effect: type[Effect]
    ) -> None:
        self._request, self._change, self._lookups, self._effect = request, change, lookups, effect

    @classmethod
    def creates_in(cls, request: Request) -> tuple[ResourceType, ...]:
        """The part of `creates` that a request with this path and body can make."""
        return cls.creates

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        """The part of `changes` that it can change. A rule that reads none costs no lookup."""
        return cls.changes

    def transitions(self, kind: ResourceType) -> Iterable[Transition]:
        """The things of one kind that the call makes or changes, for `resource` rules.

        It is asked only for a kind that `creates` or `changes` names.
        """
        return []

    def parts(self) -> list[PartTransition]:
        """The volumes, ports, groups and networks that it changes, even if no server has them."""
        return []

    def unseen_parts(self) -> list[Part]:
        """The parts that it changes or relies on, and that no variable shows."""
        return []

    def forks(self) -> list[Fork]:
        """What the call leaves open in `new_server` and `usage`, but for the server's place."""
        return []

    @variable()
    def operation(self) -> str:
        """The call's [name](operations.md), such as `boot` or `server-delete`."""
        return self._request.operation

    @variable()
    def caller(self) -> CallerView:
        """Who is calling."""
        return CallerView(self._lookups.caller())

    @variable()
    def request(self) -> RequestView:
        """The call itself."""
        return RequestView(self._request, self._lookups)

    @variable(lookups=(FLAVOR,), ids=("server.flavorRef", "resize.flavorRef"), per_operation=True)
    def flavor(self) -> FlavorView:
        """The flavor booted, resized to or deleted, or as it would be after a create or update."""
        raise NotImplementedError

    @variable(lookups=(FLAVOR,), stored=True, per_operation=True)
    def old_flavor(self) -> FlavorCopyView:
        """The flavor before an update."""
        raise NotImplementedError

    @variable(per_operation=True)
    def change(self) -> ChangeView:
        """What the call changes in a flavor, or in the metadata of a server or a volume."""
        raise NotImplementedError

    @variable(per_operation=True)
    def boot(self) -> BootView:
        """The server asked for."""
        raise NotImplementedError

    @variable(
        lookups=(*DISK_LOOKUPS, SERVER),
        body=DISK_PLACES,
        ids=(*DISK_IDS, "rebuild.imageRef", "rescue.rescue_image_ref"),
        per_operation=True,
    )
    def image(self) -> ImageView:
        """What the root is really made from, or the image of a rebuild or rescue."""
        raise NotImplementedError

    @variable(
        lookups=(USER_DATA,), body=("server.user_data", "rebuild.user_data"), per_operation=True
    )
    def user_data(self) -> UserDataView:
        """The user data that the call sends. Its content stays masked."""
        raise NotImplementedError

    @variable(lookups=(SERVER,), stored=True, per_operation=True)
    def server(self) -> ServerView:
        """The server before the call."""
        raise NotImplementedError

    @variable(lookups=(SERVER,), per_operation=True)
    def new_server(self) -> ServerView:
        """The server after the call. A rule must hold for each server that a boot makes."""
        raise NotImplementedError

    @variable(lookups=(SHOWN_VOLUME,), per_operation=True)
    def volume(self) -> VolumeView:
        """The volume that a call to Cinder deletes, or as it would be after any other call."""
        raise NotImplementedError

    @variable(lookups=(SHOWN_VOLUME,), stored=True, per_operation=True)
    def old_volume(self) -> VolumeView:
        """The volume before the call."""
        raise NotImplementedError

    @variable(lookups=(SECURITY_GROUPS, NEUTRON_ACCESS), per_operation=True)
    def security_group(self) -> SecurityGroupView:
        """The security group that a call to Neutron deletes, or as it would be after an update."""
        raise NotImplementedError

    @variable(per_operation=True)
    def address_pairs(self) -> list[AddressPairView]:
        """The allowed address pairs that a call to Neutron gives ports, on a server or not."""
        raise NotImplementedError

    @variable(lookups=(SERVER,))
    def project(self) -> ProjectView:
        """The project of `request.project_id`."""
        return ProjectView(self.request().project_id(), self._lookups)

    @variable(
        lookups=(USAGE, SERVER, FLAVOR, RESIZE_ORIGIN),
        body=("server.min_count", "server.max_count"),
        ids=("server.flavorRef", "resize.flavorRef"),
        per_operation=True,
    )
    def usage(self) -> UsageView:
        """That project's totals after the call."""
        raise NotImplementedError

    @variable()
    def standard_resource_classes(self) -> list[str]:
        """The classes that every cloud knows."""
        return STANDARD_RESOURCE_CLASSES

    @variable()
    def now(self) -> datetime:
        """When the call arrived."""
        raise NotImplementedError("It is no fact: `decide` is given the time.")
