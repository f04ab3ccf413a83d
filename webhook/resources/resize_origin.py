"""Where revertResize takes a server: the host, zone and flavor that it had before the resize.

Nova's record of the migration names the host, but gives only the database's row ids of the old and
the new flavor, which no other reply shows. So the old flavor has to be inferred, from the order of
flavors in the database and from the resources that Placement still holds for it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from webhook.model import Caller, Json
from webhook.model.resources import Lookup
from webhook.resources.base.cloud import CloudClient, CloudError, NotInCatalogError
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.ids import item_url
from webhook.resources.base.index import Index
from webhook.resources.base.live import Query, live
from webhook.resources.base.stored import stored
from webhook.resources.flavor import FLAVOR, Flavor, deleted_flavors, read_flavor
from webhook.resources.flavor.live import EVERY_FLAVOR
from webhook.resources.host import StoredHosts, zone_of
from webhook.resources.server import ATTACHED_VOLUMES, ON_HOST, SERVER, Server
from webhook.resources.server.entries import ServerEntry
from webhook.resources.server.flavor_copies import full_flavor_of
from webhook.resources.server.live import SERVER_API, server_as_shown


class ResizeOrigin(TypedDict, total=False):
    """Where revertResize takes a server.

    Nova does not name the old flavor, so it is inferred. `flavor` is there if exactly one existing
    flavor fits. `possible_flavors` is there unless that one is certain, and lists all that fit.

    A deleted flavor leaves no trace, so in most clouds one cannot be ruled out. It is listed last,
    with the id "" and at most `vcpus`, `ram_mb` and `resources`, which Placement tells.
    """

    host: str
    availability_zone: str
    flavor: Flavor
    possible_flavors: list[Flavor]


# By the server's id.
RESIZE_ORIGIN = Lookup[ResizeOrigin]("resize-origin", "server's last resize", "servers")

RESIZED = "VERIFY_RESIZE"  # the only status in which Nova reverts

# In a live cloud


class OldFlavors(NamedTuple):
    """The flavors that a server may have had before its resize."""

    fitting: list[Json]  # as Nova shows a flavor, or a server's copy of one
    # Unless a deleted flavor is ruled out: what Placement holds for the old flavor, if anything.
    deleted: Mapping[str, int] | None = None


class BeforeResize(NamedTuple):
    """Each part is None if it cannot be told."""

    host: str | None = None
    zone: str | None = None
    flavors: OldFlavors | None = None


@live(RESIZE_ORIGIN, SERVER_API, "The last resize of server {}")
async def _fetch(query: Query[Server]) -> ResizeOrigin | None:
    shown = await query.show_in_any_project()
    if shown is None:
        return None
    if shown["status"] == RESIZED:
        origin = await find_origin(query.services, shown)
    else:
        now = server_as_shown(query, shown)
        host = now["host"] if ON_HOST in shown else None
        origin = BeforeResize(host, now.get("availability_zone"), _own_copy(shown))
    fact = ResizeOrigin()
    if origin.host is not None:
        fact["host"] = origin.host
    if origin.zone is not None:
        fact["availability_zone"] = origin.zone
    if old := origin.flavors:
        fitting = [query.read(shown | {"flavor": each})["flavor"] for each in old.fitting]
        if len(fitting) == 1:
            fact["flavor"] = fitting[0]
        if old.deleted is not None:
            fact["possible_flavors"] = fitting + deleted_flavors(old.deleted)
    return fact


async def find_origin(services: CloudClient, server: Json) -> BeforeResize:
    """For a server whose resize or migration waits to be confirmed."""
    filters = {"instance_uuid": server["id"], "status": "finished"}
    migrations = await services.listing("compute", "os-migrations", "migrations", filters)
    if len(migrations) != 1:  # it was confirmed meanwhile, or an earlier one was left hanging
        return BeforeResize()
    (migration,) = migrations
    host = migration.get("source_compute") or None  # Nova's policy can hide it
    if migration.get("instance_uuid") != server["id"] or not isinstance(host, str | None):
        raise services.apis["compute"].nonsense(f"the migration of {server['id']}")
    zone = await zone_of(services, host) if host else None
    flavors = await services.try_hidden("old-flavor", _old_flavors(services, server, migration))
    return BeforeResize(host, zone, flavors)


def possible_positions(count: int, old_id: int, new_id: int, new_position: int | None) -> range:
    """Where the old flavor can be, among `count` flavors in order of row id.

    Row ids start at 1 and have gaps. So a flavor is no further from the start of the list, or
    from another flavor, than their ids are apart.
    """
    if new_position is None:
        return range(min(count, old_id))
    furthest = new_position + old_id - new_id
    if old_id < new_id:
        return range(max(0, furthest), min(new_position, old_id))
    return range(new_position + 1, min(count, furthest + 1))


def could_hold(flavor: Flavor, held: Mapping[str, int], *, has_volumes: bool) -> bool:
    """Whether a server of this flavor could have this allocation in Placement."""
    if "resources" not in flavor:
        return True
    asked, held = Counter(flavor["resources"]), Counter(held)
    # Pinning turns VCPU into PCPU, and can add one for the emulator's threads.
    more_cpus = held["VCPU"] + held["PCPU"] - asked.pop("VCPU", 0) - asked.pop("PCPU", 0)
    # A root volume takes none of the host's disk.
    less_disk = asked.pop("DISK_GB", 0) - held["DISK_GB"]
    # Ports and devices add classes of their own, so only those that the flavor names must match.
    return (
        more_cpus in (0, 1 if held["PCPU"] else 0)
        and less_disk in (0, flavor["disk_gb"] if has_volumes else 0)
        and all(held[name] == amount for name, amount in asked.items())
    )


def _own_copy(server: Json) -> OldFlavors | None:
    return OldFlavors([server["flavor"]]) if server.get("flavor") else None


async def _old_flavors(services: CloudClient, server: Json, migration: Json) -> OldFlavors | None:
    nova = services.apis["compute"]
    old_id, new_id = migration.get("old_instance_type_id"), migration.get("new_instance_type_id")
    if type(old_id) is not int or type(new_id) is not int:
        raise nova.nonsense(f"the migration of {server['id']} names no flavors")
    if old_id == new_id:
        return _own_copy(server)
    await services.require_admin("list private flavors")
    in_order = {**EVERY_FLAVOR, "sort_key": "id", "sort_dir": "asc"}
    listed = await services.listing("compute", "flavors/detail", "flavors", in_order)
    with nova.reading("a flavor"):
        nova.require(listed, ["vcpus", "ram", "disk"])
        flavors = [read_flavor(each) for each in listed]
    new_position = await _new_position(services, server, flavors)
    positions: Sequence[int] = possible_positions(len(flavors), old_id, new_id, new_position)
    if old_id < new_id and new_position == new_id - 1:  # no row id up to the new one is missing
        return OldFlavors([listed[old_id - 1]])
    if held := await _allocation(services, migration):
        has_volumes = bool(server.get(ATTACHED_VOLUMES, True))
        positions = [n for n in positions if could_hold(flavors[n], held, has_volumes=has_volumes)]
    return OldFlavors([listed[n] for n in positions], dict(held))


async def _new_position(services: CloudClient, server: Json, flavors: list[Flavor]) -> int | None:
    """Where the server's present flavor is in the list. None if it has been deleted."""
    copy = server.get("flavor") or {}
    for position, flavor in enumerate(flavors):
        if flavor["name"] == copy.get("original_name") or flavor["id"] == copy.get("id"):
            # A later flavor may have taken the name. Nova's filter compares row ids.
            filters = {"all_tenants": "1", "uuid": server["id"], "flavor": flavor["id"]}
            found = await services.listing("compute", "servers", "servers", filters)
            return position if any(each.get("id") == server["id"] for each in found) else None
    return None


