"""Cinder's volumes."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple, Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Json
from webhook.model.resources import Lookup, without
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import EVERY_PROJECT, Export, exporter
from webhook.resources.base.forms import (
    Converted,
    Sources,
    cells,
    is_brief,
    listed,
    parse_map,
    picked,
    renamed,
    same_keys,
)
from webhook.resources.base.index import folded_id
from webhook.resources.base.live import ApiResource, Query, in_any_project, live
from webhook.resources.base.stored import Loading, Table, links_to, owner_of, stored
from webhook.resources.image import NO_IMAGE, Image, volume_image, without_disk_properties
from webhook.resources.server import device_name


class Volume(TypedDict, total=False):
    id: Required[str]
    name: str
    project_id: str
    size_gb: int
    image: Image  # from its image metadata
    image_keys: list[str]  # the keys of that metadata which are not among the image's properties
    volume_type: str  # the name
    encrypted: bool
    bootable: bool
    availability_zone: str
    metadata: dict[str, str]
    snapshot_id: str  # "" unless it was made from a snapshot
    is_busy: Literal[True]  # given only while Cinder is retyping it, or writing an image to it


VOLUME = Lookup[Volume]("volume", "volume", "volumes")
ANY_VOLUME = Lookup[Volume]("any-volume", "volume", "volumes")  # whether or not the caller sees it
# As VOLUME, in one request. It lacks `image` unless the caller is shown some image metadata.
SHOWN_VOLUME = Lookup[Volume]("shown-volume", "volume", "volumes")

_OF_THE_IMAGE = ("image", "image_keys")
_BUSY = ("retyping", "maintenance", "downloading", "restoring-backup")
_IMAGE_METADATA = "volume_image_metadata"
# Cinder shows its own notes on a volume under these keys, in place of any that a user has set.
_CINDERS_KEYS = ("readonly", "attached_mode")
_FIELDS: fields.FieldTable = {
    "encrypted": ("encrypted", fields.switch),
    "bootable": ("bootable", fields.switch),
    "availability_zone": ("availability_zone", fields.text),
    "snapshot_id": ("snapshot_id", fields.text),
}


def read_volume(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Volume:
    """A volume as Cinder v3 shows it."""
    fact: Volume = {
        "id": fields.identifier(data),
        "name": fields.name(data, redaction),
        "size_gb": fields.size(data, "size"),
        "volume_type": fields.text(data, "volume_type"),
    }
    fact.update(fields.given(data, _FIELDS))
    if owner := owner_of(data):
        fact["project_id"] = owner
    if data.get("status") in _BUSY:
        fact["is_busy"] = True
    if "metadata" in data:
        shown = fields.strings(fields.mapping(data, "metadata"), redaction)
        fact["metadata"] = users_metadata(shown)
    return with_image_metadata(fact, fields.mapping(data, _IMAGE_METADATA), redaction)


def users_metadata(metadata: Mapping[str, str]) -> dict[str, str]:
    """Without the keys that Cinder sets by itself, as it does when the volume is attached."""
    return {key: value for key, value in metadata.items() if key not in _CINDERS_KEYS}


def with_image_metadata(fact: Volume, metadata: Mapping[str, Json], redaction: Redaction) -> Volume:
    image = volume_image(metadata, redaction) if metadata else NO_IMAGE
    other_keys = sorted(map(str, metadata.keys() - image["properties"].keys()))
    return fact | {"image": image, "image_keys": other_keys}


def image_metadata(image: Image, other_keys: Collection[str]) -> dict[str, str]:
    """The metadata that `with_image_metadata` read. A value that no fact keeps comes back empty."""
    values = {
        "image_id": image["id"],
        "image_name": image["name"],
        "min_disk": str(image["min_disk_gb"]),
        "size": str(image["size_bytes"]),
        "disk_format": image.get("disk_format", ""),
    }
    return {key: values.get(key, "") for key in other_keys} | image["properties"]


# In a live cloud

VOLUME_API = ApiResource(
    "block-storage",
    "volumes",
    "volume",
    read_volume,
    required=("size",),
    kept=(
        *("id", "name", "size", "volume_type", "metadata", "attachments"),
        *("os-vol-tenant-attr:tenant_id", _IMAGE_METADATA, *_FIELDS),
    ),
)


async def _as_shown(query: Query[Volume]) -> Json:
    volume = await query.show_as_caller()
    # Cinder's policy may hide the owner, but shows a volume only to that project and to admins.
    if volume and not owner_of(volume) and "admin" not in query.caller.roles:
        volume["project_id"] = query.caller.project_id
    return volume


@live(VOLUME, VOLUME_API)
async def _fetch(query: Query[Volume]) -> Volume | None:
    volume = await _as_shown(query)
    if volume is None:
        return None
    if _IMAGE_METADATA not in volume:  # it has none, or Cinder's policy hides it
        whole = await query.services.try_hidden("volume-image", query.show_as_service())
        if whole is None:
            return without(query.read(volume), _OF_THE_IMAGE)
        if isinstance(metadata := whole.get(_IMAGE_METADATA), dict):
            volume[_IMAGE_METADATA] = without_disk_properties(metadata)
    return query.read(volume)


@live(SHOWN_VOLUME, VOLUME_API)
async def _fetch_shown(query: Query[Volume]) -> Volume | None:
    volume = await _as_shown(query)
    if volume is None:
        return None
    return without(query.read(volume), () if _IMAGE_METADATA in volume else _OF_THE_IMAGE)


_FETCH_ANY = live(ANY_VOLUME, VOLUME_API)(in_any_project)


@exporter(order=40)
async def _export(export: Export) -> None:
    def keep(item: Json) -> Json:
        if isinstance(attachments := item.get("attachments"), list):
            item["attachments"] = [
                {key: each.get(key) for key in ("server_id", "device")}
                for each in attachments
                if isinstance(each, dict)
            ]
        return export.keep(VOLUME, VOLUME_API, item)

    await export.add_list(VOLUME, VOLUME_API, "volumes/detail", [EVERY_PROJECT], keep)


# In an inventory


class VolumeDetails(NamedTuple):
    devices: Mapping[str, str]  # by server id, the device that it is attached as
    bootable: bool | None


_SOURCES: Sources = {
    "size_gb": {"size"},
    **same_keys("name", "volume_type", "metadata", "encrypted", "availability_zone"),
    **same_keys("project_id", "snapshot_id"),
    "image": {_IMAGE_METADATA},
}
_COLUMNS = {
    "Size": "size",
    "Type": "volume_type",
    "Bootable": "bootable",
    "Attached to": "attachments",
    "Properties": "metadata",
}
_API_NAMES = {"is_bootable": "bootable", "is_encrypted": "encrypted", "properties": "metadata"}


def _row(row: Json) -> Converted:
    data = cells(row, _COLUMNS)
    parse_map(data, "metadata")
    return listed(_SOURCES, data)


def _object(item: Json) -> Converted:
    from_sdk = "location" in item or "is_bootable" in item  # Ansible leaves `location` out
    if is_brief(item) or (from_sdk and item.get("size", 0) is None):
        return listed(_SOURCES, picked(item, "id", "name"))
    data = renamed(item, _API_NAMES)
    parse_map(data, "metadata")
    if isinstance(client_type := item.get("type"), str):
        data.setdefault("volume_type", client_type)
    return data, ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Volume, VolumeDetails]:
    fact = read_volume(data, loading.redaction)
    loading.note_unreadable(data, fact, _FIELDS)
    if "image" in unknown:
        fact = without(fact, ["image_keys"])
    bootable = fact.get("bootable")
    if bootable is None and "image" not in unknown:
        bootable = fact["image"]["present"]
    attachments = data.get("attachments")
    devices = {
        str(each.get("server_id")): device_name(each.get("device"))
        for each in (attachments if isinstance(attachments, list) else ())
        if isinstance(each, dict)
    }
    return Entry(fact, VolumeDetails(devices, bootable), owner_of(data))


def of_type(entry: Entry[Volume, VolumeDetails]) -> Iterator[str]:
    """Groups volumes by their type's name. Those whose type is not known are under ""."""
    yield entry.fact.get("volume_type", "")


VOLUMES = Table(
    key="volumes",
    kind=VOLUME,
    order=3,
    wrapper="volume",
    signatures=("attachments,size", "bootable", "volume_image_metadata", "Attached to", "Bootable"),
    resembles=partial(links_to, "volumes"),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    full_form="`openstack volume show` or GET /volumes/detail",
    searched_by=(folded_id, of_type),
)
_STORED_SHOWN = stored(SHOWN_VOLUME)(VOLUMES.look)
_STORED_ANY = stored(ANY_VOLUME)(VOLUMES.look_in_any_project)
