"""Servers, as Nova is asked for them."""

from dataclasses import replace

from webhook.model import Json
from webhook.model.resources import without
from webhook.resources.base.export import EVERY_PROJECT, Export, exporter
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.flavor.live import mark_hidden_specs
from webhook.resources.server import (
    ATTACHED_VOLUMES,
    ROOT_DEVICE,
    SERVER,
    SERVER_ATTRIBUTES,
    SERVER_FIELDS,
    Server,
    is_in_down_cell,
    read_server,
)
from webhook.resources.server.lists import SERVER_PAGE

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
        export.has_down_cell = True
        note = f"A cell is down, so Nova gave no details of {down} of {len(servers)} servers."
        export.lacks(note, SERVER.collection)
    mark_hidden_specs(export, "servers", [server.get("flavor") or {} for server in servers])
