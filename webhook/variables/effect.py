"""What a call does to a server: the function from the server before to the server after."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from webhook.bodies.shapes import Shape, shape_error
from webhook.model import Gap, Json, Request
from webhook.resources.server import Server
from webhook.variables.change import Change
from webhook.variables.lookups import GapError, Lookups
from webhook.variables.placement import Destination, Pin, Place
from webhook.variables.server import ServerView


class Effect(ServerView):
    """The server after a call. A subclass overrides what its call changes; this one is no change.

    `changes` decides which `resource: server` rules judge the call, so it must name every field
    that the call can change. A test compares it with what the subclass does.
    """

    changes: ClassVar[tuple[str, ...]] = ()
    # Those of them that differ between its `outcomes`.
    uncertain: ClassVar[tuple[str, ...]] = ()
    # The types of what it reads in the body. A body that does not fit makes only `new_server`
    # unavailable, so that a rule which does not read it gives the verdict that it always gave.
    body: ClassVar[Shape | None] = None

    def __init__(self, before: Server, lookups: Lookups, request: Request, change: Change) -> None:
        super().__init__(before, lookups)
        self._request, self._change = request, change
        check_body(type(self).body, request)

    def outcomes(self) -> Sequence["Effect"] | None:
        """Each server that the call may leave, or None if it can leave only this one."""
        return None

    def overwrites(self) -> Iterable[tuple[str, ...]]:
        """The fields, keys or items that the call sets or removes, whatever they hold by then.

        Deleting a tag that the server lacks changes nothing now. But it will, if a parallel call
        adds that tag first.
        """
        return ()

    def places(self) -> Iterable[Place] | None:
        if self._fact.get("status") == "BUILD" and self._has_no_host():
            return self._open_places(Destination())  # Nova is about to choose
        return super().places()

    def _open_places(self, destination: Destination) -> Iterable[Place]:
        pin = Pin(self._pinned_zone, self._is_in_pinned_zone())
        return destination.places(pin, self._lookups)

    def _pinned_zone(self) -> str:
        if "pinned_zone" not in self._fact:
            message = (
                f"Whether server {self.id()} must stay in its zone is not known: Nova shows "
                "pinned_availability_zone only from microversion 2.96."
            )
            raise GapError(Gap("unavailable", 503, message))
        return self._fact["pinned_zone"]

    def _is_in_pinned_zone(self) -> bool:
        return self._fact.get("availability_zone") == self._fact.get("pinned_zone")

    def _arguments(self, key: str = "", newer_than_v2: tuple[str, ...] = ()) -> Json:
        """The object under a key of the body, by default the action's. /v2 drops newer keys."""
        arguments = self._request.body.get(key or self._request.action) or {}
        if self._request.legacy:
            return {name: value for name, value in arguments.items() if name not in newer_than_v2}
        return arguments

    def _status_after_restart(self) -> str:
        """Nova leaves a server off if it was off."""
        return "SHUTOFF" if self._fact.get("status") == "SHUTOFF" else "ACTIVE"


def check_body(shape: Shape | None, request: Request) -> None:
    if error := shape_error(shape, request.body):
        raise GapError(error)


def status_becomes(status: str) -> type[Effect]:
    class NewStatus(Effect):
        changes = ("status",)

        def status(self) -> str:
            return status

    return NewStatus
