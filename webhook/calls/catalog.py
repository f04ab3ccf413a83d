"""The catalog: every operation and every variable, and the tables that follow from them.

Routing, gathering, the load checks, the editor schema, OpenAPI and the docs all read from here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple, TypeAlias

from webhook.calls.declarations import declared
from webhook.model.request import ResourceType
from webhook.model.resources import Kind, Lookup
from webhook.model.variables import Field, Struct, overlaps, walk
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.variables.declare import provided_paths, struct_of
from webhook.variables.top import Variables

BodyPath: TypeAlias = tuple[str | int, ...]  # the keys and indexes that lead into a JSON value


class Handler(NamedTuple):
    operation: Operation
    endpoint: Endpoint


# The endpoints at one method and path, by their action. A path with no actions has the key "".
Actions: TypeAlias = Mapping[str, Handler]

CATALOG = tuple(
    replace(operation, service=service.name)
    for service in SERVICES.values()
    for operation in service.operations
)
LOOKUPS: Sequence[Kind] = declared(Lookup)
SERVICE_NAMES = tuple(SERVICES)
DEFAULT_SERVICE_NAME = DEFAULT_SERVICE.name
OPERATIONS = tuple(dict.fromkeys(operation.name for operation in CATALOG))
BY_NAME = {(operation.service, operation.name): operation for operation in CATALOG}

_FIELDS = struct_of(Variables).fields
_REQUEST = _FIELDS["request"].children
_NAMED = replace(_REQUEST["service"], values=SERVICE_NAMES)
VARIABLES: Mapping[str, Field] = {
    **_FIELDS,
    "operation": replace(_FIELDS["operation"], values=OPERATIONS),
    "request": replace(_FIELDS["request"], type=Struct("Request", {**_REQUEST, "service": _NAMED})),
}

# The variables that a rule about each kind of resource may read.
RESOURCE_VARIABLES: Mapping[ResourceType, tuple[str, ...]] = {
    "server": ("server", "project", "usage", "standard_resource_classes", "now"),
    "flavor": ("flavor", "project", "standard_resource_classes", "now"),
}
SUBJECT_VARIABLES = frozenset(
    path
    for path, _ in walk(VARIABLES)
    if any(path.partition(".")[0] in names for names in RESOURCE_VARIABLES.values())
) - {"flavor.name_taken", "flavor.id_taken"}  # these are about a call that names the flavor

_HANDLERS = [Handler(each, endpoint) for each in CATALOG for endpoint in each.endpoints]
_ROUTES: dict[tuple[str, str, str], dict[str, Handler]] = defaultdict(dict)
for _each in _HANDLERS:
    _route = _each.operation.service, _each.endpoint.method, _each.endpoint.path
    _ROUTES[_route][_each.endpoint.action] = _each

# The endpoints that take a bare body. More keys come first, then those that need no server.
PAYLOADS = sorted(
    (each for each in _HANDLERS if each.endpoint.payload),
    key=lambda each: (-len(each.endpoint.payload), "*" in each.endpoint.path),
)


def server_action(key: str) -> Handler:
    actions = _ROUTES[DEFAULT_SERVICE.name, "POST", "servers/*/action"]
    return actions.get(key, actions[ANY_ACTION])


def actions_at(service: str, method: str, segments: Sequence[str]) -> Actions:
    """What a write to this path can be. Every second segment of a path is an id."""
    pattern = ["*" if index % 2 else segment for index, segment in enumerate(segments)]
    below = ((ANY_WRITE, "/".join([*pattern[:depth], "**"])) for depth in (3, 2, 1))
    for route in ((method, "/".join(pattern)), *below):
        if actions := _ROUTES.get((service, *route)):
            return actions
    return {}


def select(actions: Actions, action: str) -> Handler | None:
    return actions.get(action) or actions.get(ANY_ACTION)


@cache
def variables_of(operation: Operation) -> frozenset[str]:
    """The dotted paths of the variables that an operation has."""
    return frozenset(provided_paths(operation.variables))


@cache
def operations_with(path: str) -> tuple[str, ...]:
    """The names of the operations that have the variable at a dotted path."""
    return tuple(dict.fromkeys(each.name for each in CATALOG if path in variables_of(each)))


def operations_changing(service: str, resource: str, paths: Sequence[str]) -> tuple[str, ...]:
    """The operations that make a kind of resource, or can change the variables at these paths."""
    return tuple(
        each.name
        for each in CATALOG
        if each.service == service
        and (
            each.variables.creates == resource
            or any(overlaps(path, changed) for path in paths for changed in each.changes)
        )
    )


def subject_path(path: str, resource: ResourceType) -> str:
    """What a variable of an Exception stands for in the thing that its rule is about, or ""."""
    if path == "request.project_id":
        return "project.id"
    path = path.removeprefix("new_")
    is_of_thing = path.partition(".")[0] in RESOURCE_VARIABLES[resource] and path != "now"
    return path if is_of_thing and path in SUBJECT_VARIABLES else ""


def changed_elsewhere(paths: Iterable[str]) -> dict[str, str]:
    """What can change the variables at these dotted paths with no call to Nova, by path."""
    return {
        max(path, at, key=len): field.changed_by
        for path in (each.removesuffix(".[]") for each in paths)
        for at, field in walk(VARIABLES)
        if field.changed_by and overlaps(path, at)
    }


def variables_from(place: BodyPath) -> list[BodyPath]:
    """The variables, or keys within them, that depend on the value at a place in a body.

    An id is not counted: what depends on it is the answer to its lookup.
    """
    return list(dict.fromkeys(_variables_from(place, VARIABLES, ())))


def _variables_from(
    place: BodyPath, fields: Mapping[str, Field], parent: BodyPath
) -> Iterator[BodyPath]:
    for name, field in fields.items():
        for pattern in field.body:
            steps = pattern.removesuffix(".**").split(".")
            if is_within(place, steps):
                yield (*parent, name, *(place[len(steps) :] if pattern.endswith(".**") else ()))
        if not field.stored:
            yield from _variables_from(place, field.children, (*parent, name))


def is_within(place: BodyPath, pattern: Sequence[str]) -> bool:
    """Whether a place matches a pattern as far as both go. Nova may fold an extra spec's key."""
    return all(
        fnmatchcase(str(key).strip().lower(), step.lower())
        for key, step in zip(place, pattern, strict=False)
    )
