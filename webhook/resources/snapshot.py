"""Cinder's snapshots of volumes."""

from typing import Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import EVERY_PROJECT, Export, exporter
from webhook.resources.base.forms import Sources, rows_of
from webhook.resources.base.index import folded_id
from webhook.resources.base.live import ApiResource, as_caller, live
from webhook.resources.base.stored import Table, has_columns, owner_of


class Snapshot(TypedDict, total=False):
    id: Required[str]
    size_gb: int
    volume_id: str


SNAPSHOT = Lookup[Snapshot]("snapshot", "snapshot", "snapshots")


def read_snapshot(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Snapshot:
    """A snapshot as Cinder v3 shows it. Nothing that is kept of it is secret."""
    return {
        "id": fields.identifier(data),
        "size_gb": fields.size(data, "size"),
        "volume_id": fields.text(data, "volume_id"),
    }


# In a live cloud

SNAPSHOT_API = ApiResource(
    "block-storage",
    "snapshots",
    "snapshot",
    read_snapshot,
    required=("size",),
    kept=("id", "name", "size", "volume_id", "os-extended-snapshot-attributes:project_id"),
)
_FETCH = live(SNAPSHOT, SNAPSHOT_API)(as_caller)


@exporter(order=41)
async def _export(export: Export) -> None:
    await export.add_list(SNAPSHOT, SNAPSHOT_API, "snapshots/detail", [EVERY_PROJECT])


# In an inventory

_SOURCES: Sources = {"size_gb": {"size"}, "volume_id": {"volume_id"}}

_SNAPSHOTS = Table(
    key="snapshots",
    kind=SNAPSHOT,
    order=4,
    other_names=("volume_snapshots",),
    wrapper="snapshot",
    signatures=("volume_id,size", "Volume,Size"),
    resembles=has_columns("ID,Name,Description,Status,Size"),
    from_row=rows_of(_SOURCES, {"Size": "size", "Volume": "volume_id"}),
    entry=lambda data, *_: Entry(read_snapshot(data), None, owner_of(data)),
    full_form="`openstack volume snapshot list --long` or GET /snapshots/detail",
    searched_by=(folded_id,),
)
