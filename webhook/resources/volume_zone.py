"""Cinder's availability zones. They are apart from Nova's, though they may have the same names."""

from collections.abc import Mapping
from typing import TypedDict

from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import CloudClient, NotInCatalogError
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import SideList, stored
from webhook.resources.volume import VOLUME_API, Volume


class VolumeZones(TypedDict):
    names: list[str]  # of those that take new volumes, sorted
    disabled: list[str]  # Cinder accepts a volume for one of these, and then fails to make it


VOLUME_ZONES = Lookup[VolumeZones]("volume-zones", "zone", "volume_zones")  # by the key "all"


def _add_zone(is_available: dict[str, bool], row: Json) -> None:
    """A row as Cinder shows it, as the client prints it, or with only a `name`."""
    if "Zone Name" in row:
        name, state = fields.identifier(row, "Zone Name"), row.get("Zone Status")
        is_available[name] = state != "not available"
    else:
        name = fields.identifier(row, "zoneName" if "zoneName" in row else "name")
        state = fields.mapping(row, "zoneState") or fields.mapping(row, "state")
        is_available[name] = fields.flag(state, "available", True)


def _available(zones: Mapping[str, bool]) -> VolumeZones:
    names = sorted(name for name in zones if zones[name])
    return {"names": names, "disabled": sorted(zones.keys() - names)}


# In a live cloud


async def _rows(services: CloudClient) -> list[Json]:
    key = "availabilityZoneInfo"
    return await services.listing("block-storage", "os-availability-zone", key, {})


@live(VOLUME_ZONES, VOLUME_API, "Cinder's availability zones")
async def _fetch(query: Query[Volume]) -> VolumeZones:
    zones: dict[str, bool] = {}
    rows = await _rows(query.services)
    with query.api.reading("a zone"):
        for row in rows:
            _add_zone(zones, row)
    return _available(zones)


@exporter(order=43)
async def _export(export: Export) -> None:
    try:
        await export.login.url("block-storage")
    except NotInCatalogError:  # the note on volumes says so
        return
    if (rows := await export.or_note("zones of Cinder", _rows(export.services))) is not None:
        export.data[_ZONES.key] = sorted(rows, key=lambda row: str(row.get("zoneName")))


# In an inventory

_ZONES = SideList(key="volume_zones", add_row=_add_zone)


@stored(VOLUME_ZONES)
def _stored(index: Index, key: str, _: Caller) -> VolumeZones | Gap:
    zones = _ZONES.of(index)
    return no_list(VOLUME_ZONES) if zones is None else _available(zones)
