"""Nova's calls that can put a server on another host, or on none."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import ClassVar

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT, TEXT_OR_NUMBER
from webhook.bodies.values import boolean
from webhook.model import Gap, Json, Request
from webhook.resources.flavor import FLAVOR, Flavor
from webhook.resources.resize_origin import RESIZE_ORIGIN, ResizeOrigin
from webhook.services.nova.microversions import LATEST_MICROVERSION
from webhook.services.nova.on_server import ChangingUsage, OnServer, action, on_server
from webhook.services.operation import Endpoint
from webhook.variables.effect import Effect, check_body
from webhook.variables.flavor import FlavorView
from webhook.variables.lookups import GapError, known
from webhook.variables.placement import Destination, Place
from webhook.variables.request import RequestView
from webhook.variables.server import ServerView

_PLACE = ("host", "availability_zone")
_POWERED_OFF = 4  # a value of Nova's power_state
# By action, the microversion from which Nova reads a key. Before it, the key is ignored.
_HOST_SINCE = {"migrate": 56, "unshelve": 91, "os-migrateLive": 1, "evacuate": 1}
_UNSHELVE_ZONE_SINCE = 77
# Before these microversions there is no `force`, and naming a host always forces it.
_FORCE_SINCE = {"os-migrateLive": 30, "evacuate": 29}
_DESTINATION = shapes.object_of({"host": shapes.or_null(TEXT), "force": shapes.BOOLEAN})


def _destination(request: Request) -> Destination:
    key, version = request.action, request.microversion
    if key not in _HOST_SINCE or version < _HOST_SINCE[key] or request.body[key] is None:
        return Destination()
    check_body(shapes.under(key, _DESTINATION), request)
    host, force = request.body[key].get("host") or "", request.body[key].get("force")
    forced = key in _FORCE_SINCE and (version < _FORCE_SINCE[key] or bool(boolean(force)))
    return Destination(host, forced=bool(host) and forced)


def _zone_to_unshelve_in(request: Request) -> str | None:
    """None if the call names none. The call's own null frees the server to go anywhere."""
    asked = request.body["unshelve"]
    is_read = isinstance(asked, dict) and request.microversion >= _UNSHELVE_ZONE_SINCE
    if not is_read or "availability_zone" not in asked:
        return None
    return asked["availability_zone"] if isinstance(asked["availability_zone"], str) else ""


class Moved(Effect):
    changes: ClassVar[tuple[str, ...]] = _PLACE

    def host(self) -> str:
        return _destination(self._request).host_after(self._lookups)

    def availability_zone(self) -> str:
        return _destination(self._request).zone_after(self._pinned_zone, self._lookups)

    def places(self) -> Iterable[Place] | None:
        return self._open_places(_destination(self._request))


class Migrated(Moved):
    changes: ClassVar[tuple[str, ...]] = (*_PLACE, "status")

    def status(self) -> str:
        return "VERIFY_RESIZE"


class Resized(Migrated):
    changes = (*Migrated.changes, "flavor", "disks")

    def _flavor(self) -> Flavor:
        flavor_id = str(self._arguments()["flavorRef"])  # unlike a boot's, never a URL
        return self._lookups.get(FLAVOR, flavor_id, "resize.flavorRef")


class Confirmed(Effect):
    changes: ClassVar[tuple[str, ...]] = ("status",)

    def status(self) -> str:
        return "SHUTOFF" if known(self._fact.get("power_state")) == _POWERED_OFF else "ACTIVE"


class Reverted(Confirmed):
    changes = (*_PLACE, "status", "flavor", "disks")
    uncertain = ("flavor", "disks")
    _old_flavor: Flavor | None = None  # one of several that fit

    def host(self) -> str:
        return known(self._origin().get("host"))

    def availability_zone(self) -> str:
        return known(self._origin().get("availability_zone"))

    def outcomes(self) -> Sequence[Effect] | None:
        """Nova shows only the sizes of the old flavor, and several flavors may have them.

        So may a flavor that was deleted, of which little can be told. To count that at every
        revert would refuse nearly all, so it counts if no other fits, and then as not marked.
        """
        origin = self._origin()
        if "flavor" in origin or not (possible := origin.get("possible_flavors")):
            return None
        existing = [flavor for flavor in possible if flavor["id"]]
        deleted: list[Flavor] = [{**flavor, "local_disks": True} for flavor in possible]
        return [self._returning_to(flavor) for flavor in existing or deleted]

    def _returning_to(self, flavor: Flavor) -> Effect:
        outcome = copy(self)
        outcome._old_flavor = flavor
        return outcome

    def _flavor(self) -> Flavor:
        if not (flavor := self._old_flavor or self._origin().get("flavor")):
            message = f"Nova does not show which flavor server {self.id()} had before its resize."
            raise GapError(Gap("unavailable", 503, message))
        return self._completed(flavor)

    def _origin(self) -> ResizeOrigin:
        return self._lookups.of_existing().get(RESIZE_ORIGIN, self.id())


