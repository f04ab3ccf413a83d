"""The little that is kept of each server of one project."""

import itertools
import sys
from collections.abc import Iterable
from typing import NamedTuple

from webhook.resources.flavor import Flavor
from webhook.resources.server import GONE
from webhook.resources.server.lists import Listed

DELETED = "DELETED"


class Size(NamedTuple):
    """What totals need of a server's copy of its flavor. None is for what Nova does not show."""

    name: str | None
    resources: tuple[tuple[str, int], ...] | None

    def as_flavor(self) -> Flavor:
        flavor = Flavor(id="")
        if self.name is not None:
            flavor["name"] = self.name
        if self.resources is not None:
            flavor["resources"] = dict(self.resources)
        return flavor


class Counted(NamedTuple):
    id: str
    name: str
    hostname: str
    user_id: str
    size: Size
    status: str  # DELETED for a soft-deleted server too
    created_at: str
    changed: float  # in seconds since 1970, by Nova's clock
    turn: int  # when Nova was asked about it


class Register:
    """Answers can overtake each other, so each request takes a turn, and the later turn wins."""

    def __init__(self) -> None:
        self.servers: dict[str, Counted] = {}
        self.last_change = 0.0  # the latest time at which Nova says that one of them changed
        self._turns = itertools.count()
        self._sizes: dict[Size, Size] = {}

    def next_turn(self) -> int:
        return next(self._turns)

    def put(self, listed: Iterable[Listed], turn: int) -> None:
        for server, _, changed in listed:
            if (old := self.servers.get(server["id"])) and old.turn > turn:
                continue
            flavor = server.get("flavor", Flavor(id=""))
            amounts = tuple(flavor["resources"].items()) if "resources" in flavor else None
            size = Size(flavor.get("name"), amounts)
            self.servers[server["id"]] = Counted(
                server["id"],
                server["name"],
                server.get("hostname", ""),
                sys.intern(server.get("user_id", "")),
                self._sizes.setdefault(size, size),
                DELETED if server["status"] in GONE else sys.intern(server["status"]),
                server["created_at"],
                changed,
                turn,
            )
            self.last_change = max(self.last_change, changed)

    def mark_deleted(self, ids: Iterable[str], now: float, turn: int) -> None:
        """For servers of which Nova has no trace. They stay a while, as other deleted ones do."""
        for key in ids:
            if (old := self.servers.get(key)) and old.turn < turn:
                self.servers[key] = old._replace(status=DELETED, changed=now, turn=turn)

    def forget_deleted(self, before: float) -> None:
        for each in [s for s in self.servers.values() if s.status == DELETED]:
            if each.changed < before:
                del self.servers[each.id]

    def ids(self, *, building: bool) -> set[str]:
        """Those that exist, and either are or are not being built."""
        return {
            each.id
            for each in self.servers.values()
            if each.status != DELETED and (each.status == "BUILD") is building
        }
