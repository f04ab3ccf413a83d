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
from webhook.model.request import OTHER, ResourceType, variable_of
from webhook.model.resources import Kind, Lookup
from webhook.model.variables import Field, Struct, overlaps, walk
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.services.service import Service
from webhook.variables.declare import provided_paths, struct_of
from webhook.variables.top import Variables

BodyPath: TypeAlias = tuple[str | int, ...]  # the keys and indexes that lead into a JSON value


class Handler(NamedTuple):
    operation: Operation
    endpoint: Endpoint


# The endpoints at one method and path, by their action. A path with no actions has the key "".
Actions: TypeAlias = Mapping[str, Handler]


def _declared_by(service: Service) -> Iterator[Operation]:
    """Its operations. One that takes writes which it does not list always has `other`."""
    yield from service.operations
    if service.backs_servers and all(each.name != OTHER for each in service.operations):
        yield Operation(OTHER, ())


CATALOG = tuple(
    replace(operation, service=service.name)
    for service in SERVICES.values()
    for operation in _declared_by(service)
)
LOOKUPS: Sequence[Kind] = declared(Lookup)
SERVICE_NAMES = tuple(SERVICES)
DEFAULT_SERVICE_NAME = DEFAULT_SERVICE.name
OPERATIONS = tuple(dict.fromkeys(operation.name for operation in CATALOG))
# The services whose calls a rule about a server, or about a part of one, judges.
GUARDED_TOGETHER = tuple(
    name for name, each in SERVICES.items() if each is DEFAULT_SERVICE or each.backs_servers
)
BY_NAME = {(operation.service, operation.name): operation for operation in CATALOG}

_FIELDS = struct_of(Variables).fields
_REQUEST = _FIELDS["request"].children
_NAMED = replace(_REQUEST["service"], values=SERVICE_NAMES)
VARIABLES: Mapping[str, Field] = {
    **_FIELDS,
    "operation": replace(_FIELDS["operation"], values=OPERATIONS),
    "request": replace(_FIELDS["request"], type=Struct("Request", {**_REQUEST, "service": _NAMED})),
}

_PARTS: tuple[ResourceType, ...] = ("volume", "security-group")
# The variables that a rule about each kind of resource may read.
RESOURCE_VARIABLES: Mapping[ResourceType, tuple[str, ...]] = {
    "server": ("server", "project", "usage", "standard_resource_classes", "now"),
    "flavor": ("flavor", "project", "standard_resource_classes", "now"),
    **{
        kind: (variable_of(kind), "project", "now")
        for kind in _PARTS
        if variable_of(kind) in _FIELDS
    },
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


def _precedence(path: str) -> tuple[object, ...]:
    """A whole path comes before one with `/**`, a longer before a shorter, a name before an id."""
    steps = path.split("/")
    return steps[-1] == "**", -len(steps), [step == "*" for step in steps]


# For each service and first segment, the paths of its endpoints in the order that they are tried.
_PATHS: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
for _service, _path in sorted(
    {(s, path) for s, _, path in _ROUTES}, key=lambda e: _precedence(e[1])
):
    _PATHS[_service, _path.partition("/")[0]].append(_path.split("/"))

# The endpoints that take a bare body. More keys come first, then those that need no server.
PAYLOADS = sorted(
    (each for each in _HANDLERS if each.endpoint.payload),
    key=lambda each: (-len(each.endpoint.payload), "*" in each.endpoint.path),
)


def server_action(key: str) -> Handler:
    actions = _ROUTES[DEFAULT_SERVICE.name, "POST", "servers/*/action"]
    return actions.get(key, actions[ANY_ACTION])


def actions_at(service: str, method: str, segments: Sequence[str]) -> tuple[Actions, list[str]]:
    """What a write to this path can be, and the ids in the path."""
    firsts = (*segments[:1], "*", "**")
    for steps in (each for first in firsts for each in _PATHS.get((service, first), ())):
        fixed = steps[:-1] if steps[-1] == "**" else steps
        if len(segments) < len(fixed) or (fixed is steps and len(segments) > len(steps)):
            continue
        pairs = list(zip(fixed, segments, strict=False))
        if all(step in ("*", segment) for step, segment in pairs):
            for each in (method, ANY_WRITE):
                if actions := _ROUTES.get((service, each, "/".join(steps))):
                    return actions, [segment for step, segment in pairs if step == "*"]
    return {}, []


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


@cache
def operations_of(service: str) -> tuple[str, ...]:
    """The names that a rule for a service may list. One that is like Nova shares Nova's."""
    among = {service} if SERVICES[service].backs_servers else {service, DEFAULT_SERVICE_NAME}
    return tuple(dict.fromkeys(each.name for each in CATALOG if each.service in among))


def operations_changing(service: str, resource: str, paths: Sequence[str]) -> tuple[str, ...]:
    """The operations that make a kind of resource, or can change the variables at these paths."""

    def changes(operation: Operation) -> list[str]:
        """A call changes `project` only for the kind of thing that it moves to another one."""
        is_moved = f"{resource}.project_id" in operation.changes
        return [each for each in operation.changes if each != "project" or is_moved]

    return tuple(
        each.name
        for each in CATALOG
        if each.service == service
        and (
            resource in each.variables.creates
            or any(overlaps(path, changed) for path in paths for changed in changes(each))
        )
    )


def of_backing_service(name: str) -> Operation | None:
    """The operation with this name, of a service that holds parts of servers."""
    backing = (each for each in GUARDED_TOGETHER if each != DEFAULT_SERVICE_NAME)
    return next(filter(None, (BY_NAME.get((each, name)) for each in backing)), None)


def service_holding(resource: ResourceType) -> str:
    creation = of_backing_service(f"{resource}-create")
    return creation.service if creation else DEFAULT_SERVICE_NAME


def subject_path(path: str, resource: ResourceType) -> str:
    """What a variable of an Exception stands for in the thing that its rule is about, or ""."""
    if path == "request.project_id":
        return "project.id"
    path = path.removeprefix("new_")
    is_of_thing = path.partition(".")[0] in RESOURCE_VARIABLES[resource] and path != "now"
    return path if is_of_thing and path in SUBJECT_VARIABLES else ""


def changed_elsewhere(paths: Iterable[str]) -> dict[str, str]:
    """What can change the variables at these dotted paths with no judged call, by path."""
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
