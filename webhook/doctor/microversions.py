"""Whether Nova is new enough to show what the rules read."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.doctor.finding import Finding, Level
from webhook.doctor.needs import Needers, Read
from webhook.doctor.session import Session


class Minimum(NamedTuple):
    minor: int  # of the microversion 2.x
    paths: tuple[str, ...]  # the variables that need it; `new_server` goes with `server`
    worst: Level
    lack: str

    def is_for(self, read: Read) -> bool:
        return read.path.removeprefix("new_") in self.paths


MINIMUMS = (
    Minimum(96, ("server.availability_zone",), "warning", "the zone that a server is pinned to"),
    Minimum(71, ("server.server_groups",), "error", "a server's groups"),
    Minimum(71, ("usage", "server.name_taken"), "warning", "that a cell is down"),
    Minimum(
        61,
        ("server.flavor.extra_specs", "server.flavor.resources", "server.flavor.local_disks"),
        "warning",
        "the extra specs of the flavor that a revert restores",
    ),
    Minimum(
        47,
        ("usage.flavors", "usage.resources", "usage.user.flavors", "usage.user.resources"),
        "error",
        "the flavors of a project's servers",
    ),
    Minimum(47, ("server.flavor",), "warning", "a server's flavor once that is deleted"),
    Minimum(
        26,
        ("server.tags", "server.locked", "server.hostname", "server.disks.delete_on_termination"),
        "error",
        "a server's tags, lock and hostname, and which volumes are deleted with it",
    ),
)


def check_microversions(session: Session, rules: Needers) -> Iterator[Finding]:
    version = session.services.apis["compute"].version
    yield Finding("microversions", "ok", f"Nova is asked at microversion {version}.")
    for minimum in MINIMUMS:
        needers = rules.reading(minimum.is_for)
        if needers and int(version.partition(".")[2]) < minimum.minor:
            yield Finding(
                "microversions",
                needers.level(minimum.worst),
                f"Before microversion 2.{minimum.minor}, Nova does not show {minimum.lack}. "
                f"Needed by {needers}.",
                "old-microversion",
                "Upgrade Nova, or turn those rules off. To see Nova's newest microversion:",
                "openstack versions show --service compute",
            )
