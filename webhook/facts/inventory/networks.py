"""What an inventory answers in place of Neutron."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from webhook import resources
from webhook.facts.inventory import groupings
from webhook.facts.inventory.entries import Entry
from webhook.facts.inventory.index import Index, no_list, not_given
from webhook.model import Caller, Gap
from webhook.model.resources import (
    Kind,
    Network,
    Networks,
    Port,
    Ports,
    SecurityGroup,
    Server,
    without,
)

_EVERY_PROJECT = None


class Networking:
    def __init__(self, index: Index) -> None:
        self._index = index

    def port(self, entry: Entry[Port]) -> Port:
        """A port with its network and groups."""
        if entry.links is None:
            return entry.fact
        port = resources.port(entry.links, self._networks, self._groups)
        return without(port, entry.unknown)

    def server_ports(self, server: Entry[Server]) -> Ports | Gap:
        """The listed ports of a server, or else those that its own description implies."""
        if listed := self._index.of(Kind.PORT).where(groupings.device, server.fact["id"]):
            return {"ports": [self.port(entry) for entry in listed]}
        network_names, group_names = server.shown_ports
        if network_names is None:
            if "networks" in server.unknown and self._lists_every_port:
                return {"ports": []}
            return not_given(f"the ports of server {server.fact['id']}")
        port: Port = {"id": ""}
        if group_names is not None:
            port["security_groups"] = [
                self._named_group(name, server.owner) or {"id": "", "name": name}
                for name in group_names
            ]
        if group_names and not network_names:
            return {"ports": [port]}
        networks = [self._named_network(name, server.owner) for name in network_names]
        return {"ports": [port | {"network": network} for network in networks]}

    def project_networks(self, project_id: str) -> Networks | Gap:
        if not self._index.has_list(Kind.NETWORK):
            return no_list(Kind.NETWORK)
        if (usable := self._usable_networks) is None:
            return not_given("each network's project, and whether it is shared")
        networks = [*usable.get(project_id, ()), *usable.get(_EVERY_PROJECT, ())]
        return {"networks": sorted(networks, key=lambda network: network["id"])}

    def security_group(self, name_or_id: str, caller: Caller) -> SecurityGroup | Gap | None:
        """As Nova resolves one: by id, or else by name within the caller's project."""
        entry: Entry[SecurityGroup] | None
        if entry := self._index.find_visible(Kind.SECURITY_GROUP, name_or_id, caller):
            return entry.fact
        if group := self._named_group(name_or_id, caller.project_id):
            return group
        if name_or_id == "default":  # Neutron creates it for a project on first use
            return {"id": "", "name": "default"}
        return None if self._index.has_list(Kind.SECURITY_GROUP) else no_list(Kind.SECURITY_GROUP)

    def _named_group(self, name: str, project_id: str) -> SecurityGroup | None:
        groups = self._groups_by_name
        return groups.get((project_id, name)) or groups.get(("", name))

    def _named_network(self, name: str, project_id: str) -> Network:
        by_name = self._networks_by_name
        found = [*by_name.get((project_id, name), ()), *by_name.get((_EVERY_PROJECT, name), ())]
        return found[0] if len(found) == 1 else {"id": "", "name": name}

    @cached_property
    def _networks(self) -> Mapping[str, Network]:
        return self._facts(Kind.NETWORK)

    @cached_property
    def _groups(self) -> Mapping[str, SecurityGroup]:
        return self._facts(Kind.SECURITY_GROUP)

    def _facts(self, kind: Kind) -> Mapping[str, Any]:
        return {key: entry.fact for key, entry in self._index.of(kind).items()}

    @cached_property
    def _groups_by_name(self) -> Mapping[tuple[str, str], SecurityGroup]:
        groups = self._index.of(Kind.SECURITY_GROUP).values()
        return {(entry.owner, entry.fact["name"]): entry.fact for entry in groups}

    @cached_property
    def _networks_by_name(self) -> Mapping[tuple[str | None, str], list[Network]]:
        """By the project that sees them, and name."""
        networks = defaultdict(list)
        for entry in self._index.of(Kind.NETWORK).values():
            is_public = self._index.is_visible(Kind.NETWORK, entry, Caller())
            seen_by = [_EVERY_PROJECT] if is_public else self._users(entry)
            for project_id in seen_by:
                networks[project_id, entry.fact.get("name", "")].append(entry.fact)
        return networks

    @cached_property
    def _usable_networks(self) -> Mapping[str | None, list[Network]] | None:
        """By the project whose boots Nova may put on them. None if a listing does not tell."""
        networks: dict[str | None, list[Network]] = defaultdict(list)
        for entry in self._index.of(Kind.NETWORK).values():
            if "shared" in entry.unknown or "project_id" in entry.unknown:
                return None
            for project_id in self._users(entry):
                networks[project_id].append(entry.fact)
        return networks

    def _users(self, network: Entry[Network]) -> Collection[str | None]:
        granted = self._index.shared_with(network)
        is_unowned = not (network.owner or network.fact.get("external"))
        if network.is_shared or is_unowned or "*" in granted:
            return [_EVERY_PROJECT]
        return {network.owner, *granted} - {""}

    @cached_property
    def _lists_every_port(self) -> bool:
        """Whether a server that no listed port belongs to can be taken to have none."""
        is_partial = self._index.of(Kind.PORT).ids(groupings.lacks_device, "")
        return self._index.has_list(Kind.PORT) and not is_partial
