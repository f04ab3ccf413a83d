"""From a request to the variables that rules see."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import os_resource_classes

from webhook.compute import flavors
from webhook.compute.changes import change_of
from webhook.compute.disks import Disks
from webhook.compute.lookups import Lookups, Reference, is_missing
from webhook.compute.resources import NO_IMAGE
from webhook.compute.routes import route
from webhook.model import Caller, Fact, Facts, Gap, Json, Request, Source
from webhook.model.variables import SERVER

Values: TypeAlias = dict[str, Json]

_STANDARD_RESOURCE_CLASSES = sorted(os_resource_classes.STANDARDS)
_UNSHELVE_ZONE_SINCE = 77  # before this microversion, Nova takes the key and ignores it
_DISK_PATHS = frozenset({"boot.has_mapping", "boot.volume_backed", "boot.disks", "image"})


def gather(request: Request, caller: Caller | Gap, needs: frozenset[str], source: Source) -> Facts:
    """The variables of a request. `needs` holds the dotted paths that rules read.

    What they do not read may be left out, and causes no lookup.
    """
    lookups = Lookups(caller, needs, source)
    described: Values = {
        "service": request.service,
        "method": request.method,
        "path": request.path,
        "action": request.action,
        "microversion": request.microversion,
        "body": request.body,
    }
    values: Values = {"operation": request.operation, "request": described}
    if isinstance(caller, Gap):
        lookups.gaps["caller"] = caller
    elif "caller" in lookups.wanted:
        values["caller"] = {
            "user_id": caller.user_id,
            "project_id": caller.project_id,
            "project_name": caller.project_name,
            "domain_id": caller.domain_id,
            "system_scope": caller.system_scope,
            "roles": list(caller.roles),
        }
    if "standard_resource_classes" in lookups.wanted:
        values["standard_resource_classes"] = _STANDARD_RESOURCE_CLASSES

    if request.fault is None:
        if "request.project_id" in lookups.wanted:
            lookups.put(described, "request.project_id", _project(request, lookups))
        if "request.availability_zone" in lookups.wanted:
            lookups.put(described, "request.availability_zone", _zone(request, lookups))
        for step in _STEPS.get(request.operation, ()):
            step(request, values, lookups)
    return Facts(caller, values, lookups.gaps, lookups.answers)


def _is_on_server(request: Request) -> bool:
    return request.path.startswith("/servers/")


def _of_server(request: Request, field: str, lookups: Lookups) -> Json:
    server = lookups.look("server", request.target)
    return server if isinstance(server, Gap) else server[field]


def _project(request: Request, lookups: Lookups) -> Json:
    if _is_on_server(request):
        return _of_server(request, "project_id", lookups)
    return lookups.caller if isinstance(lookups.caller, Gap) else lookups.caller.project_id


def _zone(request: Request, lookups: Lookups) -> Json:
    if request.operation == "boot":
        zone = request.body["server"].get("availability_zone", "")
        return zone if request.service == "mogan" else zone.partition(":")[0]  # zone:host:node
    if request.operation == "unshelve" and request.microversion >= _UNSHELVE_ZONE_SINCE:
        asked = request.body["unshelve"]
        if isinstance(asked, dict) and "availability_zone" in asked:
            zone = asked["availability_zone"]
            return zone if isinstance(zone, str) else ""  # null frees it to go anywhere
    return _of_server(request, "availability_zone", lookups) if _is_on_server(request) else ""


def _boot(request: Request, values: Values, lookups: Lookups) -> None:
    server, wanted = request.body["server"], lookups.wanted
    if request.service == "mogan":
        flavor = Reference("mogan-flavor", server["flavor_uuid"], "server.flavor_uuid")
    else:
        flavor_id = flavors.id_in_reference(server["flavorRef"])
        flavor = Reference("flavor", flavor_id, "server.flavorRef")
    if "flavor" in wanted:
        flavors.put_existing(values, flavor.kind, lookups.look(*flavor), lookups)

    boot = values["boot"] = {
        "name": server.get("name", "").strip(),
        "count": max(int(server.get("min_count", 1)), int(server.get("max_count", 1))),
        "metadata": server.get("metadata", {}),
    }
    if "boot.networks" in wanted:
        boot["networks"] = _networks(server.get("networks"), request.service)
    if wanted.isdisjoint(_DISK_PATHS):
        return

    disks = _disks(request, flavor, lookups)
    if "boot.has_mapping" in wanted:
        lookups.put(boot, "boot.has_mapping", disks.has_mapping())
    if "boot.volume_backed" in wanted:
        lookups.put(boot, "boot.volume_backed", disks.volume_backed())
    if "boot.disks" in wanted:
        lookups.put(boot, "boot.disks", disks.describe())
    if "image" in wanted:
        lookups.put(values, "image", disks.root_image())


def _disks(request: Request, flavor: Reference, lookups: Lookups) -> Disks:
    server = request.body["server"]
    if request.service == "mogan":
        return Disks({"image_uuid": server.get("image_uuid", "")}, "image_uuid", flavor, lookups)
    entries = server.get("block_device_mapping_v2", ())
    if request.microversion == 1 and entries and route(request.call).legacy:
        # /v2 drops this key, which is newer than it.
        entries = [entry | {"volume_type": ""} for entry in entries]
        server = server | {"block_device_mapping_v2": entries}
    return Disks(server, "imageRef", flavor, lookups)


def _networks(asked: Json, service: str) -> list[dict[str, str]]:
    network, port = ("net_id", "port_id") if service == "mogan" else ("uuid", "port")
    return [
        {
            "uuid": entry.get(network) or "",
            "port": entry.get(port) or "",
            "fixed_ip": str(entry.get("fixed_ip") or ""),
        }
        for entry in (asked if isinstance(asked, list) else ())
    ]


def _server(request: Request, values: Values, lookups: Lookups) -> None:
    if "server" not in lookups.wanted:
        return
    found = lookups.look("server", request.target)
    if isinstance(found, Gap):
        lookups.gaps["server"] = found
        return
    server = values["server"] = {key: found[key] for key in SERVER.fields if key in found}
    flavor = server.pop("flavor", None)
    if "server.flavor" in lookups.wanted:
        flavors.put_copy(server, "server.flavor", _own_flavor(request, flavor, lookups), lookups)


def _own_flavor(request: Request, shown: Fact | None, lookups: Lookups) -> Fact | Gap:
    if shown and "vcpus" in shown:
        return shown
    if shown and not is_missing(flavor := lookups.look("flavor", shown["id"])):
        return flavor
    return Gap("unavailable", 503, f"The flavor of server {request.target} is not known.")


def _resize(request: Request, values: Values, lookups: Lookups) -> None:
    if "flavor" in lookups.wanted:
        flavor_id = str(request.body["resize"]["flavorRef"])  # unlike a boot's, never a URL
        flavor = lookups.look("flavor", flavor_id, "resize.flavorRef")
        flavors.put_existing(values, "flavor", flavor, lookups)


def _rebuild(request: Request, values: Values, lookups: Lookups) -> None:
    if "image" in lookups.wanted:
        image = lookups.look("image", request.body["rebuild"]["imageRef"], "rebuild.imageRef")
        lookups.put(values, "image", image)


def _rescue(request: Request, values: Values, lookups: Lookups) -> None:
    if "image" not in lookups.wanted:
        return
    if image_id := (request.body["rescue"] or {}).get("rescue_image_ref"):
        image = lookups.look("image", image_id, "rescue.rescue_image_ref")
    elif isinstance(own := _of_server(request, "image_id", lookups), Gap):
        image = own
    elif not own or is_missing(image := lookups.look("image", own)):
        image = NO_IMAGE
    lookups.put(values, "image", image)


def _metadata(request: Request, values: Values, lookups: Lookups) -> None:
    if "change" not in lookups.wanted:
        return
    change, replaces = change_of(request)
    values["change"] = change
    if replaces:
        del change["removed"]
        if "change.removed" in lookups.wanted:
            old = _of_server(request, "metadata", lookups)
            gone = old if isinstance(old, Gap) else [key for key in old if key not in change["set"]]
            lookups.put(change, "change.removed", gone)


def _flavor_create(request: Request, values: Values, lookups: Lookups) -> None:
    values["flavor"] = flavors.created(request, lookups)


def _flavor_update(request: Request, values: Values, lookups: Lookups) -> None:
    change, _ = change_of(request)
    values["change"] = change
    if "flavor" not in lookups.wanted and "old_flavor" not in lookups.wanted:
        return
    kind = flavors.kind_of(request)
    flavor = lookups.look(kind, request.target)
    flavors.put_copy(values, "old_flavor", flavor, lookups)
    if not isinstance(flavor, Gap):
        flavor = flavors.updated(request, flavor, change, lookups)
    flavors.put_existing(values, kind, flavor, lookups)


def _flavor_delete(request: Request, values: Values, lookups: Lookups) -> None:
    if "flavor" in lookups.wanted:
        kind = flavors.kind_of(request)
        flavors.put_existing(values, kind, lookups.look(kind, request.target), lookups)


_STEPS: Mapping[str, tuple[Callable[[Request, Values, Lookups], None], ...]] = {
    "boot": (_boot,),
    "resize": (_server, _resize),
    "rebuild": (_server, _rebuild, _metadata),
    "rescue": (_server, _rescue),
    "unshelve": (_server,),
    "server-metadata": (_server, _metadata),
    "flavor-create": (_flavor_create,),
    "flavor-update": (_flavor_update,),
    "flavor-delete": (_flavor_delete,),
}
