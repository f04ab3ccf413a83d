"""Which of a server's volumes, if any, is its root disk.

Nova does not show boot indexes. It does give the server's root device and the device of the root
volume the same name when it builds the server.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import TypedDict

from webhook.bodies.values import ParseError
from webhook.model import Caller, Json
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import discard
from webhook.resources.base.entries import Entry
from webhook.resources.base.ids import item_url
from webhook.resources.base.index import Index
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.image import IMAGE, Image
from webhook.resources.mappings import carried
from webhook.resources.server import ATTACHED_VOLUMES, ROOT_DEVICE, SERVER, Server, device_name
from webhook.resources.server.entries import ServerEntry
from webhook.resources.server.live import SERVER_API
from webhook.resources.volume import VOLUME, Volume, VolumeDetails


class RootVolume(TypedDict, total=False):
    volume_id: str  # "" for a local root; absent when the source cannot tell


# By the id of a server that another lookup has found, which may be another project's.
ROOT_VOLUME = Lookup[RootVolume]("root-volume", "server", "servers")

_LOCAL = ""

# In a live cloud


@live(ROOT_VOLUME, SERVER_API, "The root disk of server {}", early=True)
async def _fetch(query: Query[Server]) -> RootVolume | None:
    """{"volume_id": ...}, which is "" for a local root. {} if Nova's data does not tell."""
    # A root that is plain to see needs no lookup, so the devices are likely to be needed.
    devices = asyncio.create_task(_devices(query))
    try:
        # Only an admin is shown the root device. An account that is none may not see the server.
        server = await query.show_as_service() or await query.show_as_caller()
        if server is None:
            return None
        query.api.require([server], SERVER_API.required)
        volume_id = await _root_volume_id(query, server, devices)
    finally:
        discard(devices)
    return RootVolume() if volume_id is None else RootVolume(volume_id=volume_id)


async def _root_volume_id(
    query: Query[Server], server: Json, attachments: Awaitable[dict[str, str]]
) -> str | None:
    if not _is_built(server):
        return None  # its root volume may not have been created yet
    if ATTACHED_VOLUMES not in server or "image" not in server:
        return None
    fact = query.read(server)
    volume_ids = fact["volume_ids"]
    if not volume_ids:
        return _LOCAL
    if not fact["image_id"] and len(volume_ids) == 1:
        return volume_ids[0]

    root_device, devices = device_name(server.get(ROOT_DEVICE)), await attachments
    if not root_device:
        return None
    if not devices.keys() >= set(volume_ids):  # one was attached between the two answers
        devices |= await _devices(query)
    roots = [volume_id for volume_id in volume_ids if devices.get(volume_id) == root_device]
    if len(roots) == 1:
        return roots[0]
    # Nova leaves a volume out of the list if it has no Cinder attachment, and it may be the root.
    is_local = not roots and fact["image_id"] and devices.keys() >= set(volume_ids)
    return _LOCAL if is_local else None


def _is_built(server: Json) -> bool:
    never_ran = server["status"] == "ERROR" and not server.get("OS-SRV-USG:launched_at")
    return server["status"] != "BUILD" and not never_ran


async def _devices(query: Query[Server]) -> dict[str, str]:
    """Device names by volume id. A volume attached to a shelved server has none yet."""
    servers = await query.login.url("compute") / "servers"
    url = item_url(servers, query.key) / "os-volume_attachments"
    attachments = await query.list_as_service(url, "volumeAttachments")
    return {str(each.get("volumeId")): device_name(each.get("device")) for each in attachments}


# In an inventory


@stored(ROOT_VOLUME)
def _stored(index: Index, server_id: str, _: Caller) -> RootVolume | None:
    if not (server := index.find(SERVER, server_id)):
        return None
    image = index.find(IMAGE, server.fact.get("image_id", ""))
    volume_id = _listed_root_id(server, index.of(VOLUME), image)
    return {} if volume_id is None else {"volume_id": volume_id}


def _listed_root_id(
    server: ServerEntry,
    volumes: Mapping[str, Entry[Volume, VolumeDetails]],
    image: Entry[Image, None] | None,
) -> str | None:
    """The id of the root volume, "" if the root is no volume, or None if it cannot be told."""
    if server.details.states_local_root:
        return _LOCAL
    is_proved = server.fact.get("volume_backed", False)
    needs_volume = is_proved or _is_volume_snapshot(image)
    if not server.details.lists_volumes:
        # Written by hand, a server with no list has no volumes. A listing just does not show them.
        return None if needs_volume or "volume_backed" in server.unknown else _LOCAL
    attached = server.fact["volume_ids"]
    if is_proved and len(attached) == 1:
        return attached[0]
    if server.fact["status"] == "BUILD" and not attached:
        return None  # its root volume may not have been created yet

    undecided = []  # volumes that device names do not rule out
    for volume_id in attached:
        volume = volumes.get(volume_id)
        device = volume.details.devices.get(server.fact["id"]) if volume else None
        if device and server.details.root_device:
            if device == server.details.root_device:
                return volume_id
        else:
            undecided.append(volume_id)
    bootable = [
        key for key in undecided if key not in volumes or volumes[key].details.bootable is not False
    ]
    if needs_volume and len(candidates := bootable or undecided) == 1:
        return candidates[0]
    return None if is_proved or bootable or (needs_volume and undecided) else _LOCAL


def _is_volume_snapshot(image: Entry[Image, None] | None) -> bool:
    """Whether the image holds no data, only a mapping that puts the root on a volume."""
    if image is None or image.fact.get("size_bytes") != 0:
        return False
    try:
        devices, _ = carried(image.fact.get("properties", {}), "")
    except ParseError:
        return False
    return any(device.is_root and device.destination == "volume" for device in devices)
