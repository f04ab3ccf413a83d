"""Every disk that a boot would make, worked out in the order that Nova does it."""

from dataclasses import replace

from webhook.bodies.values import ParseError
from webhook.model import Gap, Json
from webhook.model.masks import is_masked
from webhook.resources import mappings
from webhook.resources.flavor import FLAVOR, Flavor
from webhook.resources.image import IMAGE, NO_IMAGE, Image
from webhook.resources.mappings import Device, DiskSource, mapping_places
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import VOLUME
from webhook.variables.disk import DiskView, source_volume, with_flavor_disks
from webhook.variables.lookups import GapError, Lookups, known, masked

# For the declarations of the variables that depend on which disks there are.
DISK_LOOKUPS = (FLAVOR, IMAGE, VOLUME, SNAPSHOT)
DISK_PLACES = mapping_places(
    "source_type", "destination_type", "boot_index", "device_name", "virtual_name",
    "guest_format", "no_device",
)  # fmt: skip
DISK_IDS = (
    "server.flavorRef",
    "server.imageRef",
    *mapping_places("uuid", "image_id", "volume_id", "snapshot_id"),
)
# The order in which Nova makes a server's new volumes.
_ORDER_MADE = (None, "volume", "snapshot", "image", "blank")


class BootDisks:
    """The disks of one boot. Nothing is looked up until a method is called."""

    def __init__(
        self, server: Json, flavor_id: str, flavor_field: str, image_field: str, lookups: Lookups
    ) -> None:
        self._server, self._lookups = server, lookups
        self._flavor_id, self._flavor_field = flavor_id, flavor_field
        self._image_ref: str = server.get("imageRef", "")
        self._image_field = image_field
        self._flavor: Flavor | None = None
        self._devices: list[Device] = []

    def flavor(self) -> Flavor:
        if self._flavor is None:
            self._flavor = self._lookups.get(FLAVOR, self._flavor_id, self._flavor_field)
        return self._flavor

    def has_mapping(self) -> bool:
        server = self._server
        if server.get("block_device_mapping_v2") or server.get("block_device_mapping"):
            return True
        return any(device.origin == "image" for device in self.mapped())

    def root(self) -> DiskView:
        return self._view(next(device for device in self.mapped() if device.is_root))

    def all(self) -> list[DiskView]:
        try:
            try:
                mapped = self.mapped()
            finally:  # asked either way, so that both lookups share a round trip
                flavor = self.flavor()
        except GapError as error:
            likely = [self._view(device) for device in mappings.requested(self._server)]
            raise GapError(error.gap, likely) from None
        devices = with_flavor_disks(mapped, flavor, self._flavor_field)
        return [self._view(device) for device in devices]

    def _view(self, device: Device) -> DiskView:
        return DiskView(device, self.flavor, self._lookups)

    def mapped(self) -> list[Device]:
        """The disks that the request and its image bring. One of them is the root."""
        if not self._devices:
            self._devices = self._merge()
        return self._devices

    def _merge(self) -> list[Device]:
        asked = mappings.requested(self._server)
        for device in asked:
            if is_masked(device.name):  # equal names decide which mappings Nova keeps
                raise masked(f"{device.field}.device_name", device.field)
        image, field = self._boot_image(asked)
        properties = known(image.get("caller_properties", image.get("properties")))
        try:
            from_image, root_name = mappings.carried(properties, field)
        except ParseError as error:
            raise GapError(Gap("invalid", 400, f"Image {image['id']} {error}.", field)) from None

        merged = mappings.merge(self._server, asked, from_image, root_name)
        implied: DiskSource | None = "image" if self._image_ref else None
        if not merged:  # as in most boots
            return [Device("request", field, implied, is_root=True, image_id=self._image_ref)]
        devices = merged if all(map(_stands_alone, merged)) else self._kept(merged, implied)
        if not any(device.is_root for device in devices):
            devices.insert(0, Device("request", field, implied, is_root=True))
        for root in (device for device in devices if device.is_root):
            if root.destination != "volume" and (self._image_ref or root.source != "image"):
                root.image_id = self._image_ref  # the driver builds a local root from it alone
            if root.origin == "image":
                root.snapshot_image = image
        return devices

    def _kept(self, merged: list[Device], implied: DiskSource | None) -> list[Device]:
        """The disks that come of mappings which may replace or delete one another."""
        devices = []
        for index, device in enumerate(merged):
            before, after = merged[:index], merged[index + 1 :]
            if device.is_root and device.scratch:  # the driver makes it, and a local root too
                devices.append(replace(device, source=implied))
                device.is_root, device.optional = False, True
            if device.is_root and self._loses_root(device, before, after):
                devices.append(replace(device, source=implied, destination="local"))
                device.is_root = False
                if not (_is_attached(device) and _is_overwritten(device, after)):
                    continue
            if device.is_root or self._makes_a_disk(device, before, after):
                devices.append(device)
        _settle_shared_names(merged, devices)
        return devices

    def _boot_image(self, asked: list[Device]) -> tuple[Image, str]:
        """The image whose properties Nova reads, and the place that names it.

        It need not be the one that the server boots from.
        """
        get, field = self._lookups.get, self._image_field
        if self._image_ref:
            return get(IMAGE, self._image_ref, field), field
        device = mappings.boot_source(self._server, asked)
        if device is None:
            return NO_IMAGE, field
        if device.image_id:
            return get(IMAGE, device.image_id, device.field), device.field
        volume = source_volume(device, self._lookups, bool(device.snapshot_id))
        return known(volume.get("image")), device.field

    def _loses_root(self, root: Device, before: list[Device], after: list[Device]) -> bool:
        """Whether Nova accepts this root mapping, yet the driver ends up without it."""
        if root.no_device or _is_overwritten(root, after):
            return True
        return self._is_deleted_by_swap(root, before, after)

    def _makes_a_disk(self, device: Device, before: list[Device], after: list[Device]) -> bool:
        """Whether the server gets a disk from this mapping, which is not the root."""
        if device.no_device and device.destination != "local":  # it does not free local space
            return False
        # Nova still attaches a volume whose mapping is overwritten, but keeps no other such disk.
        is_replaced = device.name and any(later.name == device.name for later in after)
        if is_replaced and device.destination != "volume":
            return False
        return not self._is_deleted_by_swap(device, before, after)

    def _is_deleted_by_swap(
        self, device: Device, before: list[Device], after: list[Device]
    ) -> bool:
        """Storing a swap disk deletes every earlier blank mapping of that format."""
        if device.scratch or device.source != "blank" or not device.swap_format:
            return False
        if any(later.scratch == "swap" and not later.optional for later in after):
            return True
        has_swap = known(self.flavor().get("swap_mb")) > 0
        return has_swap and not any(earlier.scratch == "swap" for earlier in before)


