"""From a request to the values of the variables that rules read."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from webhook.compute import catalog
from webhook.compute.declare import View
from webhook.compute.lookups import FieldUnknown, GapError, Lookups, ObjectGapError
from webhook.compute.operation import Operation
from webhook.compute.routes import route
from webhook.compute.variables.change import Change
from webhook.model import Caller, Facts, Gap, Json, Request, Source
from webhook.model.gap import NotFound
from webhook.model.request import OTHER
from webhook.model.resources import Kind
from webhook.model.variables import Field

EVERYTHING = frozenset(catalog.VARIABLES)

_NO_CHANGE = Change("")


class _Wanted(NamedTuple):
    name: str
    path: str
    children: "_Plan | None"  # of an object, or of a list of objects


_Plan: TypeAlias = tuple[_Wanted, ...]


def gather(request: Request, caller: Caller | Gap, needs: frozenset[str], source: Source) -> Facts:
    """The variables of a request. `needs` holds the dotted paths that rules read.

    What they do not read is left out, and causes no lookup.
    """
    # A read, or a call whose body is malformed, has only the variables that every call has.
    named = None if request.fault else catalog.BY_NAME.get((request.service, request.operation))
    operation = named or catalog.BY_NAME[request.service, OTHER]
    lookups = Lookups(caller, source, operation.variables.kinds)
    change = _change(request) if "change" in catalog.variables_of(operation) else _NO_CHANGE
    gaps = {"caller": caller} if isinstance(caller, Gap) else {}
    values = _evaluate(operation.variables(request, change, lookups), _plan(operation, needs), gaps)
    if gaps:
        _blame_unknown_server(request, gaps, lookups)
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
                values[name] = value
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
        except FieldUnknown:
            message = f"{path} is not known: the inventory or the API leaves out a field for it."
            gaps.setdefault(path, Gap("unavailable", 503, message))
    return values


@lru_cache(maxsize=256)
def _plan(operation: Operation, needs: frozenset[str]) -> _Plan:
    """The variables of an operation that are needed, hold what is needed, or are part of it."""
    available = catalog.variables_of(operation) - {"now"}

    def is_wanted(path: str) -> bool:
        return path in available and any(
            f"{path}.".startswith(f"{need}.") or need.startswith(f"{path}.") for need in needs
        )

    def within(fields: Mapping[str, Field], prefix: str) -> _Plan:
        return tuple(
            _Wanted(name, path, within(field.children, f"{path}.") if field.children else None)
            for name, field in fields.items()
            if is_wanted(path := prefix + name)
        )

    return within(catalog.VARIABLES, "")
