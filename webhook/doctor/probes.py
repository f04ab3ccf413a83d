"""Reads that show whether the service account has a permission.

Each gives True or False, or None if the cloud has nothing to try it on. Several permissions fail
with no error: the service ignores a filter, or leaves a field or an item out of its answer.
"""

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from webhook.doctor.session import Session
from webhook.model import Json
from webhook.resources.base.cloud import SERVER_LISTS
from webhook.resources.server import ATTACHED_VOLUMES, is_in_down_cell

Probe: TypeAlias = Callable[[Session], Awaitable[bool | None]]

_SAMPLES = "10"  # servers


def may_get(service: str, *path: str, **query: str) -> Probe:
    """For a permission that the service checks before it looks for the thing."""

    async def probe(session: Session) -> bool:
        return not (await session.get(service, *path, headers=None, **query)).is_refused

    return probe


def may_get_listed(service: str, path: str, key: str, *below: str, **query: str) -> Probe:
    """For one that is checked on a thing: it is tried on the first of a list."""

    async def probe(session: Session) -> bool | None:
        listed = await session.get(service, path, headers=None, limit="1", **query)
        for item in listed.items(key)[:1]:
            return not (await session.get(service, path, str(item.get("id")), *below)).is_refused
        return None

    return probe


async def has_admin_role(session: Session) -> bool:
    return session.grant.is_admin


async def is_admin_to_nova(session: Session) -> bool:
    """Nova lets only an admin sort by host. It shows nobody else other projects' things."""
    if (await session.get(SERVER_LISTS, "servers", limit="1")).is_refused:
        return session.grant.is_admin
    return not (await session.get(SERVER_LISTS, "servers", limit="1", sort_key="host")).is_refused


async def may_use_all_filters(session: Session) -> bool | None:
    """Nova refuses a filter that begins with `_`, unless it has dropped it as not allowed.

    That shows the permission even in a cloud that has no servers yet.
    """
    answer = await session.get(SERVER_LISTS, "servers", limit="1", _nova_admission_doctor="1")
    return None if answer.is_refused else answer.status == 400


async def _servers(session: Session) -> list[Json]:
    """A few servers, with those of other projects first."""
    answer = await session.get(SERVER_LISTS, "servers", "detail", all_tenants="1", limit=_SAMPLES)
    servers = [each for each in answer.items("servers") if not is_in_down_cell(each)]
    return sorted(servers, key=lambda each: each.get("tenant_id") == session.grant.project_id)


def may_get_of_server(*below: str) -> Probe:
    async def probe(session: Session) -> bool | None:
        for server in (await _servers(session))[:1]:
            answer = await session.get("compute", "servers", str(server.get("id")), *below)
            return not answer.is_refused
        return None

    return probe


async def sees_server_attributes(session: Session) -> bool | None:
    servers = await _servers(session)
    return "OS-EXT-SRV-ATTR:host" in servers[0] if servers else None


async def sees_server_extra_specs(session: Session) -> bool | None:
    flavors = (server.get("flavor") or {} for server in await _servers(session))
    return next(("extra_specs" in flavor for flavor in flavors if "vcpus" in flavor), None)


async def sees_others_ports(session: Session) -> bool | None:
    """A running server that has an address has a port."""
    servers = [s for s in await _servers(session) if s.get("addresses") and _is_running(s)]
    for server in servers:
        if (await session.get("network", "ports", device_id=str(server.get("id")))).items("ports"):
            return True
    return False if servers else None


async def sees_others_volumes(session: Session) -> bool | None:
    """Nova tells of volumes that exist, whoever Cinder shows them to."""
    servers = filter(_is_running, await _servers(session))
    ids = [str(each.get("id")) for s in servers for each in s.get(ATTACHED_VOLUMES, ())[:1]]
    for volume_id in ids:
        if (await session.get("block-storage", "volumes", volume_id)).status == 200:
            return True
    return False if ids else None


async def sees_volume_images(session: Session) -> bool | None:
    """Cinder finds volumes by their image's metadata even where it does not show that."""
    listed = await session.get(
        "block-storage",
        "volumes",
        headers={"OpenStack-API-Version": "volume 3.4"},
        all_tenants="1",
        glance_metadata='{"container_format": "bare"}',
        limit="1",
    )
    for volume in listed.items("volumes")[:1]:
        shown = (await session.get("block-storage", "volumes", str(volume.get("id")))).data
        return "volume_image_metadata" in shown["volume"] if "volume" in shown else None
    return None


def _is_running(server: Json) -> bool:
    return server.get("status") == "ACTIVE" and not server.get("OS-EXT-STS:task_state")
