"""Show flavors with `local_disks`, which Nova keeps as an extra spec."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

from yarl import URL

from webhook.calls import NO_REDACTION
from webhook.facts.cloud.api import Api
from webhook.facts.cloud.login import Login
from webhook.model import Json
from webhook.resources.base.cloud import CloudError, Headers, RefusedError
from webhook.resources.base.ids import is_addressable
from webhook.resources.flavor import read_flavor
from webhook.resources.flavor.live import EVERY_FLAVOR, extra_specs

SIZES = ("disk", "OS-FLV-EXT-DATA:ephemeral", "swap")
SPECS_AT_ONCE = 8  # lookups for one answer, on a Nova too old to list extra specs

_LIST_FILTERS = frozenset(
    {"is_public", "limit", "marker", "minDisk", "minRam", "name", "sort_dir", "sort_key"}
)


def flavors_in(answer: Mapping[str, Json]) -> list[dict[str, Json]]:
    """The flavors of an answer that shows one or lists many."""
    listed = answer.get("flavors", [answer.get("flavor")])
    if not isinstance(listed, list):
        return []
    return [one for one in listed if isinstance(one, dict) and isinstance(one.get("id"), str)]


def present(flavor: dict[str, Json], specs: Mapping[str, Json], opted_in: bool) -> bool:
    """Give a flavor its `local_disks`, in place. False if this client sees no difference."""
    marked = not read_flavor({"id": "any", "extra_specs": specs}, NO_REDACTION)["local_disks"]
    if not marked and not opted_in:
        return False
    flavor["local_disks"] = not marked
    if marked:
        for size in SIZES:
            if opted_in:
                flavor.pop(size, None)
            elif flavor.get(size) == "":  # how Nova says 0 before 2.75
                flavor[size] = 0
    return True


class SpecFinder:
    """Finds the extra specs that an answer lacks, by its microversion or by Nova's policy."""

    def __init__(self, nova: Api, root: URL, login: Login | None, timeout: float) -> None:
        self._nova = nova
        self._root = root
        self._login = login
        self._timeout = timeout

    async def find(
        self, flavors: list[dict[str, Json]], caller: Headers, query: Mapping[str, str]
    ) -> dict[str, Json]:
        """Extra specs by flavor id. A flavor whose lookup failed is left out."""
        found = _specs_of(flavors)
        ids = [flavor["id"] for flavor in flavors]
        filters = {name: value for name, value in query.items() if name in _LIST_FILTERS}
        each = partial(self._each, found, ids)
        many = len(ids) > 1
        attempts: list[Callable[[], Awaitable[None]]] = []
        if many:
            attempts.append(partial(self._same_page, found, filters, caller))
        attempts.append(partial(each, caller))
        if self._login:
            if many:
                attempts.append(partial(self._login.ask, partial(self._all, found)))
            attempts.append(partial(self._login.ask, each))
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timeout):
                for attempt in attempts:
                    if found.keys() >= set(ids):
                        break
                    with suppress(CloudError):
                        await attempt()
        return found

    async def _same_page(self, found: Json, filters: Mapping[str, str], headers: Headers) -> None:
        url = (self._root / "flavors/detail").with_query(filters)
        found.update(_specs_of(flavors_in(await self._nova.get(url, headers) or {})))

    async def _all(self, found: Json, headers: Headers) -> None:
        url = (self._root / "flavors/detail").with_query(EVERY_FLAVOR)
        async for page in self._nova.pages(url, headers, "flavors"):
            found.update(_specs_of(flavors_in({"flavors": page})))

    async def _each(self, found: Json, ids: list[str], headers: Headers) -> None:
        """Ask for each flavor's specs. Stop at a refusal, as the rest would be refused too."""
        unknown = [key for key in ids if key not in found and is_addressable(key)]
        for start in range(0, len(unknown), SPECS_AT_ONCE):
            batch = unknown[start : start + SPECS_AT_ONCE]
            asked = (extra_specs(self._nova, self._root, key, headers) for key in batch)
            answers = await asyncio.gather(*asked, return_exceptions=True)
            for key, answer in zip(batch, answers, strict=True):
                if isinstance(answer, RefusedError):
                    raise answer
                if isinstance(answer, dict):
                    found[key] = answer


def _specs_of(flavors: list[dict[str, Json]]) -> dict[str, Json]:
    shown = (flavor for flavor in flavors if isinstance(flavor.get("extra_specs"), dict))
    return {flavor["id"]: flavor["extra_specs"] for flavor in shown}
