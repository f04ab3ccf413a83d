"""The names that a rule starts from. An operation subclasses this, and overrides those it has."""

from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

import os_resource_classes

from webhook.compute.declare import View, variable
from webhook.compute.disks import DISK_IDS, DISK_LOOKUPS, DISK_PLACES
from webhook.compute.lookups import Lookups
from webhook.compute.variables.boot import BootView
from webhook.compute.variables.caller import CallerView
from webhook.compute.variables.change import Change, ChangeView
from webhook.compute.variables.flavor import FlavorCopyView, FlavorView
from webhook.compute.variables.image import ImageView
from webhook.compute.variables.request import RequestView
from webhook.compute.variables.server import ServerView
from webhook.model import Request
from webhook.model.resources import Kind

_STANDARD_RESOURCE_CLASSES = sorted(os_resource_classes.STANDARDS)


class Variables(View):
    kinds: ClassVar[Mapping[Kind, Kind]] = {}  # see Lookups

    def __init__(self, request: Request, change: Change, lookups: Lookups) -> None:
        self._request, self._change, self._lookups = request, change, lookups

    @variable()
    def operation(self) -> str:
        """What the call does."""
        return self._request.operation

    @variable()
    def caller(self) -> CallerView:
        """Who is calling."""
        return CallerView(self._lookups.caller())

    @variable()
    def request(self) -> RequestView:
        """The call itself."""
        return RequestView(self._request, self._lookups)

    @variable(
        lookups=(Kind.FLAVOR,), ids=("server.flavorRef", "resize.flavorRef"), per_operation=True
    )
    def flavor(self) -> FlavorView:
        """The flavor booted, resized to or deleted, or as it would be after a create or update."""
        raise NotImplementedError

    @variable(lookups=(Kind.FLAVOR,), stored=True, per_operation=True)
    def old_flavor(self) -> FlavorCopyView:
        """The flavor before an update."""
        raise NotImplementedError

    @variable(per_operation=True)
    def change(self) -> ChangeView:
        """What the call changes in a flavor, or in a server's metadata."""
        raise NotImplementedError

    @variable(per_operation=True)
    def boot(self) -> BootView:
        """The server asked for."""
        raise NotImplementedError

    @variable(
        lookups=(*DISK_LOOKUPS, Kind.SERVER),
        body=DISK_PLACES,
        ids=(*DISK_IDS, "rebuild.imageRef", "rescue.rescue_image_ref"),
        per_operation=True,
    )
    def image(self) -> ImageView:
        """What the root is really made from, or the image of a rebuild or rescue."""
        raise NotImplementedError

    @variable(lookups=(Kind.SERVER,), stored=True, per_operation=True)
    def server(self) -> ServerView:
        """The server being changed."""
        raise NotImplementedError

    @variable()
    def standard_resource_classes(self) -> list[str]:
        """The classes that every cloud knows."""
        return _STANDARD_RESOURCE_CLASSES

    @variable()
    def now(self) -> datetime:
        """When the call arrived."""
        raise NotImplementedError("It is no fact: `decide` is given the time.")
