"""Nova's boot: POST /servers."""

import re
from collections.abc import Callable
from functools import partial
from types import MappingProxyType
from typing import ClassVar, NoReturn
from urllib.parse import urlsplit

from webhook.bodies import shapes
from webhook.bodies.shapes import AMOUNT, TEXT, TEXT_MAP, TEXT_OR_NUMBER, ValidationError
from webhook.bodies.values import REPLACEMENT, amount, clean_text, integer
from webhook.model import Gap, Json, Request
from webhook.model.limits import MAX_DISKS, MAX_JUDGED_SERVERS
from webhook.model.request import ResourceType
from webhook.services.nova import booted
from webhook.services.nova.defaults import FILLER
from webhook.services.nova.volumes import new_volumes
from webhook.services.operation import Endpoint, Operation
from webhook.variables.boot import BootView
from webhook.variables.boot_disks import BootDisks
from webhook.variables.change import Change
from webhook.variables.effect import Effect, check_body
from webhook.variables.flavor import FlavorView
from webhook.variables.image import ImageView
from webhook.variables.lookups import GapError, Lookups
from webhook.variables.placement import Destination
from webhook.variables.request import RequestView
from webhook.variables.resource import Fork, ResourceView, Transition, placement
from webhook.variables.server import ServerView
from webhook.variables.top import Variables
from webhook.variables.usage import Added, UsageView
from webhook.variables.user_data import UserDataView

_PLAIN_ID = re.compile(r"[\w.-]+")  # which URL parsing would leave as it is
_NAME_FIELDS = ("server.name", "server.name_taken", "server.hostname")
_HINT = shapes.value_that(
    "a string, a number or a list of those",
    lambda hint: all(isinstance(each, (str, int, float)) for each in _listed(hint)),
)


class _BootRequest(RequestView):
    def availability_zone(self) -> str:
        zone: str = self.body()["server"].get("availability_zone", "")
        return zone.partition(":")[0]  # an admin may write zone:host:node

    def _destination(self) -> Destination:
        return booted.destination(self._request)


class Boot(Variables):
    creates: ClassVar[tuple[ResourceType, ...]] = ("server", "volume")
    followed_by = MappingProxyType({"volume": "volume-create"})
    hint_keys: ClassVar[tuple[str, ...]] = booted.HINT_KEYS

    def __init__(
        self, request: Request, change: Change, lookups: Lookups, effect: type[Effect]
    ) -> None:
        super().__init__(request, change, lookups, effect)
        self._server, self._disks = self._read(request.body["server"])

    def request(self) -> RequestView:
        return _BootRequest(self._request, self._lookups)

    def flavor(self) -> FlavorView:
        return FlavorView(self._disks.flavor(), self._lookups)

    def boot(self) -> BootView:
        return BootView(self._server, self._disks, self._hints)

    def user_data(self) -> UserDataView:
        return UserDataView("server", self._request.body["server"].get("user_data"), self._lookups)

    def image(self) -> ImageView:
        return self._disks.root().image()

    def new_server(self) -> ServerView:
        return self._first_of(self.boot().count())

    def usage(self) -> UsageView:
        return self._usage_with(self.boot().count())

    def transitions(self, kind: ResourceType) -> list[Transition]:
        if kind == "volume":
            return new_volumes(self._disks, self._lookups)
        forks = [*self.forks(), placement(self.new_server)]
        return [Transition(ResourceView(self.project, self.new_server, self.usage, forks=forks))]

    def forks(self) -> list[Fork]:
        return [
            Fork(
                (*_NAME_FIELDS, "server.server_groups", "usage"), self._servers, is_per_server=True
            )
        ]

    def _hints(self) -> dict[str, list[str]]:
        """As Nova stores them for its scheduler. It fails on a value that it cannot make text."""
        body = self._request.body
        if not (key := next((key for key in self.hint_keys if key in body), "")):
            return {}
        check_body(shapes.under(key, shapes.object_of({}, others=_HINT)), self._request)
        return {name: [str(each) for each in _listed(hint)] for name, hint in body[key].items()}

    def _servers(self, reads: frozenset[str]) -> list[ResourceView] | None:
        """The servers of one boot differ only in their names.

        If quota is short, Nova makes fewer than were asked for, down to min_count.
        """
        most, least = self.boot().count(), int(self._server.get("min_count", 1))
        if most == 1:
            return None
        reads_names = not reads.isdisjoint(_NAME_FIELDS)
        return [
            ResourceView(server=server, usage=partial(self._usage_with, count))
            for count in dict.fromkeys((most, min(least, most)))
            for server in (self._named(count) if reads_names else [partial(self._first_of, count)])
        ]

    def _named(self, count: int) -> list[Callable[[], ServerView]]:
        if count > MAX_JUDGED_SERVERS:
            return [partial(self._booted, count, _OneOfTooMany)]
        server = self._booted(count)
        suffixes = [f"-{number}" for number in range(1, count + 1)] if count > 1 else [""]
        return [partial(server.numbered, suffix) for suffix in suffixes]

    def _usage_with(self, count: int) -> UsageView:
        caller, added = self._lookups.caller(), Added(count, self.flavor)
        return UsageView(caller.project_id, lambda: caller.user_id, self._lookups, [added])

    def _first_of(self, count: int) -> ServerView:
        return self._booted(count).numbered("-1") if count > 1 else self._booted(count)

    def _booted(self, count: int, view: type[booted.Booted] = booted.Booted) -> booted.Booted:
        return view(self._server, count, self._disks, self._request, self._lookups)

    def _read(self, server: Json) -> tuple[Json, BootDisks]:
        """The `server` object as Nova acts on it, and its disks."""
        entries = server.get("block_device_mapping_v2")
        if entries and self._request.legacy:  # /v2 drops this key, which is newer than it
            entries = [entry | {"volume_type": ""} for entry in entries]
            server = server | {"block_device_mapping_v2": entries}
        flavor_id = _id_in_reference(server["flavorRef"])
        fields = "server.flavorRef", "server.imageRef"
        return server, BootDisks(server, flavor_id, *fields, self._lookups)


