"""Mogan, OpenStack's retired bare-metal compute API: its calls.

Its API is close to Nova's, under /v1. A flavor has no sizes or extra specs, only resource classes.
"""

from collections.abc import Mapping

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.bodies.values import amount, boolean
from webhook.model import Json
from webhook.model.resources import Kind
from webhook.resources.flavor import FLAVOR, FLAVOR_NAME, Flavor
from webhook.resources.usage import FLAVOR_USE
from webhook.services.mogan.resources import (
    MOGAN_FLAVOR,
    MOGAN_FLAVOR_NAME,
    MOGAN_FLAVOR_USE,
    flavor_with_classes,
)
from webhook.services.nova import boot, flavors
from webhook.services.operation import ANY_WRITE, Endpoint, Operation
from webhook.variables.boot_disks import BootDisks
from webhook.variables.change import Change
from webhook.variables.flavor import NewFlavorView
from webhook.variables.lookups import FieldUnknown
from webhook.variables.request import RequestView
from webhook.variables.server import ServerView
from webhook.variables.usage import UsageView

# Its flavors are apart from Nova's, so they have kinds of lookup of their own.
KINDS: Mapping[Kind, Kind] = {
    FLAVOR: MOGAN_FLAVOR,
    FLAVOR_NAME: MOGAN_FLAVOR_NAME,
    FLAVOR_USE: MOGAN_FLAVOR_USE,
}


class _MoganBootRequest(RequestView):
    def availability_zone(self) -> str:
        zone: str = self.body()["server"].get("availability_zone", "")
        return zone


class MoganBoot(boot.Boot):
    creates = ("server",)
    hint_keys = ("scheduler_hints",)

    def request(self) -> RequestView:
        return _MoganBootRequest(self._request, self._lookups)

    def new_server(self) -> ServerView:
        raise FieldUnknown  # Mogan's servers are not described, and neither are their totals

    def usage(self) -> UsageView:
        raise FieldUnknown

    def _read(self, server: Json) -> tuple[Json, BootDisks]:
        """The same boot in Nova's words."""
        as_nova = {key: server[key] for key in boot.COMMON_FIELDS if key in server}
        as_nova["imageRef"] = server.get("image_uuid", "")
        as_nova["networks"] = [
            entry | {"uuid": entry.get("net_id"), "port": entry.get("port_id")}
            for entry in server.get("networks", ())
        ]
        fields = "server.flavor_uuid", "server.image_uuid"
        return as_nova, BootDisks(as_nova, server["flavor_uuid"], *fields, self._lookups)


class CreateFlavor(flavors.Create):
    def flavor(self) -> NewFlavorView:
        """Whatever has the wrong type is left out, for the bare-metal policy's schema to report."""
        body = self._request.body
        name, classes = body.get("name"), body.get("resources")
        fields = {
            "name": name if isinstance(name, str) else "",
            "is_public": boolean(body.get("is_public")),
            "disabled": boolean(body.get("disabled")),
        }
        amounts = {
            key: number
            for key, value in (classes.items() if isinstance(classes, dict) else ())
            if (number := amount(value)) is not None
        }
        return NewFlavorView(flavor_with_classes(fields, "", amounts), self._lookups)


class UpdateFlavor(flavors.Update):
    changes = ("flavor.name", "flavor.is_public", "flavor.disabled")

    def _updated(self, old: Flavor) -> Flavor:
        """Apply a JSON Patch to the fields that Mogan lets one change."""
        flavor = old.copy()
        for step in _patch_steps(self._request.body) if self._request.method == "PATCH" else ():
            field, value = step["path"].removeprefix("/"), step.get("value")
            if step["op"] == "test":
                continue
            if field == "name":
                flavor["name"] = value if isinstance(value, str) and step["op"] != "remove" else ""
            elif field == "is_public" and (flag := boolean(value)) is not None:
                flavor["is_public"] = flag
            elif field == "disabled" and (flag := boolean(value)) is not None:
                flavor["disabled"] = flag
        return flavor


def _patch_steps(body: Json) -> list[Json]:
    """Mogan takes one JSON Patch operation, or a list."""
    return body if isinstance(body, list) else [body]


def _patch_change(body: Json, _: str) -> Change:
    paths = (step[key] for step in _patch_steps(body) for key in ("path", "from") if key in step)
    return Change("fields", paths=list(dict.fromkeys(paths)))


_SERVER = shapes.object_of(
    {
        **boot.COMMON_FIELDS,
        "flavor_uuid": TEXT,
        "image_uuid": TEXT,
        "networks": shapes.list_of(shapes.object_of({"net_id": TEXT, "port_id": TEXT})),
    },
    required=("flavor_uuid",),
)
_PATCH_STEP = shapes.object_of({"op": TEXT, "path": TEXT, "from": TEXT}, required=("op", "path"))
_PATCH = shapes.list_of(_PATCH_STEP)

_BOOT = Endpoint(
    "POST", "servers", body=shapes.under("server", _SERVER), payload=("server", "flavor_uuid")
)
_CREATE = Endpoint(
    "POST", "flavors", body=shapes.object_of({}, others=shapes.few_keys), payload=("resources",)
)
_UPDATE = (
    Endpoint(
        "PATCH",
        "flavors/*",
        body=lambda value: (_PATCH if type(value) is list else _PATCH_STEP)(value),
        change=_patch_change,
    ),
    Endpoint(
        "POST",
        "flavors/*/access",
        body=shapes.under("tenant_id", TEXT),
        change=lambda body, _: Change("access", project_id=body["tenant_id"]),
    ),
    Endpoint(
        "DELETE", "flavors/*/access/*", change=lambda _, key: Change("access", project_id=key)
    ),
)
_OTHERS = ("servers/*", "aggregates", "keypairs", "manageable_servers", "nodes", "server_groups")

OPERATIONS = (
    Operation("boot", (_BOOT,), MoganBoot),
    Operation("flavor-create", (_CREATE,), CreateFlavor),
    Operation("flavor-update", _UPDATE, UpdateFlavor),
    Operation("flavor-delete", (Endpoint("DELETE", "flavors/*"),), flavors.Delete),
    Operation("other", tuple(Endpoint(ANY_WRITE, f"{path}/**") for path in _OTHERS)),
)
