"""Cinder's volume types, their encryption, and the one that it picks when a call names none."""

from collections.abc import Collection
from functools import partial
from typing import NotRequired, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.values import boolean
from webhook.model import Caller, Gap, Json
from webhook.model.collation import may_be_same
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import (
    CloudClient,
    Headers,
    NoSuchVersionError,
    NotInCatalogError,
)
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter, sorted_rows
from webhook.resources.base.forms import Converted, cells, parse_map, picked, renamed
from webhook.resources.base.ids import UUID, item_url
from webhook.resources.base.index import Index, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import Loading, Setting, SideList, Table, has_columns, stored


class VolumeType(TypedDict):
    id: str  # "" for a default type that an inventory names but does not list
    name: str
    zones: NotRequired[list[str]]  # sorted; only if the type is restricted to some zones


class Encryption(TypedDict):
    encrypted: bool


VOLUME_TYPE = Lookup[VolumeType]("volume-type", "volume type", "volume_types")  # by name or id
# By the caller's project: the type that Cinder gives a volume for which none is named.
DEFAULT_VOLUME_TYPE = Lookup[VolumeType](
    "default-volume-type", "default volume type", "volume_types"
)
# By name or id as Cinder finds it, which is among all types, and in any spelling that its
# database takes for the same.
ANY_VOLUME_TYPE = Lookup[VolumeType]("any-volume-type", "volume type", "volume_types")
ENCRYPTION = Lookup[Encryption]("volume-type-encryption", "volume type", "volume_types")  # by id

_ZONES_SPEC = "RESKEY:availability_zones"


