"""`image`, and the image of a disk."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from webhook.model.gap import NotFound
from webhook.model.resources import without
from webhook.resources.image import IMAGE, Image
from webhook.variables.declare import View, variable
from webhook.variables.lookups import FieldUnknown, GapError, Lookups, known

_T = TypeVar("_T")

_DISK_FORMATS = ("aki", "ami", "ari", "iso", "ploop", "qcow2", "raw", "vdi", "vhd", "vhdx", "vmdk")
_STATUSES = (
    "active", "deactivated", "deleted", "importing", "killed", "pending_delete", "queued", "saving",
    "uploading",
)  # fmt: skip


@dataclass(slots=True)
class ImageView(View):
    _fact: Image

    @variable()
    def present(self) -> bool:
        """False when there is no image; the other fields are then empty."""
        return self._fact["present"]

    @variable()
    def id(self) -> str:
        """The image's id."""
        return self._fact["id"]

    @variable(changed_by="Glance")
    def name(self) -> str:
        """Its name."""
        return self._known(self._fact.get("name"))

    @variable(changed_by="Glance")
    def owner(self) -> str:
        """The project that owns it. For an existing volume, this is the image that the volume's
        metadata names, which its user can edit."""
        return self._known(self._in_glance().get("owner"))

    @variable(changed_by="Glance", usual=("public", "community", "shared", "private"))
    def visibility(self) -> str:
        """`public`, `community`, `shared` or `private`."""
        return self._known(self._in_glance().get("visibility"))

    @variable(changed_by="Glance")
    def min_disk_gb(self) -> int:
        """The least disk that it asks for, in GiB."""
        return self._known(self._fact.get("min_disk_gb"))

    @variable()
    def size_bytes(self) -> int:
        """The size of its data."""
        return self._known(self._fact.get("size_bytes"))

    @variable()
    def virtual_size_bytes(self) -> int:
        """Its size once written out; 0 if Glance has none, or for a volume of `boot.disks`."""
        return self._known(self._fact.get("virtual_size_bytes"))

    @variable(usual=_DISK_FORMATS)
    def disk_format(self) -> str:
        """Such as `qcow2`."""
        return self._fact.get("disk_format") or self._known(self._in_glance().get("disk_format"))

    @variable(changed_by="Glance", usual=_STATUSES)
    def status(self) -> str:
        """Such as `active`. If a server's image is `deleted`, only its id is known."""
        return self._known(self._in_glance().get("status"))

    @variable()
    def created_at(self) -> datetime:
        """When it was added to Glance."""
        return datetime.fromisoformat(self._known(self._in_glance().get("created_at") or None))

    @variable(changed_by="Glance")
    def tags(self) -> list[str]:
        """Its tags, sorted."""
        return self._known(self._in_glance().get("tags"))

    @variable(changed_by="Glance")
    def properties(self) -> dict[str, str]:
        """Its custom properties."""
        return self._known(self._fact.get("properties"))

    def _in_glance(self) -> Image:
        return self._fact

    def _known(self, value: _T | None) -> _T:
        if value is None:
            is_gone = self._fact.get("status") == "deleted"
            raise FieldUnknown(f"image {self.id()} was deleted" if is_gone else "")
        return value


@dataclass(slots=True)
class VolumeImageView(ImageView):
    """The image that a volume's metadata describes. Cinder copies only some of its fields."""

    _lookups: Lookups
    _field: str

    def _in_glance(self) -> Image:
        if not self.id():
            return self._fact
        try:
            return self._lookups.get(IMAGE, self.id(), self._field)
        except GapError as error:
            if isinstance(error.gap, NotFound):  # deleted or hidden since the volume was made
                return without(self._fact, ["virtual_size_bytes"]) | {"status": "deleted"}
            raise


class ServerVolumeImageView(VolumeImageView):
    """It keeps what the image showed at the boot, though Cinder's copy of it lacks some."""

    def properties(self) -> dict[str, str]:
        """Cinder copies only the properties that the volume's user may read."""
        image = self._in_glance()
        in_glance = {} if image.get("status") == "deleted" else known(image.get("properties"))
        return in_glance | super().properties()

    def virtual_size_bytes(self) -> int:
        return known(self._in_glance().get("virtual_size_bytes"))
