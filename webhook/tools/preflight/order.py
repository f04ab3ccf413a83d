"""The order in which a template's resources can be made."""

import heapq
from graphlib import CycleError, TopologicalSorter

from webhook.model import did_you_mean
from webhook.tools.preflight.report import StackReport
from webhook.tools.preflight.scope import TemplateScope
from webhook.tools.preflight.values import Location


def creation_order(scope: TemplateScope) -> list[str]:
    """The resources' names, each after those that it depends on.

    Where dependencies leave the order open, flavors come first and the rest follow as written.
    """
    resources = scope.template.section("resources")
    section = Location(scope.template.document, ("resources",))
    needs = {name: _needs(scope, name, section.at(name)) for name in resources}
    while True:
        sorter = TopologicalSorter(needs)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            circle = error.args[1][::-1]
            message = f"These resources depend on each other: {' -> '.join(circle)}."
            scope.report.add("invalid", section.at(circle[0]), message)
            needs[circle[0]].remove(circle[1])
    ranks = {
        name: (resource["type"] != "OS::Nova::Flavor", index)
        for index, (name, resource) in enumerate(resources.items())
    }
    ready: list[tuple[tuple[bool, int], str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (ranks[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order


def _needs(scope: TemplateScope, name: str, location: Location) -> list[str]:
    """The resources that one refers to, found by a dry run of resolving its definition."""
    resources = scope.template.section("resources")
    trial = TemplateScope(scope.template, scope.parameters, StackReport())
    resource = resources[name]
    condition = resource.get("condition")
    if condition is not None and trial.condition(condition, location) is False:
        return []
    for part in ("properties", "metadata"):
        trial.resolve(resource.get(part), location.at(part))
    stated = resource.get("depends_on") or []
    used = dict.fromkeys([stated] if isinstance(stated, str) else stated, location.at("depends_on"))
    used |= trial.used
    for other, place in used.items():
        if other not in resources:
            hint = did_you_mean(other, resources)
            scope.report.add("invalid", place, f"There is no resource {other}.", hint)
    return [other for other in used if other in resources]
