"""Each kind of lookup: what it asks, and with whose token.

The caller's token decides whether a resource exists. The service account then adds what a policy
hid from the caller. A field that stays unknown is left out of the fact, so it is unavailable.
"""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from yarl import URL

from webhook import resources
from webhook.facts.cloud import hosts, networks, servers
from webhook.facts.cloud.api import Api, CloudError, Headers
from webhook.facts.cloud.endpoints import UUID, item_url
from webhook.facts.cloud.outcomes import discard
from webhook.facts.cloud.query import EVERY_FLAVOR, Fetched, Query, Recipe
from webhook.facts.cloud.resize_origin import resize_origin
from webhook.facts.cloud.root_volume import root_volume
from webhook.model import Json
from webhook.model.resources import (
    Flavor,
    FlavorUse,
    Image,
    Kind,
    ResourceT,
    Taken,
    Volume,
    VolumeType,
    without,
)

__all__ = ["EARLY_KINDS", "EVERY_FLAVOR", "KINDS", "extra_specs"]

# These may be asked while the token is still being checked. Each is about one thing that the call
# names, and does not depend on the caller's project.
EARLY_KINDS = frozenset(
    {
        *(Kind.FLAVOR, Kind.IMAGE, Kind.NETWORK, Kind.PORT, Kind.SERVER_GROUP),
        *(Kind.SERVER, Kind.SERVER_ATTRIBUTES, Kind.SERVER_PORTS, Kind.ROOT_VOLUME),
    }
)

_IS_PUBLIC = "os-flavor-access:is_public"
_IMAGE_METADATA = "volume_image_metadata"
# The image properties that decide a server's disks. Nova reads them with the caller's token, so
# one that is hidden from the caller has no effect, and must not be read as if it had.
_DISK_PROPERTIES = (
    "block_device_mapping",
    "bdm_v2",
    "mappings",
    "root_device_name",
    "base_image_ref",
)


async def extra_specs(nova: Api, root: URL, flavor_id: str, headers: Headers) -> dict[str, Json]:
    """A flavor's extra specs, at any microversion."""
    url = item_url(root / "flavors", flavor_id) / "os-extra_specs"
    specs = await nova.get(url, headers, "extra_specs")
    if specs is None:
        raise CloudError("Nova does not show the flavor", f"GET {url}")
    return specs


async def _flavor(query: Query[Flavor]) -> Fetched:
    flavor = await query.show_as_caller()
    if flavor is None:
        return None
    if flavor.get("extra_specs") is None:  # hidden by Nova's policy, or by an old microversion
        root = await query.login.url("compute")
        request = query.login.ask(partial(extra_specs, query.api, root, flavor["id"]))
        flavor["extra_specs"] = await query.services.try_hidden("extra-specs", request)
    fact = query.read(flavor)
    return fact if _IS_PUBLIC in flavor else without(fact, ["is_public"])


async def _flavor_name(query: Query[Flavor]) -> Fetched:
    flavors = await query.services.listing("compute", "flavors", "flavors", EVERY_FLAVOR)
    flavor = next((each for each in flavors if each.get("name") == query.key), None)
    return None if flavor is None else Taken(name=query.key, id=query.read(flavor)["id"])


async def _flavor_id(query: Query[Flavor]) -> Fetched:
    return Taken(id=query.key) if await query.show_as_service() else None


async def _flavor_use(query: Query[Flavor]) -> Fetched:
    root = await query.login.url("compute")
    url = (root / "servers").with_query(all_tenants="1", flavor=query.key, limit="1")
    flavor, users = await asyncio.gather(
        query.show_as_service(), query.list_as_service(url, "servers")
    )
    # Nova silently leaves out the servers of a flavor that the asker cannot see, and of a cell
    # that is down. Either would read as "not in use".
    if flavor is None:
        raise CloudError("the service account cannot see the flavor")
    if not users:
        await hosts.require_every_cell(query.services)
    return FlavorUse(in_use=bool(users))


async def _image(query: Query[Image]) -> Fetched:
    """Glance hides protected properties without a trace, so the service account reads it too."""
    as_service = asyncio.create_task(query.show_as_service())
    try:
        image = await query.show_as_caller()
        if image is None:
            return None
        whole = await query.services.try_hidden("image-properties", as_service)
    finally:
        discard(as_service)
    if whole is None:
        fact = query.read(image)
        fact["caller_properties"] = fact.pop("properties")
        return fact
    return query.read(_without_disk_properties(whole) | image)


async def _volume(query: Query[Volume]) -> Fetched:
    volume = await query.show_as_caller()
    if volume is None:
        return None
    if _IMAGE_METADATA not in volume:  # it has none, or Cinder's policy hides it
        whole = await query.services.try_hidden("volume-image", query.show_as_service())
        if whole is None:
            return without(query.read(volume), ["image"])
        if isinstance(metadata := whole.get(_IMAGE_METADATA), dict):
            volume[_IMAGE_METADATA] = _without_disk_properties(metadata)
    return query.read(volume)


async def _as_caller(query: Query[ResourceT]) -> Fetched:
    data = await query.show_as_caller()
    return None if data is None else query.read(data)


async def _volume_type(query: Query[VolumeType]) -> Fetched:
    """As in Nova, the key is a type's id or else its name, spelled exactly."""
    data = await query.show_as_caller() if UUID.fullmatch(query.key) else None
    if data is None or data["id"] != query.key:
        root = await query.login.url(query.recipe.service, query.identity.caller.project_id)
        url = (root / "types").with_query(is_public="None")  # else an admin gets no private ones
        types = await query.api.listing(url, await query.caller_headers(), "volume_types")
        data = next((each for each in types if each.get("name") == query.key), None)
    return None if data is None else query.read(data)


