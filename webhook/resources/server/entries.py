"""A server in an inventory: what is known of it beside its fact, and what it is searched by."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from webhook.model import Gap
from webhook.resources.base.entries import Entry
from webhook.resources.base.index import Index, folded_id, not_given
from webhook.resources.flavor import Flavor, Size
from webhook.resources.server import GONE, SERVER, Server, base_names

UNKNOWN_PROJECT = "\0"  # which no id can be


class FlavorCopy(NamedTuple):
    """A server's copy of its flavor. One that is written by hand may leave fields out."""

    fact: Flavor
    stated_sizes: tuple[Size, ...]
    states_specs: bool
    digest: str  # equal for equal copies


class ServerDetails(NamedTuple):
    flavor_copy: FlavorCopy | None
    lists_volumes: bool  # its list of attached volumes is there, even if empty
    root_device: str
    states_local_root: bool  # it has `volume_backed: false`
    # What its own description says of its ports. None is for what it does not tell.
    network_names: tuple[str, ...] | None
    group_names: tuple[str, ...] | None
    resized_from: "Entry[Server, ServerDetails] | None"  # as it was before a pending resize
    is_novas: bool = True  # another service's server is left out of a project's totals and names
    # Of a `resized_from` whose flavor is not certain:
    possible_flavor_ids: tuple[str, ...] | None = None
    allocation: Mapping[str, int] | None = None  # what Placement holds for the old flavor


ServerEntry: TypeAlias = Entry[Server, ServerDetails]


def flavor_key(server: ServerEntry) -> Iterator[str]:
    """Servers with the same key say the same of their flavor."""
    shown, copy = server.fact.get("flavor"), server.details.flavor_copy
    yield f"{copy and copy.digest} {'flavor' in server.unknown} {shown and shown['id']}"


def project_and_flavor(server: ServerEntry) -> Iterator[str]:
    if _is_listed(server):
        yield f"{server.fact.get('project_id')}/{next(flavor_key(server))}"


def project_and_user(server: ServerEntry) -> Iterator[str]:
    """The key ends at the slash if the user is not known."""
    if _is_listed(server):
        yield f"{server.fact.get('project_id')}/{server.fact.get('user_id', '')}"


def project_and_base_name(server: ServerEntry) -> Iterator[str]:
    if _is_listed(server) and "name" in server.fact:
        for base in base_names(server.fact["name"]):
            yield f"{server.fact.get('project_id')}/{base}"


def incomplete_project(server: ServerEntry) -> Iterator[str]:
    """The projects whose servers cannot be counted or searched because of this one."""
    if _is_listed(server) and "project_id" not in server.fact:
        yield UNKNOWN_PROJECT
    if "name" not in server.fact:  # as when a cell is down
        yield server.owner


def host_with_zone(server: ServerEntry) -> Iterator[str]:
    if (host := server.fact.get("host")) and server.fact.get("availability_zone"):
        yield host


def zone_of_hidden_host(server: ServerEntry) -> Iterator[str]:
    """Only admins are shown a server's host, but its zone proves that there is one."""
    fact = server.fact
    is_placed = _is_listed(server) and fact.get("status") != "SHELVED_OFFLOADED"
    if is_placed and "host" not in fact and (zone := fact.get("availability_zone")):
        yield zone


def claimed_group(server: ServerEntry) -> Iterable[str]:
    return server.fact.get("server_group_ids", ())


def with_volume(server: ServerEntry) -> Iterable[str]:
    return server.fact.get("volume_ids", ())


def project_and_status(server: ServerEntry) -> Iterator[str]:
    if server.fact.get("volume_ids"):
        yield f"{server.fact.get('project_id')}/{server.fact.get('status')}"


def _is_listed(server: ServerEntry) -> bool:
    """Whether Nova would list it."""
    return server.details.is_novas and server.fact.get("status") not in GONE


SEARCHED_BY = (
    *(folded_id, flavor_key, project_and_flavor, project_and_user, project_and_base_name),
    *(incomplete_project, host_with_zone, zone_of_hidden_host, claimed_group),
    *(with_volume, project_and_status),
)


def why_incomplete(index: Index, project_id: str) -> Gap | None:
    """Why a project's servers cannot be counted or searched, if they cannot."""
    servers = index.of(SERVER)
    if servers.ids(incomplete_project, UNKNOWN_PROJECT):
        return not_given("every server's project")
    if servers.ids(incomplete_project, project_id):
        return not_given(f"the details of every server of project {project_id}")
    return None
