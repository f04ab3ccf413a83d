"""Nova's servers."""

from webhook.compute.redaction import DEFAULT_REDACTION, Redaction
from webhook.compute.resources import fields
from webhook.compute.resources.flavors import server_flavor
from webhook.model import Json
from webhook.model.resources import Server

ATTACHED_VOLUMES = "os-extended-volumes:volumes_attached"
ROOT_DEVICE = "OS-EXT-SRV-ATTR:root_device_name"  # shown to admins, from microversion 2.3


def server(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Server:
    """A server as Nova shows it. It lacks `flavor` if none is shown."""
    server_id = fields.identifier(data)
    # A volume-backed server may still show an image, so only the lack of one is proof, and only
    # if a volume is attached.
    has_volume = bool(data.get(ATTACHED_VOLUMES, True))
    proved = data.get("image", True) in ("", None) and has_volume
    shown_image = data.get("image")
    fact: Server = {
        "id": server_id,
        "name": redaction.mask_urls(fields.text(data, "name")),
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
    if shown := fields.mapping(data, "flavor"):
        fact["flavor"] = server_flavor(shown, redaction)
    return fact


def attached_volumes(data: Json) -> tuple[str, ...]:
    """The ids of a server's volumes."""
    attached = data.get(ATTACHED_VOLUMES) or []
    if not (isinstance(attached, list) and all(isinstance(each, dict) for each in attached)):
        raise fields.InvalidResource("must be a list of objects", ATTACHED_VOLUMES)
    return tuple(fields.text(each, "id") for each in attached)


def device_name(shown: Json) -> str:
    """Nova shows a device with or without /dev/."""
    return shown.removeprefix("/dev/") if isinstance(shown, str) else ""
