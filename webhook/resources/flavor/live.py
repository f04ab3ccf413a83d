"""Flavors, as Nova is asked for them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from webhook.model import Json
from webhook.model.resources import without
from webhook.resources.base.cloud import CloudError, Headers, RefusedError, ServiceClient
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.ids import is_addressable, item_url
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.flavor import FLAVOR, FLAVOR_ID, FLAVOR_NAME, Flavor, Taken, read_flavor

if TYPE_CHECKING:
    from yarl import URL

EVERY_FLAVOR = {"is_public": "None"}  # for an admin; others get the flavors that they may use
_IS_PUBLIC = "os-flavor-access:is_public"

FLAVOR_API = ApiResource(
    "compute",
    "flavors",
    "flavor",
    read_flavor,
    required=("vcpus", "ram", "disk"),
    kept=(
        *("id", "name", "vcpus", "ram", "disk", "OS-FLV-EXT-DATA:ephemeral", "swap"),
        *("rxtx_factor", _IS_PUBLIC, "OS-FLV-DISABLED:disabled", "extra_specs"),
    ),
    filters_for_odd_ids=EVERY_FLAVOR,
)


async def extra_specs(
    nova: ServiceClient, root: URL, flavor_id: str, headers: Headers
) -> dict[str, Json]:
    """A flavor's extra specs, at any microversion."""
    url = item_url(root / "flavors", flavor_id) / "os-extra_specs"
    specs: dict[str, Json] | None = await nova.get(url, headers, "extra_specs")
    if specs is None:
        raise CloudError("Nova does not show the flavor", f"GET {url}")
    return specs


@live(FLAVOR, FLAVOR_API, early=True)
async def _flavor(query: Query[Flavor]) -> Flavor | None:
    flavor = await query.show_as_caller()
    if flavor is None:
        return None
    if flavor.get("extra_specs") is None:  # hidden by Nova's policy, or by an old microversion
        root = await query.login.url("compute")
        request = query.login.ask(partial(extra_specs, query.api, root, flavor["id"]))
        flavor["extra_specs"] = await query.services.try_hidden("extra-specs", request)
    fact = query.read(flavor)
    return fact if _IS_PUBLIC in flavor else without(fact, ["is_public"])


@live(FLAVOR_NAME, FLAVOR_API, "The names of flavors")
async def _flavor_name(query: Query[Flavor]) -> Taken | None:
    flavors = await query.services.listing("compute", "flavors", "flavors", EVERY_FLAVOR)
    flavor = next((each for each in flavors if each.get("name") == query.key), None)
    return None if flavor is None else Taken(name=query.key, id=query.read(flavor)["id"])


@live(FLAVOR_ID, FLAVOR_API, "The ids of flavors")
async def _flavor_id(query: Query[Flavor]) -> Taken | None:
    return Taken(id=query.key) if await query.show_as_service() else None


@exporter(order=10)
async def _export(export: Export) -> None:
    flavors = await export.add_list(FLAVOR, FLAVOR_API, "flavors/detail", [EVERY_FLAVOR])
    await export.for_each(
        partial(_add_specs, export), [f for f in flavors if "extra_specs" not in f]
    )
    mark_hidden_specs(export, "flavors", flavors)
    private = [flavor for flavor in flavors if flavor.get(_IS_PUBLIC) is False]
    access = await export.for_each(partial(_access, export), private)
    export.data["flavor_access"] = {f["id"]: rows for f, rows in zip(private, access, strict=True)}


def mark_hidden_specs(export: Export, noun: str, flavors: list[Json]) -> None:
    """In an inventory, absent extra specs are empty and null ones are unknown."""
    hidden = [flavor for flavor in flavors if "vcpus" in flavor and "extra_specs" not in flavor]
    for flavor in hidden:
        flavor["extra_specs"] = None
    if hidden:
        export.lacks(f"Nova hides the extra specs of {len(hidden)} {noun}.", noun)


async def _add_specs(export: Export, flavor: Json, headers: Headers) -> None:
    if not is_addressable(flavor["id"]):
        return
    root = await export.login.url("compute")
    try:
        specs = await extra_specs(export.services.apis["compute"], root, flavor["id"], headers)
        flavor["extra_specs"] = export.redacted(specs)
    except RefusedError as error:
        if error.status != 403:
            raise


async def _access(export: Export, flavor: Json, headers: Headers) -> list[Json]:
    flavors = await export.login.url("compute") / "flavors"
    try:
        url = item_url(flavors, flavor["id"]) / "os-flavor-access"
        shown = await export.services.apis["compute"].get(url, headers) or {}
    except RefusedError as error:
        if error.status != 403:
            raise
        # Nova listed it for this account, so this much is certain.
        project_id = (await export.login.grant()).project_id
        return [{"flavor_id": flavor["id"], "tenant_id": project_id}]
    rows: list[Json] = shown.get("flavor_access", [])
    return rows
