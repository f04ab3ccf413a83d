"""Nova's boot: POST /servers."""

from urllib.parse import urlsplit

from webhook.compute import shapes
from webhook.compute.disks import BootDisks
from webhook.compute.lookups import Lookups
from webhook.compute.operation import Endpoint, Operation
from webhook.compute.shapes import AMOUNT, TEXT, TEXT_MAP, TEXT_OR_NUMBER, ValidationError
from webhook.compute.values import REPLACEMENT, amount, clean_text, integer
from webhook.compute.variables.boot import BootView
from webhook.compute.variables.change import Change
from webhook.compute.variables.flavor import FlavorView
from webhook.compute.variables.image import ImageView
from webhook.compute.variables.request import RequestView
from webhook.compute.variables.top import Variables
from webhook.model import Json, Request
from webhook.model.limits import MAX_DISKS


class _BootRequest(RequestView):
    def availability_zone(self) -> str:
        zone: str = self.body()["server"].get("availability_zone", "")
        return zone.partition(":")[0]  # an admin may write zone:host:node


class Boot(Variables):
    def __init__(self, request: Request, change: Change, lookups: Lookups) -> None:
        super().__init__(request, change, lookups)
        self._server, self._disks = self._read(request.body["server"])

    def request(self) -> RequestView:
        return _BootRequest(self._request, self._lookups)

    def flavor(self) -> FlavorView:
        return FlavorView(self._disks.flavor(), self._lookups)

    def boot(self) -> BootView:
        return BootView(self._server, self._disks)

    def image(self) -> ImageView:
        return self._disks.root().image()

    def _read(self, server: Json) -> tuple[Json, BootDisks]:
        """The `server` object as Nova acts on it, and its disks."""
        entries = server.get("block_device_mapping_v2")
        if entries and self._request.legacy:  # /v2 drops this key, which is newer than it
            entries = [entry | {"volume_type": ""} for entry in entries]
            server = server | {"block_device_mapping_v2": entries}
        flavor_id = _id_in_reference(server["flavorRef"])
        fields = "server.flavorRef", "server.imageRef"
        return server, BootDisks(server, flavor_id, *fields, self._lookups)


def _id_in_reference(reference: Json) -> str:
    """A boot takes a URL for flavorRef, and keeps the last segment of its path."""
    text = str(reference)
    if text.replace("-", "").isalnum():
        return text
    try:
        # URL parsing skips a leading NUL, which cleaning has replaced.
        return clean_text(urlsplit(text.replace(REPLACEMENT, "\0")).path.rpartition("/")[2])
    except ValueError:
        return text


_COUNT = shapes.value_that("a whole number, 1 or more", lambda value: bool(amount(value)))
COMMON_FIELDS = {
    "name": TEXT,
    "metadata": TEXT_MAP,
    "availability_zone": TEXT,
    "min_count": _COUNT,
    "max_count": _COUNT,
}
_LEGACY_MAPPING = {
    **dict.fromkeys(("device_name", "virtual_name", "volume_id", "snapshot_id"), TEXT),
    "volume_size": AMOUNT,
}
_MAPPING = {
    **_LEGACY_MAPPING,
    **dict.fromkeys(("uuid", "image_id", "guest_format"), TEXT),
    "source_type": shapes.one_of("image", "volume", "snapshot", "blank"),
    "destination_type": shapes.one_of("local", "volume"),
    # Nova has no least index: any below zero means that the disk is not bootable.
    "boot_index": shapes.value_that(
        "a whole number or null", lambda value: value is None or integer(value) is not None
    ),
}
_NETWORKS = shapes.list_of(
    shapes.object_of(dict.fromkeys(("uuid", "port", "fixed_ip"), shapes.or_null(TEXT)))
)
_SERVER_FIELDS = shapes.object_of(
    {
        **COMMON_FIELDS,
        "flavorRef": TEXT_OR_NUMBER,
        "imageRef": TEXT,
        "networks": lambda value: None if value in ("auto", "none") else _NETWORKS(value),
        "block_device_mapping": shapes.list_of(shapes.object_of(_LEGACY_MAPPING), MAX_DISKS),
        "block_device_mapping_v2": shapes.list_of(shapes.object_of(_MAPPING), MAX_DISKS),
    },
    required=("flavorRef",),
)


def _server(value: Json) -> None:
    _SERVER_FIELDS(value)
    if value.get("block_device_mapping") and value.get("block_device_mapping_v2"):
        raise ValidationError("cannot be used with block_device_mapping_v2", "block_device_mapping")


_ENDPOINT = Endpoint("POST", "servers", body=shapes.under("server", _server), payload=("server",))
OPERATIONS = (Operation("boot", (_ENDPOINT,), Boot),)
