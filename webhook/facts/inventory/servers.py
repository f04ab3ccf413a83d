"""What an inventory answers about its servers, singly and together.

Each table is built by the first lookup that needs it, so no later one goes through all servers.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from webhook.compute import resources
from webhook.facts.inventory.entries import Entry
from webhook.facts.inventory.flavors import Flavors
from webhook.facts.inventory.index import Index, not_given
from webhook.facts.inventory.root_volume import root_volume_id
from webhook.model import Gap
from webhook.model.resources import (
    GroupMembers,
    Host,
    Kind,
    NamedServer,
    NamedServers,
    ResizeOrigin,
    RootVolume,
    Server,
    ServerGroup,
    Usage,
    without,
)

_UNKNOWN_PROJECT = None


class Servers:
    def __init__(self, index: Index, flavors: Flavors) -> None:
        self._index = index
        self._flavors = flavors
        # By project, for those that have servers.
        self._usage: dict[str, Usage] = {}
        self._names: dict[str, Mapping[str, list[NamedServer]]] = {}

    def fact(self, entry: Entry[Server]) -> Server:
        """A server, completed from the listed flavors and server groups."""
        flavor = self._flavors.of_server(entry)
        server: Server = (
            entry.fact | {"flavor": flavor} if flavor else without(entry.fact, ["flavor"])
        )
        own = server.get("server_group_ids", [] if self._lists_every_member else None)
        if own is not None:
            server["server_group_ids"] = sorted({*own, *self._groups_of.get(server["id"], ())})
        return server

    def root_volume(self, server: Entry[Server]) -> RootVolume:
        image = self._index.find(Kind.IMAGE, server.fact.get("image_id", ""))
        volume_id = root_volume_id(server, self._index.of(Kind.VOLUME), image)
        return {} if volume_id is None else {"volume_id": volume_id}

    def resize_origin(self, server: Entry[Server]) -> ResizeOrigin:
        is_resized = server.fact.get("status", "VERIFY_RESIZE") == "VERIFY_RESIZE"
        before = server.resized_from or (None if is_resized else server)
        origin: ResizeOrigin = {}
        if before is None:
            return origin
        if "host" in before.fact:
            origin["host"] = before.fact["host"]
        zone = before.fact.get("availability_zone")
        if zone is not None and (zone or before is server):
            origin["availability_zone"] = zone
        elif host := self.host(origin.get("host", "")):
            origin["availability_zone"] = host["availability_zone"]
        if flavor := self._flavors.in_full(before):
            origin["flavor"] = flavor
        return origin

    def host(self, name: str) -> Host | None:
        return self._hosts.get(name)

    def members(self, group: Entry[ServerGroup]) -> GroupMembers | Gap:
        group_id = group.fact["id"]
        if "members" in group.unknown:
            return not_given(f"the members of server group {group_id}")
        return {"server_ids": sorted({*group.members, *self._claimed_members.get(group_id, ())})}

    def usage(self, project_id: str) -> Usage | Gap:
        if gap := self._incomplete(project_id):
            return gap
        if project_id not in self._by_project:
            return resources.usage([])
        if project_id not in self._usage:
            flavors = map(self._flavors.in_full, self._by_project[project_id])
            self._usage[project_id] = resources.usage(
                {"id": "", "flavor": flavor} if flavor else {"id": ""} for flavor in flavors
            )
        return self._usage[project_id]

    def named(self, project_id: str, name: str) -> NamedServers | Gap:
        if gap := self._incomplete(project_id):
            return gap
        if project_id in self._by_project and project_id not in self._names:
            names: dict[str, list[NamedServer]] = defaultdict(list)
            for entry in self._by_project[project_id]:
                server: NamedServer = {"id": entry.fact["id"], "name": entry.fact["name"]}
                for base in resources.base_names(server["name"]):
                    names[base].append(server)
            self._names[project_id] = names
        return {"servers": self._names.get(project_id, {}).get(name, [])}

    def _incomplete(self, project_id: str) -> Gap | None:
        """Why a project's servers cannot be counted or searched, if they cannot."""
        if _UNKNOWN_PROJECT in self._by_project:
            return not_given("every server's project")
        if project_id in self._projects_with_unnamed_servers:  # as when a cell is down
            return not_given(f"the details of every server of project {project_id}")
        return None

    @cached_property
    def _by_project(self) -> Mapping[str | None, list[Entry[Server]]]:
        """The servers that Nova would list."""
        servers = defaultdict(list)
        for entry in self._index.of(Kind.SERVER).values():
            if not entry.is_mogan and entry.fact.get("status") not in ("DELETED", "SOFT_DELETED"):
                servers[entry.fact.get("project_id", _UNKNOWN_PROJECT)].append(entry)
        return servers

    @cached_property
    def _projects_with_unnamed_servers(self) -> set[str]:
        servers = self._index.of(Kind.SERVER).values()
        return {entry.owner for entry in servers if "name" not in entry.fact}

    @cached_property
    def _hosts(self) -> Mapping[str, Host]:
        return {
            host: {"availability_zone": zone}
            for entry in self._index.of(Kind.SERVER).values()
            if (host := entry.fact.get("host")) and (zone := entry.fact.get("availability_zone"))
        }

    @cached_property
    def _groups_of(self) -> Mapping[str, list[str]]:
        """By server id, the groups that list it."""
        groups = defaultdict(list)
        for group_id, group in self._index.of(Kind.SERVER_GROUP).items():
            for server_id in group.members:
                groups[server_id].append(group_id)
        return groups

    @cached_property
    def _claimed_members(self) -> Mapping[str, list[str]]:
        """By group id, the servers that name it."""
        members = defaultdict(list)
        for server_id, server in self._index.of(Kind.SERVER).items():
            for group_id in server.fact.get("server_group_ids", ()):
                members[group_id].append(server_id)
        return members

    @cached_property
    def _lists_every_member(self) -> bool:
        groups = self._index.of(Kind.SERVER_GROUP).values()
        has_list = self._index.has_list(Kind.SERVER_GROUP)
        return has_list and all("members" not in group.unknown for group in groups)
