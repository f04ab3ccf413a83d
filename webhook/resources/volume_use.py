"""What a change in Cinder reaches: the servers of a volume, and the volumes of a type."""

from collections.abc import Iterable
from typing import TypedDict

from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import CloudError, Headers
from webhook.resources.base.export import EVERY_PROJECT
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.server import SERVER, Server
from webhook.resources.server.entries import project_and_status, with_volume
from webhook.resources.server.lists import Page, ServerLists
from webhook.resources.server.live import SERVER_API
from webhook.resources.volume import VOLUME, VOLUME_API, Volume, of_type
from webhook.resources.volume_type import VOLUME_TYPE


class Attachments(TypedDict):
    server_ids: list[str]  # sorted. Cinder takes a user's word for them, so Nova may not agree.


class Unplugged(TypedDict):
    volume_ids: dict[str, list[str]]  # by the id of each such server that has volumes


class TypeVolumes(TypedDict):
    volumes: list[Volume]  # in order of id, and at most one more than MAX_TYPE_VOLUMES


ATTACHMENTS = Lookup[Attachments]("volume-attachments", "volume", "servers")  # by the volume's id
# By project: its servers that are shelved or have failed. Their volumes are connected to no host,
# so Cinder lets a user delete the attachment, and only Nova then knows that they have the volume.
UNPLUGGED = Lookup[Unplugged]("unplugged-servers", "project", "servers")
TYPE_VOLUMES = Lookup[TypeVolumes]("volumes-of-type", "volume type", "volumes")  # by the type's id

MAX_ATTACHMENTS = 200  # of one volume; each costs a lookup of its server
MAX_TYPE_VOLUMES = 100  # that a rename of their type is judged on; each costs several lookups

_UNPLUGGED_STATUSES = ("SHELVED_OFFLOADED", "ERROR")
_ATTACHMENTS_VERSION = {"OpenStack-API-Version": "volume 3.27"}


def _unplugged(servers: Iterable[Server]) -> Unplugged:
    return {"volume_ids": {each["id"]: ids for each in servers if (ids := each.get("volume_ids"))}}


# In a live cloud


@live(ATTACHMENTS, VOLUME_API, "The attachments of volume {}")
async def _fetch_attachments(query: Query[Volume]) -> Attachments:
    """A volume shows only its completed attachments, so this asks for the list of them all."""
    filters = {"volume_id": query.key, "limit": str(MAX_ATTACHMENTS + 1)}
    rows = await _first_page(query, "attachments", filters, _ATTACHMENTS_VERSION)
    if len(rows) > MAX_ATTACHMENTS:
        raise CloudError(f"it has more than {MAX_ATTACHMENTS}")
    return {"server_ids": sorted({str(row["instance"]) for row in rows if row.get("instance")})}


@live(UNPLUGGED, SERVER_API, "The shelved and failed servers of project {}")
async def _fetch_unplugged(query: Query[Server]) -> Unplugged:
    """Most projects have none, and a list of ids shows that sooner than one with details."""
    lists, filters = ServerLists(query, query.key), {"status": _UNPLUGGED_STATUSES}
    pages: list[Page] = []
    if any(await lists.ids(filters)):
        await lists.each_page(filters, pages.append)
    return _unplugged(each.server for page in pages for each in page.own)


@live(TYPE_VOLUMES, VOLUME_API, "The volumes of type {}")
async def _fetch_type_volumes(query: Query[Volume]) -> TypeVolumes:
    filters = {"volume_type_id": query.key, "limit": str(MAX_TYPE_VOLUMES + 1)}
    return {"volumes": query.read_all(await _first_page(query, "volumes/detail", filters, {}))}


async def _first_page(
    query: Query[Volume], path: str, filters: dict[str, str], version: Headers
) -> list[Json]:
    """Of one of Cinder's lists, over all projects."""
    await query.services.require_admin("see every project's volumes")
    url = (await query.login.url("block-storage") / path).with_query(EVERY_PROJECT | filters)
    page = await query.login.ask(lambda headers: query.api.get(url, {**headers, **version}))
    return query.api.items(page, path.partition("/")[0])


# In an inventory


@stored(ATTACHMENTS)
def _stored_attachments(index: Index, volume_id: str, _: Caller) -> Attachments:
    """Those that the volume shows, and the servers that list it."""
    volume = index.find(VOLUME, volume_id)
    if volume is None:
        return {"server_ids": []}
    listing = index.of(SERVER).ids(with_volume, volume.fact["id"])
    return {"server_ids": sorted({*listing, *volume.details.devices})}


@stored(UNPLUGGED)
def _stored_unplugged(index: Index, project_id: str, _: Caller) -> Unplugged:
    keys, servers = (f"{project_id}/{status}" for status in _UNPLUGGED_STATUSES), index.of(SERVER)
    return _unplugged(each.fact for key in keys for each in servers.where(project_and_status, key))


@stored(TYPE_VOLUMES)
def _stored_type_volumes(index: Index, type_id: str, _: Caller) -> TypeVolumes | Gap:
    volumes, entry = index.of(VOLUME), index.of(VOLUME_TYPE).get(type_id)
    if volumes.ids(of_type, ""):
        return not_given("the type of every volume")
    found = sorted(volumes.ids(of_type, entry.fact["name"])) if entry else []
    return {"volumes": [volumes[key].fact for key in found[: MAX_TYPE_VOLUMES + 1]]}
