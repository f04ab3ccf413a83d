"""Cinder's volume types, and the one that it picks when a call names none."""

from functools import partial
from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import Headers, NoSuchVersionError, NotInCatalogError
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter, sorted_rows
from webhook.resources.base.forms import rows_of
from webhook.resources.base.ids import UUID
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import Setting, SideList, Table, has_columns, stored


class VolumeType(TypedDict):
    id: str  # "" for a default type that an inventory names but does not list
    name: str


VOLUME_TYPE = Lookup[VolumeType]("volume-type", "volume type", "volume_types")  # by name or id
# By the caller's project: the type that Cinder gives a volume for which none is named.
DEFAULT_VOLUME_TYPE = Lookup[VolumeType](
    "default-volume-type", "default volume type", "volume_types"
)


def read_volume_type(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> VolumeType:
    """A volume type as Cinder v3 shows it."""
    return {"id": fields.identifier(data), "name": fields.identifier(data, "name")}


# In a live cloud

_API = ApiResource(
    "block-storage", "types", "volume_type", read_volume_type, ("name",), kept=("id", "name")
)
_DEFAULT_TYPES_VERSION = {"OpenStack-API-Version": "volume 3.62"}


@live(VOLUME_TYPE, _API)
async def _fetch(query: Query[VolumeType]) -> VolumeType | None:
    """As in Nova, the key is a type's id or else its name, spelled exactly."""
    data = await query.show_as_caller() if UUID.fullmatch(query.key) else None
    if data is None or data["id"] != query.key:
        root = await query.login.url(query.resource.service, query.caller.project_id)
        url = (root / "types").with_query(is_public="None")  # else an admin gets no private ones
        types = await query.api.listing(url, await query.caller_headers(), "volume_types")
        data = next((each for each in types if each.get("name") == query.key), None)
    return None if data is None else query.read(data)


@live(DEFAULT_VOLUME_TYPE, _API, "The default volume type")
async def _fetch_default(query: Query[VolumeType]) -> VolumeType | None:
    """Cinder answers with the default of the token's project, or else with the cloud's."""
    root = await query.login.url(query.resource.service, query.caller.project_id)
    data = await query.api.get(root / "types/default", await query.caller_headers(), "volume_type")
    return None if data is None else query.read(data)


@exporter(order=42)
async def _export(export: Export) -> None:
    await export.add_list(VOLUME_TYPE, _API, "types", [{"is_public": "None"}])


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


_TYPES = Table(
    key="volume_types",
    kind=VOLUME_TYPE,
    order=5,
    wrapper="volume_type",
    signatures=(
        *("qos_specs_id", "os-volume-type-access:is_public"),
        *("is_public,extra_specs", "is_public,access_project_ids"),
    ),
    resembles=has_columns("ID,Name,Is Public", "ID,Name,Is Public,Description,Properties"),
    from_row=rows_of({}, {}),
    entry=lambda data, *_: Entry(read_volume_type(data), None),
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
