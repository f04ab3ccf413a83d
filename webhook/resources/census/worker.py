"""The censuses of one worker, within a bound on their memory."""

from webhook.resources.base.cloud import CloudClient
from webhook.resources.base.live import Query
from webhook.resources.census.project import Census, Snapshot
from webhook.resources.server import Server
from webhook.resources.server.lists import ServerLists

MAX_PROJECTS = 2_000
MAX_SERVERS = 50_000  # in all; the project that was asked about last is kept whatever its size


async def snapshot_of(query: Query[Server], project_id: str) -> Snapshot:
    census = query.services.kept(_Censuses).of(project_id)
    return await census.snapshot(ServerLists(query, project_id), query.on_page)


class _Censuses:
    def __init__(self, services: CloudClient) -> None:
        self._services = services
        self._by_project: dict[str, Census] = {}  # the one that was used last comes last

    def of(self, project_id: str) -> Census:
        others = self._by_project
        census = others.pop(project_id) if project_id in others else Census(self._services)
        servers = len(census) + sum(map(len, others.values()))
        while others and (servers > MAX_SERVERS or len(others) >= MAX_PROJECTS):
            servers -= len(others.pop(next(iter(others))))
        others[project_id] = census
        return census
