"""Cinder's volumes, snapshots and volume types."""

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Json
from webhook.model.resources import NO_IMAGE, Snapshot, Volume, VolumeType
from webhook.resources import fields
from webhook.resources.images import volume_image


def volume(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Volume:
    """A volume as Cinder v3 shows it."""
    fact: Volume = {
        "id": fields.identifier(data),
        "size_gb": fields.size(data, "size"),
        "image": NO_IMAGE,
        "volume_type": fields.text(data, "volume_type"),
    }
    if metadata := fields.mapping(data, "volume_image_metadata"):
        fact["image"] = volume_image(metadata, redaction)
    return fact


def snapshot(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Snapshot:
    """A snapshot as Cinder v3 shows it. Nothing that is kept of it is secret."""
    return {
        "id": fields.identifier(data),
        "size_gb": fields.size(data, "size"),
        "volume_id": fields.text(data, "volume_id"),
    }


def volume_type(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> VolumeType:
    """A volume type as Cinder v3 shows it."""
    return {"id": fields.identifier(data), "name": fields.identifier(data, "name")}
