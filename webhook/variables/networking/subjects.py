"""The ports, servers and security groups that some edits touch, each before and after them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from webhook.bodies.values import REPLACEMENT
from webhook.model.collation import fold
from webhook.model.limits import MAX_TOUCHED_SERVERS
from webhook.model.request import ResourceType
from webhook.resources.base.ids import UUID
from webhook.resources.network import Network
from webhook.resources.port import PORTS, Port
from webhook.resources.security_group import DEFAULT_NAME, RULES, SECURITY_GROUPS, SecurityGroup
from webhook.resources.server import Server
from webhook.resources.trunk import TRUNKS
from webhook.variables.lookups import Lookups, both, together
from webhook.variables.network import NetworkView
from webhook.variables.networking.edits import Edits, applied, both_states
from webhook.variables.networking.finding import search
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.port import PortView
from webhook.variables.resource import (
    PartTransition,
    ResourceView,
    Transition,
    group_view,
    server_view,
)
from webhook.variables.security_group import Allowance, SecurityGroupView
from webhook.variables.server import ServerView
from webhook.variables.server_disks import with_any_volume
from webhook.variables.touched import existing_servers

SUBPORT = "trunk:subport"  # the device_owner of a subport, whose device_id is then its trunk's id


def transitions_of(edits: Edits, kind: ResourceType, lookups: Lookups) -> Iterable[Transition]:
    if kind == "security-group":
        return _group_transitions(edits, lookups)
    return _server_transitions(edits, lookups) if kind == "server" else []


def parts_of(edits: Edits, lookups: Lookups) -> list[PartTransition]:
    """The ports, groups and networks that exist and that the edits change, on a server or not."""
    ports = [(old, new) for old, new in edits.ports if old and new]
    ports += [(each, each) for each in _of_floating_ips(edits, lookups)]
    group_ids = _touched_groups(edits, lookups)
    before = Surroundings(lookups, [port for pair in ports for port in pair], group_ids=group_ids)
    after = before.after(edits)

    def of_port(old: Port, new: Port) -> PartTransition:
        # An update replaces each list that it names, so it undoes what a parallel call adds to it.
        lists = () if old is new else ("security_groups", "allowed_address_pairs")
        return PartTransition("port", PortView(new, after), PortView(old, before), lists)

    def of_group(group: SecurityGroup) -> PartTransition:
        views = (SecurityGroupView(group, "", each) for each in (after, before))
        return PartTransition("group", next(views), next(views))

    networks = ((old, new) for old, new in edits.networks if old and new)
    return [
        *(of_port(old, new) for old, new in ports),
        *map(of_group, search(lookups, SECURITY_GROUPS, "id", group_ids)),
        *(PartTransition("network", NetworkView(new), NetworkView(old)) for old, new in networks),
    ]


def server_id_of(port: Port) -> str:
    """The server that Nova would find this port for, if the database ignores case and accents."""
    device_id = port.get("device_id", "")
    if not UUID.fullmatch(device_id):
        device_id = fold(device_id.replace(REPLACEMENT, ""))  # that stands for a NUL
    # An inventory may give its servers any ids, so other text is kept as it is.
    return device_id.lower() if UUID.fullmatch(device_id) else port.get("device_id", "")


def servers_with(ports: Sequence[Port], lookups: Lookups) -> set[str]:
    """The ids of what may be servers that have these ports, directly or as subports."""
    made = [port for port in ports if port["id"] and not _is_plugged_by_nova(port)]
    trunk_ids = (p.get("device_id", "") for p in made if p.get("device_owner") == SUBPORT)
    of_projects, named = both(
        lambda: search(lookups, TRUNKS, "project_id", (port["project_id"] for port in made)),
        lambda: search(lookups, TRUNKS, "id", trunk_ids),
    )
    ids = {port["id"] for port in made}
    parent_ids = (
        each["port_id"]
        for each in (*of_projects, *named)
        if not ids.isdisjoint(each["subport_ids"])
    )
    return set(map(server_id_of, [*ports, *search(lookups, PORTS, "id", parent_ids)])) - {""}


def _is_plugged_by_nova(port: Port) -> bool:
    """Such a port is no subport: when Neutron plugs a subport in, it gives it another owner."""
    return port.get("is_bound", False) and port.get("device_owner", "").startswith("compute:")


class _State(NamedTuple):
    """The ports of the touched servers, before the call or after it."""

    by_server: Mapping[str, list[Port]]
    surroundings: Surroundings
    allowance: Allowance


class _TouchedServer(ServerView):
    """Its ports come from one search for all the servers, and are those that it has so far."""

    def __init__(self, fact: Server, lookups: Lookups, state: _State) -> None:
        super().__init__(fact, lookups)
        self._state = state

    def status(self) -> str:
        """A boot is judged on the server that it will become, and so is a call during the boot."""
        return "ACTIVE" if super().status() == "BUILD" else super().status()

    def _surroundings(self, ports: list[Port]) -> Surroundings:
        return self._state.surroundings

    def _allowance(self) -> Allowance:
        return Allowance(self._state.allowance)

    def _ports(self) -> list[Port]:
        return self._state.by_server.get(self.id(), [])

    def _networks(self) -> list[Network]:
        return [self._state.surroundings.network(each) for each in super()._networks()]

    def _security_groups(self) -> list[SecurityGroup]:
        whole = self._state.surroundings.group
        return [whole(each, "") if each["id"] else each for each in super()._security_groups()]


def _server_transitions(edits: Edits, lookups: Lookups) -> Iterable[Transition]:
    """They are made one at a time, since a garbage collection visits all that are alive."""
    server_ids = servers_with(_touched_ports(edits, lookups), lookups)
    servers, states = both(
        lambda: existing_servers(server_ids, lookups), lambda: _states(server_ids, edits, lookups)
    )
    before, after = states

    def seen(server: Server, state: _State) -> ResourceView:
        shown = _TouchedServer(server, with_any_volume(lookups), state)
        return server_view(lambda: shown, lookups)

    # Nova takes away the ports of a soft-deleted server, as its own user, when it reclaims it.
    caller = lookups.caller()
    is_reclaim = (caller.is_service or "admin" in caller.roles) and bool(edits.ports)
    return (
        Transition(seen(each, after), seen(each, before))
        for each in servers
        if not (
            is_reclaim
            and each.get("status") == "SOFT_DELETED"
            and len(after.by_server[each["id"]]) < len(before.by_server[each["id"]])
        )
    )


def _touched_ports(edits: Edits, lookups: Lookups) -> list[Port]:
    network_ids = [each["id"] for each in both_states(edits.networks)]
    on_networks, in_groups, with_floating_ips = together(
        [
            lambda: search(lookups, PORTS, "network_id", network_ids),
            lambda: search(lookups, PORTS, "security_groups", _touched_groups(edits, lookups)),
            lambda: _of_floating_ips(edits, lookups),
        ]
    )
    # An external network has a port for each floating IP, whose device is that floating IP.
    devices = (
        port
        for port in on_networks
        if port.get("is_bound", True) or port.get("device_owner") != "network:floatingip"
    )
    return [*both_states(edits.ports), *devices, *in_groups, *with_floating_ips]


def _of_floating_ips(edits: Edits, lookups: Lookups) -> list[Port]:
    keys = (
        key
        for each in both_states(edits.floating_ips)
        for key in (each["port_id"], *(one["port_id"] for one in each.get("forwardings", ())))
    )
    return search(lookups, PORTS, "id", keys)


def _states(server_ids: set[str], edits: Edits, lookups: Lookups) -> tuple[_State, _State]:
    if len(server_ids) > MAX_TOUCHED_SERVERS:  # the call is refused, so spare Neutron the search
        server_ids = set()
    known_ports = {port["id"]: port for port in search(lookups, PORTS, "device_id", server_ids)}
    known_ports |= {old["id"]: old for old, _ in edits.ports if old}
    every = [*known_ports.values(), *(new for _, new in edits.ports if new)]
    subport_ids = {key for port in every for key in port.get("subport_ids", ())}
    subports = search(lookups, PORTS, "id", subport_ids - known_ports.keys())
    before = [*known_ports.values(), *subports]
    after = applied(edits.ports, before)
    surroundings = Surroundings(lookups, [*before, *after])
    return (
        _State(_by_server(before), surroundings, Allowance.of_touched_servers()),
        _State(_by_server(after), surroundings.after(edits), Allowance.of_touched_servers()),
    )


def _by_server(ports: Iterable[Port]) -> Mapping[str, list[Port]]:
    """Each server's ports in order of id, new ones last, and after each its subports."""
    ordered = sorted(ports, key=lambda port: (not port["id"], port["id"]))
    by_id = {port["id"]: port for port in ordered}
    by_server: dict[str, list[Port]] = defaultdict(list)
    for port in ordered:
        subports = (by_id[key] for key in port.get("subport_ids", ()) if key in by_id)
        by_server[server_id_of(port)] += [port, *subports]
    return by_server


