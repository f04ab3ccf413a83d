"""What is in one of Cinder's groups, or in a snapshot of one. Copying a group makes a volume each.

Cinder shows a volume's group only at a later microversion than clients export, so no inventory
answers these.
"""

from typing import TypedDict

from webhook.model import Caller, Gap
from webhook.model.resources import Lookup, ResourceT
from webhook.resources.base.export import EVERY_PROJECT
from webhook.resources.base.ids import normalized_id
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.snapshot import SNAPSHOT_API, Snapshot
from webhook.resources.volume import VOLUME_API, Volume


class GroupVolumes(TypedDict):
    volumes: list[Volume]


class GroupSnapshots(TypedDict):
    snapshots: list[Snapshot]


GROUP_VOLUMES = Lookup[GroupVolumes]("group-volumes", "volume group", "volumes")
GROUP_SNAPSHOTS = Lookup[GroupSnapshots]("group-snapshots", "group snapshot", "snapshots")

_GROUPS_VERSION = {"OpenStack-API-Version": "volume 3.14"}


@live(GROUP_VOLUMES, VOLUME_API)
async def _fetch_volumes(query: Query[Volume]) -> GroupVolumes | None:
    volumes = await _members(query, "group_id")
    return {"volumes": volumes} if volumes else None


@live(GROUP_SNAPSHOTS, SNAPSHOT_API)
async def _fetch_snapshots(query: Query[Snapshot]) -> GroupSnapshots | None:
    snapshots = await _members(query, "group_snapshot_id")
    return {"snapshots": snapshots} if snapshots else None


async def _members(query: Query[ResourceT], key: str) -> list[ResourceT]:
    """Those that the caller sees. Cinder may ignore the filter of a caller who is no admin."""
    path = query.resource.path
    root = await query.login.url(query.resource.service, query.caller.project_id)
    url = (root / path / "detail").with_query(EVERY_PROJECT | {key: query.key})
    listed = await query.api.listing(url, {**await query.caller_headers(), **_GROUPS_VERSION}, path)
    wanted = normalized_id(query.key)
    return query.read_all([each for each in listed if normalized_id(each.get(key)) == wanted])


def _unknown(index: Index, key: str, _: Caller) -> Gap:
    return not_given("what is in a volume group or a group snapshot")


_STORED_VOLUMES = stored(GROUP_VOLUMES)(_unknown)
_STORED_SNAPSHOTS = stored(GROUP_SNAPSHOTS)(_unknown)
