"""How each kind of fact is asked for, with whose token, and how long its answer is good."""

from collections.abc import Callable
from typing import NamedTuple

import structlog
from yarl import URL

from webhook.compute import Redaction, resources
from webhook.facts.cloud.api import Api, CloudError, Headers
from webhook.facts.cloud.cache import Answer
from webhook.facts.cloud.endpoints import is_addressable, item_url
from webhook.facts.cloud.identity import Identity
from webhook.facts.cloud.services import Services
from webhook.model import Fact, Json

log = structlog.get_logger()

EVERY_FLAVOR = {"is_public": "None"}  # for an admin; others get what they may use


class Kind(NamedTuple):
    service: str
    collection: str
    wrapper: str  # the key around one item
    read: Callable[[Json, Redaction], Fact]
    lifetime: float  # seconds
    # An answer without these is not whole, as Nova's is for a server whose cell is down.
    required: tuple[str, ...]


# What a caller can ask about. A server's status is about to be acted on, so it is never kept.
KINDS = {
    "flavor": Kind("compute", "flavors", "flavor", resources.flavor, 3, ("vcpus", "ram", "disk")),
    "image": Kind("image", "images", "", resources.image, 30, ("size",)),
    "volume": Kind("block-storage", "volumes", "volume", resources.volume, 5, ("size",)),
    "snapshot": Kind("block-storage", "snapshots", "snapshot", resources.snapshot, 30, ("size",)),
    "server": Kind(
        "compute", "servers", "server", resources.server, 0, ("name", "tenant_id", "status")
    ),
}
# What only the service account can ask about. None of it is kept.
CLOUD_WIDE = ("flavor-name", "flavor-id", "flavor-use")

_SETTLED = ("active", "available", "in-use")  # in any other status, sizes may yet change


class Lookups:
    """Raises CloudError, and RefusedError only when it is the caller who was refused."""

    def __init__(self, services: Services, redaction: Redaction) -> None:
        self._login = services.login
        self._apis = services.apis
        self._nova = services.apis["compute"]
        self._redaction = redaction

    async def as_caller(self, name: str, key: str, token: str, identity: Identity) -> Answer:
        kind = KINDS[name]
        api = self._apis[kind.service]
        root = await self._login.url(kind.service, identity.caller.project_id)
        headers = {"X-Auth-Token": token}
        if identity.escorted:
            headers["X-Service-Token"] = (await self._login.grant()).token
        data = await _show(api, root, kind, key, headers)
        if data is None:
            return Answer(None)
        if lacking := [field for field in kind.required if field not in data]:
            raise api.nonsense(f"a {name} with no {lacking[0]}")
        if name == "flavor":
            settled = await self._add_flavor_specs(data)
        elif name == "server":
            await self._add_server_specs(data)
            settled = False
        else:
            settled = data.get("status") in _SETTLED
        try:
            return Answer(kind.read(data, self._redaction), kind.lifetime if settled else 0)
        except ValueError as error:
            raise api.nonsense(f"a {name}: {error}") from None

    async def cloud_wide(self, name: str, key: str) -> Answer:
        if name == "flavor-use":
            return Answer(await self._flavor_use(key))
        if name == "flavor-id":
            return Answer({"id": key} if await self._show_to_service("flavor", key) else None)
        url = (await self._login.url("compute") / "flavors").with_query(EVERY_FLAVOR)
        flavors = await self._login.ask(lambda headers: self._nova.listing(url, headers, "flavors"))
        return Answer({"name": key} if any(f.get("name") == key for f in flavors) else None)

    async def _flavor_use(self, key: str) -> Fact:
        # Nova lists no servers for a flavor that it hides from the asker, which is not "unused".
        if await self._show_to_service("flavor", key) is None:
            raise CloudError("the service account cannot see the flavor")
        url = await self._login.url("compute") / "servers"
        url = url.with_query(all_tenants="1", flavor=key, limit="1")
        page = await self._login.ask(lambda headers: self._nova.get(url, headers))
        if page is None or not isinstance(page.get("servers"), list):
            raise self._nova.nonsense(f"GET {url}: no list of servers")
        return {"in_use": bool(page["servers"])}

    async def _show_to_service(self, name: str, key: str) -> Json:
        root = await self._login.url("compute")
        return await self._login.ask(
            lambda headers: _show(self._nova, root, KINDS[name], key, headers)
        )

    async def _add_flavor_specs(self, flavor: Json) -> bool:
        """Add extra specs that Nova's policy or age hid. False if they stay unknown."""
        if flavor.get("extra_specs") is None:
            try:
                root = await self._login.url("compute")
                flavor["extra_specs"] = await self._login.ask(
                    lambda headers: extra_specs(self._nova, root, flavor["id"], headers)
                )
            except CloudError as error:
                log.warning("lookup_failed", kind="extra-specs", error=str(error))
        return flavor.get("extra_specs") is not None

    async def _add_server_specs(self, server: Json) -> None:
        """Likewise for a server's copy of its flavor, which Nova shows from 2.47."""
        flavor = server.get("flavor")
        if isinstance(flavor, dict) and "vcpus" in flavor and flavor.get("extra_specs") is None:
            try:
                whole = await self._show_to_service("server", server["id"])
                server["flavor"] = (whole or {}).get("flavor") or flavor
            except CloudError as error:
                log.warning("lookup_failed", kind="extra-specs", error=str(error))


async def extra_specs(nova: Api, root: URL, flavor_id: str, headers: Headers) -> dict[str, Json]:
    """A flavor's extra specs, at any microversion."""
    url = item_url(root / "flavors", flavor_id) / "os-extra_specs"
    specs = await nova.get(url, headers, "extra_specs")
    if specs is None:
        raise CloudError("Nova does not show the flavor", f"GET {url}")
    return specs


async def _show(api: Api, root: URL, kind: Kind, key: str, headers: Headers) -> Json:
    """The thing with this id, as the API shows it, or None."""
    if kind.collection == "flavors" and key in (".", "..", "detail", "summary"):
        # Nova takes these as ids, but a URL cannot name them.
        url = (root / "flavors/detail").with_query(EVERY_FLAVOR)
        flavors = await api.listing(url, headers, "flavors")
        return next((flavor for flavor in flavors if flavor.get("id") == key), None)
    if not is_addressable(key):
        return None
    url = item_url(root / kind.collection, key)
    data = await api.get(url, headers, kind.wrapper)
    if data is not None and _folded(data.get("id")) != _folded(key):
        raise api.nonsense(f"GET {url}: the answer is about something else")
    return data


def _folded(identifier: Json) -> str | None:
    """A database may ignore case and final spaces, and a UUID may come without its dashes."""
    return identifier.casefold().rstrip().replace("-", "") if isinstance(identifier, str) else None
