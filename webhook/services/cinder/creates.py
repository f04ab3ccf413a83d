"""Cinder's calls that make volumes: a create, the copy of a group, and the adoption of storage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn

from webhook.bodies import shapes
from webhook.bodies.shapes import AMOUNT, TEXT, TEXT_MAP, or_null
from webhook.bodies.values import ParseError, amount, is_uuid, loads
from webhook.model import Gap, Json
from webhook.model.gap import NotFound
from webhook.model.request import ResourceType
from webhook.resources.backup import BACKUP
from webhook.resources.image import IMAGE, Image
from webhook.resources.image_name import IMAGE_NAME
from webhook.resources.snapshot import SNAPSHOT
from webhook.resources.volume import SHOWN_VOLUME
from webhook.resources.volume_group import GROUP_SNAPSHOTS, GROUP_VOLUMES
from webhook.services.cinder.restored import VolumeFromBackup
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import GapError
from webhook.variables.new_volume import NewVolume, Order, callers_properties, unknowable
from webhook.variables.resource import Transition
from webhook.variables.top import Variables
from webhook.variables.volume import VolumeView
from webhook.variables.volume_subject import volume_subject

NAMES = dict.fromkeys(("name", "display_name"), or_null(TEXT))

# From this microversion, an image that Nova made of a volume-backed server stands for its snapshot.
_SNAPSHOT_IMAGES = 46


def given_name(fields: Json) -> str | None:
    """None if the call gives none. `name` wins over its older spelling, even if it is null."""
    key = next((key for key in NAMES if key in fields), None)
    return key and (fields[key] or "").strip()


class _Making(Variables):
    creates = ("volume",)

    def transitions(self, kind: ResourceType) -> list[Transition]:
        return [Transition(volume_subject(each, self._lookups)) for each in self._volumes()]

    def _volumes(self) -> list[Callable[[], VolumeView]]:
        return [self.volume]


class Create(_Making):
    def volume(self) -> VolumeView:
        # Before microversion 3.53, Cinder acts on this key and on group_id at any microversion.
        if backup_id := self._request.body["volume"].get("backup_id"):
            backup = partial(self._lookups.get, BACKUP, backup_id)
            return VolumeFromBackup(self._order, self._lookups, backup)
        return NewVolume(self._order, self._lookups)

    def _order(self) -> Order:
        given, get = self._request.body["volume"], self._lookups.get
        order = _plain_order(given)
        order.size_gb = amount(given.get("size"))
        order.is_in_group = any(given.get(key) is not None for key in _GROUP_KEYS)
        if given.get("source_volid") is not None:
            order.source_volume = partial(get, SHOWN_VOLUME, given["source_volid"])
        snapshot_id = given.get("snapshot_id")
        key = "image_id" if "image_id" in given else "imageRef"
        if given.get(key) is not None:
            image = partial(self._image, given[key], f"volume.{key}")
            is_read = self._request.microversion >= _SNAPSHOT_IMAGES
            if is_read and (of_image := _root_snapshot_id(image())) is not None:
                snapshot_id = of_image
            else:
                order.image = image
        if snapshot_id is not None:
            order.snapshot = partial(get, SNAPSHOT, snapshot_id)
        return order

    def _image(self, reference: str, place: str) -> Image:
        """Cinder takes an id, a URL that ends in one, or else a name."""
        get, image_id = self._lookups.get, reference.rpartition("/")[2]
        try:
            if is_uuid(image_id):
                return get(IMAGE, image_id, place)
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
        first, *others = get(IMAGE_NAME, reference, place)["ids"]
        if others:
            message = "Several images have that name. Name the image by its id."
            raise GapError(Gap("invalid", 400, message, place))
        return get(IMAGE, first, place)


def _plain_order(given: Json) -> Order:
    return Order(
        name=given_name(given) or "",
        volume_type=given.get("volume_type") or "",
        zone=given.get("availability_zone") or "",
        metadata=given.get("metadata") or {},
    )


def _root_snapshot_id(image: Image) -> str | None:
    """Cinder fails on a mapping that it cannot read, so any answer will do for one."""
    try:
        entries = loads(callers_properties(image).get("block_device_mapping", "[]").encode())
    except ParseError:
        return None
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"source_type": "snapshot", "boot_index": 0}:
                return str(entry.get("snapshot_id"))
    return None


class _Adopted(NewVolume):
    def size_gb(self) -> NoReturn:
        unknowable("the volume's size", "only the storage knows it until Cinder has taken it over")

    def encrypted(self) -> bool:
        return False  # Cinder refuses a type that has an encryption spec


class Manage(_Making):
    def volume(self) -> VolumeView:
        """The volume gets the zone of the host that holds it, whichever the call names."""
        order = replace(_plain_order(self._request.body["volume"]), zone="")
        return _Adopted(lambda: order, self._lookups)


class CopyGroup(_Making):
    """It makes a volume from each snapshot of a group snapshot, or from each volume of a group."""

    def _volumes(self) -> list[Callable[[], VolumeView]]:
        key = self._request.action or "consistencygroup-from-src"
        given, get = self._request.body[key], self._lookups.get
        of_snapshots, of_volumes = _COPIED[key]
        if snapshot_id := given.get(of_snapshots):
            found = get(GROUP_SNAPSHOTS, snapshot_id)["snapshots"]
            orders = [Order(snapshot=each.copy) for each in found]
        else:
            held = get(GROUP_VOLUMES, given.get(of_volumes) or "")["volumes"]
            orders = [Order(source_volume=each.copy) for each in held]
        return [partial(NewVolume, partial(replace, each), self._lookups) for each in orders]


_GROUP_KEYS = ("group_id", "consistencygroup_id")
# For each of a group copy's two bodies: the keys that name a group snapshot, and a group.
_COPIED = {
    "create-from-src": ("group_snapshot_id", "source_group_id"),
    "consistencygroup-from-src": ("cgsnapshot_id", "source_cgid"),
}


def _texts(*keys: str) -> dict[str, shapes.Shape]:
    return dict.fromkeys(keys, or_null(TEXT))


def _copy_body(key: str) -> shapes.Shape:
    return shapes.under(key, shapes.object_of(_texts(*_COPIED[key])))


_PLAIN = {**NAMES, **_texts("volume_type", "availability_zone"), "metadata": or_null(TEXT_MAP)}
_VOLUME = shapes.object_of(
    {
        **_PLAIN,
        **_texts("snapshot_id", "source_volid", "image_id", "imageRef"),
        "size": or_null(AMOUNT),
        "backup_id": lambda value: TEXT(value) if value else None,
    }
)
_CREATE = Endpoint("POST", "volumes", body=shapes.under("volume", _VOLUME), payload=("volume",))
_MANAGE = tuple(
    Endpoint("POST", path, body=shapes.under("volume", shapes.object_of(_PLAIN)))
    for path in ("os-volume-manage", "manageable_volumes")
)
_COPY = (
    Endpoint("POST", "groups/action", "create-from-src", _copy_body("create-from-src")),
    Endpoint(
        "POST", "consistencygroups/create_from_src", body=_copy_body("consistencygroup-from-src")
    ),
)

OPERATIONS = (
    Operation("volume-create", (_CREATE,), Create),
    Operation("volume-manage", _MANAGE, Manage),
    Operation("volume-group-copy", _COPY, CopyGroup),
)
