"""A whole cloud as the data of an inventory file."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from webhook.bodies.values import JSON_PROPERTIES, clean_text, mask_json_text
from webhook.calls import DEFAULT_REDACTION, Redaction
from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import CloudError, Headers, RefusedError, TruncatedError
from webhook.facts.cloud.endpoints import is_addressable, item_url
from webhook.facts.cloud.export_side_lists import SideLists
from webhook.facts.cloud.login import NotInCatalogError
from webhook.facts.cloud.lookups import KINDS, extra_specs
from webhook.facts.cloud.query import EVERY_FLAVOR
from webhook.facts.cloud.resize_origin import RESIZED, find_origin
from webhook.facts.cloud.servers import SERVER_PAGE
from webhook.facts.cloud.services import Services
from webhook.facts.inventory import API_VERSION
from webhook.facts.inventory.forms.servers import is_in_down_cell
from webhook.model import Json
from webhook.model.resources import Kind
from webhook.resources.networks import EXTERNAL
from webhook.resources.servers import ATTACHED_VOLUMES, ROOT_DEVICE, SERVER_FIELDS

TIMEOUT_SECONDS = 120.0  # for one page
AT_ONCE = 8  # requests about single flavors or images

_EVERY_PROJECT = {"all_tenants": "1"}
_EVERY_TYPE = {"is_public": "None"}
# Community, hidden and not yet accepted images can be booted, but Glance lists them only if asked.
_EVERY_IMAGE: Sequence[Mapping[str, str]] = [
    {"limit": "1000", **visibility, **hidden}
    for visibility in ({"member_status": "all"}, {"visibility": "community"})
    for hidden in ({}, {"os_hidden": "true"})
]
# Only what facts are made from is kept. An admin is also shown user data and storage addresses.
_KEPT = {
    Kind.FLAVOR: (
        *("id", "name", "vcpus", "ram", "disk", "OS-FLV-EXT-DATA:ephemeral", "swap"),
        *("rxtx_factor", "os-flavor-access:is_public", "OS-FLV-DISABLED:disabled", "extra_specs"),
    ),
    Kind.VOLUME: (
        *("id", "name", "size", "volume_type", "bootable", "attachments"),
        *("os-vol-tenant-attr:tenant_id", "volume_image_metadata"),
    ),
    Kind.VOLUME_TYPE: ("id", "name"),
    Kind.SNAPSHOT: (
        "id",
        "name",
        "size",
        "volume_id",
        "os-extended-snapshot-attributes:project_id",
    ),
    Kind.SERVER: (
        *("id", "name", "tenant_id", "status", "OS-EXT-AZ:availability_zone", "metadata"),
        *("image", "flavor", "created", "addresses", "security_groups"),
        *(ATTACHED_VOLUMES, ROOT_DEVICE, *(key for key, _ in SERVER_FIELDS.values())),
    ),
    Kind.SERVER_GROUP: ("id", "name", "project_id", "policy", "policies", "members"),
    Kind.NETWORK: (
        *("id", "name", "project_id", "shared", "subnets", EXTERNAL),
        *("port_security_enabled", "admin_state_up"),
    ),
    Kind.PORT: ("id", "name", "project_id", "device_id", "network_id", "security_groups"),
    Kind.SECURITY_GROUP: ("id", "name", "project_id", "shared"),
}
_KEPT_OF_ATTACHMENT = ("server_id", "device")
_DROPPED = frozenset({"links", "self", "file", "schema", "direct_url", "locations"})


def read_cloud(
    account: Account, redaction: Redaction = DEFAULT_REDACTION, timeout: float = TIMEOUT_SECONDS
) -> tuple[dict[str, Json], list[str]]:
    """The data, with no secret in it, and a sentence for each part that could not be seen."""

    async def read() -> tuple[dict[str, Json], list[str]]:
        async with Services(account, timeout) as services:
            export = _Export(services, redaction)
            return await export.everything(), export.notes

    try:
        return asyncio.run(read())
    except CloudError as error:
        raise account.error(str(error)) from None


class _Export:
    def __init__(self, services: Services, redaction: Redaction) -> None:
        self.notes: list[str] = []
        self._services = services
        self._login = services.login
        self._apis = services.apis
        self._nova = services.apis["compute"]
        self._redaction = redaction
        self._side_lists = SideLists(services, self.notes)

    async def everything(self) -> dict[str, Json]:
        if not (await self._login.grant()).is_admin:
            self.notes.append("The account is no admin, so other projects' things may be missing.")
        flavors = await self._list(Kind.FLAVOR, "flavors/detail", [EVERY_FLAVOR])
        await self._for_each(self._add_specs, [f for f in flavors if "extra_specs" not in f])
        servers = await self._list(Kind.SERVER, "servers/detail", [_EVERY_PROJECT | SERVER_PAGE])
        if down := sum(map(is_in_down_cell, servers)):
            self.notes.append(
                f"A cell is down, so Nova gave no details of {down} of {len(servers)} servers."
            )
        for server in servers:
            if server.get("status") == RESIZED:
                server["resized_from"] = await self._resized_from(server)
        self._mark_hidden_specs("flavors", flavors)
        self._mark_hidden_specs("servers", [server.get("flavor") or {} for server in servers])
        private = [f for f in flavors if f.get("os-flavor-access:is_public") is False]
        access = await self._for_each(self._access, private)
        images = await self._list(Kind.IMAGE, "images", _EVERY_IMAGE)
        shared = [image for image in images if image.get("visibility") == "shared"]
        members = await self._for_each(self._members, shared)
        return {
            "apiVersion": API_VERSION,
            "flavors": flavors,
            "flavor_access": {f["id"]: rows for f, rows in zip(private, access, strict=True)},
            "images": images,
            "image_members": {i["id"]: rows for i, rows in zip(shared, members, strict=True)},
            "volumes": await self._list(Kind.VOLUME, "volumes/detail", [_EVERY_PROJECT]),
            "snapshots": await self._list(Kind.SNAPSHOT, "snapshots/detail", [_EVERY_PROJECT]),
            "volume_types": await self._list(Kind.VOLUME_TYPE, "types", [_EVERY_TYPE]),
            "servers": servers,
            # Nova fails to list the groups if a member is in a cell that is down.
            **({} if down else await self._unless_refused(Kind.SERVER_GROUP, self._server_groups)),
            **await self._unless_refused(Kind.PROJECT, self._projects),
            **await self._neutron(),
            **await self._side_lists.hosts(),
            **await self._side_lists.default_types(),
        }

    async def _unless_refused(
        self, kind: Kind, read: Callable[[Headers], Awaitable[list[Json]]]
    ) -> dict[str, Json]:
        """The list under its key. One that the account may not read is left out, so is unknown."""

        async def attempt(headers: Headers) -> dict[str, Json]:
            try:
                found = {item["id"]: item for item in await read(headers)}
            except RefusedError as error:
                if error.status != 403:
                    raise
                self.notes.append(f"{error.service} hides the list of {kind.noun}s.")
                return {}
            except TruncatedError as error:
                self.notes.append(f"There are no {kind.noun}s: {error}.")
                return {}
            return {kind.collection: [found[key] for key in sorted(found)]}

        return await self._login.ask(attempt)

    async def _neutron(self) -> dict[str, Json]:
        try:
            root = await self._login.url("network")
        except NotInCatalogError as error:
            self.notes.append(f"There are no networks, ports or security groups: {error}.")
            return {}

        async def read(kind: Kind, headers: Headers) -> list[Json]:
            url = (root / KINDS[kind].collection).with_query(fields=_KEPT[kind])
            listed = await self._apis["network"].listing(url, headers, kind.collection)
            return [self._keep(kind, item) for item in listed]

        lists: dict[str, Json] = {}
        # Ports are first, so that the other two lists hold all that the ports refer to.
        for kind in (Kind.PORT, Kind.NETWORK, Kind.SECURITY_GROUP):
            lists |= await self._unless_refused(kind, partial(read, kind))
        shareable = [*lists.get("networks", ()), *lists.get("security_groups", ())]
        return lists | await self._side_lists.rbac_policies(shareable)

    async def _server_groups(self, headers: Headers) -> list[Json]:
        """Nova pages this list by offset, and gives no link to the next page."""
        url = await self._login.url("compute") / "os-server-groups"
        groups: list[Json] = []
        while True:
            asked = url.update_query(all_projects="1", offset=len(groups))
            reply, url = await self._nova.page(asked, headers)
            listed = self._nova.items(reply, "server_groups")
            page = [self._keep(Kind.SERVER_GROUP, group) for group in listed]
            if not page:
                return groups
            if page == groups[-len(page) :]:
                raise self._nova.nonsense(f"GET {url}: the pages repeat")
            groups += page

    async def _projects(self, headers: Headers) -> list[Json]:
        url = await self._login.url("identity") / "projects"
        listed = await self._apis["identity"].listing(url, headers, "projects")
        return [self._keep(Kind.PROJECT, project) for project in listed]

    async def _resized_from(self, server: Json) -> dict[str, Json]:
        try:
            host, zone, old = await find_origin(self._services, server)
        except CloudError as error:
            self.notes.append(f"The last resize of server {server['id']} is unknown: {error}.")
            return {}
        origin: dict[str, Json] = {"host": host, "availability_zone": zone}
        if old is None:
            self.notes.append(f"The old flavor of server {server['id']} is unknown.")
        elif old.deleted is not None:
            origin["possible_flavors"] = [each["id"] for each in old.fitting]
            origin["allocation"] = old.deleted
        else:
            (flavor,) = old.fitting
            # A migration keeps the server's own copy, whose flavor may be gone.
            origin["flavor"] = flavor if flavor is server.get("flavor") else {"id": flavor["id"]}
        return {key: value for key, value in origin.items() if value is not None}

    def _mark_hidden_specs(self, noun: str, flavors: list[Json]) -> None:
        """In an inventory, absent extra specs are empty and null ones are unknown."""
        hidden = [flavor for flavor in flavors if "vcpus" in flavor and "extra_specs" not in flavor]
        for flavor in hidden:
            flavor["extra_specs"] = None
        if hidden:
            self.notes.append(f"Nova hides the extra specs of {len(hidden)} {noun}.")

    async def _list(
        self, kind: Kind, path: str, queries: Sequence[Mapping[str, str]]
    ) -> list[Json]:
        recipe = KINDS[kind]
        api, key = self._apis[recipe.service], kind.collection
        try:
            url = await self._login.url(recipe.service) / path
        except NotInCatalogError as error:
            if recipe.service == "compute":
                raise
            self.notes.append(f"There are no {key}: {error}.")
            return []
        found: dict[str, Json] = {}

        async def collect(query: Mapping[str, str], headers: Headers) -> None:
            try:
                async for page in api.pages(url.with_query(query), headers, key):
                    found.update(
                        (item["id"], item) for item in map(partial(self._keep, kind), page)
                    )
            except RefusedError as error:
                if error.status != 403 or "all_tenants" not in query:
                    raise
                self.notes.append(f"Only the {key} of the account's project are listed.")
                await collect({k: v for k, v in query.items() if k != "all_tenants"}, headers)

        for query in queries:
            await self._login.ask(partial(collect, query))
        return [found[item_id] for item_id in sorted(found)]

    def _keep(self, kind: Kind, item: Json) -> Json:
        recipe = KINDS[kind]
        kept = {key: item[key] for key in _KEPT.get(kind) or item if key in item}
        if isinstance(attachments := kept.get("attachments"), list) and kind == Kind.VOLUME:
            kept["attachments"] = [
                {key: each.get(key) for key in _KEPT_OF_ATTACHMENT}
                for each in attachments
                if isinstance(each, dict)
            ]
        required = () if kind == Kind.SERVER and is_in_down_cell(item) else recipe.required
        try:
            if lacking := [field for field in required if field not in kept]:
                raise ValueError(f"{kept.get('id')} has no {lacking[0]}")
            recipe.read(kept, self._redaction)
            if not isinstance(kept["id"], str):
                raise ValueError("id must be a string")
        except ValueError as error:
            raise self._apis[recipe.service].nonsense(f"a {kind}: {error}") from None
        redacted = self._redacted({key: kept[key] for key in kept if key not in _DROPPED})
        if kind == Kind.SERVER and "addresses" in kept:  # its keys are the names of networks
            redacted["addresses"] = kept["addresses"]
        return redacted

    def _redacted_under(self, key: str, value: Json) -> Json:
        if self._redaction.hides(key):
            return self._redaction.mask_under(key, str(value))
        if key in JSON_PROPERTIES and isinstance(value, str):
            return mask_json_text(clean_text(value), self._redaction)
        return self._redacted(value)

    def _redacted(self, value: Json) -> Json:
        if isinstance(value, str):
            return self._redaction.mask_secrets(value)
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self._redacted_under(key, item)
            for key, item in value.items()
            if not (key == "links" and isinstance(item, list))
        }

    async def _for_each(
        self, ask: Callable[[Json, Headers], Awaitable[Json]], items: list[Json]
    ) -> list[Json]:
        answers = []
        for start in range(0, len(items), AT_ONCE):
            batch = items[start : start + AT_ONCE]
            answers += await asyncio.gather(*(self._login.ask(partial(ask, i)) for i in batch))
        return answers

    async def _add_specs(self, flavor: Json, headers: Headers) -> None:
        if not is_addressable(flavor["id"]):
            return
        root = await self._login.url("compute")
        try:
            specs = await extra_specs(self._nova, root, flavor["id"], headers)
            flavor["extra_specs"] = self._redacted(specs)
        except RefusedError as error:
            if error.status != 403:
                raise

    async def _access(self, flavor: Json, headers: Headers) -> list[Json]:
        flavors = await self._login.url("compute") / "flavors"
        try:
            url = item_url(flavors, flavor["id"]) / "os-flavor-access"
            shown = await self._nova.get(url, headers) or {}
        except RefusedError as error:
            if error.status != 403:
                raise
            # Nova listed it for this account, so this much is certain.
            project_id = (await self._login.grant()).project_id
            return [{"flavor_id": flavor["id"], "tenant_id": project_id}]
        rows: list[Json] = shown.get("flavor_access", [])
        return rows

    async def _members(self, image: Json, headers: Headers) -> list[Json]:
        images = await self._login.url("image") / "images"
        try:
            url = item_url(images, image["id"]) / "members"
            shown = await self._apis["image"].get(url, headers) or {}
        except RefusedError as error:
            if error.status != 403:
                raise
            self.notes.append(f"Glance hides the members of image {image['id']}.")
            # Glance listed the image for this account, so its project can use it.
            return [{"member_id": (await self._login.grant()).project_id}]
        rows = shown.get("members", [])
        return [{key: row.get(key) for key in ("member_id", "status")} for row in rows]
