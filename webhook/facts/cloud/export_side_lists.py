"""The short lists of an inventory file: hosts, default volume types, and Neutron's sharing."""

from collections.abc import Awaitable
from typing import TypeVar

from webhook.facts.cloud import hosts
from webhook.facts.cloud.api import CloudError, Headers, NoSuchVersionError
from webhook.facts.cloud.login import NotInCatalogError
from webhook.facts.cloud.services import Services
from webhook.model import Json

_T = TypeVar("_T")

_DEFAULT_TYPES_VERSION = {"OpenStack-API-Version": "volume 3.62"}


class SideLists:
    """Each method gives keys of the inventory. What cannot be read is left out, with a note."""

    def __init__(self, services: Services, notes: list[str]) -> None:
        self._services = services
        self._login = services.login
        self._notes = notes

    async def hosts(self) -> dict[str, Json]:
        lists: dict[str, Json] = {}
        aggregates = await self._or_note("aggregates", hosts.aggregates(self._services))
        if aggregates is not None:
            lists["aggregates"] = _rows(aggregates, "name", "availability_zone")

        async def services() -> list[Json]:
            listed = await hosts.compute_services(self._services)
            return [hosts.with_zone(each, aggregates or []) for each in listed]

        if (rows := await self._or_note("hosts", services())) is not None:
            lists["hosts"] = _rows(rows, "host", "binary", "zone", "status")
        return lists

    async def default_types(self) -> dict[str, Json]:
        request = self._login.ask(self._default_types)
        return await self._or_note("default volume types", request) or {}

    async def rbac_policies(self, shareable: list[Json]) -> dict[str, Json]:
        """It also corrects `shared`, which Neutron sets for what is shared with the asker alone."""
        filters = {"action": "access_as_shared"}
        request = self._services.listing("network", "rbac-policies", "rbac_policies", filters)
        rows = _rows(
            await self._or_note("RBAC policies", request) or [], "object_id", "target_tenant"
        )
        with_all = {row["object_id"] for row in rows if row["target_tenant"] == "*"}
        with_some = {row["object_id"] for row in rows} - with_all
        for item in shareable:
            if item["id"] in with_some:
                item["shared"] = False
        return {"rbac_policies": [row for row in rows if row["object_id"] in with_some]}

    async def _default_types(self, headers: Headers) -> dict[str, Json]:
        cinder = self._services.apis["block-storage"]
        try:
            root = await self._login.url("block-storage")
        except NotInCatalogError:  # the note on volumes says so
            return {}
        url = await self._login.url("block-storage", project_id="") / "default-types"
        try:
            reply = await cinder.get(url, {**headers, **_DEFAULT_TYPES_VERSION})
        except NoSuchVersionError:
            reply = None
        # A Cinder that lacks the route also lacks defaults for single projects.
        listed = [] if reply is None else cinder.items(reply, "default_types")
        found: dict[str, Json] = {"default_types": _rows(listed, "project_id", "volume_type_id")}
        own_project = (await self._login.grant()).project_id
        if any(row.get("project_id") == own_project for row in listed):
            self._notes.append(
                "The account's project has a default volume type of its own, so Cinder does not "
                "show the cloud's. Give default_volume_type in a second file."
            )
        elif default := await cinder.get(root / "types/default", headers, "volume_type"):
            found["default_volume_type"] = default.get("id")
        return found

    async def _or_note(self, what: str, request: Awaitable[_T]) -> _T | None:
        try:
            return await request
        except CloudError as error:
            self._notes.append(f"The {what} are left out: {error}.")
            return None


def _rows(listed: list[Json], *keys: str) -> list[Json]:
    """Only these keys of each object, in order."""
    rows = [{key: each.get(key) for key in keys} for each in listed]
    return sorted(rows, key=lambda row: [str(value) for value in row.values()])