def _touched_groups(edits: Edits, lookups: Lookups) -> set[str]:
    """The ids of the existing groups whose name or rules change."""
    address_groups = (each["id"] for each in both_states(edits.address_groups))
    rules = search(lookups, RULES, "remote_address_group_id", address_groups)
    return {
        *(each["id"] for each in both_states(edits.groups)),
        *(each["group_id"] for each in (*both_states(edits.rules), *rules)),
    } - {""}


def _group_transitions(edits: Edits, lookups: Lookups) -> list[Transition]:
    group_ids = _touched_groups(edits, lookups)
    groups = search(lookups, SECURITY_GROUPS, "id", group_ids)
    if any(each.get("used_in_default_sg") for each in both_states(edits.default_rules)):
        # Neutron makes a project's default group without a call, so judge that group here.
        groups = [*groups, {"id": "", "name": DEFAULT_NAME, "project_id": ""}]
    before = Surroundings(lookups, group_ids=group_ids)
    after = before.after(edits)

    def seen(group: SecurityGroup, surroundings: Surroundings) -> ResourceView:
        return group_view(lambda: group, surroundings, lookups)

    return [
        *(Transition(seen(each, after), seen(each, before)) for each in groups),
        *(Transition(seen(new, after)) for old, new in edits.groups if new and not old),
    ]
