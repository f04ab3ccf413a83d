"""The disks of a server that exists. Nova shows only its volumes; its flavor tells the rest."""

from webhook.compute.lookups import Lookups, known
from webhook.compute.mappings import Device
from webhook.model.resources import Kind, Server


def is_volume_backed(server: Server, lookups: Lookups) -> bool:
    is_proved = known(server.get("volume_backed"))
    if is_proved or not server.get("volume_ids"):
        return is_proved
    return bool(lookups.get(Kind.ROOT_VOLUME, server["id"]).get("volume_id"))


def root_device(server: Server, lookups: Lookups) -> Device:
    if volume_id := _root_volume_id(server, lookups):
        return volume_device(volume_id, is_root=True)
    image_id = known(server.get("image_id"))
    return Device("request", "", "image", "local", is_root=True, image_id=image_id)


def data_devices(server: Server, root: Device) -> list[Device]:
    attached = known(server.get("volume_ids"))
    return [volume_device(key) for key in attached if key != root.volume_id]


def volume_device(volume_id: str, field: str = "", *, is_root: bool = False) -> Device:
    return Device("request", field, "volume", "volume", is_root=is_root, volume_id=volume_id)


def _root_volume_id(server: Server, lookups: Lookups) -> str:
    """Empty for a local root."""
    attached, is_proved = known(server.get("volume_ids")), known(server.get("volume_backed"))
    if is_proved and len(attached) == 1:
        return attached[0]
    if not (attached or is_proved or server.get("status") in ("BUILD", "ERROR")):
        return ""
    return known(lookups.get(Kind.ROOT_VOLUME, server["id"]).get("volume_id"))
