"""Every disk that a boot would make, worked out in the order that Nova does it."""

from dataclasses import replace

from webhook.compute import mappings
from webhook.compute.lookups import GapError, Lookups, known, masked
from webhook.compute.mappings import Device, DiskSource, mapping_places, source_volume
from webhook.compute.values import ParseError
from webhook.compute.variables.disk import DiskView
from webhook.model import Gap, Json
from webhook.model.masks import is_masked
from webhook.model.resources import NO_IMAGE, Flavor, Image, Kind

# For the declarations of the variables that depend on which disks there are.
DISK_LOOKUPS = (Kind.FLAVOR, Kind.IMAGE, Kind.VOLUME, Kind.SNAPSHOT)
DISK_PLACES = mapping_places(
    "source_type", "destination_type", "boot_index", "device_name", "virtual_name",
    "guest_format", "no_device",
)  # fmt: skip
DISK_IDS = (
    "server.flavorRef",
    "server.imageRef",
    *mapping_places("uuid", "image_id", "volume_id", "snapshot_id"),
)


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
            self._flavor = self._lookups.get(Kind.FLAVOR, self._flavor_id, self._flavor_field)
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
        devices = mappings.with_flavor_disks(mapped, flavor, self._flavor_field)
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
        devices = []
        for index, device in enumerate(merged):
            before, after = merged[:index], merged[index + 1 :]
            if device.is_root and device.scratch:  # the driver makes it, and a local root too
                devices.append(replace(device, source=implied))
                device.is_root, device.optional = False, True
            if device.is_root and self._loses_root(device, before, after):
                device.source, device.destination = implied, "local"
            if device.is_root or self._makes_a_disk(device, before, after):
                devices.append(device)
        if not any(device.is_root for device in devices):
            devices.insert(0, Device("request", field, implied, is_root=True))
        for root in (device for device in devices if device.is_root):
            if root.destination != "volume" and (self._image_ref or root.source != "image"):
                root.image_id = self._image_ref  # the driver builds a local root from it alone
            if root.origin == "image":
                root.snapshot_image = image
        return devices

    def _boot_image(self, asked: list[Device]) -> tuple[Image, str]:
        """The image whose properties Nova reads, and the place that names it.

        It need not be the one that the server boots from.
        """
        get, field = self._lookups.get, self._image_field
        if self._image_ref:
            return get(Kind.IMAGE, self._image_ref, field), field
        device = mappings.boot_source(self._server, asked)
        if device is None:
            return NO_IMAGE, field
        if device.image_id:
            return get(Kind.IMAGE, device.image_id, device.field), device.field
        volume = source_volume(device, self._lookups, bool(device.snapshot_id))
        return known(volume.get("image")), device.field

    def _loses_root(self, root: Device, before: list[Device], after: list[Device]) -> bool:
        """Whether Nova accepts this root mapping, yet the driver ends up without it."""
        # In the database, a later mapping overwrites one of the same name.
        name = root.name.lower()
        if root.no_device or (name and any(device.name.lower() == name for device in after)):
            return True
        return self._is_deleted_by_swap(root, before, after)

    def _makes_a_disk(self, device: Device, before: list[Device], after: list[Device]) -> bool:
        """For a mapping that is not the root."""
        if device.no_device and device.destination != "local":  # it does not free local space
            return False
        # A later mapping of the same name overwrites it. So that logs of 0.1 replay alike, it still
        # counts if it has no destination, or if it is a volume and the root overwrites it.
        overwriting = (later for later in after if device.name and later.name == device.name)
        if device.destination and any(
            device.destination == "local" or not later.is_root for later in overwriting
        ):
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
