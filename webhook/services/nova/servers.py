"""Nova's calls that change what a server is: its names, image, metadata and tags."""

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import ClassVar
from urllib.parse import unquote_to_bytes

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT, TEXT_MAP
from webhook.bodies.values import clean_text
from webhook.model import Json
from webhook.model.collation import may_be_same
from webhook.model.masks import is_masked, repeats_a_mask
from webhook.model.request import ResourceType
from webhook.resources.image import IMAGE
from webhook.resources.mappings import Device
from webhook.services.metadata import metadata_endpoints
from webhook.services.nova.key_pairs import stored_key_name
from webhook.services.nova.microversions import LATEST_MICROVERSION
from webhook.services.nova.on_server import OnServer, WithServer, action, on_server
from webhook.services.nova.volumes import reimaged_root
from webhook.services.operation import Endpoint
from webhook.variables.change import Change, ChangeView
from webhook.variables.effect import Effect
from webhook.variables.image import ImageView
from webhook.variables.lookups import masked
from webhook.variables.resource import Transition
from webhook.variables.server import ServerView
from webhook.variables.server_disks import ServerDiskView
from webhook.variables.user_data import UserDataView

_UPDATED_IN_V2 = ("name", "accessIPv4", "accessIPv6", "OS-DCF:diskConfig")
_NAMES = {"name": TEXT, "hostname": TEXT}


class Updated(Effect):
    changes: ClassVar[tuple[str, ...]] = ("name", "name_taken", "hostname")
    body = shapes.under("server", shapes.object_of(_NAMES))

    def name(self) -> str:
        return str(self._given()["name"]).strip() if "name" in self._given() else super().name()

    def hostname(self) -> str:
        return str(self._given()["hostname"]) if "hostname" in self._given() else super().hostname()

    def overwrites(self) -> Iterable[tuple[str, ...]]:
        return [*super().overwrites(), *((key,) for key in _NAMES if key in self._given())]

    def _given(self) -> Json:
        # /v2 drops the keys that it does not know, unless it knows none of them.
        knows_one = not self._arguments("server").keys().isdisjoint(_UPDATED_IN_V2)
        return self._arguments("server", newer_than_v2=("hostname",) if knows_one else ())


class _DeletingKeys(Effect):
    """A call that may delete one key, which Nova leaves its database to find.

    MySQL and MariaDB usually ignore case, accents and final spaces, so the call may then delete
    other keys too. No API tells how the database compares, so both outcomes are judged.
    """

    _deletes_alike = False

    def outcomes(self) -> Sequence[Effect] | None:
        if not (self._request.method == "DELETE" and self._request.item):
            return None
        other = copy(self)
        other._deletes_alike = True
        return [self, other]

    def _is_deleted(self, key: str, named: Collection[str]) -> bool:
        return key in named or (self._deletes_alike and any(may_be_same(key, n) for n in named))


class WithNewMetadata(_DeletingKeys):
    changes: ClassVar[tuple[str, ...]] = ("metadata",)
    uncertain = ("metadata",)

    def metadata(self) -> dict[str, str]:
        change = self._change
        after = change.applied_to({} if change.replaces else super().metadata())
        return {k: v for k, v in after.items() if not self._is_deleted(k, change.removed)}

    def overwrites(self) -> Iterable[tuple[str, ...]]:
        if self._change.replaces:
            return [("metadata",)]
        return [("metadata", key) for key in (*self._change.set, *self._change.removed)]


class Rebuilt(Updated, WithNewMetadata):
    changes = (*Updated.changes, "metadata", "key_name", "image", "image_id", "disks", "status")
    body = shapes.under("rebuild", shapes.object_of({**_NAMES, "key_name": shapes.or_null(TEXT)}))

    def key_name(self) -> str:
        given = self._given()
        if "key_name" not in given:
            return super().key_name()
        return stored_key_name(given["key_name"] or "", self._lookups)

    def overwrites(self) -> Iterable[tuple[str, ...]]:
        key = [("key_name",)] if "key_name" in self._given() else []
        return [*super().overwrites(), *key, ("image_id",), ("image",)]

    def status(self) -> str:
        return self._status_after_restart()

    def image_id(self) -> str:
        return super().image_id() if self.volume_backed() else str(self._given()["imageRef"])

    def image(self) -> ImageView:
        image_id = self._given()["imageRef"]
        return ImageView(self._lookups.get(IMAGE, image_id, "rebuild.imageRef"))

    def _disk(self, device: Device) -> ServerDiskView:
        disk = super()._disk(device)
        return replace(disk, new_image=self.image) if device.is_root else disk

    def _given(self) -> Json:
        return self._arguments(newer_than_v2=("hostname", "key_name"))