def read_volume_type(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> VolumeType:
    """A volume type as Cinder v3 shows it."""
    fact: VolumeType = {"id": fields.identifier(data), "name": fields.identifier(data, "name")}
    if isinstance(specs := data.get("extra_specs"), dict) and _ZONES_SPEC in specs:
        zones = fields.text(specs, _ZONES_SPEC).split(",")
        fact["zones"] = sorted({zone.strip() for zone in zones if zone})
    return fact


def _as_cinder_finds(types: Collection[VolumeType], key: str) -> VolumeType | None:
    """A type that differs from the key only as MariaDB ignores is the one that Cinder takes.

    A database that tells the two apart makes Cinder refuse the call, so the verdict is then moot.
    """
    for is_same in (str.__eq__, may_be_same):
        by_id = [each for each in types if is_same(each["id"], key)]
        if found := by_id or [each for each in types if is_same(each["name"], key)]:
            return found[0] if len(found) == 1 else None
    return None


# In a live cloud

_API = ApiResource(
    "block-storage",
    "types",
    "volume_type",
    read_volume_type,
    required=("name",),
    kept=("id", "name", "extra_specs"),
)
_EVERY_TYPE = {"is_public": "None"}  # else an admin gets no private ones
_DEFAULT_TYPES_VERSION = {"OpenStack-API-Version": "volume 3.62"}


@live(VOLUME_TYPE, _API)
async def _fetch(query: Query[VolumeType]) -> VolumeType | None:
    """As in Nova, the key is a type's id or else its name, spelled exactly."""
    data = await query.show_as_caller() if UUID.fullmatch(query.key) else None
    if data is None or data["id"] != query.key:
        root = await query.login.url(query.resource.service, query.caller.project_id)
        url = (root / "types").with_query(_EVERY_TYPE)
        types = await query.api.listing(url, await query.caller_headers(), "volume_types")
        data = next((each for each in types if each.get("name") == query.key), None)
    return None if data is None else query.read(data)


@live(DEFAULT_VOLUME_TYPE, _API, "The default volume type")
async def _fetch_default(query: Query[VolumeType]) -> VolumeType | None:
    """Cinder answers with the default of the token's project, or else with the cloud's."""
    root = await query.login.url(query.resource.service, query.caller.project_id)
    data = await query.api.get(root / "types/default", await query.caller_headers(), "volume_type")
    return None if data is None else query.read(data)


@live(ANY_VOLUME_TYPE, _API)
async def _fetch_any(query: Query[VolumeType]) -> VolumeType | None:
    await query.services.require_admin("see private volume types")
    listed = await query.services.listing(_API.service, _API.path, "volume_types", _EVERY_TYPE)
    return _as_cinder_finds(query.read_all(listed), query.key)


@live(ENCRYPTION, _API, "The encryption of volume type {}")
async def _fetch_encryption(query: Query[VolumeType]) -> Encryption | None:
    spec = await query.login.ask(partial(_encryption_spec, query.services, query.key))
    return None if spec is None else {"encrypted": bool(spec)}


async def _encryption_spec(services: CloudClient, type_id: str, headers: Headers) -> Json:
    """An empty object if the type has none. By default, Cinder shows it only to admins."""
    types = await services.login.url(_API.service) / _API.path
    return await services.apis[_API.service].get(item_url(types, type_id) / "encryption", headers)


@exporter(order=42)
async def _export(export: Export) -> None:
    def keep(item: Json) -> Json:
        """An admin is shown every extra spec, and some of them describe the storage behind it."""
        kept = export.keep(VOLUME_TYPE, _API, item)
        specs = kept.pop("extra_specs", None) or {}
        return kept | {"extra_specs": picked(specs, _ZONES_SPEC)} if _ZONES_SPEC in specs else kept

    async def add_encryption(item: Json, headers: Headers) -> None:
        if (spec := await _encryption_spec(export.services, item["id"], headers)) is not None:
            item["encryption"] = picked(spec, "provider")

    types = await export.add_list(VOLUME_TYPE, _API, "types", [_EVERY_TYPE], keep)
    request = export.for_each(add_encryption, types)
    await export.or_note("encryption specs of volume types", request, VOLUME_TYPE.collection)


@exporter(order=90)
async def _export_defaults(export: Export) -> None:
    request = export.login.ask(partial(_default_types, export))
    export.data |= await export.or_note("default volume types", request) or {}


async def _default_types(export: Export, headers: Headers) -> dict[str, Json]:
    cinder = export.services.apis["block-storage"]
    try:
        root = await export.login.url("block-storage")
    except NotInCatalogError:  # the note on volumes says so
        return {}
    url = await export.login.url("block-storage", project_id="") / "default-types"
    try:
        reply = await cinder.get(url, {**headers, **_DEFAULT_TYPES_VERSION})
    except NoSuchVersionError:
        reply = None
    # A Cinder that lacks the route also lacks defaults for single projects.
    listed = [] if reply is None else cinder.items(reply, "default_types")
    found: dict[str, Json] = {"default_types": sorted_rows(listed, "project_id", "volume_type_id")}
    own_project = (await export.login.grant()).project_id
    if any(row.get("project_id") == own_project for row in listed):
        export.notes.append(
            "The account's project has a default volume type of its own, so Cinder does not "
            "show the cloud's. Give default_volume_type in a second file."
        )
    elif default := await cinder.get(root / "types/default", headers, "volume_type"):
        found["default_volume_type"] = default.get("id")
    return found


# In an inventory


def _add_default(by_project: dict[str, str], row: Json) -> None:
    project_id = fields.identifier(row, "project_id")
    by_project[project_id] = fields.identifier(row, "volume_type_id")


def _object(item: Json) -> Converted:
    data = renamed(item, {"properties": "extra_specs"})
    parse_map(data, "extra_specs")
    return data, ()


def _row(row: Json) -> Converted:
    return _object(cells(row, {"Properties": "properties", "Encryption": "encryption"}))


def _entry(data: Json, unknown: Collection[str], _: Loading) -> Entry[VolumeType, bool | None]:
    """Its details say whether it is encrypted, if the entry tells."""
    if "encryption" not in data:
        return Entry(read_volume_type(data), None)
    spec = data["encryption"]  # the client prints a dash for none
    return Entry(read_volume_type(data), bool(spec) and spec != "-" and boolean(spec) is not False)


_TYPES = Table(
    key="volume_types",
    kind=VOLUME_TYPE,
    order=5,
    wrapper="volume_type",
    signatures=(
        *("qos_specs_id", "os-volume-type-access:is_public"),
        *("is_public,extra_specs", "is_public,access_project_ids"),
    ),
    resembles=has_columns(
        *(
            f"ID,Name,Is Public{long}{encryption}"
            for long in ("", ",Description,Properties")
            for encryption in ("", ",Encryption")
        )
    ),
    from_object=_object,
    from_row=_row,
    entry=_entry,
)
_DEFAULTS = SideList(
    key="default_types",
    order=14,
    resembles=has_columns("project_id,volume_type_id"),
    add_row=_add_default,
)
_CLOUDS_DEFAULT = Setting(key="default_volume_type", order=18, meaning="a volume type's name or id")


@stored(VOLUME_TYPE)
def _stored(index: Index, name_or_id: str, _: Caller) -> VolumeType | None:
    return _listed(index, name_or_id)


@stored(ANY_VOLUME_TYPE)
def _stored_any(index: Index, name_or_id: str, _: Caller) -> VolumeType | Gap | None:
    types = [entry.fact for entry in index.of(VOLUME_TYPE).values()]
    return _as_cinder_finds(types, name_or_id) if types else no_list(VOLUME_TYPE)


@stored(ENCRYPTION)
def _stored_encryption(index: Index, type_id: str, _: Caller) -> Encryption | Gap | None:
    if not (entry := index.of(VOLUME_TYPE).get(type_id)):
        return None
    if entry.details is None:
        return not_given(f"the encryption of the volume type {entry.fact['name']}")
    return {"encrypted": entry.details}


@stored(DEFAULT_VOLUME_TYPE)
def _stored_default(index: Index, project_id: str, _: Caller) -> VolumeType | Gap:
    by_project = _DEFAULTS.of(index) or {}
    key = by_project.get(project_id, _CLOUDS_DEFAULT.of(index))
    if key is None:
        return not_given("default_volume_type, which Cinder uses when a call names no type")
    if found := _listed(index, key):
        return found
    is_id = project_id in by_project or (UUID.fullmatch(key) and key == key.lower())
    return not_given(f"the volume type {key}") if is_id else {"id": "", "name": key}


def _listed(index: Index, name_or_id: str) -> VolumeType | None:
    """Nova takes the exact id or the exact name."""
    by_id = index.of(VOLUME_TYPE).get(name_or_id)
    entries = [by_id] if by_id else index.named(VOLUME_TYPE, name_or_id)
    return entries[0].fact if entries else None
