"""What a rule with `resource` sees: one thing, in one state, and nothing of the call."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import os_resource_classes

from webhook.model.facts import PLACE
from webhook.model.pending import PartKind, Steps
from webhook.model.request import ResourceType
from webhook.resources.flavor import FLAVOR
from webhook.resources.security_group import SecurityGroup
from webhook.resources.server import SERVER
from webhook.resources.volume import VOLUME
from webhook.variables.declare import View
from webhook.variables.flavor import FlavorView
from webhook.variables.lookups import FieldUnknown, Lookups
from webhook.variables.networking.finding import A_GROUP
from webhook.variables.networking.surroundings import Surroundings
from webhook.variables.placement import Place, one_per_zone
from webhook.variables.project import ProjectView
from webhook.variables.security_group import SecurityGroupView
from webhook.variables.server import ServerView
from webhook.variables.usage import UsageView
from webhook.variables.volume import VolumeView

STANDARD_RESOURCE_CLASSES = sorted(os_resource_classes.STANDARDS)


def unknown() -> NoReturn:
    raise FieldUnknown


class Fork(NamedTuple):
    """Variables that can come out of a call in more than one way. It is gathered as a Choice."""

    paths: tuple[str, ...]
    # Takes the dotted paths that rules read, and gives None if the call has only one outcome.
    options: Callable[[frozenset[str]], Iterable["ResourceView"] | None]
    is_per_server: bool = False


@dataclass(slots=True)
class ResourceView(View):
    """Each part is a function, so that a failed lookup becomes the gap of that variable."""

    project: Callable[[], ProjectView] = unknown
    server: Callable[[], ServerView | Place] = unknown
    usage: Callable[[], UsageView] = unknown
    flavor: Callable[[], FlavorView] = unknown
    volume: Callable[[], VolumeView] = unknown
    security_group: Callable[[], SecurityGroupView] = unknown
    forks: Sequence[Fork] = ()
    overwrites: Callable[[], Sequence[Steps]] = tuple  # see Subject.overwrites

    def standard_resource_classes(self) -> list[str]:
        return STANDARD_RESOURCE_CLASSES


class Transition(NamedTuple):
    """A thing that a call makes or changes."""

    after: ResourceView
    before: ResourceView | None = None


class PartTransition(NamedTuple):
    """A thing that exists, and that a server may hold. It is gathered as a Part."""

    kind: PartKind
    after: View
    before: View
    overwrites: Sequence[str] = ()  # the fields that are set whole, if the call names them


def placement(server: Callable[[], ServerView]) -> Fork:
    """The hosts that a server may be on, each with its zone."""

    def options(reads: frozenset[str]) -> Iterable[ResourceView] | None:
        places = server().places()
        if places is None:
            return None
        distinct = places if "server.host" in reads else one_per_zone(places)
        return (ResourceView(server=each.itself) for each in distinct)

    return Fork(PLACE, options)


def server_view(server: Callable[[], ServerView], lookups: Lookups) -> ResourceView:
    """A server, with its project and that project's totals as they are."""
    return ResourceView(
        lambda: ProjectView(server().project_id(), lookups),
        server,
        lambda: UsageView(server().project_id(), server().user_id, lookups),
        forks=[placement(server)],
    )


def group_view(
    group: Callable[[], SecurityGroup], surroundings: Surroundings, lookups: Lookups
) -> ResourceView:
    """A security group, with its project."""
    return ResourceView(
        lambda: ProjectView(group().get("project_id", ""), lookups),
        security_group=lambda: SecurityGroupView(group(), "", surroundings),
    )


def _existing_server(key: str, lookups: Lookups) -> ResourceView:
    return server_view(lambda: ServerView(lookups.get(SERVER, key), lookups), lookups)


def _existing_flavor(key: str, lookups: Lookups) -> ResourceView:
    """Nova does not record which project made a flavor."""
    return ResourceView(flavor=lambda: FlavorView(lookups.get(FLAVOR, key), lookups))


def _existing_volume(key: str, lookups: Lookups) -> ResourceView:
    def volume() -> VolumeView:
        return VolumeView(lookups.get(VOLUME, key), lookups)

    return ResourceView(lambda: ProjectView(volume().project_id(), lookups), volume=volume)


def _existing_group(key: str, lookups: Lookups) -> ResourceView:
    return group_view(lambda: A_GROUP.one(lookups, key), Surroundings(lookups), lookups)


_EXISTING: dict[ResourceType, Callable[[str, Lookups], ResourceView]] = {
    "server": _existing_server,
    "flavor": _existing_flavor,
    "volume": _existing_volume,
    "security-group": _existing_group,
}


def existing_view(resource: ResourceType, key: str, lookups: Lookups) -> ResourceView:
    return _EXISTING[resource](key, lookups)