async def _default_volume_type(query: Query[VolumeType]) -> Fetched:
    """Cinder answers with the default of the token's project, or else with the cloud's."""
    root = await query.login.url(query.recipe.service, query.identity.caller.project_id)
    data = await query.api.get(root / "types/default", await query.caller_headers(), "volume_type")
    return None if data is None else query.read(data)


async def _in_any_project(query: Query[ResourceT]) -> Fetched:
    data = await query.show_in_any_project()
    return None if data is None else query.read(data)


def _without_disk_properties(data: Mapping[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in data.items() if key not in _DISK_PROPERTIES}


_FLAVOR = Recipe(
    service="compute",
    collection="flavors",
    wrapper="flavor",
    read=resources.flavor,
    required=("vcpus", "ram", "disk"),
    fetch=_flavor,
    failure="The flavor {} could not be looked up",
)
_SERVER = Recipe(
    service="compute",
    collection="servers",
    wrapper="server",
    read=resources.server,
    required=("name", "tenant_id", "status"),  # a server in a cell that is down has no name
    fetch=servers.server,
    failure="The server {} could not be looked up",
)
_SERVER_GROUP = Recipe(
    service="compute",
    collection="os-server-groups",
    wrapper="server_group",
    read=resources.server_group,
    required=("name",),
    fetch=_in_any_project,
    failure="The server group {} could not be looked up",
)
_IMAGE = Recipe(
    service="image",
    collection="images",
    wrapper="",
    read=resources.image,
    required=("size",),
    fetch=_image,
    failure="The image {} could not be looked up",
)
_VOLUME_TYPE = Recipe(
    service="block-storage",
    collection="types",
    wrapper="volume_type",
    read=resources.volume_type,
    required=("name",),
    fetch=_volume_type,
    failure="The volume type {} could not be looked up",
)
_NETWORK = Recipe(
    service="network",
    collection="networks",
    wrapper="network",
    read=resources.network,
    required=("name",),
    fetch=_as_caller,
    failure="The network {} could not be looked up",
)
_PORT = Recipe(
    service="network",
    collection="ports",
    wrapper="port",
    read=networks.bare_port,
    required=("network_id",),
    fetch=networks.port,
    failure="The port {} could not be looked up",
)

KINDS: Mapping[Kind, Recipe[Any]] = {
    Kind.FLAVOR: _FLAVOR,
    Kind.FLAVOR_NAME: _FLAVOR._replace(
        fetch=_flavor_name, failure="The names of flavors could not be looked up"
    ),
    Kind.FLAVOR_ID: _FLAVOR._replace(
        fetch=_flavor_id, failure="The ids of flavors could not be looked up"
    ),
    Kind.FLAVOR_USE: _FLAVOR._replace(
        fetch=_flavor_use, failure="Whether the flavor is in use could not be looked up"
    ),
    Kind.SERVER: _SERVER,
    Kind.ROOT_VOLUME: _SERVER._replace(
        fetch=root_volume, failure="The root disk of server {} could not be looked up"
    ),
    Kind.SERVER_ATTRIBUTES: _SERVER._replace(fetch=servers.server_attributes),
    Kind.RESIZE_ORIGIN: _SERVER._replace(
        fetch=resize_origin, failure="The last resize of server {} could not be looked up"
    ),
    Kind.USAGE: _SERVER._replace(
        fetch=servers.usage, failure="The usage of project {} could not be looked up"
    ),
    Kind.SERVER_NAME: _SERVER._replace(
        fetch=servers.named_servers, failure="The names of servers could not be looked up"
    ),
    Kind.HOST: _SERVER._replace(
        fetch=servers.host, failure="The zone of the host could not be looked up"
    ),
    Kind.HOSTS: _SERVER._replace(
        fetch=servers.every_host, failure="The cloud's hosts could not be looked up"
    ),
    Kind.SERVER_GROUP: _SERVER_GROUP,
    Kind.GROUP_MEMBERS: _SERVER_GROUP._replace(fetch=servers.group_members),
    Kind.PORT: _PORT,
    Kind.SERVER_PORTS: _PORT._replace(
        fetch=networks.server_ports, failure="The ports of server {} could not be looked up"
    ),
    Kind.NETWORK: _NETWORK,
    Kind.PROJECT_NETWORKS: _NETWORK._replace(
        fetch=networks.project_networks,
        failure="The networks of project {} could not be looked up",
    ),
    Kind.SECURITY_GROUP: Recipe(
        service="network",
        collection="security-groups",
        wrapper="security_group",
        read=resources.security_group,
        required=("name",),
        fetch=networks.security_group,
        failure="The security group {} could not be looked up",
    ),
    Kind.PROJECT: Recipe(
        service="identity",
        collection="projects",
        wrapper="project",
        read=resources.project,
        required=("name", "domain_id", "tags"),
        fetch=_in_any_project,
        failure="The project {} could not be looked up",
    ),
    Kind.IMAGE: _IMAGE,
    Kind.ANY_IMAGE: _IMAGE._replace(fetch=_in_any_project),
    Kind.VOLUME: Recipe(
        service="block-storage",
        collection="volumes",
        wrapper="volume",
        read=resources.volume,
        required=("size",),
        fetch=_volume,
        failure="The volume {} could not be looked up",
    ),
    Kind.VOLUME_TYPE: _VOLUME_TYPE,
    Kind.DEFAULT_VOLUME_TYPE: _VOLUME_TYPE._replace(
        fetch=_default_volume_type, failure="The default volume type could not be looked up"
    ),
    Kind.SNAPSHOT: Recipe(
        service="block-storage",
        collection="snapshots",
        wrapper="snapshot",
        read=resources.snapshot,
        required=("size",),
        fetch=_as_caller,
        failure="The snapshot {} could not be looked up",
    ),
}
