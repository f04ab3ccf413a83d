"""The types of the fields that are read from each body.

This is not Nova's schema. It asks only for what the normal form needs and leaves the rest for
Nova to judge, so that no call that Nova accepts is refused here.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from webhook.compute.values import amount, boolean, integer, real
from webhook.model import Json
from webhook.model.limits import MAX_COLLECTION_ITEMS, MAX_DISKS, MAX_EXTRA_SPECS

Check: TypeAlias = Callable[[Json], None]


class Misshapen(Exception):
    """A field is not what it must be. Containers add their keys to `path` as it passes them."""

    def __init__(self, problem: str, *path: str | int) -> None:
        self.problem = problem
        self.path = list(path)

    @property
    def field(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")


def _is(noun: str, test: Callable[[Json], bool]) -> Check:
    def check(value: Json) -> None:
        if not test(value):
            raise Misshapen(f"must be {noun}")

    return check


def _text(value: Json) -> None:
    if type(value) is not str:
        raise Misshapen("must be a string")


def _one_of(*words: str) -> Check:
    return _is(f"one of {', '.join(words)}", words.__contains__)


def _or_null(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def _object(
    fields: Mapping[str, Check], *, required: tuple[str, ...] = (), others: Check | None = None
) -> Check:
    def check(value: Json) -> None:
        if type(value) is not dict:
            raise Misshapen("must be an object")
        for key in required:
            if key not in value:
                raise Misshapen("is required", key)
        for key, item in value.items():
            check_item = fields.get(key, others)
            if check_item and not (check_item is _text and type(item) is str):  # spares most calls
                try:
                    check_item(item)
                except Misshapen as error:
                    error.path.insert(0, key)
                    raise

    return check


def _list(check_item: Check, most: int = MAX_COLLECTION_ITEMS) -> Check:
    def check(value: Json) -> None:
        if type(value) is not list:
            raise Misshapen("must be a list")
        if len(value) > most:
            raise Misshapen(f"must have at most {most} items")
        for index, item in enumerate(value):
            try:
                check_item(item)
            except Misshapen as error:
                error.path.insert(0, index)
                raise

    return check


def _under(key: str, check: Check) -> Check:
    return _object({key: check}, required=(key,))


_AMOUNT = _is("a whole number, 0 or more", lambda value: amount(value) is not None)
_COUNT = _is("a whole number, 1 or more", lambda value: bool(amount(value)))
_TEXT_OR_NUMBER = _is("a string or a number", lambda value: type(value) in (str, int, float))
_METADATA = _object({}, others=_text)
_SPEC_VALUES = _object({}, others=_TEXT_OR_NUMBER)


def _few_keys(value: Json) -> None:
    if type(value) is dict and len(value) > MAX_EXTRA_SPECS:
        raise Misshapen(f"must have at most {MAX_EXTRA_SPECS} keys")


def _extra_specs(value: Json) -> None:
    _SPEC_VALUES(value)
    _few_keys(value)


_LEGACY_MAPPING = {
    "device_name": _text,
    "virtual_name": _text,
    "volume_id": _text,
    "snapshot_id": _text,
    "volume_size": _AMOUNT,
}
_MAPPING = {
    **_LEGACY_MAPPING,
    "source_type": _one_of("image", "volume", "snapshot", "blank"),
    "destination_type": _one_of("local", "volume"),
    # Nova has no least index: any below zero means that the disk is not bootable.
    "boot_index": _is(
        "a whole number or null", lambda value: value is None or integer(value) is not None
    ),
    "uuid": _text,
    "image_id": _text,
    "guest_format": _text,
}
_NETWORKS = _list(_object(dict.fromkeys(("uuid", "port", "fixed_ip"), _or_null(_text))))
_SERVER = {
    "name": _text,
    "metadata": _METADATA,
    "availability_zone": _text,
    "min_count": _COUNT,
    "max_count": _COUNT,
}
_NOVA_SERVER = _object(
    {
        **_SERVER,
        "flavorRef": _TEXT_OR_NUMBER,
        "imageRef": _text,
        "networks": lambda value: None if value in ("auto", "none") else _NETWORKS(value),
        "block_device_mapping": _list(_object(_LEGACY_MAPPING), MAX_DISKS),
        "block_device_mapping_v2": _list(_object(_MAPPING), MAX_DISKS),
    },
    required=("flavorRef",),
)


def _nova_server(value: Json) -> None:
    _NOVA_SERVER(value)
    if value.get("block_device_mapping") and value.get("block_device_mapping_v2"):
        raise Misshapen("cannot be used with block_device_mapping_v2", "block_device_mapping")


_FLAVOR = _object(
    {
        "id": _or_null(_TEXT_OR_NUMBER),
        "name": _text,
        **dict.fromkeys(("ram", "vcpus", "disk", "swap", "OS-FLV-EXT-DATA:ephemeral"), _AMOUNT),
        "rxtx_factor": _is("a number", lambda value: real(value) is not None),
        "os-flavor-access:is_public": _is("a boolean", lambda value: boolean(value) is not None),
    }
)
_MOGAN_SERVER = _object(
    {
        **_SERVER,
        "flavor_uuid": _text,
        "image_uuid": _text,
        "networks": _list(_object({"net_id": _text, "port_id": _text})),
    },
    required=("flavor_uuid",),
)
_PATCH_STEP = _object({"op": _text, "path": _text, "from": _text}, required=("op", "path"))
_PATCH = _list(_PATCH_STEP)
_TENANT = _under("tenant", _text)

# By handler, or for an action by its key.
SHAPES: Mapping[str, Check] = {
    "boot": _under("server", _nova_server),
    "resize": _under("resize", _under("flavorRef", _TEXT_OR_NUMBER)),
    "rebuild": _under(
        "rebuild", _object({"imageRef": _text, "metadata": _METADATA}, required=("imageRef",))
    ),
    "rescue": _under("rescue", _or_null(_object({"rescue_image_ref": _text}))),
    "metadata-merge": _under("metadata", _METADATA),
    "metadata-replace": _under("metadata", _METADATA),
    "metadata-item": _under("meta", _METADATA),
    "flavor-create": _under("flavor", _FLAVOR),
    "flavor-fields": _under("flavor", _object({})),
    "addTenantAccess": _under("addTenantAccess", _TENANT),
    "removeTenantAccess": _under("removeTenantAccess", _TENANT),
    "specs-merge": _under("extra_specs", _extra_specs),
    "specs-item": _extra_specs,
    "mogan-boot": _under("server", _MOGAN_SERVER),
    "mogan-flavor-create": _object({}, others=_few_keys),  # the bare-metal policy has its schema
    "mogan-flavor-patch": lambda value: (_PATCH if type(value) is list else _PATCH_STEP)(value),
    "mogan-access-add": _under("tenant_id", _text),
}
