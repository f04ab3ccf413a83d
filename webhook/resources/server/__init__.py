"""Nova's servers."""

import re
from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import boolean
from webhook.model import Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.flavor import Flavor, server_flavor


class Server(TypedDict, total=False):
    id: Required[str]
    name: str
    project_id: str
    status: str
    availability_zone: str
    metadata: dict[str, str]
    volume_backed: bool  # whether the server's own description proves it
    image_id: str
    flavor: Flavor  # the server's own copy; only the id before microversion 2.47
    created_at: str  # ISO 8601, or ""
    volume_ids: list[str]
    deleted_volume_ids: list[str]  # those that are deleted with the server
    hostname: str
    user_id: str
    host: str  # "" when it is on no host
    locked: bool
    tags: list[str]  # sorted
    key_name: str  # "" for none
    pinned_zone: str  # "" when it is not pinned; from microversion 2.96
    server_group_ids: list[str]
    power_state: int


SERVER = Lookup[Server]("server", "server", "servers")
# The same server in any project, with what only admins are shown.
SERVER_ATTRIBUTES = Lookup[Server]("server-attributes", "server", "servers")

GONE = ("DELETED", "SOFT_DELETED")  # Nova lists a server with such a status only on request

ATTACHED_VOLUMES = "os-extended-volumes:volumes_attached"
ROOT_DEVICE = "OS-EXT-SRV-ATTR:root_device_name"  # shown to admins, from microversion 2.3
ON_HOST = "OS-EXT-SRV-ATTR:host"  # shown to admins
HOSTNAME = "OS-EXT-SRV-ATTR:hostname"  # shown to admins, and to all from microversion 2.90
POWER_STATE = "OS-EXT-STS:power_state"
SERVER_FIELDS: fields.FieldTable = {
    "hostname": (HOSTNAME, fields.text),
    "user_id": ("user_id", fields.text),
    "host": (ON_HOST, fields.text),
    "locked": ("locked", fields.switch),
    "tags": ("tags", fields.texts),
    "key_name": ("key_name", fields.text),
    "pinned_zone": ("pinned_availability_zone", fields.text),
    "server_group_ids": ("server_groups", fields.texts),
    "power_state": (POWER_STATE, fields.size),
}
_MAX_HOSTNAME_CHARS = 63
_NUMBERED = re.compile(r"(.*)-[0-9]+", re.DOTALL)


def read_server(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Server:
    """A server as Nova shows it. It lacks `flavor` if none is shown."""
    server_id = fields.identifier(data)
    # A volume-backed server may still show an image, so only the lack of one is proof, and only
    # if a volume is attached.
    has_volume = bool(data.get(ATTACHED_VOLUMES, True))
    proved = data.get("image", True) in ("", None, {}) and has_volume
    shown_image = data.get("image")
    fact: Server = {
        "id": server_id,
        "name": fields.name(data, redaction),
        "project_id": fields.text(data, "tenant_id") or fields.text(data, "project_id"),
        "status": fields.text(data, "status").strip().upper(),
        "availability_zone": fields.text(data, "OS-EXT-AZ:availability_zone")
        or fields.text(data, "pinned_availability_zone")
        or fields.text(data, "availability_zone"),
        "metadata": fields.strings(fields.mapping(data, "metadata"), redaction),
        "volume_backed": fields.flag(data, "volume_backed", proved),
        "image_id": fields.text(shown_image, "id")
        if isinstance(shown_image, dict)
        else fields.text(data, "image"),
        "created_at": fields.text(data, "created"),
        "volume_ids": list(attached_volumes(data)),
    }
    fact.update(fields.given(data, SERVER_FIELDS))
    if "tags" in fact:
        fact["tags"] = [redaction.mask_secrets(tag) for tag in fact["tags"]]
    if (deleted := _deleted_volumes(data)) is not None:
        fact["deleted_volume_ids"] = deleted
    if shown := fields.mapping(data, "flavor"):
        fact["flavor"] = server_flavor(shown, redaction)
    return fact


def attached_volumes(data: Json) -> tuple[str, ...]:
    """The ids of a server's volumes."""
    attached = data.get(ATTACHED_VOLUMES) or []
    if not (isinstance(attached, list) and all(isinstance(each, dict) for each in attached)):
        raise fields.InvalidResource("must be a list of objects", ATTACHED_VOLUMES)
    return tuple(fields.text(each, "id") for each in attached)


def _deleted_volumes(data: Json) -> list[str] | None:
    """None if it cannot be told: `delete_on_termination` is shown from microversion 2.3."""
    flags = {
        fields.text(each, "id"): boolean(each.get("delete_on_termination"))
        for each in data.get(ATTACHED_VOLUMES) or ()
    }
    return None if None in flags.values() else [key for key, flag in flags.items() if flag]


def base_names(name: str) -> tuple[str, ...]:
    """The names that SERVER_NAME finds a server under: web-2 is under web-2 and web."""
    return (name, numbered[1]) if (numbered := _NUMBERED.fullmatch(name)) else (name,)


def hostname_from(name: str) -> str:
    """Empty if nothing of the name is usable. Nova then makes one from the server's id."""
    latin = name.encode("latin-1", "ignore").decode("latin-1")[:_MAX_HOSTNAME_CHARS]
    return re.sub(r"[^\w-]", "", re.sub("[ _.]", "-", latin)).lower().strip("-")


def device_name(shown: Json) -> str:
    """Nova shows a device with or without /dev/."""
    return shown.removeprefix("/dev/") if isinstance(shown, str) else ""


def is_in_down_cell(server: Json) -> bool:
    """From microversion 2.69, Nova lists such a server with little but its id and project."""
    return server.get("status") == "UNKNOWN" and not server.get("name")
