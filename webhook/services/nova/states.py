"""Nova's calls that change at most a server's status or its lock."""

from collections.abc import Callable
from dataclasses import replace

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.resources.image import IMAGE, NO_IMAGE, Image
from webhook.services.nova.on_server import ChangingUsage, OnServer, action, on_server
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint
from webhook.variables.effect import Effect, status_becomes
from webhook.variables.image import ImageView
from webhook.variables.lookups import GapError, known
from webhook.variables.server import ServerView
from webhook.variables.server_group import ServerGroupView
from webhook.variables.usage import Added

# What may follow /servers/ID in a write. A test compares this with the routes of a real Nova.
SERVER_COLLECTIONS = frozenset(
    {
        "consoles", "migrations", "os-instance-actions", "os-interface", "os-security-groups",
        "os-server-password", "os-virtual-interfaces", "os-volume_attachments",
        "remote-consoles", "shares", "tags",
    }
)  # fmt: skip


class Rescue(OnServer):
    def image(self) -> ImageView:
        if image_id := self._arguments.get("rescue_image_ref"):
            return ImageView(self._lookups.get(IMAGE, image_id, "rescue.rescue_image_ref"))
        return ImageView(self._default_image())

    def _default_image(self) -> Image:
        """The server's own image, if that is sure to be the one that Nova uses.

        Nova prefers the `base_image_ref` that the image or root volume had at the boot. No API
        shows that value, and the owner of the image or volume can have changed it since.
        """
        fact, server = self._fact(), self.server()
        own, created = known(fact.get("image_id")), fact.get("created_at", "")
        try:
            image = self._lookups.get(IMAGE, own) if own else NO_IMAGE
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
            image = NO_IMAGE
        on_volume = bool(fact.get("volume_ids")) and server.volume_backed()
        booted_from = server.image() if on_volume else ImageView(image)
        base = booted_from.properties().get("base_image_ref")
        is_edited = image.get("visibility") != "public" and image.get("updated_at", "") >= created
        may_have_changed = created and (on_volume or is_edited or not image["present"])
        if may_have_changed or (base and base != own):
            message = "Nova does not show which image this rescue would use. Name one with --image."
            raise GapError(Gap("unavailable", 503, message, "rescue.rescue_image_ref"))
        return image


class Locked(Effect):
    changes = ("locked",)

    def locked(self) -> bool:
        return self._request.action == "lock"


class Reset(Effect):
    changes = ("status",)
    body = shapes.under("os-resetState", shapes.under("state", TEXT))

    def status(self) -> str:
        return str(self._arguments()["state"]).upper()


class Restored(Effect):
    changes = ("status", "name_taken", "server_groups.size")

    def status(self) -> str:
        return "ACTIVE"

    def server_groups(self) -> list[ServerGroupView]:
        return [replace(group, restored=self.id()) for group in super().server_groups()]


class _SoftDeleted(ServerView):
    def name_taken(self) -> bool:
        return False  # Nova lists no soft-deleted server, so it clashes with none


class Restore(ChangingUsage):
    def _server_before(self) -> ServerView:
        return _SoftDeleted(self._fact(), self._lookups)

    def _added(self, after: Callable[[], ServerView]) -> list[Added]:
        server = self.server()
        return [Added(1, server.flavor)] if server.status() == "SOFT_DELETED" else []


_ACTIVE = status_becomes("ACTIVE")
_RESCUE = action(
    "rescue", shapes.or_null(shapes.object_of({"rescue_image_ref": TEXT})), payload=("rescue",)
)
_CONSOLES = (
    Endpoint("POST", "servers/*/remote-consoles"),
    Endpoint(ANY_WRITE, "servers/*/consoles/**"),
    *(action(f"os-get{kind}Console") for kind in ("VNC", "SPICE", "Serial", "RDP")),
)
_UNKNOWN = (
    action(ANY_ACTION),
    *(
        Endpoint(ANY_WRITE, f"servers/*/{name}/**")
        for name in sorted(SERVER_COLLECTIONS - {"consoles"})
    ),
)

OPERATIONS = (
    on_server("rescue", _RESCUE, effect=status_becomes("RESCUE"), variables=Rescue),
    on_server("unrescue", "unrescue", effect=_ACTIVE),
    on_server("start", "os-start", effect=_ACTIVE),
    on_server("stop", "os-stop", effect=status_becomes("SHUTOFF"), winds_down=True),
    on_server("reboot", "reboot", effect=_ACTIVE),
    on_server("pause", "pause", effect=status_becomes("PAUSED"), winds_down=True),
    on_server("unpause", "unpause", effect=_ACTIVE),
    on_server("suspend", "suspend", effect=status_becomes("SUSPENDED"), winds_down=True),
    on_server("resume", "resume", effect=_ACTIVE),
    on_server("reset-state", "os-resetState", effect=Reset),
    on_server("restore", "restore", effect=Restored, variables=Restore),
    on_server("lock", "lock", effect=Locked, winds_down=True),
    on_server("unlock", "unlock", effect=Locked),
    on_server("snapshot", "createImage", "createBackup"),
    on_server("change-password", "changePassword"),
    on_server("clear-password", Endpoint("DELETE", "servers/*/os-server-password")),
    on_server("console", *_CONSOLES),
    on_server("console-log", "os-getConsoleOutput"),
    on_server("crash-dump", "trigger_crash_dump"),
    on_server("server-other", *_UNKNOWN),
)
