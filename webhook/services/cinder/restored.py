"""A volume after a backup is written to it. A backup holds more than data, and Cinder hides it."""

from collections.abc import Callable
from typing import NoReturn

from webhook.resources.backup import Backup
from webhook.resources.volume import Volume
from webhook.variables.lookups import Lookups
from webhook.variables.new_volume import NewVolume, Order, unknowable
from webhook.variables.volume import VolumeView

_STAND_IN_NAME = "restore_backup_"  # Cinder's start of a name that the backup's own will replace


class _Restored(VolumeView):
    _backup: Callable[[], Backup]

    def name(self) -> str:
        name = super().name()
        return name if name and not name.startswith(_STAND_IN_NAME) else _hidden("name")

    def encrypted(self) -> bool:
        """The volume gets the backup's key. A backup without one leaves it unencrypted."""
        if super().encrypted() and not self._backup()["has_key"]:
            why = "the backup is not encrypted, or Cinder does not show that it is"
            unknowable("that the volume stays encrypted", why)
        return super().encrypted()

    def metadata(self) -> NoReturn:
        _hidden("metadata")

    def image(self) -> NoReturn:
        _hidden("image")


def _hidden(field: str) -> NoReturn:
    unknowable(f"the volume's {field}", "it comes from the backup, and Cinder does not show it")


class RestoredVolume(_Restored):
    def __init__(self, fact: Volume, lookups: Lookups, backup: Callable[[], Backup]) -> None:
        super().__init__(fact, lookups)
        self._backup = backup


class VolumeFromBackup(_Restored, NewVolume):
    def __init__(
        self, order: Callable[[], Order], lookups: Lookups, backup: Callable[[], Backup]
    ) -> None:
        NewVolume.__init__(self, order, lookups)
        self._backup = backup

    def size_gb(self) -> int:
        return self._order().size_gb or self._backup()["size_gb"]
