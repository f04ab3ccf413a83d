"""An inventory's compute hosts: those that it lists, or else those of its servers."""

from functools import cached_property

from webhook import resources
from webhook.facts.inventory import groupings
from webhook.facts.inventory.entries import Contents
from webhook.facts.inventory.index import Index
from webhook.model.resources import ComputeHost, Host, Hosts, Kind


class HostList:
    def __init__(self, index: Index, contents: Contents) -> None:
        self._index = index
        self._listed, self._aggregate_zones = contents.hosts, contents.aggregate_zones

    @cached_property
    def whole(self) -> Hosts:
        if self._listed is None:
            return resources.hosts(self._of_servers, None)
        zones = self._aggregate_zones
        return resources.hosts(self._listed.values(), None if zones is None else zones.values())

    def named(self, name: str) -> Host | None:
        """Nova's database may match a host's name in any letter case."""
        host = self._by_name.get(name) or self._by_folded_name.get(name.casefold())
        return {"availability_zone": host["availability_zone"]} if host and name else None

    @cached_property
    def _by_name(self) -> dict[str, ComputeHost]:
        return {host["name"]: host for host in self._of_servers} | (self._listed or {})

    @cached_property
    def _by_folded_name(self) -> dict[str, ComputeHost]:
        return {name.casefold(): host for name, host in self._by_name.items()}

    @cached_property
    def _of_servers(self) -> list[ComputeHost]:
        servers = self._index.of(Kind.SERVER)
        zones = {
            name: server.fact["availability_zone"]
            for name in servers.keys_of(groupings.host_with_zone)
            if (server := servers.last(groupings.host_with_zone, name))
        }
        unnamed = [
            ("", zone)
            for zone in servers.keys_of(groupings.zone_of_hidden_host) - set(zones.values())
            if servers.ids(groupings.zone_of_hidden_host, zone)
        ]
        return [
            {"name": name, "availability_zone": zone, "enabled": True}
            for name, zone in sorted([*zones.items(), *unnamed])
        ]
