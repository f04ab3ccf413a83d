"""`flavor`, `old_flavor` and `server.flavor`."""

from dataclasses import dataclass
from typing import TypeVar

from webhook.model import Gap
from webhook.model.gap import NotFound, NotRecorded
from webhook.model.resources import Kind
from webhook.resources.flavor import FLAVOR_ID, FLAVOR_NAME, LOCAL_DISKS_SPEC, Flavor
from webhook.resources.usage import FLAVOR_USE
from webhook.variables.declare import View, variable
from webhook.variables.lookups import GapError, Lookups, known

_T = TypeVar("_T")

_EPHEMERAL = "flavor.OS-FLV-EXT-DATA:ephemeral"
_SIZES = ("flavor.vcpus", "flavor.ram", "flavor.disk", "flavor.swap", _EPHEMERAL)


@dataclass(slots=True)
class FlavorCopyView(View):
    """A flavor that is only described: the one before an update, or a server's copy of its own."""

    _fact: Flavor

    @variable(body=("flavor.id",))
    def id(self) -> str:
        """Empty when a create leaves it to Nova."""
        return self._fact["id"]

    @variable(body=("flavor.name",))
    def name(self) -> str:
        """The name as Nova stores it."""
        return known(self._fact.get("name"))

    @variable(body=("flavor.vcpus",))
    def vcpus(self) -> int:
        """Virtual CPUs."""
        return known(self._fact.get("vcpus"))

    @variable(body=("flavor.ram",))
    def ram_mb(self) -> int:
        """Memory in MiB."""
        return known(self._fact.get("ram_mb"))

    @variable(body=("flavor.disk",))
    def disk_gb(self) -> int:
        """Root disk in GiB. With 0, a local root takes its image's size."""
        return known(self._fact.get("disk_gb"))

    @variable(body=(_EPHEMERAL,))
    def ephemeral_gb(self) -> int:
        """Ephemeral disk in GiB."""
        return known(self._fact.get("ephemeral_gb"))

    @variable(body=("flavor.swap",))
    def swap_mb(self) -> int:
        """Swap in MiB."""
        return known(self._fact.get("swap_mb"))

    @variable(body=("flavor.rxtx_factor",))
    def rxtx_factor(self) -> float:
        """Network bandwidth factor."""
        return known(self._fact.get("rxtx_factor"))

    @variable(body=("flavor.os-flavor-access:is_public",))
    def is_public(self) -> bool:
        """Every project may use it."""
        return known(self._fact.get("is_public"))

    @variable()
    def disabled(self) -> bool:
        """It is marked as disabled."""
        return known(self._fact.get("disabled"))

    @variable(body=("flavor.local_disks", f"extra_specs.{LOCAL_DISKS_SPEC}"))
    def local_disks(self) -> bool:
        """False when the create body or inventory says so, or the extra spec
        `admission:local_disks` is false."""
        return self._from_specs(self._fact.get("local_disks"))

    @variable(body=("extra_specs.**",))
    def extra_specs(self) -> dict[str, str]:
        """Extra specs."""
        return self._from_specs(self._fact.get("extra_specs"))

    @variable(body=(*_SIZES, "extra_specs.resources*", "extra_specs.hw:*"))
    def resources(self) -> dict[str, int]:
        """Resource class to amount, as Nova would ask Placement for the flavor alone: its sizes,
        changed by `resources:` specs, CPU pinning (PCPU), `hw:pmem` and `hw:mem_encryption`.
        DISK_GB includes ephemeral and swap."""
        return self._from_specs(self._fact.get("resources"))

    def _from_specs(self, value: _T | None) -> _T:
        if value is None and "extra_specs" not in self._fact:
            name = self._fact.get("name", self.id())
            message = f"The extra specs of flavor {name} could not be read."
            raise GapError(Gap("unavailable", 503, message))
        return known(value)


@dataclass(slots=True)
class ServerFlavorView(FlavorCopyView):
    """Nova shows a server's copy without its id, so the flavor of that name stands in."""

    _lookups: Lookups

    def id(self) -> str:
        try:
            return self._fact["id"] or self._lookups.get(FLAVOR_NAME, self.name()).get("id", "")
        except GapError as error:
            if isinstance(error.gap, NotFound | NotRecorded):  # deleted, or an older log
                return ""
            raise


@dataclass(slots=True)
class FlavorView(FlavorCopyView):
    _lookups: Lookups

    @variable(lookups=(FLAVOR_USE,), changed_by="calls on servers")
    def in_use(self) -> bool:
        """A server of any project uses it."""
        return self._lookups.get(FLAVOR_USE, self.id())["in_use"]

    @variable(lookups=(FLAVOR_NAME,), ids=("flavor.name",), per_operation=True)
    def name_taken(self) -> bool:
        """Another flavor is known to have the name that the call gives it."""
        raise NotImplementedError

    @variable(lookups=(FLAVOR_ID,), ids=("flavor.id",), per_operation=True)
    def id_taken(self) -> bool:
        """A flavor is known to have this id already."""
        raise NotImplementedError

    def _is_taken(self, kind: Kind, key: str) -> bool:
        """Nova refuses a duplicate itself, so a failed lookup need not stop the call."""
        if not key:
            return False
        try:
            self._lookups.get(kind, key)
        except GapError as error:
            if isinstance(error.gap, NotRecorded):  # a replay must not guess
                raise
            return False
        return True


class NewFlavorView(FlavorView):
    """The flavor that a create would store."""

    def in_use(self) -> bool:
        return False

    def name_taken(self) -> bool:
        return self._is_taken(FLAVOR_NAME, self.name())

    def id_taken(self) -> bool:
        return self._is_taken(FLAVOR_ID, self.id())


@dataclass(slots=True)
class UpdatedFlavorView(FlavorView):
    """The flavor as it would be after an update."""

    _old: Flavor

    def name_taken(self) -> bool:
        is_renamed = self._fact.get("name") != self._old.get("name")
        return is_renamed and self._is_taken(FLAVOR_NAME, self.name())
