"""Which volume, if any, a server of an inventory boots from. Nova's API does not say."""

from collections.abc import Mapping

from webhook.bodies.values import ParseError
from webhook.facts.inventory.entries import Entry
from webhook.model.resources import Image, Server, Volume
from webhook.variables import mappings

LOCAL = ""


def root_volume_id(
    server: Entry[Server], volumes: Mapping[str, Entry[Volume]], image: Entry[Image] | None
) -> str | None:
    """The id of the root volume, LOCAL if the root is no volume, or None if it cannot be told."""
    if server.states_local_root:
        return LOCAL
    is_proved = server.fact.get("volume_backed", False)
    needs_volume = is_proved or _is_volume_snapshot(image)
    if not server.lists_volumes:
        # Written by hand, a server with no list has no volumes. A listing just does not show them.
        return None if needs_volume or "volume_backed" in server.unknown else LOCAL
    attached = server.fact["volume_ids"]
    if is_proved and len(attached) == 1:
        return attached[0]
    if server.fact["status"] == "BUILD" and not attached:
        return None  # its root volume may not have been created yet

    undecided = []  # volumes that device names do not rule out
    for volume_id in attached:
        volume = volumes.get(volume_id)
        device = (volume.devices or {}).get(server.fact["id"]) if volume else None
        if device and server.root_device:
            if device == server.root_device:
                return volume_id
        else:
            undecided.append(volume_id)
    bootable = [
        key for key in undecided if key not in volumes or volumes[key].bootable is not False
    ]
    if needs_volume and len(candidates := bootable or undecided) == 1:
        return candidates[0]
    return None if is_proved or bootable or (needs_volume and undecided) else LOCAL


def _is_volume_snapshot(image: Entry[Image] | None) -> bool:
    """Whether the image holds no data, only a mapping that puts the root on a volume."""
    if image is None or image.fact.get("size_bytes") != 0:
        return False
    try:
        devices, _ = mappings.carried(image.fact.get("properties", {}), "")
    except ParseError:
        return False
    return any(device.is_root and device.destination == "volume" for device in devices)
