"""What a rule with `resource: volume` sees: one volume, with whatever its call leaves open."""

from collections.abc import Callable
from functools import partial

from webhook.resources.volume import Volume
from webhook.variables.lookups import Lookups
from webhook.variables.project import ProjectView
from webhook.variables.resource import Fork, ResourceView
from webhook.variables.volume import VolumeView


def volume_subject(volume: Callable[[], VolumeView], lookups: Lookups) -> ResourceView:
    def option(fact: Volume) -> ResourceView:
        return ResourceView(volume=partial(VolumeView, fact, lookups))

    def zones(_: frozenset[str]) -> list[ResourceView] | None:
        found = volume().places() or ()
        return [option({"id": "", "availability_zone": each}) for each in found] or None

    def metadata(_: frozenset[str]) -> list[ResourceView] | None:
        found = volume().outcomes() or ()
        return [option({"id": "", "metadata": each}) for each in found] or None

    return ResourceView(
        lambda: ProjectView(volume().project_id(), lookups),
        volume=volume,
        forks=[Fork(("volume.availability_zone",), zones), Fork(("volume.metadata",), metadata)],
    )