class Evacuated(Moved):
    changes = (*_PLACE, "status")

    def status(self) -> str:
        return "SHUTOFF" if self._request.microversion >= 95 else self._status_after_restart()


class Shelved(Moved):
    """By default Nova takes a shelved server off its host at once. Its zone is then its pin."""

    changes = (*_PLACE, "status")

    def status(self) -> str:
        return "SHELVED_OFFLOADED"

    def places(self) -> Iterable[Place] | None:
        return ()


class Unshelved(Moved):
    changes = (*_PLACE, "status")

    def status(self) -> str:
        return "ACTIVE"

    def host(self) -> str:
        return ServerView.host(self) if self._stays() else super().host()

    def availability_zone(self) -> str:
        return ServerView.availability_zone(self) if self._stays() else super().availability_zone()

    def places(self) -> Iterable[Place] | None:
        return None if self._stays() else super().places()

    def _stays(self) -> bool:
        """A server that was never taken off its host starts there again."""
        names_place = _zone_to_unshelve_in(self._request) is not None
        names_place = names_place or bool(_destination(self._request).host)
        return self._fact.get("status") == "SHELVED" and not names_place

    def _pinned_zone(self) -> str:
        zone = _zone_to_unshelve_in(self._request)
        return super()._pinned_zone() if zone is None else zone

    def _is_in_pinned_zone(self) -> bool:
        return _zone_to_unshelve_in(self._request) is not None or super()._is_in_pinned_zone()


class _MoveRequest(RequestView):
    def availability_zone(self) -> str:
        zone = _zone_to_unshelve_in(self._request) if self.action() == "unshelve" else None
        return super().availability_zone() if zone is None else zone

    def _destination(self) -> Destination:
        return _destination(self._request)


class Move(OnServer):
    def request(self) -> RequestView:
        return _MoveRequest(self._request, self._lookups)


class Resize(ChangingUsage):
    def flavor(self) -> FlavorView:
        flavor_id = str(self._arguments["flavorRef"])
        flavor = self._lookups.get(FLAVOR, flavor_id, "resize.flavorRef")
        return FlavorView(flavor, self._lookups)


def _move(key: str, required_at_first: str) -> Endpoint:
    """A bare body is read at 2.1 if it has the key that 2.1 requires, else at the newest."""

    def version(body: Json) -> int:
        is_newer = isinstance(body[key], dict) and required_at_first not in body[key]
        return LATEST_MICROVERSION if is_newer and body[key] else 1

    return action(key, payload_microversion=version)


_RESIZE = action("resize", shapes.under("flavorRef", TEXT_OR_NUMBER), payload=("resize",))
_UNSHELVE = action(
    "unshelve", payload=("unshelve",), payload_microversion=lambda _: LATEST_MICROVERSION
)
_LIVE_MIGRATE = _move("os-migrateLive", "disk_over_commit")

OPERATIONS = (
    on_server("resize", _RESIZE, effect=Resized, variables=Resize),
    on_server("resize-confirm", "confirmResize", effect=Confirmed),
    on_server("resize-revert", "revertResize", effect=Reverted, variables=ChangingUsage),
    on_server("migrate", _move("migrate", ""), effect=Migrated, variables=Move),
    on_server("live-migrate", _LIVE_MIGRATE, effect=Moved, variables=Move),
    on_server("live-migrate-abort", Endpoint("DELETE", "servers/*/migrations/*")),
    on_server("live-migrate-complete", Endpoint("POST", "servers/*/migrations/*/action")),
    on_server("evacuate", _move("evacuate", "onSharedStorage"), effect=Evacuated, variables=Move),
    on_server("shelve", "shelve", "shelveOffload", effect=Shelved, winds_down=True),
    on_server("unshelve", _UNSHELVE, effect=Unshelved, variables=Move),
)
