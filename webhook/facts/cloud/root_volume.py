"""Which of a server's volumes, if any, is its root disk.

Nova does not show boot indexes. It does give the server's root device and the device of the root
volume the same name when it builds the server.
"""

import asyncio
from collections.abc import Awaitable

from webhook.facts.cloud.endpoints import item_url
from webhook.facts.cloud.outcomes import discard
from webhook.facts.cloud.query import Fetched, Query
from webhook.model import Json
from webhook.model.resources import RootVolume, Server
from webhook.resources.servers import ATTACHED_VOLUMES, ROOT_DEVICE, device_name

_LOCAL = ""


async def root_volume(query: Query[Server]) -> Fetched:
    """{"volume_id": ...}, which is "" for a local root. {} if Nova's data does not tell."""
    # A root that is plain to see needs no lookup, so these two are likely to be needed.
    as_service = asyncio.create_task(query.show_as_service())
    devices = asyncio.create_task(_devices(query))
    try:
        server = await query.show_as_caller()
        if server is None:
            return None
        volume_id = await _root_volume_id(query, server, as_service, devices)
    finally:
        for task in (as_service, devices):
            discard(task)
    return RootVolume() if volume_id is None else RootVolume(volume_id=volume_id)


async def _root_volume_id(
    query: Query[Server],
    server: Json,
    as_service: Awaitable[Json],
    attachments: Awaitable[dict[str, str]],
) -> str | None:
    if not _is_built(server):
        return None  # its root volume may not have been created yet
    if ATTACHED_VOLUMES not in server:
        server = await as_service or server
    if ATTACHED_VOLUMES not in server or "image" not in server:
        return None
    fact = query.read(server)
    volume_ids = fact["volume_ids"]
    if not volume_ids:
        return _LOCAL
    if not fact["image_id"] and len(volume_ids) == 1:
        return volume_ids[0]

    shown = server if ROOT_DEVICE in server else await as_service or {}
    root_device, devices = device_name(shown.get(ROOT_DEVICE)), await attachments
    if not root_device:
        return None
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
