"""Each kind of lookup: what it asks, with whose token, and how long its answer may be cached."""

import re

import structlog
from yarl import URL

from webhook.compute import resources
from webhook.facts.cloud.api import Api, CloudError, Headers
from webhook.facts.cloud.cache import Answer
from webhook.facts.cloud.endpoints import item_url
from webhook.facts.cloud.query import EVERY_FLAVOR, Kind, Query
from webhook.facts.cloud.root_volume import root_volume
from webhook.model import Json

__all__ = ["CACHE_SECONDS", "EVERY_FLAVOR", "KINDS", "extra_specs"]

log = structlog.get_logger()

# Only what an admin alone can edit is cached: public flavors and volume types. A tenant could edit
# anything else and call again at once, through another worker or straight at the service.
CACHE_SECONDS = 3

_IS_PUBLIC = "os-flavor-access:is_public"
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


async def extra_specs(nova: Api, root: URL, flavor_id: str, headers: Headers) -> dict[str, Json]:
    """A flavor's extra specs, at any microversion."""
    url = item_url(root / "flavors", flavor_id) / "os-extra_specs"
    specs = await nova.get(url, headers, "extra_specs")
    if specs is None:
        raise CloudError("Nova does not show the flavor", f"GET {url}")
    return specs


async def _flavor(query: Query) -> Answer:
    flavor = await query.show_as_caller()
    if flavor is None:
        return Answer(None)
    if flavor.get("extra_specs") is None:  # hidden by Nova's policy, or by an old microversion
        try:
            root = await query.login.url("compute")
            flavor["extra_specs"] = await query.login.ask(
                lambda headers: extra_specs(query.api, root, flavor["id"], headers)
            )
        except CloudError as error:
            log.warning("lookup_failed", kind="extra-specs", error=str(error))
            return Answer(query.read(flavor))
    return Answer(query.read(flavor), CACHE_SECONDS if flavor.get(_IS_PUBLIC) is True else 0)


async def _flavor_name(query: Query) -> Answer:
    url = (await query.login.url("compute") / "flavors").with_query(EVERY_FLAVOR)
    flavors = await query.login.ask(lambda headers: query.api.listing(url, headers, "flavors"))
    is_taken = any(flavor.get("name") == query.key for flavor in flavors)
    return Answer({"name": query.key} if is_taken else None)


async def _flavor_id(query: Query) -> Answer:
    return Answer({"id": query.key} if await query.show_as_service() else None)


async def _flavor_use(query: Query) -> Answer:
    # Nova lists no servers for a flavor that the asker cannot see, which would read as unused.
    if await query.show_as_service() is None:
        raise CloudError("the service account cannot see the flavor")
    url = await query.login.url("compute") / "servers"
    url = url.with_query(all_tenants="1", flavor=query.key, limit="1")
    return Answer({"in_use": bool(await query.list_as_service(url, "servers"))})


async def _as_shown(query: Query) -> Answer:
    data = await query.show_as_caller()
    return Answer(None if data is None else query.read(data))


async def _volume_type(query: Query) -> Answer:
    # The key may be a type's name. Nova takes it as an id only if it is spelled exactly as one.
    data = await query.show_as_caller() if _UUID.fullmatch(query.key) else None
    if data is None or data["id"] != query.key:
        return Answer(None)
    return Answer(query.read(data), CACHE_SECONDS)


async def _server(query: Query) -> Answer:
    server = await query.show_as_caller()
    if server is None:
        return Answer(None)
    flavor = server.get("flavor")
    if isinstance(flavor, dict) and "vcpus" in flavor and flavor.get("extra_specs") is None:
        try:
            server["flavor"] = (await query.show_as_service() or {}).get("flavor") or flavor
        except CloudError as error:
            log.warning("lookup_failed", kind="extra-specs", error=str(error))
    return Answer(query.read(server))


_FLAVOR = Kind(
    service="compute",
    collection="flavors",
    wrapper="flavor",
    read=resources.flavor,
    required=("vcpus", "ram", "disk"),
    fetch=_flavor,
    failure="The flavor {} could not be looked up",
)
_SERVER = Kind(
    service="compute",
    collection="servers",
    wrapper="server",
    read=resources.server,
    required=("name", "tenant_id", "status"),  # a server in a cell that is down has no name
    fetch=_server,
    failure="The server {} could not be looked up",
)

KINDS = {
    "flavor": _FLAVOR,
    "flavor-name": _FLAVOR._replace(
        fetch=_flavor_name, failure="The names of flavors could not be looked up"
    ),
    "flavor-id": _FLAVOR._replace(
        fetch=_flavor_id, failure="The ids of flavors could not be looked up"
    ),
    "flavor-use": _FLAVOR._replace(
        fetch=_flavor_use, failure="Whether the flavor is in use could not be looked up"
    ),
    "server": _SERVER,
    "root-volume": _SERVER._replace(
        fetch=root_volume, failure="The root disk of server {} could not be looked up"
    ),
    "image": Kind(
        service="image",
        collection="images",
        wrapper="",
        read=resources.image,
        required=("size",),
        fetch=_as_shown,
        failure="The image {} could not be looked up",
    ),
    "volume": Kind(
        service="block-storage",
        collection="volumes",
        wrapper="volume",
        read=resources.volume,
        required=("size",),
        fetch=_as_shown,
        failure="The volume {} could not be looked up",
    ),
    "volume-type": Kind(
        service="block-storage",
        collection="types",
        wrapper="volume_type",
        read=resources.volume_type,
        required=("name",),
        fetch=_volume_type,
        failure="The volume type {} could not be looked up",
    ),
    "snapshot": Kind(
        service="block-storage",
        collection="snapshots",
        wrapper="snapshot",
        read=resources.snapshot,
        required=("size",),
        fetch=_as_shown,
        failure="The snapshot {} could not be looked up",
    ),
}
