"""`volume`. This view describes a volume as it is; a subclass overrides what a call changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from webhook.resources.image import ANY_IMAGE, IMAGE, Image
from webhook.resources.volume import ANY_VOLUME, Volume
from webhook.resources.volume_type import (
    ANY_VOLUME_TYPE,
    DEFAULT_VOLUME_TYPE,
    ENCRYPTION,
    VolumeType,
)
from webhook.resources.volume_zone import VOLUME_ZONES
from webhook.variables.declare import View, variable
from webhook.variables.image import ImageView, ServerVolumeImageView
from webhook.variables.lookups import Lookups, known

_TYPE_LOOKUPS = (ANY_VOLUME_TYPE, DEFAULT_VOLUME_TYPE)


@dataclass(slots=True)
class VolumeView(View):
    _fact: Volume
    _lookups: Lookups

    @variable()
    def id(self) -> str:
        """The volume's id. Empty for one that is yet to be made."""
        return self._fact["id"]

    @variable()
    def name(self) -> str:
        """Its name. Empty if it has none."""
        return known(self._fact.get("name"))

    @variable()
    def project_id(self) -> str:
        """Its project."""
        return known(self._fact.get("project_id"))

    @variable()
    def size_gb(self) -> int:
        """Its size in GiB."""
        return known(self._fact.get("size_gb"))

    @variable(lookups=_TYPE_LOOKUPS)
    def volume_type(self) -> str:
        """Its type's name, even if Cinder picks it."""
        return known(self._fact.get("volume_type"))

    @variable(lookups=_TYPE_LOOKUPS)
    def volume_type_id(self) -> str:
        """That type's id, which stays the same when the type is renamed."""
        found = self._type()
        return found["name"] and known(found["id"] or None)

    @variable(lookups=(*_TYPE_LOOKUPS, ENCRYPTION))
    def encrypted(self) -> bool:
        """Cinder encrypts it, as it does each volume of a type that has an encryption spec."""
        return known(self._fact.get("encrypted"))

    @variable(lookups=(*_TYPE_LOOKUPS, VOLUME_ZONES))
    def availability_zone(self) -> str:
        """Its zone, which is one of Cinder's and not of Nova's."""
        return known(self._fact.get("availability_zone"))

    @variable()
    def metadata(self) -> dict[str, str]:
        """Its metadata, without `readonly` and `attached_mode`, which Cinder sets by itself."""
        return known(self._fact.get("metadata"))

    @variable()
    def snapshot_id(self) -> str:
        """The snapshot that it was made from. Empty if there is none."""
        return known(self._fact.get("snapshot_id"))

    @variable(lookups=(IMAGE, ANY_IMAGE, ANY_VOLUME))
    def image(self) -> ImageView:
        """The image that its image metadata describes."""
        image = known(with_image(self._fact, self._lookups).get("image"))
        if not image["present"]:
            return ImageView(image)
        return ServerVolumeImageView(image, self._lookups.of_existing(), "")

    def places(self) -> Sequence[str] | None:
        """The zones that Cinder may choose from. None if `availability_zone` says where it is."""
        return None

    def outcomes(self) -> Sequence[dict[str, str]] | None:
        """Each metadata that the call may leave. None if `metadata` is the only one."""
        return None

    def _type(self) -> VolumeType:
        return type_named(known(self._fact.get("volume_type")), self._lookups)


@dataclass(slots=True)
class ReimagedVolume(VolumeView):
    """A volume that an image is written to. The image's metadata replaces all that it had."""

    _image: Callable[[], Image]

    def image(self) -> ImageView:
        return ImageView(self._image())


def with_image(fact: Volume, lookups: Lookups) -> Volume:
    """A description that should have the image. Cinder's policy may hide it from the caller."""
    return fact if "image" in fact else lookups.of_existing().get(ANY_VOLUME, fact["id"])


def type_named(name: str, lookups: Lookups) -> VolumeType:
    """The type of a volume that exists. An old Cinder could make a volume with none."""
    return lookups.of_existing().get(ANY_VOLUME_TYPE, name) if name else {"id": "", "name": ""}


def is_encrypting(volume_type: VolumeType, lookups: Lookups) -> bool:
    if not volume_type["name"]:
        return False
    type_id = known(volume_type["id"] or None, f"the type {volume_type['name']} is not listed")
    return lookups.of_existing().get(ENCRYPTION, type_id)["encrypted"]
