"""From a request to the values of the variables that rules read."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import TypeAlias

from webhook.compute import catalog
from webhook.compute.declare import View
from webhook.compute.lookups import FieldUnknown, GapError, Lookups, ObjectGapError
from webhook.compute.operation import Operation
from webhook.compute.routes import route
from webhook.compute.variables.change import Change
from webhook.compute.variables.resource import ResourceView, existing_view
from webhook.compute.variables.top import Variables
from webhook.model import Caller, Facts, Gap, Json, Request, Source
from webhook.model.facts import OF_SUBJECT, Subject
from webhook.model.gap import NotFound
from webhook.model.request import OTHER, ResourceType, Service
from webhook.model.resources import Kind
from webhook.model.variables import Field, overlaps

EVERYTHING = frozenset(catalog.VARIABLES)

_NO_CHANGE = Change("")


# For each wanted variable: its name, its dotted path, and the plan for its fields, if it has any.
_Plan: TypeAlias = tuple[tuple[str, str, "_Plan | None"], ...]


def gather(request: Request, caller: Caller | Gap, needs: frozenset[str], source: Source) -> Facts:
    """The variables of a request. `needs` holds the dotted paths that rules read.

    What they do not read is left out, and causes no lookup.
    """
    # A read, or a call whose body is malformed, has only the variables that every call has.
    key = request.service, request.request_operation
    operation = (not request.fault and catalog.BY_NAME.get(key)) or catalog.BY_NAME[key[0], OTHER]
    available = catalog.variables_of(operation)
    lookups = Lookups(caller, source, operation.variables.kinds)
    change = _change(request) if "change" in available else _NO_CHANGE
    variables = operation.variables(request, change, lookups, operation.effect)
    gaps = {"caller": caller} if isinstance(caller, Gap) else {}
    values = _evaluate(variables, _plan(available, needs), gaps)
    reads = _subject_reads(needs)
    subjects = _subjects(operation, variables, reads, caller, lookups) if reads else ()
    if gaps:
        _blame_unknown_server(request, gaps, lookups)
    return Facts(caller, values, gaps, lookups.answers, subjects)


def gather_existing(
    service: Service,
    resource: ResourceType,
    key: str,
    caller: Caller,
    needs: frozenset[str],
    source: Source,
) -> Facts:
    """The variables of the server or flavor with this id, as it is. There is no call."""
    lookups = Lookups(caller, source, catalog.BY_NAME[service, "flavor-delete"].variables.kinds)
    reads = {path.removeprefix(OF_SUBJECT).removeprefix("new_") for path in needs}
    view = existing_view(resource, key, lookups)
    thing = _facts_of(view, frozenset({*reads, "project.id"}), caller, lookups)
    values = dict(thing.values)  # for Exceptions, which are written about calls
    gaps = {f"new_{at}": gap for at, gap in thing.gaps.items() if overlaps(at, "server")}
    if "server" in values:
        values["new_server"] = values["server"]
    if "project" in values:
        values["request"] = {"project_id": values["project"]["id"]}
    return thing._replace(values=values, gaps={**thing.gaps, **gaps}, subjects=(Subject(thing),))


@lru_cache(maxsize=256)
def _subject_reads(needs: frozenset[str]) -> frozenset[str]:
    return frozenset(path.removeprefix(OF_SUBJECT) for path in needs if path.startswith(OF_SUBJECT))


def _subjects(
    operation: Operation,
    variables: Variables,
    reads: frozenset[str],
    caller: Caller | Gap,
    lookups: Lookups,
) -> tuple[Subject, ...]:
    try:
        transitions = variables.transitions(reads)
    except GapError as error:
        return (Subject(Facts(caller, {}, dict.fromkeys(reads, error.gap), lookups.answers)),)
    subjects = []
    for after_view, before_view, left_to_nova in transitions:
        after = _facts_of(after_view, reads, caller, lookups)
        before = _facts_of(before_view, reads, caller, lookups) if before_view else None
        for name in left_to_nova:
            if before and after.values.get("server", {}).get(name) == "":
                before.values.get("server", {}).pop(name, None)  # so it never equals the new one
        subjects.append(Subject(after, before, operation.changes))
    return tuple(subjects)


def _facts_of(
    view: ResourceView, reads: frozenset[str], caller: Caller | Gap, lookups: Lookups
) -> Facts:
    gaps: dict[str, Gap] = {}
    values = _evaluate(view, _plan(catalog.SUBJECT_VARIABLES, reads), gaps)
    return Facts(caller, values, gaps, lookups.answers)


def _blame_unknown_server(request: Request, gaps: dict[str, Gap], lookups: Lookups) -> None:
    """Nova finds the server before anything that the body names, so its 404 comes first."""
    named = [path for path, gap in gaps.items() if isinstance(gap, NotFound) and gap.field]
    if named and request.path.startswith("/servers/"):
        try:
            lookups.get(Kind.SERVER, request.target)
        except GapError as error:
            if isinstance(error.gap, NotFound):
                gaps.update(dict.fromkeys(named, error.gap))


def _change(request: Request) -> Change:
    place = route(request.call)
    read_change = place.actions[request.action].endpoint.change
    return read_change(request.body, place.item) if read_change else _NO_CHANGE


def _evaluate(view: View, plan: _Plan, gaps: dict[str, Gap]) -> dict[str, Json]:
    values = {}
    for name, path, children in plan:
        try:
            value = getattr(view, name)()
            if children is None:
                # Values are JSON. A rule's expression turns the text back into a timestamp.
                values[name] = value.isoformat() if type(value) is datetime else value
            elif type(value) is list:
                values[name] = [_evaluate(item, children, gaps) for item in value]
            else:
                values[name] = _evaluate(value, children, gaps)
        except GapError as error:
            if isinstance(error, ObjectGapError):
                raise GapError(error.gap) from None  # for the call that evaluates our parent
            gaps.setdefault(path, error.gap)
            for likely in error.likely:
                _evaluate(likely, children or (), {})
        except FieldUnknown as error:
            why = str(error) or "the inventory or the API leaves out a field for it"
            gaps.setdefault(path, Gap("unavailable", 503, f"{path} is not known: {why}."))
    return values


@lru_cache(maxsize=256)
def _plan(available: frozenset[str], needs: frozenset[str]) -> _Plan:
    """Those of the available variables that are needed, hold what is, or are part of it."""

    def is_wanted(path: str) -> bool:
        return path != "now" and path in available and any(overlaps(path, each) for each in needs)

    def within(fields: Mapping[str, Field], prefix: str) -> _Plan:
        return tuple(
            (name, path, within(field.children, f"{path}.") if field.children else None)
            for name, field in fields.items()
            if is_wanted(path := prefix + name)
        )

    return within(catalog.VARIABLES, "")
