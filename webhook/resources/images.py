"""Glance's images, and the copy of one that Cinder keeps with a volume."""

from collections.abc import Mapping

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import amount
from webhook.model import Json
from webhook.model.resources import NO_IMAGE, Image, without
from webhook.resources import fields

# Glance shows these beside an image's custom properties; Cinder adds the last two.
_IMAGE_ATTRIBUTES = frozenset(
    {
        *("id", "name", "owner", "visibility", "status", "protected", "tags", "os_hidden"),
        *("min_disk", "min_ram", "size", "virtual_size", "disk_format", "container_format"),
        *("checksum", "os_hash_algo", "os_hash_value", "created_at", "updated_at"),
        *("self", "file", "schema", "direct_url", "locations", "stores"),
        *("image_id", "image_name"),
    }
)
IMAGE_FIELDS: fields.FieldTable = {
    "tags": ("tags", fields.texts),
    "disk_format": ("disk_format", fields.keyword),
    "status": ("status", fields.keyword),
    "created_at": ("created_at", fields.time),
}


def image(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Image:
    """An image as Glance v2 shows it. Custom properties may also be under `properties`."""
    image_id = fields.identifier(data)
    custom = {key: value for key, value in data.items() if key not in _IMAGE_ATTRIBUTES}
    if isinstance(custom.get("properties"), dict):
        custom |= custom.pop("properties")
    fact: Image = {
        "present": True,
        "id": image_id,
        "name": fields.name(data, redaction),
        "owner": fields.text(data, "owner"),
        "visibility": fields.text(data, "visibility").strip().lower(),
        "min_disk_gb": fields.size(data, "min_disk"),
        "size_bytes": fields.size(data, "size"),
        "virtual_size_bytes": fields.size(data, "virtual_size"),
        "properties": fields.strings(custom, redaction),
        "updated_at": fields.text(data, "updated_at"),
    }
    fact.update(fields.given(data, IMAGE_FIELDS))
    if "tags" in fact:
        fact["tags"] = [redaction.mask_secrets(tag) for tag in fact["tags"]]
    return fact


def volume_image(metadata: Mapping[str, Json], redaction: Redaction) -> Image:
    """From a volume's image metadata. Its owner can write any text there, so none is an error."""
    shown = fields.strings(metadata, redaction)
    fact: Image = without(NO_IMAGE, IMAGE_FIELDS) | {
        "present": True,
        "id": shown.get("image_id", ""),
        "name": shown.get("image_name", ""),
        "min_disk_gb": amount(shown.get("min_disk")) or 0,
        "size_bytes": amount(shown.get("size")) or 0,
        "properties": {key: shown[key] for key in shown if key not in _IMAGE_ATTRIBUTES},
    }
    if "disk_format" in shown:
        fact["disk_format"] = fields.keyword(shown, "disk_format")
    return fact
