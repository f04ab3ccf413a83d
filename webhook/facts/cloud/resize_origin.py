"""Where revertResize takes a server: the host, zone and flavor that it had before the resize.

Nova's record of the migration names the host, but gives only the database's row ids of the old and
the new flavor, which no other reply shows. So the old flavor has to be inferred, from the order of
flavors in the database and from the resources that Placement still holds for it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from webhook import resources
from webhook.facts.cloud import hosts
from webhook.facts.cloud.api import CloudError
from webhook.facts.cloud.endpoints import item_url
from webhook.facts.cloud.login import NotInCatalogError
from webhook.facts.cloud.query import EVERY_FLAVOR, Fetched, Query
from webhook.facts.cloud.servers import read_server
from webhook.facts.cloud.services import Services
from webhook.model import Json
from webhook.model.resources import Flavor, ResizeOrigin, Server
from webhook.resources.servers import ATTACHED_VOLUMES, HOST

RESIZED = "VERIFY_RESIZE"  # the only status in which Nova reverts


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


async def resize_origin(query: Query[Server]) -> Fetched:
    shown = await query.show_in_any_project()
    if shown is None:
        return None
    if shown["status"] == RESIZED:
        origin = await find_origin(query.services, shown)
    else:
        now = read_server(query, shown)
        host = now["host"] if HOST in shown else None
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
            fact["possible_flavors"] = fitting + resources.deleted_flavors(old.deleted)
    return fact


async def find_origin(services: Services, server: Json) -> BeforeResize:
    """For a server whose resize or migration waits to be confirmed."""
    filters = {"instance_uuid": server["id"], "status": "finished"}
    migrations = await services.listing("compute", "os-migrations", "migrations", filters)
    if len(migrations) != 1:  # it was confirmed meanwhile, or an earlier one was left hanging
        return BeforeResize()
    (migration,) = migrations
    host = migration.get("source_compute") or None  # Nova's policy can hide it
    if migration.get("instance_uuid") != server["id"] or not isinstance(host, str | None):
        raise services.apis["compute"].nonsense(f"the migration of {server['id']}")
    zone = await hosts.zone_of(services, host) if host else None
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


async def _old_flavors(services: Services, server: Json, migration: Json) -> OldFlavors | None:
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
        flavors = [resources.flavor(each) for each in listed]
    new_position = await _new_position(services, server, flavors)
    positions: Sequence[int] = possible_positions(len(flavors), old_id, new_id, new_position)
    if old_id < new_id and new_position == new_id - 1:  # no row id up to the new one is missing
        return OldFlavors([listed[old_id - 1]])
    if held := await _allocation(services, migration):
        has_volumes = bool(server.get(ATTACHED_VOLUMES, True))
        positions = [n for n in positions if could_hold(flavors[n], held, has_volumes=has_volumes)]
    return OldFlavors([listed[n] for n in positions], dict(held))


async def _new_position(services: Services, server: Json, flavors: list[Flavor]) -> int | None:
    """Where the server's present flavor is in the list. None if it has been deleted."""
    copy = server.get("flavor") or {}
    for position, flavor in enumerate(flavors):
        if flavor["name"] == copy.get("original_name") or flavor["id"] == copy.get("id"):
            # A later flavor may have taken the name. Nova's filter compares row ids.
            filters = {"all_tenants": "1", "uuid": server["id"], "flavor": flavor["id"]}
            found = await services.listing("compute", "servers", "servers", filters)
            return position if any(each.get("id") == server["id"] for each in found) else None
    return None


async def _allocation(services: Services, migration: Json) -> Counter[str]:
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