def _is_attached(device: Device) -> bool:
    return device.destination == "volume" and not device.no_device


def _stands_alone(device: Device) -> bool:
    """Whether a mapping makes its volume whatever the others are, and affects none of them."""
    return _is_attached(device) and not (device.name or device.swap_format)


def _is_overwritten(device: Device, after: list[Device]) -> bool:
    """Nova's database has one row for each device name, and ignores the name's letter case."""
    name = device.name.lower()
    return bool(name) and any(later.name.lower() == name for later in after)


def _settle_shared_names(mappings: list[Device], disks: list[Device]) -> None:
    """Of the volumes that share a device name, find the one that ends up in Nova's row for it.

    The row has the last mapping's settings. But Nova attaches every one of the volumes, and writes
    each new volume's id into that row. So the volume that is made last takes the settings, even if
    that makes it the root. Nova forgets the others, so it does not delete them with the server.
    """
    rows = {mapping.name.lower(): mapping for mapping in mappings if mapping.name}
    for name, row in rows.items():
        volumes = [disk for disk in disks if disk.name.lower() == name and _is_attached(disk)]
        new = [volume for volume in volumes if not volume.volume_id]
        new.sort(key=lambda volume: _ORDER_MADE.index(volume.source))
        kept = (new[-1] if new else row) if any(volume is row for volume in volumes) else None
        settings = row.is_root, row.delete_on_termination
        for volume in volumes:
            volume.is_root, volume.delete_on_termination = (
                settings if volume is kept else (False, False)
            )
