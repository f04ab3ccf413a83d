"""A volume that is yet to be made, whether a user asks Cinder for it or Nova does."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.resources.image import NO_IMAGE, Image
from webhook.resources.snapshot import Snapshot
from webhook.resources.volume import ANY_VOLUME, Volume, users_metadata
from webhook.resources.volume_type import ANY_VOLUME_TYPE, DEFAULT_VOLUME_TYPE, VolumeType
from webhook.resources.volume_zone import VOLUME_ZONES
from webhook.variables.image import ImageView
from webhook.variables.lookups import GapError, Lookups, both, known
from webhook.variables.volume import VolumeView, is_encrypting, type_named

NO_TYPE: VolumeType = {"id": "", "name": ""}


def unknowable(what: str, why: str, place: str = "") -> NoReturn:
    """For a value that no API tells before the call. Asking again would not help, so it is 400."""
    raise GapError(Gap("invalid", 400, f"A rule cannot check {what}, because {why}.", place))


@dataclass(slots=True)
class Order:
    """What Cinder is asked for. It refuses a call that has more than one source."""

    name: str = ""
    size_gb: int | None = None
    volume_type: str = ""  # a name or an id
    zone: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    source_volume: Callable[[], Volume] | None = None
    snapshot: Callable[[], Snapshot] | None = None
    image: Callable[[], Image] | None = None
    is_in_group: bool = False  # it then gets the group's zone, whichever it names
    place: str = ""  # of a boot's mapping. Nova answers 400 to an unknown id there, and Cinder 404.


class NewVolume(VolumeView):
    def __init__(self, order: Callable[[], Order], lookups: Lookups) -> None:
        super().__init__({"id": ""}, lookups)
        self._order = order

    def name(self) -> str:
        return self._order().name

    def project_id(self) -> str:
        return self._lookups.caller().project_id

    def size_gb(self) -> int:
        order = self._order()
        if order.size_gb is None and (source := order.snapshot or order.source_volume):
            return known(source().get("size_gb"))
        return order.size_gb or 0

    def volume_type(self) -> str:
        if not self._order().volume_type and (origin := self._origin()):
            return known(origin.get("volume_type"))
        return self._type()["name"]

    def encrypted(self) -> bool:
        return is_encrypting(self._type(), self._lookups)

    def availability_zone(self) -> str:
        return only_one(self.places())

    def metadata(self) -> dict[str, str]:
        return users_metadata(self._order().metadata)

    def snapshot_id(self) -> str:
        snapshot = self._order().snapshot
        return snapshot()["id"] if snapshot else ""

    def image(self) -> ImageView:
        order, origin = self._order(), self._origin()
        if order.image:
            return ImageView(order.image())
        # Cinder copies image metadata only from a volume that is bootable today.
        if origin is None or not known(origin.get("bootable")):
            return ImageView(NO_IMAGE)
        if order.snapshot:
            why = "Cinder does not show the image metadata that a snapshot holds"
            unknowable("the new volume's image", why, order.place)
        return VolumeView(origin, self._lookups).image()

    def places(self) -> Sequence[str]:
        """No API shows Cinder's default zone, which it may also use in place of an unknown one."""
        order, zones = self._order(), open_zones(self._type, self._lookups)
        if order.is_in_group:
            return zones
        origin = None if order.zone else self._origin()
        asked = known(origin.get("availability_zone")) if origin else order.zone
        disabled = self._lookups.get(VOLUME_ZONES, "all")["disabled"]
        return [asked] if asked in (*zones, *disabled) else zones

    def _type(self) -> VolumeType:
        order, lookups = self._order(), self._lookups
        if order.volume_type:
            return lookups.get(ANY_VOLUME_TYPE, order.volume_type, order.place)
        if origin := self._origin():  # a retype also changes the type of the volume's snapshots
            return type_named(known(origin.get("volume_type")), lookups)
        if order.image and (key := type_asked_by(order.image, lookups)):
            return lookups.get(ANY_VOLUME_TYPE, key, order.place)
        return default_type(lookups)

    def _origin(self) -> Volume | None:
        """The volume that it is a copy of, directly or through a snapshot."""
        order = self._order()
        if order.snapshot:  # a transfer may have given the volume to another project
            volume_id = known(order.snapshot().get("volume_id"))
            return self._lookups.of_existing().get(ANY_VOLUME, volume_id)
        return order.source_volume() if order.source_volume else None


def type_asked_by(image: Callable[[], Image], lookups: Lookups) -> str:
    """The type that an image names for its volumes, or ""."""
    try:
        fact = image()
    except GapError:
        with suppress(GapError):  # only the image tells if it is needed, but this saves a round
            default_type(lookups)
        raise
    return callers_properties(fact).get("cinder_img_volume_type", "")


def callers_properties(image: Image) -> dict[str, str]:
    """Cinder reads an image with the caller's token, so a protected property has no effect."""
    return known(image.get("caller_properties", image.get("properties")))


def default_type(lookups: Lookups) -> VolumeType:
    project_id = known(lookups.caller().project_id or None, "the caller has no project")
    try:
        return lookups.get(DEFAULT_VOLUME_TYPE, project_id)
    except GapError as error:
        if isinstance(error.gap, NotFound):  # an old Cinder can make a volume with no type
            return NO_TYPE
        raise


def open_zones(volume_type: Callable[[], VolumeType], lookups: Lookups) -> list[str]:
    """The zones in which Cinder can make a volume of a type."""
    listed, found = both(lambda: lookups.get(VOLUME_ZONES, "all")["names"], volume_type)
    if not (zones := [zone for zone in listed if zone in found.get("zones", listed)]):
        raise GapError(Gap("unavailable", 503, "Cinder has no zone for a volume of this type."))
    return zones


def only_one(zones: Sequence[str]) -> str:
    """The value of `availability_zone`, which is "" where Cinder has a choice."""
    return zones[0] if len(zones) == 1 else ""
