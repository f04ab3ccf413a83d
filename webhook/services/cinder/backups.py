"""Cinder's restore of a backup, to a volume that exists or to a new one."""

from functools import partial

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT
from webhook.model import Request
from webhook.model.request import ResourceType
from webhook.resources.backup import BACKUP
from webhook.services.cinder.on_volume import OnVolume, changing
from webhook.services.cinder.restored import RestoredVolume, VolumeFromBackup
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import FieldUnknown
from webhook.variables.new_volume import Order
from webhook.variables.resource import Transition
from webhook.variables.volume import VolumeView
from webhook.variables.volume_subject import volume_subject


class Restore(OnVolume):
    creates = ("volume",)
    changes = changing("name", "encrypted", "metadata", "image")

    @classmethod
    def creates_in(cls, request: Request) -> tuple[ResourceType, ...]:
        return cls.creates if _is_to_a_new_volume(request) else ()

    @classmethod
    def changes_in(cls, request: Request) -> tuple[str, ...]:
        return () if _is_to_a_new_volume(request) else cls.changes

    def volume(self) -> VolumeView:
        backup = partial(self._lookups.get, BACKUP, self._request.target)
        if not _is_to_a_new_volume(self._request):
            return RestoredVolume(self._fact(), self._lookups, backup)
        order = Order(self._request.body["restore"].get("name") or "")
        return VolumeFromBackup(lambda: order, self._lookups, backup)

    def old_volume(self) -> VolumeView:
        if _is_to_a_new_volume(self._request):
            raise FieldUnknown("the backup is restored to a new volume")
        return super().old_volume()

    def transitions(self, kind: ResourceType) -> list[Transition]:
        if not _is_to_a_new_volume(self._request):
            return super().transitions(kind)
        return [Transition(volume_subject(self.volume, self._lookups))] if kind == "volume" else []

    def _volume_id(self) -> str:
        return str(self._request.body["restore"]["volume_id"])


def _is_to_a_new_volume(request: Request) -> bool:
    return request.body["restore"].get("volume_id") is None


_BODY = shapes.object_of(dict.fromkeys(("volume_id", "name"), shapes.or_null(TEXT)))
_RESTORE = Endpoint("POST", "backups/*/restore", body=shapes.under("restore", _BODY))
OPERATIONS = (Operation("volume-backup-restore", (_RESTORE,), Restore),)
