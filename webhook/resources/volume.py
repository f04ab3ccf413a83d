"""Cinder's volumes."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple, Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import boolean
from webhook.model import Json
from webhook.model.resources import Lookup, without
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import EVERY_PROJECT, Export, exporter
from webhook.resources.base.forms import (
    Converted,
    Sources,
    is_brief,
    listed,
    picked,
    renamed,
    rows_of,
)
from webhook.resources.base.index import folded_id
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import Loading, Table, links_to, owner_of
from webhook.resources.image import NO_IMAGE, Image, volume_image, without_disk_properties
from webhook.resources.server import device_name


class Volume(TypedDict, total=False):
    id: Required[str]
    size_gb: int
    image: Image  # from its image metadata
    volume_type: str  # the name


VOLUME = Lookup[Volume]("volume", "volume", "volumes")


def read_volume(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Volume:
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


# In a live cloud

_IMAGE_METADATA = "volume_image_metadata"
_API = ApiResource(
    "block-storage",
    "volumes",
    "volume",
    read_volume,
    required=("size",),
    kept=(
        *("id", "name", "size", "volume_type", "bootable", "attachments"),
        *("os-vol-tenant-attr:tenant_id", _IMAGE_METADATA),
    ),
)


@live(VOLUME, _API)
async def _fetch(query: Query[Volume]) -> Volume | None:
    volume = await query.show_as_caller()
    if volume is None:
        return None
    if _IMAGE_METADATA not in volume:  # it has none, or Cinder's policy hides it
        whole = await query.services.try_hidden("volume-image", query.show_as_service())
        if whole is None:
            return without(query.read(volume), ["image"])
        if isinstance(metadata := whole.get(_IMAGE_METADATA), dict):
            volume[_IMAGE_METADATA] = without_disk_properties(metadata)
    return query.read(volume)


@exporter(order=40)
async def _export(export: Export) -> None:
    def keep(item: Json) -> Json:
        if isinstance(attachments := item.get("attachments"), list):
            item["attachments"] = [
                {key: each.get(key) for key in ("server_id", "device")}
                for each in attachments
                if isinstance(each, dict)
            ]
        return export.keep(VOLUME, _API, item)

    await export.add_list(VOLUME, _API, "volumes/detail", [EVERY_PROJECT], keep)


# In an inventory


class VolumeDetails(NamedTuple):
    devices: Mapping[str, str]  # by server id, the device that it is attached as
    bootable: bool | None


_SOURCES: Sources = {
    "size_gb": {"size"},
    "volume_type": {"volume_type"},
    "image": {"volume_image_metadata"},
}
_COLUMNS = {
    "Size": "size",
    "Type": "volume_type",
    "Bootable": "bootable",
    "Attached to": "attachments",
}


def _object(item: Json) -> Converted:
    from_sdk = "location" in item or "is_bootable" in item  # Ansible leaves `location` out
    if is_brief(item) or (from_sdk and item.get("size", 0) is None):
        return listed(_SOURCES, picked(item, "id"))
    data = renamed(item, {"is_bootable": "bootable"})
    if isinstance(client_type := item.get("type"), str):
        data.setdefault("volume_type", client_type)
    return data, ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Volume, VolumeDetails]:
    fact = read_volume(data, loading.redaction)
    bootable = boolean(data.get("bootable"))
    if bootable is None and "image" not in unknown:
        bootable = fact["image"]["present"]
    attachments = data.get("attachments")
    devices = {
        str(each.get("server_id")): device_name(each.get("device"))
        for each in (attachments if isinstance(attachments, list) else ())
        if isinstance(each, dict)
    }
    return Entry(fact, VolumeDetails(devices, bootable), owner_of(data))


_VOLUMES = Table(
    key="volumes",
    kind=VOLUME,
    order=3,
    wrapper="volume",
    signatures=("attachments,size", "bootable", "volume_image_metadata", "Attached to", "Bootable"),
    resembles=partial(links_to, "volumes"),
    from_object=_object,
    from_row=rows_of(_SOURCES, _COLUMNS),
    entry=_entry,
    full_form="`openstack volume show` or GET /volumes/detail",
    searched_by=(folded_id,),
)
