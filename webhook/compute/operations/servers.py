"""Nova's calls on a server that exists."""

from webhook.compute import shapes
from webhook.compute.lookups import GapError, known
from webhook.compute.microversions import LATEST_MICROVERSION
from webhook.compute.operation import Endpoint, Operation
from webhook.compute.shapes import TEXT, TEXT_MAP, TEXT_OR_NUMBER, Shape
from webhook.compute.variables.change import Change, ChangeView
from webhook.compute.variables.flavor import FlavorView
from webhook.compute.variables.image import ImageView
from webhook.compute.variables.request import RequestView
from webhook.compute.variables.server import ServerView
from webhook.compute.variables.top import Variables
from webhook.model import Gap, Json
from webhook.model.gap import NotFound
from webhook.model.resources import NO_IMAGE, Image, Kind, Server

_UNSHELVE_ZONE_SINCE = 77  # before this microversion, Nova takes the key and ignores it


class OnServer(Variables):
    def server(self) -> ServerView:
        return ServerView(self._lookups.get(Kind.SERVER, self._request.target), self._lookups)

    @property
    def _arguments(self) -> Json:
        """The value under an action's key."""
        return self._request.body[self._request.action] or {}


class Resize(OnServer):
    def flavor(self) -> FlavorView:
        flavor_id = str(self._arguments["flavorRef"])  # unlike a boot's, never a URL
        flavor = self._lookups.get(Kind.FLAVOR, flavor_id, "resize.flavorRef")
        return FlavorView(flavor, self._lookups)


class Metadata(OnServer):
    def change(self) -> ChangeView:
        return ChangeView(self._change, lambda: self.server().metadata())


class Rebuild(Metadata):
    def image(self) -> ImageView:
        image_id = self._arguments["imageRef"]
        return ImageView(self._lookups.get(Kind.IMAGE, image_id, "rebuild.imageRef"))


class Rescue(OnServer):
    def image(self) -> ImageView:
        if image_id := self._arguments.get("rescue_image_ref"):
            return ImageView(self._lookups.get(Kind.IMAGE, image_id, "rescue.rescue_image_ref"))
        return ImageView(self._default_image(self._lookups.get(Kind.SERVER, self._request.target)))

    def _default_image(self, server: Server) -> Image:
        """The server's own image, if that is sure to be the one that Nova uses.

        Nova prefers the `base_image_ref` that the image or root volume had at the boot. No API
        shows that value, and the owner of the image or volume can have changed it since.
        """
        own, created = known(server.get("image_id")), server.get("created_at", "")
        try:
            image = self._lookups.get(Kind.IMAGE, own) if own else NO_IMAGE
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
            image = NO_IMAGE
        view = ServerView(server, self._lookups)
        on_volume = bool(server.get("volume_ids")) and view.volume_backed()
        booted_from = view.disks()[0].image() if on_volume else ImageView(image)
        base = booted_from.properties().get("base_image_ref")
        is_edited = image.get("visibility") != "public" and image.get("updated_at", "") >= created
        may_have_changed = created and (on_volume or is_edited or not image["present"])
        if may_have_changed or (base and base != own):
            message = "Nova does not show which image this rescue would use. Name one with --image."
            raise GapError(Gap("unavailable", 503, message, "rescue.rescue_image_ref"))
        return image


class _UnshelveRequest(RequestView):
    def availability_zone(self) -> str:
        asked = self.body()["unshelve"]
        is_read = isinstance(asked, dict) and self.microversion() >= _UNSHELVE_ZONE_SINCE
        if not is_read or "availability_zone" not in asked:
            return super().availability_zone()
        zone = asked["availability_zone"]
        return zone if isinstance(zone, str) else ""  # null frees it to go anywhere


class Unshelve(OnServer):
    def request(self) -> RequestView:
        return _UnshelveRequest(self._request, self._lookups)


def _rebuild_change(body: Json, _: str) -> Change:
    rebuild = body["rebuild"]
    return Change("metadata", rebuild.get("metadata", {}), replaces="metadata" in rebuild)


def action(key: str, arguments: Shape | None = None, **more: Json) -> Endpoint:
    body = arguments and shapes.under(key, arguments)
    return Endpoint("POST", "servers/*/action", key, body, payload=(key,), **more)


_REBUILD = shapes.object_of({"imageRef": TEXT, "metadata": TEXT_MAP}, required=("imageRef",))
_RESCUE = shapes.or_null(shapes.object_of({"rescue_image_ref": TEXT}))
_ALL_METADATA = shapes.under("metadata", TEXT_MAP)
_METADATA = (
    Endpoint(
        "POST",
        "servers/*/metadata",
        body=_ALL_METADATA,
        change=lambda body, _: Change("metadata", body["metadata"]),
        payload=("metadata",),
    ),
    Endpoint(
        "PUT",
        "servers/*/metadata",
        body=_ALL_METADATA,
        change=lambda body, _: Change("metadata", body["metadata"], replaces=True),
    ),
    Endpoint(
        "PUT",
        "servers/*/metadata/*",
        body=shapes.under("meta", TEXT_MAP),
        change=lambda body, _: Change("metadata", body["meta"]),
    ),
    Endpoint(
        "DELETE", "servers/*/metadata/*", change=lambda _, key: Change("metadata", removed=[key])
    ),
)

OPERATIONS = (
    Operation("resize", (action("resize", shapes.under("flavorRef", TEXT_OR_NUMBER)),), Resize),
    Operation("rebuild", (action("rebuild", _REBUILD, change=_rebuild_change),), Rebuild),
    Operation("rescue", (action("rescue", _RESCUE),), Rescue),
    Operation(
        "unshelve", (action("unshelve", payload_microversion=LATEST_MICROVERSION),), Unshelve
    ),
    Operation("server-metadata", _METADATA, Metadata),
)
