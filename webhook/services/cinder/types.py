"""Cinder's update of a volume type. A new name changes every volume of the type."""

from dataclasses import dataclass

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Gap, Request
from webhook.model.request import ResourceType
from webhook.resources.volume import Volume
from webhook.resources.volume_type import ANY_VOLUME_TYPE
from webhook.resources.volume_use import MAX_TYPE_VOLUMES, TYPE_VOLUMES
from webhook.services.cinder.on_volume import changing
from webhook.services.cinder.servers import Changed, servers_with
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import GapError
from webhook.variables.resource import ResourceView, Transition
from webhook.variables.top import Variables
from webhook.variables.volume import VolumeView
from webhook.variables.volume_subject import volume_subject

_TOO_MANY = Gap(
    "invalid",
    400,
    f"More than {MAX_TYPE_VOLUMES} volumes have this type, which is too many to check under its "
    "new name. An Exception for the operation volume-type-update can allow the rename.",
)


@dataclass(slots=True)
class _OfRenamedType(VolumeView):
    _new_name: str

    def volume_type(self) -> str:
        return self._new_name


class UpdateType(Variables):
    changes = changing("volume_type")

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return () if request.body["volume_type"].get("name") is None else cls.changes

    def transitions(self, kind: ResourceType) -> list[Transition]:
        name, lookups = self._request.body["volume_type"].get("name"), self._lookups
        changed = [
            Changed(fact, _OfRenamedType(fact, lookups, name)) for fact in self._volumes(name)
        ]
        if kind == "server":
            return servers_with(changed, lookups)

        def subject(view: VolumeView) -> ResourceView:
            return volume_subject(lambda: view, lookups)

        return [
            Transition(subject(after), subject(VolumeView(fact, lookups)))
            for fact, after in changed
            if after
        ]

    def _volumes(self, new_name: str | None) -> list[Volume]:
        """Those whose type's name changes."""
        old = self._lookups.get(ANY_VOLUME_TYPE, self._request.target)
        if new_name in (None, old["name"]):
            return []
        volumes = self._lookups.get(TYPE_VOLUMES, old["id"])["volumes"]
        if len(volumes) > MAX_TYPE_VOLUMES:
            raise GapError(_TOO_MANY)
        return volumes


_BODY = shapes.under("volume_type", shapes.object_of({"name": shapes.or_null(TEXT)}))
OPERATIONS = (
    Operation("volume-type-update", (Endpoint("PUT", "types/*", body=_BODY),), UpdateType),
)
