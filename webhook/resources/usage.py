"""What servers add up to: the totals of a project or a user, and whether a flavor is in use."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterable
from typing import Required, TypedDict

from webhook.bodies.values import MAX_INT
from webhook.model import Caller, Gap
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import CloudError
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.census.register import DELETED
from webhook.resources.census.worker import snapshot_of
from webhook.resources.flavor import Flavor
from webhook.resources.flavor.live import FLAVOR_API
from webhook.resources.host import require_every_cell
from webhook.resources.server import SERVER, Server
from webhook.resources.server.entries import (
    flavor_key,
    project_and_flavor,
    project_and_user,
    why_incomplete,
)
from webhook.resources.server.flavor_copies import full_flavor_of, listed_flavor
from webhook.resources.server.lists import RECENT_SECONDS, timestamp
from webhook.resources.server.live import SERVER_API


class RecentServer(TypedDict):
    id: str
    name: str
    hostname: str  # a rename leaves it as the boot made it; "" if Nova does not show it
    user_id: str
    flavor: str  # its name, or "" if Nova does not show it
    status: str  # "DELETED" if it is gone, even if it can be restored; the totals then lack it
    created_at: str  # ISO 8601, by Nova's clock


class Usage(TypedDict, total=False):
    """Totals over a project's servers. The maps are absent if some server's flavor is unknown."""

    servers: Required[int]
    flavors: dict[str, int]  # by name, how many servers have it
    resources: dict[str, int]  # by resource class
    # Only a live cloud gives these two, which tell what pending calls the totals already hold.
    # They are of the same moment as the totals.
    recent: list[RecentServer]  # those made, changed or deleted lately, and those that are moving
    recent_since: str  # ISO 8601, by Nova's clock: `recent` has every server made since then


class FlavorUse(TypedDict):
    in_use: bool


USAGE = Lookup[Usage]("usage", "project's usage", "servers")  # by the project's id
# By PROJECT_ID/USER_ID. Its `recent` has only that user's servers.
USER_USAGE = Lookup[Usage]("user-usage", "user's usage", "servers")
FLAVOR_USE = Lookup[FlavorUse]("flavor-use", "flavor", "servers")  # over all projects


def usage_of(servers: Iterable[tuple[Flavor | None, int]]) -> Usage:
    """The totals of servers, given as each copy of a flavor with how many servers have it."""
    unknown: Flavor = {"id": ""}
    counts = [(flavor or unknown, count) for flavor, count in servers]
    fact: Usage = {"servers": sum(count for _, count in counts)}
    if all("name" in flavor for flavor, _ in counts):
        names: Counter[str] = Counter()
        for flavor, count in counts:
            names[flavor["name"]] += count
        fact["flavors"] = dict(sorted(names.items()))
    if all("resources" in flavor for flavor, _ in counts):
        totals: Counter[str] = Counter()
        for flavor, count in counts:
            totals.update({key: amount * count for key, amount in flavor["resources"].items()})
        fact["resources"] = {key: min(totals[key], MAX_INT) for key in sorted(totals)}
    return fact


# In a live cloud

_UNDER_WAY = ("BUILD", "RESIZE", "REVERT_RESIZE", "VERIFY_RESIZE", "MIGRATING", "REBUILD")


# A server that is older than this cannot be one that a boot is about to make, even if the clocks of
# Nova's hosts differ. It is less than a lease, so the boot that made a newer one is still reserved.
_NEW_SECONDS = 60


@live(USAGE, SERVER_API, "The usage of project {}")
async def _fetch(query: Query[Server]) -> Usage:
    return await _live_usage(query, query.key, None)


@live(USER_USAGE, SERVER_API, "The usage of the user")
async def _fetch_of_user(query: Query[Server]) -> Usage:
    project_id, _, user_id = query.key.partition("/")
    return await _live_usage(query, project_id, user_id)


async def _live_usage(query: Query[Server], project_id: str, user_id: str | None) -> Usage:
    if not project_id:  # a token with no project
        return usage_of([])
    servers, recent_since, now = await snapshot_of(query, project_id)
    own = servers if user_id is None else [each for each in servers if each.user_id == user_id]
    sizes = Counter(each.size for each in own if each.status != DELETED)
    usage = usage_of((size.as_flavor(), count) for size, count in sizes.items())
    usage["recent_since"] = timestamp(math.ceil(max(recent_since, now - _NEW_SECONDS)))
    usage["recent"] = [
        RecentServer(
            id=each.id,
            name=each.name,
            hostname=each.hostname,
            user_id=each.user_id,
            flavor=each.size.name or "",
            status=each.status,
            created_at=each.created_at,
        )
        for each in own
        if each.changed >= now - RECENT_SECONDS or each.status in _UNDER_WAY
    ]
    return usage


@live(FLAVOR_USE, FLAVOR_API, "Whether the flavor is in use")
async def _fetch_use(query: Query[Flavor]) -> FlavorUse:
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
        await require_every_cell(query.services)
    return FlavorUse(in_use=bool(users))


# In an inventory


class _Totals:
    def __init__(self, index: Index) -> None:
        self.flavor_keys = index.of(SERVER).keys_of(flavor_key)
        self.by_project: dict[str, Usage] = {}  # those asked for so far that have servers
        self.by_user: dict[str, Usage] = {}  # likewise, by PROJECT_ID/USER_ID


@stored(USAGE)
def _stored(index: Index, project_id: str, _: Caller) -> Usage | Gap:
    totals = index.derived(_Totals)
    if project_id in totals.by_project:
        return totals.by_project[project_id]
    if gap := why_incomplete(index, project_id):
        return gap
    servers = index.of(SERVER)
    counts = [
        (full_flavor_of(index, servers[ids[0]]), len(ids))
        for key in totals.flavor_keys
        if (ids := servers.ids(project_and_flavor, f"{project_id}/{key}"))
    ]
    usage = usage_of(counts)
    return totals.by_project.setdefault(project_id, usage) if counts else usage


@stored(USER_USAGE)
def _stored_of_user(index: Index, key: str, _: Caller) -> Usage | Gap:
    totals, servers = index.derived(_Totals), index.of(SERVER)
    if key in totals.by_user:
        return totals.by_user[key]
    project_id = key.partition("/")[0]
    if gap := why_incomplete(index, project_id):
        return gap
    if servers.ids(project_and_user, f"{project_id}/"):
        return not_given(f"the user_id of every server of project {project_id}")
    own = servers.where(project_and_user, key)
    usage = usage_of((full_flavor_of(index, server), 1) for server in own)
    return totals.by_user.setdefault(key, usage) if own else usage


@stored(FLAVOR_USE)
def _stored_use(index: Index, flavor_id: str, _: Caller) -> FlavorUse | Gap:
    used = index.derived(used_flavors)
    if flavor_id not in used and None in used:
        return not_given("every server's flavor")
    return {"in_use": flavor_id in used}


def used_flavors(index: Index) -> set[str | None]:
    """Their ids, and None if some server's flavor is unknown."""
    ids: set[str | None] = set()
    servers = index.of(SERVER)
    examples = (servers.last(flavor_key, key) for key in servers.keys_of(flavor_key))
    for server in filter(None, examples):
        if copy := server.details.flavor_copy:
            ids.add((listed_flavor(index, copy) or copy.fact)["id"])
        elif "flavor" in server.unknown:
            ids.add(None)
        elif "flavor" in server.fact:
            ids.add(server.fact["flavor"]["id"])
    return ids
