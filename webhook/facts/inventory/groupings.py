"""What entries are searched by, apart from their ids. Each function gives an entry's keys."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from webhook import resources
from webhook.facts.inventory.entries import Entry
from webhook.model.resources import Kind, Port, Server, ServerGroup

Grouping: TypeAlias = Callable[[Entry[Any]], Iterable[str]]

UNKNOWN_PROJECT = "\0"  # which no id can be


def fold(key: str) -> str:
    """Most clouds run on MySQL, where an id matches in any letter case."""
    return key.rstrip(" ").lower()


def folded_id(entry: Entry[Any]) -> Iterator[str]:
    if (folded := fold(entry.fact["id"])) != entry.fact["id"]:
        yield folded


def name(entry: Entry[Any]) -> Iterator[str]:
    yield entry.fact.get("name", "")


def flavor(server: Entry[Server]) -> Iterator[str]:
    """Servers with the same key say the same of their flavor."""
    shown, copy = server.fact.get("flavor"), server.flavor_copy
    yield f"{copy and copy.digest} {'flavor' in server.unknown} {shown and shown['id']}"


def project_and_flavor(server: Entry[Server]) -> Iterator[str]:
    if _is_listed(server):
        yield f"{server.fact.get('project_id')}/{next(flavor(server))}"


def project_and_base_name(server: Entry[Server]) -> Iterator[str]:
    if _is_listed(server) and "name" in server.fact:
        for base in resources.base_names(server.fact["name"]):
            yield f"{server.fact.get('project_id')}/{base}"


def incomplete_project(server: Entry[Server]) -> Iterator[str]:
    """The projects whose servers cannot be counted or searched because of this one."""
    if _is_listed(server) and "project_id" not in server.fact:
        yield UNKNOWN_PROJECT
    if "name" not in server.fact:  # as when a cell is down
        yield server.owner


def host_with_zone(server: Entry[Server]) -> Iterator[str]:
    if (host := server.fact.get("host")) and server.fact.get("availability_zone"):
        yield host


def zone_of_hidden_host(server: Entry[Server]) -> Iterator[str]:
    """Only admins are shown a server's host, but its zone proves that there is one."""
    fact = server.fact
    is_placed = _is_listed(server) and fact.get("status") != "SHELVED_OFFLOADED"
    if is_placed and "host" not in fact and (zone := fact.get("availability_zone")):
        yield zone


def claimed_group(server: Entry[Server]) -> Iterable[str]:
    return server.fact.get("server_group_ids", ())


def member(group: Entry[ServerGroup]) -> Iterable[str]:
    return group.members


def lacks_members(group: Entry[ServerGroup]) -> Iterable[str]:
    return [""] * ("members" in group.unknown)


def device(port: Entry[Port]) -> Iterable[str]:
    return [port.links.device_id] if port.links else []


def lacks_device(port: Entry[Port]) -> Iterable[str]:
    return [""] * ("device_id" in port.unknown)


def _is_listed(server: Entry[Server]) -> bool:
    """Whether Nova would list it."""
    return not server.is_mogan and server.fact.get("status") not in ("DELETED", "SOFT_DELETED")


# The lists that grow with a cloud's servers, and what a request can search them by.
OF_LONG_LISTS: dict[Kind, tuple[Grouping, ...]] = {
    Kind.SERVER: (
        *(folded_id, flavor, project_and_flavor, project_and_base_name),
        *(incomplete_project, host_with_zone, zone_of_hidden_host, claimed_group),
    ),
    Kind.PORT: (folded_id, device, lacks_device),
    Kind.VOLUME: (folded_id,),
    Kind.SNAPSHOT: (folded_id,),
}
