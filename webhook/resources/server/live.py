"""Servers, as Nova is asked for them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from webhook.model import Json
from webhook.model.resources import without
from webhook.resources.base.cloud import Headers, QueryFilters
from webhook.resources.base.export import EVERY_PROJECT, Export, exporter
from webhook.resources.base.ids import normalized_id
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.flavor.live import mark_hidden_specs
from webhook.resources.host import require_every_cell
from webhook.resources.server import (
    ATTACHED_VOLUMES,
    GONE,
    ROOT_DEVICE,
    SERVER,
    SERVER_ATTRIBUTES,
    SERVER_FIELDS,
    Server,
    is_in_down_cell,
    read_server,
)

# An admin is shown each server's user data, of up to 64 KiB. This many fit in one reply.
SERVER_PAGE = {"limit": "200"}
RECENT = timedelta(minutes=5)  # well over the time for which an allowed call counts as pending
_ZONE = "OS-EXT-AZ:availability_zone"

SERVER_API = ApiResource(
    "compute",
    "servers",
    "server",
    read_server,
    required=("name", "tenant_id", "status"),  # a server in a cell that is down has no name
    kept=(
        *("id", "name", "tenant_id", "status", _ZONE, "metadata"),
        *("image", "flavor", "created", "addresses", "security_groups"),
        *(ATTACHED_VOLUMES, ROOT_DEVICE, *(key for key, _ in SERVER_FIELDS.values())),
    ),
)


@live(SERVER, SERVER_API, early=True)
async def _fetch(query: Query[Server]) -> Server | None:
    shown = await query.show_as_caller()
    if shown is None:
        return None
    flavor = shown.get("flavor")
    lacks_specs = isinstance(flavor, dict) and "vcpus" in flavor and "extra_specs" not in flavor
    if lacks_specs or _ZONE not in shown or ATTACHED_VOLUMES not in shown:
        shown |= await query.services.try_hidden("server-attributes", query.show_as_service()) or {}
    return server_as_shown(query, shown)


@live(SERVER_ATTRIBUTES, SERVER_API, early=True)
async def _fetch_attributes(query: Query[Server]) -> Server | None:
    shown = await query.show_in_any_project()
    return None if shown is None else server_as_shown(query, shown)


def server_as_shown(query: Query[Server], shown: Json) -> Server:
    """The server, without the fields that the reader takes to be empty when they are hidden."""
    fact = query.read(shown)
    # Before microversion 2.96, a server that is on no host does not show the zone it is pinned to.
    if not fact["availability_zone"] and not shown.keys() >= {_ZONE, "pinned_availability_zone"}:
        fact = without(fact, ["availability_zone"])
    if ATTACHED_VOLUMES not in shown:
        fact = without(fact, ["volume_ids", "deleted_volume_ids", "volume_backed"])
    return fact


async def servers_of(
    query: Query[Server], project_id: str, **filters: str | Sequence[str]
) -> list[Server]:
    if not project_id:  # a token with no project
        return []
    listed, _ = await asyncio.gather(
        _of_project(query, project_id, filters), require_every_cell(query.services)
    )
    return listed


async def deleted_servers_of(query: Query[Server], project_id: str, **filters: str) -> list[Server]:
    """Those that were deleted lately."""
    if not project_id:
        return []
    since = (datetime.now(UTC) - RECENT).strftime("%Y-%m-%dT%H:%M:%SZ")
    listed = await _of_project(
        query, project_id, {"deleted": "1", "changes-since": since} | filters
    )
    return [each | {"status": "DELETED"} for each in listed if each["status"] in GONE]


async def _of_project(query: Query[Server], project_id: str, filters: QueryFilters) -> list[Server]:
    listed = await _list_servers(query, {"all_tenants": "1", "tenant_id": project_id, **filters})
    # Nova ignores `tenant_id` if its policy allows the account only the common filters.
    wanted = normalized_id(project_id)
    return [each for each in listed if normalized_id(each["project_id"]) == wanted]


async def _list_servers(query: Query[Server], filters: QueryFilters) -> list[Server]:
    """Each page becomes facts as it arrives, so that no more than one is held in memory."""
    url = (await query.login.url("compute") / "servers/detail").with_query(
        {**SERVER_PAGE, **filters}
    )

    async def read(headers: Headers) -> list[Server]:
        facts = {
            fact["id"]: fact
            async for page in query.api.pages(url, headers, "servers")
            for fact in query.read_all(page)
        }
        return [facts[key] for key in sorted(facts)]

    return await query.login.ask(read)


@exporter(order=20)
async def _export(export: Export) -> None:
    def keep(item: Json) -> Json:
        resource = replace(SERVER_API, required=()) if is_in_down_cell(item) else SERVER_API
        kept = export.keep(SERVER, resource, item)
        if "addresses" in item:  # its keys are the names of networks, which hide no secrets
            kept["addresses"] = item["addresses"]
        return kept

    queries = [EVERY_PROJECT | SERVER_PAGE]
    servers = await export.add_list(SERVER, SERVER_API, "servers/detail", queries, keep)
    if down := sum(map(is_in_down_cell, servers)):
        export.notes.append(
            f"A cell is down, so Nova gave no details of {down} of {len(servers)} servers."
        )
    mark_hidden_specs(export, "servers", [server.get("flavor") or {} for server in servers])
