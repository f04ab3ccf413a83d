"""What an inventory answers about its servers, singly and together."""

from functools import cached_property

from webhook import resources
from webhook.facts.inventory import groupings
from webhook.facts.inventory.entries import Entry
from webhook.facts.inventory.flavors import Flavors
from webhook.facts.inventory.hosts import HostList
from webhook.facts.inventory.index import Index, not_given
from webhook.facts.inventory.root_volume import root_volume_id
from webhook.model import Gap
from webhook.model.resources import (
    Flavor,
    GroupMembers,
    Kind,
    NamedServers,
    ResizeOrigin,
    RootVolume,
    Server,
    ServerGroup,
    Usage,
    without,
)


class Servers:
    def __init__(self, index: Index, flavors: Flavors, hosts: HostList) -> None:
        self._index = index
        self._flavors = flavors
        self._hosts = hosts
        self._usage: dict[str, Usage] = {}  # by project, for those that have servers

    def fact(self, entry: Entry[Server]) -> Server:
        """A server, completed from the listed flavors and server groups."""
        flavor = self._flavors.of_server(entry)
        server: Server = (
            entry.fact | {"flavor": flavor} if flavor else without(entry.fact, ["flavor"])
        )
        own = server.get("server_group_ids", [] if self._lists_every_member else None)
        if own is not None:
            listing = self._index.of(Kind.SERVER_GROUP).ids(groupings.member, server["id"])
            server["server_group_ids"] = sorted({*own, *listing})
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
            return {"possible_flavors": self._possible_flavors(server)}
        if "host" in before.fact:
            origin["host"] = before.fact["host"]
        zone = before.fact.get("availability_zone")
        if zone is not None and (zone or before is server):
            origin["availability_zone"] = zone
        elif host := self._hosts.named(origin.get("host", "")):
            origin["availability_zone"] = host["availability_zone"]
        if flavor := self._flavors.in_full(before):
            origin["flavor"] = flavor
        elif is_resized:
            origin["possible_flavors"] = possible = self._possible_flavors(before)
            if len(before.possible_flavor_ids or ()) == 1:
                origin["flavor"] = possible[0]
        return origin

    def _possible_flavors(self, before: Entry[Server]) -> list[Flavor]:
        """Any listed flavor is possible, unless the inventory names those that are."""
        listed = self._index.of(Kind.FLAVOR)
        ids = sorted(listed) if before.possible_flavor_ids is None else before.possible_flavor_ids
        named: list[Flavor] = [listed[key].fact if key in listed else {"id": key} for key in ids]
        return named + resources.deleted_flavors(before.allocation or {})

    def members(self, group: Entry[ServerGroup]) -> GroupMembers | Gap:
        group_id = group.fact["id"]
        if "members" in group.unknown:
            return not_given(f"the members of server group {group_id}")
        claiming = self._index.of(Kind.SERVER).ids(groupings.claimed_group, group_id)
        return {"server_ids": sorted({*group.members, *claiming})}

    def usage(self, project_id: str) -> Usage | Gap:
        if project_id in self._usage:
            return self._usage[project_id]
        if gap := self._incomplete(project_id):
            return gap
        servers = self._index.of(Kind.SERVER)
        counts = [
            (self._flavors.in_full(servers[ids[0]]), len(ids))
            for key in self._flavor_keys
            if (ids := servers.ids(groupings.project_and_flavor, f"{project_id}/{key}"))
        ]
        usage = resources.usage(counts)
        return self._usage.setdefault(project_id, usage) if counts else usage

    def named(self, project_id: str, name: str) -> NamedServers | Gap:
        if gap := self._incomplete(project_id):
            return gap
        key = f"{project_id}/{name}"
        found = self._index.of(Kind.SERVER).where(groupings.project_and_base_name, key)
        return {"servers": [{"id": each.fact["id"], "name": each.fact["name"]} for each in found]}

    def _incomplete(self, project_id: str) -> Gap | None:
        """Why a project's servers cannot be counted or searched, if they cannot."""
        servers = self._index.of(Kind.SERVER)
        if servers.ids(groupings.incomplete_project, groupings.UNKNOWN_PROJECT):
            return not_given("every server's project")
        if servers.ids(groupings.incomplete_project, project_id):
            return not_given(f"the details of every server of project {project_id}")
        return None

    @cached_property
    def _flavor_keys(self) -> set[str]:
        return self._index.of(Kind.SERVER).keys_of(groupings.flavor)

    @cached_property
    def _lists_every_member(self) -> bool:
        is_partial = self._index.of(Kind.SERVER_GROUP).ids(groupings.lacks_members, "")
        return self._index.has_list(Kind.SERVER_GROUP) and not is_partial