async def _allocation(services: CloudClient, migration: Json) -> Counter[str]:
    """What the source host holds for the old flavor, by class. Empty if there is no record."""
    held: Counter[str] = Counter()
    if not isinstance(consumer := migration.get("uuid"), str):  # before microversion 2.59
        return held
    try:
        url = item_url(await services.login.url("placement") / "allocations", consumer)
    except NotInCatalogError:
        return held
    placement = services.apis["placement"]
    providers = await services.login.ask(lambda headers: placement.get(url, headers, "allocations"))
    if providers is None:
        raise CloudError("Placement answered 404", f"GET {url}")
    for provider in providers.values():
        amounts = provider.get("resources") if isinstance(provider, dict) else None
        if not isinstance(amounts, dict) or any(type(n) is not int for n in amounts.values()):
            raise placement.nonsense(f"GET {url}: no amounts of resources")
        held.update(amounts)
    return held


@exporter(order=21)
async def _export(export: Export) -> None:
    for server in export.data["servers"]:
        if server.get("status") == RESIZED:
            server["resized_from"] = await _resized_from(export, server)


async def _resized_from(export: Export, server: Json) -> dict[str, Json]:
    try:
        host, zone, old = await find_origin(export.services, server)
    except CloudError as error:
        export.notes.append(f"The last resize of server {server['id']} is unknown: {error}.")
        return {}
    origin: dict[str, Json] = {"host": host, "availability_zone": zone}
    if old is None:
        export.notes.append(f"The old flavor of server {server['id']} is unknown.")
    elif old.deleted is not None:
        origin["possible_flavors"] = [each["id"] for each in old.fitting]
        origin["allocation"] = old.deleted
    else:
        (flavor,) = old.fitting
        # A migration keeps the server's own copy, whose flavor may be gone.
        origin["flavor"] = flavor if flavor is server.get("flavor") else {"id": flavor["id"]}
    return {key: value for key, value in origin.items() if value is not None}


# In an inventory


@stored(RESIZE_ORIGIN)
def _stored(index: Index, server_id: str, _: Caller) -> ResizeOrigin | None:
    server = index.find(SERVER, server_id)
    return _origin_of(index, server) if server else None


def _origin_of(index: Index, server: ServerEntry) -> ResizeOrigin:
    is_resized = server.fact.get("status", RESIZED) == RESIZED
    before = server.details.resized_from or (None if is_resized else server)
    origin: ResizeOrigin = {}
    if before is None:
        return {"possible_flavors": _possible_flavors(index, server)}
    if "host" in before.fact:
        origin["host"] = before.fact["host"]
    zone = before.fact.get("availability_zone")
    if zone is not None and (zone or before is server):
        origin["availability_zone"] = zone
    elif host := index.derived(StoredHosts).named(origin.get("host", "")):
        origin["availability_zone"] = host["availability_zone"]
    if flavor := full_flavor_of(index, before):
        origin["flavor"] = flavor
    elif is_resized:
        origin["possible_flavors"] = possible = _possible_flavors(index, before)
        if len(before.details.possible_flavor_ids or ()) == 1:
            origin["flavor"] = possible[0]
    return origin


def _possible_flavors(index: Index, before: ServerEntry) -> list[Flavor]:
    """Any listed flavor is possible, unless the inventory names those that are."""
    listed = index.of(FLAVOR)
    ids = (
        sorted(listed)
        if before.details.possible_flavor_ids is None
        else before.details.possible_flavor_ids
    )
    named: list[Flavor] = [listed[key].fact if key in listed else {"id": key} for key in ids]
    return named + deleted_flavors(before.details.allocation or {})
