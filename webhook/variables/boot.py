"""`boot`: the server that a boot asks for."""

from collections.abc import Callable
from dataclasses import dataclass

from webhook.model import Json
from webhook.variables.boot_disks import DISK_IDS, DISK_LOOKUPS, DISK_PLACES, BootDisks
from webhook.variables.declare import View, variable
from webhook.variables.disk import DiskView

_NIC_KEYS = ("uuid", "port", "fixed_ip")


@dataclass(slots=True)
class BootView(View):
    _server: Json  # from the body
    _disks: BootDisks
    _hints: Callable[[], dict[str, list[str]]]

    @variable(body=("server.name",))
    def name(self) -> str:
        """The server's name."""
        name: str = self._server.get("name", "")
        return name.strip()

    @variable(body=("server.min_count", "server.max_count"))
    def count(self) -> int:
        """The most servers that the call may make."""
        return max(int(self._server.get("min_count", 1)), int(self._server.get("max_count", 1)))

    @variable(body=("server.metadata.**",))
    def metadata(self) -> dict[str, str]:
        """The server's metadata."""
        metadata: dict[str, str] = self._server.get("metadata", {})
        return metadata

    @variable(body=("server.networks.**",), keys=_NIC_KEYS)
    def networks(self) -> list[dict[str, str]]:
        """As asked for: each has `uuid`, `port` and `fixed_ip`. See also `new_server.networks`."""
        asked = self._server.get("networks")
        entries = [
            {key: str(entry.get(key) or "") for key in _NIC_KEYS}
            for entry in (asked if isinstance(asked, list) else ())
        ]
        # Beside a port, Nova ignores the network's id.
        return [entry | {"uuid": ""} if entry["port"] else entry for entry in entries]

    @variable(body=("*scheduler_hints.**",))
    def scheduler_hints(self) -> dict[str, list[str]]:
        """The [hints](reading.md#scheduler-hints), in either spelling. Each value is a list."""
        return self._hints()

    @variable(lookups=DISK_LOOKUPS, body=DISK_PLACES, ids=DISK_IDS)
    def has_mapping(self) -> bool:
        """The request or its image has a block device mapping."""
        return self._disks.has_mapping()

    @variable(lookups=DISK_LOOKUPS, body=DISK_PLACES, ids=DISK_IDS)
    def volume_backed(self) -> bool:
        """The root disk is a volume."""
        return self._disks.root().destination() == "volume"

    @variable(lookups=DISK_LOOKUPS, body=DISK_PLACES, ids=DISK_IDS)
    def disks(self) -> list[DiskView]:
        """Every disk that the server would get."""
        return self._disks.all()
