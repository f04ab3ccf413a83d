"""Examples of a boot."""

from webhook.model import Json
from webhook.resources.host import HOST
from webhook.resources.port import PORT
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import VOLUME
from webhook.services.registry import SERVICES
from webhook.tools.diff.examples.draft import Draft
from webhook.tools.diff.examples.user_data import user_data
from webhook.tools.diff.examples.wanted import present, texts


def boot(draft: Draft) -> None:
    world, asked, after = draft.world, draft.want("boot"), draft.want("new_server")
    flavor, count = world.flavor(draft.want("flavor")), asked.get("count", 1)
    draft.added.append((count, flavor))
    name = asked.get("name", "example")
    world.take_name(draft.project_id, name + "-1" * (count > 1), after, name)
    optional = {
        "metadata": present(asked.get("metadata")),
        "max_count": count > 1 and count,
        "tags": texts(after.get("tags")),
        "hostname": after.get("hostname"),
        "key_name": after.get("key_name"),
        **user_data(draft.want("user_data")),
        **_place(draft),
    }
    server = {"name": name} | {key: value for key, value in optional.items() if value}
    if dialect := SERVICES[draft.operation.service].dialect:
        image = world.image(draft.want("image"))
        draft.body = dialect.boot(server, flavor["id"], image["id"])
        return
    server |= {"flavorRef": flavor["id"], **_disks(draft), "networks": _networks(draft) or "none"}
    draft.body = {"server": server}
    hints: Json = {k: texts(v) for k, v in present(asked.get("scheduler_hints"), [None]).items()}
    for group in world.server_groups(after.get("server_groups"), "", count):
        hints["group"] = group
    if hints:
        draft.body["os:scheduler_hints"] = hints


def _place(draft: Draft) -> Json:
    request, after, place = map(draft.want, ("request", "new_server", "place"))
    named = after.get("availability_zone") or request.get("availability_zone")
    zone = place.get("availability_zone", "") if named is None else named
    draft.world.only_host(
        place.get("host", "host-1"), place.get("availability_zone") or zone or "zone-1"
    )
    host = after.get("host") or request.get("host") or ("host-1" if request.get("forced") else "")
    if host:
        draft.world.add(HOST, host, {"availability_zone": zone or "zone-1"})
    if request.get("forced"):
        return {"availability_zone": f"{zone}:{host}"}
    return {"availability_zone": zone, "host": host}


def _networks(draft: Draft) -> list[Json]:
    after = draft.want("new_server")
    if "security_groups" in after:
        return [{"port": port["id"]} for port in draft.world.ports(after)]
    nics = [{"uuid": draft.world.network(each)["id"]} for each in after.get("networks", ())]
    for wanted in draft.want("boot").get("networks", ()):
        nic = {key: value for key, value in present(wanted).items() if value}
        if "port" in nic:
            port = draft.world.ports({"networks": [{}]})[0]
            draft.world.add(PORT, nic["port"], port | {"id": nic["port"]})
        else:
            nic["uuid"] = draft.world.network({"id": nic.get("uuid")})["id"]
        nics.append(nic)
    return nics


def _disks(draft: Draft) -> Json:
    asked = draft.want("boot")
    root, *others = (disk or {} for disk in asked.get("disks") or [{}])
    root = root | {"image": root.get("image", {}) | draft.want("image")}
    data = [_mapping(draft, disk) for disk in others if disk.get("role") == "data"]
    own, shown = root["image"].get("properties"), draft.want("new_server").get("image", {})
    if "properties" in shown:
        root["image"] |= {"properties": shown["properties"]}
    # Only a volume that exists can lack an image, or have other properties than its image.
    is_copy = own is not None and present(own) != present(root["image"]["properties"])
    is_old_volume = is_copy or root["image"].get("present") is False
    if asked.get("volume_backed", root.get("destination") == "volume" or is_old_volume):
        first = _mapping(draft, {"source": "volume" if is_old_volume else "image"} | root)
        if is_copy and first["source_type"] == "volume":
            volume: Json = draft.world.facts[VOLUME, first["uuid"]]
            volume["image"] = volume["image"] | {"properties": present(own)}
        return {"block_device_mapping_v2": [first | {"boot_index": 0}, *data]}
    image_id = draft.world.image(root["image"])["id"]
    if not (data or asked.get("has_mapping")):
        return {"imageRef": image_id}
    first = {"boot_index": 0, "source_type": "image", "destination_type": "local", "uuid": image_id}
    return {"imageRef": image_id, "block_device_mapping_v2": [first, *data]}


def _mapping(draft: Draft, disk: Json) -> Json:
    world, source, size = draft.world, disk.get("source", "blank"), disk.get("size_gb", 10)
    mapping = {"source_type": source, "destination_type": "volume"}
    if disk.get("delete_on_termination"):
        mapping["delete_on_termination"] = True
    if source == "volume":
        return mapping | {"uuid": world.volume(disk, disk.get("image"))}
    if source == "snapshot":
        snapshot = {
            "id": world.new_id(),
            "size_gb": size,
            "volume_id": world.volume(disk, disk.get("image")),
        }
        world.add(SNAPSHOT, snapshot["id"], snapshot)
        return mapping | {"uuid": snapshot["id"]}
    if source == "image":
        mapping["uuid"] = world.image(disk.get("image", {}))["id"]
    kind = world.volume_type(disk)
    return mapping | {"volume_size": size} | ({"volume_type": kind} if kind else {})
