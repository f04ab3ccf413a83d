"""The call of each operation that gives the wanted values."""

from collections.abc import Callable
from urllib.parse import quote

from webhook.model import Call, Caller, Json
from webhook.model.request import ResourceType
from webhook.services.nova.boot import SERVER_KEYS
from webhook.services.nova.microversions import LATEST_MICROVERSION
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation
from webhook.services.registry import SERVICES
from webhook.tools.diff.examples import boots, flavors, groups, servers, volumes
from webhook.tools.diff.examples.draft import Draft
from webhook.tools.diff.examples.wanted import ABSENT, Wanted, texts
from webhook.tools.diff.examples.world import PROJECT, World
from webhook.tools.diff.variables import is_apart
from webhook.variables.top import Variables

_PROJECTS = ("project", "kept_project", "after_project")  # the call's, and that of its thing
_DRAFTERS: dict[str, Callable[[Draft], None]] = {
    "boot": boots.boot,
    "flavor-create": flavors.create,
    "flavor-update": flavors.update,
    "flavor-delete": flavors.delete,
    "server-group-delete": servers.delete_group,
    "volume-create": volumes.create,
    "volume-extend": volumes.extend,
    "volume-retype": volumes.retype,
    "volume-update": volumes.update,
    "security-group-create": groups.create,
    "security-group-rule-create": groups.add_rules,
}


def can_build(operation: Operation, resource: ResourceType | None) -> bool:
    """Whether a call can be built for a rule about this kind of thing, or about calls."""
    if not is_apart(operation, None):
        return not is_apart(operation, resource)
    if operation.name in _DRAFTERS:
        return resource != "server"
    return operation.variables is Variables and bool(operation.endpoints)  # any body will do


def build(operation: Operation, wanted: Wanted) -> tuple[Call, World]:
    """Raises ValueError if nothing can have these values. Others may simply come out otherwise."""
    project = {k: v for name in _PROJECTS for k, v in wanted.get(name, {}).items()}
    who = {"user_id": "user", "project_id": project.get("id", PROJECT)} | wanted.get("caller", {})
    who["roles"] = tuple(role.lower() for role in texts(who.get("roles", ["member"])))
    request = wanted.get("request", {})
    draft = Draft(operation, wanted, World(operation.service), Caller(**who))
    draft.use(max(operation.endpoints, key=lambda endpoint: _fit(endpoint, request)))
    on_server = servers.on_server if draft.endpoint.path.startswith("servers/") else None
    if drafter := _DRAFTERS.get(operation.name, on_server):
        drafter(draft)
    draft.world.project(draft.project_id, project)
    draft.world.usage(draft.project_id, draft.caller, wanted.get("usage", {}), draft.added)

    ids = iter([*(quote(each, safe="") for each in draft.ids), "example", "example"])
    steps = [next(ids) if step == "*" else step for step in draft.endpoint.path.split("/")]
    service = SERVICES[operation.service]
    below = "/example/example" if service.backs_servers else ""  # so that no other endpoint has it
    path = "/".join([service.prefix, *steps]).replace("/**", below)
    usual = 0 if service.backs_servers else LATEST_MICROVERSION
    version = request.get("microversion", draft.microversion or usual)
    headers = service.version_headers(version) if version else {}
    method = draft.endpoint.method.replace(ANY_WRITE, request.get("method", "POST"))
    body = None if method == "DELETE" else _overlaid(draft.body, request.get("body"), {})
    if draft.endpoint.action == ANY_ACTION:
        body = {request.get("action") or "example": None}
    named = service.name if service.backs_servers else ""
    return Call(method, f"/{path}", headers, body, draft.caller, service=named), draft.world


def _fit(endpoint: Endpoint, request: Json) -> int:
    parts = {"method": endpoint.method, "action": endpoint.action}
    return sum(request.get(name) == value for name, value in parts.items())


def _overlaid(body: Json, wanted: Json, usual: Json = "example") -> Json:
    """A body with the parts that rules on `request.body` want."""
    if isinstance(wanted, list):
        return [_overlaid(None, item) for item in wanted]
    if not isinstance(wanted, dict):
        return (usual if body is None else body) if wanted in (None, "example") else wanted
    old = body if isinstance(body, dict) else {}
    new = {
        key: _overlaid(old.get(key), item, SERVER_KEYS.get(key, "example"))
        for key, item in wanted.items()
        if item is not ABSENT and not (key in old and item is None)
    }
    return {key: item for key, item in old.items() if wanted.get(key) is not ABSENT} | new