@dataclass(slots=True)
class _BeforeRename(ServerView):
    _after: Callable[[], ServerView]

    def name_taken(self) -> bool:
        """A clash under the old name is no excuse for one under a new name."""
        return self.name() == self._after().name() and ServerView.name_taken(self)


class Renaming(OnServer):
    def _server_before(self) -> ServerView:
        return _BeforeRename(self._fact(), self._lookups, self.new_server)


class Metadata(OnServer):
    def change(self) -> ChangeView:
        return ChangeView(self._change, lambda: self.server().metadata())


class Rebuild(Metadata, Renaming):
    changes = ("volume.image",)
    followed_by = MappingProxyType({"volume": "volume-reimage"})

    def transitions(self, kind: ResourceType) -> list[Transition]:
        if kind == "volume":
            return reimaged_root(self._request, self._fact, self._lookups)
        return super().transitions(kind)

    def image(self) -> ImageView:
        image_id = self._arguments["imageRef"]
        return ImageView(self._lookups.get(IMAGE, image_id, "rebuild.imageRef"))

    def user_data(self) -> UserDataView:
        masked = None if self._request.legacy else self._arguments.get("user_data")  # /v2 drops it
        return UserDataView("rebuild", masked, self._lookups)


class Retagged(_DeletingKeys):
    changes = uncertain = ("tags",)
    body = shapes.object_of({"tags": shapes.list_of(TEXT)})

    def tags(self) -> list[str]:
        is_put, meant = self._request.method == "PUT", self._request.item
        if meant:
            # Nova takes each byte of a path for one character, so %E9 is an accented e.
            sent = self._request.call.path.partition("?")[0]
            tag = clean_text(unquote_to_bytes(sent).decode("latin-1")).removesuffix("\n")
            tag = tag.rpartition("/")[2]
            if any(is_masked(each) and len(each) == len(tag) for each in super().tags()):
                raise masked("a tag of the server")  # it may be the one in the path
            if is_put:
                return sorted([*(each for each in super().tags() if each != tag), tag])
            return [each for each in super().tags() if not self._is_deleted(each, (tag, meant))]
        listed = self._request.body.get("tags", ()) if is_put else ()
        if repeats_a_mask(listed):
            raise masked("a tag", "tags")
        return sorted(set(listed))

    def overwrites(self) -> Iterable[tuple[str, ...]]:
        return [("tags", self._request.item) if self._request.item else ("tags",)]


def _rebuild_change(body: Json, _: str) -> Change:
    rebuild = body["rebuild"]
    return Change("metadata", rebuild.get("metadata", {}), replaces="metadata" in rebuild)


_REBUILD = action(
    "rebuild",
    shapes.object_of({"imageRef": TEXT, "metadata": TEXT_MAP}, required=("imageRef",)),
    change=_rebuild_change,
    payload=("rebuild",),
)
_UPDATE = Endpoint(
    "PUT",
    "servers/*",
    payload=("server",),
    not_payload=("flavorRef", "imageRef"),
    payload_microversion=lambda _: LATEST_MICROVERSION,
)
_METADATA = metadata_endpoints("servers", payload=("metadata",))
_TAGS = (
    Endpoint("PUT", "servers/*/tags", payload=("tags",)),
    Endpoint("DELETE", "servers/*/tags"),
    Endpoint("PUT", "servers/*/tags/*"),
    Endpoint("DELETE", "servers/*/tags/*"),
)

OPERATIONS = (
    on_server("rebuild", _REBUILD, effect=Rebuilt, variables=Rebuild),
    on_server("server-metadata", *_METADATA, effect=WithNewMetadata, variables=Metadata),
    on_server("server-update", _UPDATE, effect=Updated, variables=Renaming),
    on_server("server-tags", *_TAGS, effect=Retagged),
    on_server(
        "server-delete", Endpoint("DELETE", "servers/*"), "forceDelete", variables=WithServer
    ),
)
