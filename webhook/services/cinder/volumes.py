"""Cinder's calls that change a volume, or delete it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from webhook.bodies import shapes
from webhook.bodies.redaction import NO_REDACTION
from webhook.bodies.shapes import AMOUNT, TEXT, TEXT_MAP
from webhook.model import Json, Request
from webhook.model.collation import fold
from webhook.resources.image import IMAGE
from webhook.resources.volume import image_metadata, users_metadata, with_image_metadata
from webhook.resources.volume_type import ANY_VOLUME_TYPE, VolumeType
from webhook.services.cinder.creates import NAMES, given_name
from webhook.services.cinder.on_volume import OnVolume, action, changing
from webhook.services.metadata import metadata_endpoints
from webhook.services.operation import Endpoint, Operation
from webhook.variables.change import Change, ChangeView
from webhook.variables.lookups import GapError, known
from webhook.variables.new_volume import only_one, open_zones
from webhook.variables.volume import ReimagedVolume, VolumeView, is_encrypting, with_image


class Extend(OnVolume):
    changes = changing("size_gb")

    def volume(self) -> VolumeView:
        extended = self._fact() | {"size_gb": int(self._arguments["new_size"])}
        return VolumeView(extended, self._lookups)


@dataclass(slots=True)
class _Retyped(VolumeView):
    _new_type: Callable[[], VolumeType]

    def volume_type(self) -> str:
        return self._type()["name"]

    def encrypted(self) -> bool:
        return is_encrypting(self._type(), self._lookups)

    def availability_zone(self) -> str:
        zones = self.places()
        return VolumeView.availability_zone(self) if zones is None else only_one(zones)

    def places(self) -> Sequence[str] | None:
        """It stays in its zone, unless the new type names zones."""
        return open_zones(self._type, self._lookups) if "zones" in self._type() else None

    def _type(self) -> VolumeType:
        return self._new_type()


class Retype(OnVolume):
    changes = changing("volume_type", "volume_type_id", "encrypted", "availability_zone")

    def volume(self) -> VolumeView:
        key = self._arguments["new_type"]
        new_type = partial(self._lookups.get, ANY_VOLUME_TYPE, key)
        try:
            return _Retyped(self._fact(), self._lookups, new_type)
        except GapError as error:
            raise GapError(error.gap, [_Retyped({"id": ""}, self._lookups, new_type)]) from None


class Reimage(OnVolume):
    changes = changing("image")

    def volume(self) -> VolumeView:
        key = self._arguments["image_id"]
        image = partial(self._lookups.get, IMAGE, key)
        return ReimagedVolume(self._fact(), self._lookups, image)


class EditImageMetadata(OnVolume):
    changes = changing("image")

    def volume(self) -> VolumeView:
        fact, given = with_image(self._fact(), self._lookups), self._arguments
        metadata = image_metadata(known(fact.get("image")), known(fact.get("image_keys")))
        if self._request.action == "os-set_image_metadata":
            metadata |= given["metadata"]
        else:
            metadata.pop(given["key"], None)
        # Both the fact and the body have been masked already.
        return VolumeView(with_image_metadata(fact, metadata, NO_REDACTION), self._lookups)


@dataclass(slots=True)
class _Relabelled(VolumeView):
    """Cinder leaves its database to find the keys that a call deletes.

    MySQL and MariaDB usually ignore case and final spaces. Deleting a key then also deletes those
    that are like it, and replacing all keys keeps an old one that is like a new one. No API tells
    how the database compares, so both outcomes are judged.
    """

    _change: Change
    _name: str | None = None

    def name(self) -> str:
        return VolumeView.name(self) if self._name is None else self._name

    def metadata(self) -> dict[str, str]:
        old = {} if self._change.replaces else VolumeView.metadata(self)
        return users_metadata(self._change.applied_to(old))

    def outcomes(self) -> Sequence[dict[str, str]] | None:
        change, exact = self._change, self.metadata()
        if change.replaces:
            other = _alike(VolumeView.metadata(self), change.set) | exact
        else:
            gone = _alike(exact, change.removed)
            other = {key: value for key, value in exact.items() if key not in gone}
        return None if other == exact else [exact, other]


def _alike(metadata: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    folded = set(map(fold, keys))
    return {key: value for key, value in metadata.items() if fold(key) in folded}


class EditMetadata(OnVolume):
    changes: ClassVar[tuple[str, ...]] = changing("metadata")

    def change(self) -> ChangeView:
        return ChangeView(self._change, lambda: self.old_volume().metadata())

    def volume(self) -> VolumeView:
        return _Relabelled(self._fact(), self._lookups, self._change)


class Update(EditMetadata):
    changes = changing("name", "metadata")

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        given = request.body["volume"]
        is_changed = {"name": given_name(given) is not None, "metadata": "metadata" in given}
        return changing(*(field for field in is_changed if is_changed[field]))

    def volume(self) -> VolumeView:
        name = given_name(self._request.body["volume"])
        return _Relabelled(self._fact(), self._lookups, self._change, name)


class Delete(OnVolume):
    """Cinder deletes no volume that is in use, but a shelved server's volumes are not."""

    changes = ("server.disks",)

    def _as_a_disk(self) -> None:
        return None


def _update_change(body: Json, _: str) -> Change:
    given = body["volume"]
    return Change("metadata", given.get("metadata", {}), replaces="metadata" in given)


_UPDATE = Endpoint(
    "PUT",
    "volumes/*",
    body=shapes.under("volume", shapes.object_of({**NAMES, "metadata": TEXT_MAP})),
    change=_update_change,
)
_IMAGE_METADATA = (
    action("os-set_image_metadata", shapes.under("metadata", TEXT_MAP)),
    action("os-unset_image_metadata", shapes.under("key", TEXT)),
)
_DELETE = (Endpoint("DELETE", "volumes/*"), action("os-force_delete"))

OPERATIONS = (
    Operation("volume-update", (_UPDATE,), Update),
    Operation("volume-metadata", metadata_endpoints("volumes"), EditMetadata),
    Operation("volume-extend", (action("os-extend", shapes.under("new_size", AMOUNT)),), Extend),
    Operation("volume-retype", (action("os-retype", shapes.under("new_type", TEXT)),), Retype),
    Operation("volume-reimage", (action("os-reimage", shapes.under("image_id", TEXT)),), Reimage),
    Operation("volume-image-metadata", _IMAGE_METADATA, EditImageMetadata),
    Operation("volume-delete", _DELETE, Delete),
    Operation("volume-unmanage", (action("os-unmanage"),), Delete),
)