class _OneOfTooMany(booted.Booted):
    """Only the names are unavailable, so a rule that reads none is not affected."""

    def name(self) -> NoReturn:
        message = f"Boot at most {MAX_JUDGED_SERVERS} servers at once, as each name is checked."
        raise GapError(Gap("invalid", 400, message, "server.max_count"))

    hostname = name_taken = name


def _listed(hint: Json) -> list[Json]:
    return hint if isinstance(hint, list) else [hint]


def _id_in_reference(reference: Json) -> str:
    """A boot takes a URL for flavorRef, and keeps the last segment of its path."""
    text = str(reference)
    if _PLAIN_ID.fullmatch(text):
        return text
    try:
        # URL parsing skips a leading NUL, which cleaning has replaced.
        return clean_text(urlsplit(text.replace(REPLACEMENT, "\0")).path.rpartition("/")[2])
    except ValueError:
        return text


# Each key that Nova takes under `server`, with a value that it accepts. A test holds the list.
SERVER_KEYS: dict[str, Json] = {
    **dict.fromkeys(("name", "description", "hostname", "key_name", "flavorRef"), "example"),
    **dict.fromkeys(("availability_zone", "host", "hypervisor_hostname", "adminPass"), "example"),
    "imageRef": "",
    "networks": "none",
    "min_count": 1,
    "max_count": 1,
    "config_drive": True,
    "accessIPv4": "192.0.2.1",
    "accessIPv6": "2001:db8::1",
    "OS-DCF:diskConfig": "AUTO",
    "return_reservation_id": True,
    "user_data": "ZXhhbXBsZQ==",
    "metadata": {"example": "example"},
    "tags": ["example"],
    "trusted_image_certificates": ["example"],
    "security_groups": [{"name": "default"}],
    "personality": [{"path": "/example", "contents": "ZXhhbXBsZQ=="}],
    "block_device_mapping": [{"device_name": "vdb", "no_device": True}],
    "block_device_mapping_v2": [
        {"source_type": "blank", "destination_type": "volume", "volume_size": 1}
    ],
}
_COUNT = shapes.value_that("a whole number, 1 or more", amount)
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
OPERATIONS = (Operation("boot", (_ENDPOINT,), Boot, filler=FILLER),)
