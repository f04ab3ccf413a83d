"""Glance's images, and the copy of one that Cinder keeps with a volume."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import amount
from webhook.model import Caller, Json
from webhook.model.resources import Lookup, without
from webhook.resources.base import fields
from webhook.resources.base.cloud import Headers, RefusedError, discard
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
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
    split_list,
)
from webhook.resources.base.ids import item_url
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Query, in_any_project, live
from webhook.resources.base.stored import Grants, Loading, Table, is_owner, links_to, stored


class Image(TypedDict, total=False):
    present: Required[bool]
    id: Required[str]
    name: str
    owner: str
    visibility: str
    min_disk_gb: int
    size_bytes: int
    virtual_size_bytes: int
    properties: dict[str, str]
    caller_properties: dict[str, str]  # those that the caller, and so Nova, may read
    updated_at: str  # ISO 8601, or ""
    created_at: str  # RFC 3339 in UTC, ending in Z
    tags: list[str]  # sorted
    disk_format: str
    status: str


IMAGE = Lookup[Image]("image", "image", "images")
ANY_IMAGE = Lookup[Image]("any-image", "image", "images")  # whether or not the caller may see it

NO_IMAGE: Image = {
    "present": False,
    "id": "",
    "name": "",
    "owner": "",
    "visibility": "",
    "min_disk_gb": 0,
    "size_bytes": 0,
    "virtual_size_bytes": 0,
    "properties": {},
    "tags": [],
    "disk_format": "",
    "status": "",
    "created_at": "1970-01-01T00:00:00Z",
}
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


def read_image(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Image:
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


# In a live cloud

_API = ApiResource("image", "images", "", read_image, required=("size",))
# The image properties that decide a server's disks. Nova reads them with the caller's token, so
# one that is hidden from the caller has no effect, and must not be read as if it had.
_DISK_PROPERTIES = (
    "block_device_mapping",
    "bdm_v2",
    "mappings",
    "root_device_name",
    "base_image_ref",
)
# Community, hidden and not yet accepted images can be booted, but Glance lists them only if asked.
_EVERY_IMAGE: Sequence[Mapping[str, str]] = [
    {"limit": "1000", **visibility, **hidden}
    for visibility in ({"member_status": "all"}, {"visibility": "community"})
    for hidden in ({}, {"os_hidden": "true"})
]


@live(IMAGE, _API, early=True)
async def _fetch(query: Query[Image]) -> Image | None:
    """Glance hides protected properties without a trace, so the service account reads it too."""
    as_service = asyncio.create_task(query.show_as_service())
    try:
        image = await query.show_as_caller()
        if image is None:
            return None
        whole = await query.services.try_hidden("image-properties", as_service)
    finally:
        discard(as_service)
    if whole is None:
        fact = query.read(image)
        fact["caller_properties"] = fact.pop("properties")
        return fact
    return query.read(without_disk_properties(whole) | image)


def without_disk_properties(data: Mapping[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in data.items() if key not in _DISK_PROPERTIES}


_FETCH_ANY = live(ANY_IMAGE, _API)(in_any_project)


@exporter(order=30)
async def _export(export: Export) -> None:
    images = await export.add_list(IMAGE, _API, "images", _EVERY_IMAGE)
    shared = [image for image in images if image.get("visibility") == "shared"]
    members = await export.for_each(partial(_members, export), shared)
    export.data[_MEMBERS.key] = {i["id"]: rows for i, rows in zip(shared, members, strict=True)}


async def _members(export: Export, image: Json, headers: Headers) -> list[Json]:
    images = await export.login.url("image") / "images"
    try:
        url = item_url(images, image["id"]) / "members"
        shown = await export.services.apis["image"].get(url, headers) or {}
    except RefusedError as error:
        if error.status != 403:
            raise
        export.notes.append(f"Glance hides the members of image {image['id']}.")
        # Glance listed the image for this account, so its project can use it.
        return [{"member_id": (await export.login.grant()).project_id}]
    rows = shown.get("members", [])
    return [{key: row.get(key) for key in ("member_id", "status")} for row in rows]


# In an inventory

_VISIBILITIES = ("public", "community", "shared", "private")
_IMAGE_STATUSES = ("active", "queued", "saving", "uploading", "importing", "deactivated", "killed")
_SOURCES: Sources = {
    **same_keys("name", "owner", "visibility", "properties", "updated_at"),
    **same_keys("tags", "disk_format", "status", "created_at"),
    "min_disk_gb": {"min_disk"},
    "size_bytes": {"size"},
    "virtual_size_bytes": {"virtual_size"},
}
_COLUMNS = {
    "Size": "size",
    "Visibility": "visibility",
    "Project": "owner",
    "Tags": "tags",
    "Disk Format": "disk_format",
    "Status": "status",
}
_SDK_IMAGE_PROPERTIES = {
    "needs_config_drive": "img_config_drive",
    "needs_secure_boot": "os_secure_boot",
    "has_auto_disk_config": "auto_disk_config",
    "is_hw_boot_menu_enabled": "hw_boot_menu",
    "is_hw_vif_multiqueue_enabled": "hw_vif_multiqueue_enabled",
}
_SDK_IMAGE_ATTRIBUTES = frozenset(
    {"location", "owner_id", "is_hidden", "is_protected", "hash_algo", "hash_value"}
)
# Attributes of Glance's that the client and the SDK show among the custom properties.
_MISPLACED_IMAGE_ATTRIBUTES = frozenset(
    {"os_hidden", "os_hash_algo", "os_hash_value", "direct_url", "locations", "stores", "self"}
)


def _row(row: Json) -> Converted:
    data = cells(row, _COLUMNS)
    split_list(data, "tags")
    return listed(_SOURCES, data)


def _object(item: Json) -> Converted:
    if "minDisk" in item and "OS-EXT-IMG-SIZE:size" in item:  # Nova's own /images
        keys = {"minDisk": "min_disk", "OS-EXT-IMG-SIZE:size": "size", "metadata": "properties"}
        keys["created"] = "created_at"
        return listed(_SOURCES, renamed(picked(item, "id", "name", *keys), keys))
    if is_brief(item):
        return listed(_SOURCES, picked(item, "id", "name"))
    from_sdk = (
        isinstance(item.get("location"), dict) or {"is_hidden", "is_protected"} <= item.keys()
    )
    if not (from_sdk or ("properties" in item and "schema" in item)):
        return {"tags": [], **item}, ()
    data = renamed(item, _SDK_IMAGE_PROPERTIES)
    data = {key: value for key, value in data.items() if key not in _SDK_IMAGE_ATTRIBUTES}
    parse_map(data, "properties")
    split_list(data, "tags")
    if isinstance(custom := data.get("properties"), dict):
        data["properties"] = {
            k: v for k, v in custom.items() if k not in _MISPLACED_IMAGE_ATTRIBUTES
        }
    return data, ()


def _resembles(item: Json) -> bool:
    is_row = item.keys() == {"ID", "Name", "Status"} and item["Status"] in _IMAGE_STATUSES
    return is_row or links_to("images", item)


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Image, None]:
    fact = read_image(data, loading.redaction)
    loading.note_unreadable(data, fact, IMAGE_FIELDS)
    if fact["visibility"] not in ("", *_VISIBILITIES):
        problem = f"is none of {', '.join(_VISIBILITIES)}"
        loading.unreadable.append(InvalidResource(problem, "visibility"))
        return Entry(without(fact, ["visibility"]), None)
    is_restricted = fact["visibility"] in ("private", "shared")
    return Entry(fact, None, fact["owner"] if is_restricted else "")


def _lets_see(index: Index, entry: Entry[Image, None], caller: Caller) -> bool:
    """Glance lets a member use an image whether or not the member has accepted it."""
    return is_owner(index, entry, caller) or (
        entry.fact.get("visibility") == "shared"
        and caller.project_id in (_MEMBERS.of(index, entry.fact["id"]) or ())
    )


IMAGES = Table(
    key="images",
    kind=IMAGE,
    order=2,
    wrapper="image",
    signatures=("disk_format", "min_disk", "minDisk", "visibility", "Disk Format", "Visibility"),
    resembles=_resembles,
    from_object=_object,
    from_row=_row,
    entry=_entry,
    full_form="`openstack image show` or Glance's GET /v2/images",
    lets_see=_lets_see,
)
_MEMBERS = Grants(
    key="image_members",
    order=17,
    other_names=("members",),
    id_keys=("member_id",),
    signatures=("member_id", "Member ID"),
    precedence=3,
    resource_keys=("image_id", "Image ID"),
    project_keys=("member_id", "Member ID"),
)
_STORED_ANY = stored(ANY_IMAGE)(IMAGES.look_in_any_project)
