"""Every disk that a boot would make, and what its root is made from."""

from webhook.compute import mappings
from webhook.compute.lookups import Lookups, Reference, is_missing
from webhook.compute.mappings import Device
from webhook.compute.resources import NO_IMAGE
from webhook.compute.values import Unreadable
from webhook.model import Fact, Gap, Json

_GIB = 1024**3


class Disks:
    """The disks of one boot. Each answer may be a gap."""

    def __init__(self, server: Json, image_key: str, flavor: Reference, lookups: Lookups) -> None:
        self._lookups = lookups
        self._flavor = flavor
        self._image_field = f"server.{image_key}"
        self._image_ref: str = server.get(image_key, "")
        self._asked = mappings.requested(server)
        self._boot_image = self._find_boot_image(server)
        self._devices = self._merge(server)

    def has_mapping(self) -> bool | Gap:
        if self._asked:
            return True
        if isinstance(self._devices, Gap):
            return self._devices
        return any(device.origin == "image" for device in self._devices)

    def volume_backed(self) -> bool | Gap:
        if isinstance(self._devices, Gap):
            return self._devices
        return self._root.destination == "volume"

    def root_image(self) -> Fact | Gap:
        if isinstance(self._devices, Gap):
            return self._devices
        return self._image(self._root, "image")

    def describe(self) -> list[Json] | Gap:
        flavor = self._lookups.look(*self._flavor)
        if isinstance(flavor, Gap):
            return self._ask_ahead(flavor)
        if isinstance(self._devices, Gap):
            return self._ask_ahead(self._devices)
        space = {"ephemeral": flavor["ephemeral_gb"], "swap": flavor["swap_mb"]}
        devices = [
            device for device in self._devices if not device.optional or space[device.scratch]
        ]
        for kind, size in space.items():
            if size and not any(device.scratch == kind for device in devices):
                devices.append(
                    Device(
                        "flavor", self._flavor.field, "blank", "local", swap_format=kind == "swap"
                    )
                )
        return [self._disk(device, flavor) for device in devices]

    def _find_boot_image(self, server: Json) -> Fact | Gap:
        """The image whose properties Nova reads, which need not be the one that is booted."""
        if self._image_ref:
            return self._lookups.look("image", self._image_ref, self._image_field)
        device = mappings.boot_source(server, self._asked)
        if device is None:
            return NO_IMAGE
        self._image_field = device.field
        if device.image_id:
            return self._lookups.look("image", device.image_id, device.field)
        volume = self._volume(device, of_snapshot=bool(device.snapshot_id))
        return volume if isinstance(volume, Gap) else volume["image"]

    def _merge(self, server: Json) -> list[Device] | Gap:
        image = self._boot_image
        if isinstance(image, Gap):
            return image
        try:
            from_image, root_name = mappings.carried(image["properties"], self._image_field)
        except Unreadable as error:
            return Gap("invalid", 400, f"Image {image['id']} {error}.", self._image_field)

        merged = mappings.merge(server, self._asked, from_image, root_name)
        devices, root = [], None
        for index, device in enumerate(merged):
            if device.is_root and not device.scratch:
                lost = self._loses_root(device, merged[:index], merged[index + 1 :])
                if isinstance(lost, Gap):
                    return lost
                if lost:
                    device.source, device.destination = self._implied_source(), "local"
            if device.is_root or _survives(device, merged[index + 1 :]):
                devices.append(device)
            if device.is_root and root is None:
                root = device
        if root is None:
            root = Device("request", self._image_field, self._implied_source(), is_root=True)
            devices.insert(0, root)
        self._root = root  # Nova refuses a second one
        return devices

    def _loses_root(self, root: Device, before: list[Device], after: list[Device]) -> bool | Gap:
        """Whether Nova accepts this root mapping, yet the driver ends up without it."""
        # In the database, a later mapping overwrites one of the same name.
        name = root.name.lower()
        if root.no_device or (name and any(device.name.lower() == name for device in after)):
            return True
        if root.source != "blank" or not root.swap_format:
            return False
        # Storing a swap disk deletes every earlier blank mapping of that format.
        if any(device.scratch == "swap" and not device.optional for device in after):
            return True
        flavor = self._lookups.look(*self._flavor)
        if isinstance(flavor, Gap):
            return flavor
        return flavor["swap_mb"] > 0 and not any(device.scratch == "swap" for device in before)

    def _implied_source(self) -> str:
        return "image" if self._image_ref else ""

    def _ask_ahead(self, gap: Gap) -> Gap:
        """Put the questions that would follow, so that a live cloud answers them in one round."""
        for device in self._asked:
            if "boot.disks.image" in self._lookups.wanted:
                self._image(device, "boot.disks.image")
            if "boot.disks.size_gb" in self._lookups.wanted and device.destination == "volume":
                self._volume_size(device)
        return gap

    def _disk(self, device: Device, flavor: Fact) -> Json:
        lookups = self._lookups
        on_volume = device.destination == "volume"
        disk = {
            "role": "root" if device.is_root else device.scratch or "data",
            "source": device.source or "blank",
            "destination": "volume" if on_volume else "local",
            "origin": device.origin,
            "volume_type": device.volume_type,
            "field": device.field,
        }
        if "boot.disks.size_gb" in lookups.wanted:
            size = self._volume_size(device) if on_volume else self._local_size(device, flavor)
            lookups.put(disk, "boot.disks.size_gb", size)
        if "boot.disks.image" in lookups.wanted:
            lookups.put(disk, "boot.disks.image", self._image(device, "boot.disks.image"))
        return disk

    def _volume_size(self, device: Device) -> int | Gap:
        if device.source == "volume":
            found = self._lookups.look("volume", device.volume_id, device.field)
        elif device.source == "snapshot" and not device.size:
            found = self._lookups.look("snapshot", device.snapshot_id, device.field)
        else:
            return device.size or 0
        return found if isinstance(found, Gap) else int(found["size_gb"])

    def _local_size(self, device: Device, flavor: Fact) -> int | Gap:
        size: int
        if device.scratch == "swap":
            size = -(-(device.size or flavor["swap_mb"]) // 1024)
        elif device.scratch:
            size = device.size or flavor["ephemeral_gb"]
        elif not device.is_root:
            size = device.size or 0
        elif not (size := flavor["disk_gb"]):
            image = self._image(device, "")
            if isinstance(image, Gap):
                return image
            size = -(-max(image["size_bytes"], image["virtual_size_bytes"]) // _GIB)
        return size

    def _image(self, device: Device, path: str) -> Fact | Gap:
        """What a disk is made from. `path` is where rules will read it."""
        if device.is_root and device.destination != "volume" and self._image_ref:
            return self._boot_image  # the driver builds a local root from imageRef alone
        if device.source == "image" and device.image_id:
            return self._lookups.look("image", device.image_id, device.field)
        if device.source not in ("volume", "snapshot") or device.no_device:
            return NO_IMAGE
        return self._volume_image(device, path)

    def _volume_image(self, device: Device, path: str) -> Fact | Gap:
        lookups = self._lookups
        volume = self._volume(device, of_snapshot=device.source == "snapshot")
        if not isinstance(volume, Gap):
            image: Fact = volume["image"]
        elif device.source == "snapshot" and is_missing(volume):
            image = NO_IMAGE  # whether Nova can do without it is for Nova to say
        else:
            return volume
        if not image["present"]:
            return self._boot_image if device.origin == "image" and device.is_root else image

        # Cinder copies neither of these from the image, which may be gone by now.
        if image["id"] and {f"{path}.owner", f"{path}.visibility"} & lookups.wanted:
            original = lookups.look("image", image["id"], device.field)
            if isinstance(original, Gap):
                return image if is_missing(original) else original
            return image | {"owner": original["owner"], "visibility": original["visibility"]}
        return image

    def _volume(self, device: Device, *, of_snapshot: bool) -> Fact | Gap:
        volume_id = device.volume_id
        if of_snapshot:
            snapshot = self._lookups.look("snapshot", device.snapshot_id, device.field)
            if isinstance(snapshot, Gap):
                return snapshot
            volume_id = snapshot["volume_id"]
        return self._lookups.look("volume", volume_id, device.field)


def _survives(device: Device, after: list[Device]) -> bool:
    """Whether a mapping that is not the root makes a disk."""
    if device.destination != "local":
        return not device.no_device
    # no_device does not free local space, but a later mapping of the same name overwrites it.
    return not device.name or all(later.name != device.name for later in after)
