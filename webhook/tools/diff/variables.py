"""What the solver must know of Nova: which variables are the same, and how others are related."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal, TypeAlias

from webhook import cel
from webhook.calls.catalog import VARIABLES, service_holding, variables_of
from webhook.cel import Bindings, Engine, Node
from webhook.model.facts import PLACE
from webhook.model.request import OTHER, ResourceType
from webhook.model.variables import overlaps
from webhook.services.nova.service import SERVICE as NOVA
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Operation
from webhook.services.registry import SERVICES

# Whose variables they are: a call's, or those of a `resource` rule's thing after or before it.
Viewpoint: TypeAlias = Literal["call", "after", "before"]

# If the root is a volume, a boot's `image` has only the volume's own copy of the properties and
# the virtual size. The server's `image` has Glance's too.
_BOOTED = {
    "new_server.flavor": "flavor",
    "new_server.metadata": "boot.metadata",
    "new_server.volume_backed": "boot.volume_backed",
    "new_server.project_id": "caller.project_id",
    "new_server.user_id": "caller.user_id",
    **{
        f"new_server.image.{name}": f"image.{name}"
        for name in VARIABLES["image"].children
        if name not in ("properties", "virtual_size_bytes")
    },
}
_ALIASES = {
    "boot": _BOOTED,
    "resize": {"new_server.flavor": "flavor"},
    "rebuild": {"new_server.image": "image"},
}
# Near enough for an example, which is checked afterwards.
_NEARLY = {
    "boot": {
        "new_server.disks": "boot.disks",
        "new_server.name": "boot.name",
        "new_server.image.virtual_size_bytes": "image.virtual_size_bytes",
    }
}

_BODY_KEYS = {
    "boot": "server",
    "server-update": "server",
    "rebuild": "rebuild",
    "flavor-create": "flavor",
}
_FLAVORS = ("flavor", "old_flavor", "server.flavor", "new_server.flavor")
_DISKS = ("boot.disks", "server.disks", "new_server.disks")

# After these, each item of a server's lists was there before.
ONLY_REMOVE = ["volume-detach", "interface-detach", "security-group-remove", "server-group-delete"]
_ON_NO_HOST = (
    "server.status == 'SHELVED_OFFLOADED'"
    " || server.status in ['BUILD', 'ERROR'] && server.host == ''"
)

# True of every call that Nova would accept. Each is assumed once its first variable is read.
FACTS = (
    "boot.count >= 1",
    "server.id != ''",
    "request.microversion >= 1",
    "caller.is_service || !('service' in caller.roles)",
    "boot.has_mapping || !boot.volume_backed",
    "boot.disks.exists(d, d.role == 'root')",
    "boot.disks.all(d, d.role != 'root' || (d.destination == 'volume') == boot.volume_backed)",
    "new_server.name == boot.name || boot.count > 1",
    "new_server.id == '' || operation != 'boot'",
    "usage.servers >= 1 || operation != 'boot'",
    "usage.user.servers >= 1 || operation != 'boot'",
    "change.set.all(k, k in new_server.metadata && new_server.metadata[k] == change.set[k])",
    "change.removed.all(k, !(k in new_server.metadata))",
    "size(change.set) == 0 || request.method != 'DELETE'",
    "usage.user.servers <= usage.servers",
    "get(usage.flavors, flavor.name, 0) >= 1",
    "get(usage.user.flavors, flavor.name, 0) >= 1",
    "size(flavor.extra_specs) == 0 || operation != 'flavor-create'",
    "flavor.in_use == false || operation != 'flavor-create'",
    *(
        f"size(new_server.{name}) <= size(server.{name}) || !(operation in {ONLY_REMOVE})"
        for name in ("disks", "networks", "security_groups")
    ),
    *(
        f"{flavor}.{size} >= 1 || request.service != '{NOVA.name}' || operation == 'flavor-create'"
        for flavor in _FLAVORS
        for size in ("vcpus", "ram_mb")
    ),
    *(
        f"get({flavor}.extra_specs, 'admission:local_disks', '') != 'false'"
        f" || !{flavor}.local_disks"
        for flavor in _FLAVORS
    ),
)

# Not always true, but an example can be built only where they are.
SHAPES = (
    *(f"{flavor}.{size} >= 1" for flavor in _FLAVORS for size in ("vcpus", "ram_mb")),
    "flavor.rxtx_factor > 0.0",
    "flavor.name != ''",
    "request.microversion <= 104",
    "boot.count <= 100000",
    "boot.name != ''",
    "caller.roles.all(role, role != '')",
    *(
        text.replace("TOTALS", totals)
        for totals in ("usage", "usage.user")
        for text in (
            "TOTALS.servers >= boot.count",
            "get(TOTALS.flavors, flavor.name, 0) >= boot.count",
            "TOTALS.resources.all(c, TOTALS.resources[c] >= get(flavor.resources, c, 0))",
        )
    ),
    "server.server_groups.all(group, group.size >= 1)",
    "new_server.server_groups.all(group, group.size >= boot.count)",
    "request.unpinned == (new_server.availability_zone == '') || operation != 'resize'",
    "new_server.host == '' || !(operation in ['resize', 'shelve'])",
    "change.set.all(key, key != '') && (size(change.set) == 0 || size(change.removed) == 0)",
    "size(change.removed) <= 1",
    "change.kind in ['extra-specs', 'metadata'] || size(change.set) + size(change.removed) == 0",
    *(
        text.replace("DISKS", disks)
        for disks in _DISKS
        for text in (
            "size(DISKS) > 0 && DISKS[0].role == 'root'",
            "size(DISKS.filter(d, d.role == 'root')) == 1",
            "DISKS.all(d, d.role == 'root' || (d.role == 'data') == (d.destination == 'volume'))",
            "DISKS.all(d, d.destination == 'volume'"
            " ? d.size_gb >= 1 && d.source in ['image', 'volume', 'snapshot', 'blank']"
            " : d.volume_type == '' && d.source == (d.role == 'root' ? 'image' : 'blank'))",
        )
    ),
    "boot.disks.exists(d, d.role == 'swap') == (flavor.swap_mb > 0)",
    "boot.disks.exists(d, d.role == 'ephemeral') == (flavor.ephemeral_gb > 0)",
    "boot.disks[0].size_gb == flavor.disk_gb || boot.volume_backed || flavor.disk_gb == 0",
    *(
        f"{server}.disks[0].size_gb == {server}.flavor.disk_gb"
        f" || {server}.disks[0].destination == 'volume'"
        for server in ("server", "new_server")
    ),
    "boot.has_mapping || boot.disks.all(d, d.role != 'data')",
)


def canonical(path: str, operation: Operation, view: Viewpoint, *, for_example: bool) -> str:
    """One name for all the dotted paths that have the same value."""
    if is_apart(operation, None):
        return path
    path = _as_in_a_call(path, operation, view)
    root, _, rest = path.partition(".")
    if (
        root == "new_server"
        and operation.name != "boot"
        and not changes(operation, f"server.{rest}")
    ):
        return f"server.{rest}".rstrip(".")
    is_kept = not changes(operation, path) and rest not in ("name_taken", "in_use")
    if root == "flavor" and operation.name == "flavor-update" and is_kept:
        return f"old_{path}"
    owner = "server" if "server" in variables_of(operation) else "caller"
    aliases = dict.fromkeys(("project.id", "request.project_id"), f"{owner}.project_id")
    if owner == "server" and operation.name != "unshelve":
        aliases["request.availability_zone"] = "server.availability_zone"
    aliases |= _ALIASES.get(operation.name, {})
    aliases |= _NEARLY.get(operation.name, {}) if for_example else {}
    for old, new in aliases.items():
        if f"{path}.".startswith(f"{old}."):
            return new + path.removeprefix(old)
    return path


def is_apart(operation: Operation, resource: ResourceType | None) -> bool:
    """Whether a call's things of this kind are known by nothing but what it says that it changes.

    That is so of all but the server or flavor that a call to Nova names. There may be none or
    many, in any project, so none of their variables is taken to be the call's own.
    """
    if resource and operation.variables.reaches_others and operation.name != "server-group-delete":
        return True  # a group's members have a model of their own
    services = operation.service, service_holding(resource) if resource else operation.service
    return any(SERVICES[each].backs_servers for each in services)


def apart_name(path: str, operation: Operation, view: Viewpoint, resource: ResourceType) -> str:
    """`canonical`, for a variable of such a thing."""
    if path in ("now", "standard_resource_classes"):
        return path
    differs = resource in operation.variables.creates or changes(operation, path)
    return f"{view if differs else 'kept'}_{path}"


def maps_in_body(operation: Operation) -> list[str]:
    key = _BODY_KEYS.get(operation.name) if operation.service == NOVA.name else None
    return ["request.body", f"request.body.{key}"] if key else []


def changes(operation: Operation, path: str) -> bool:
    return any(overlaps(path.rstrip("."), changed) for changed in operation.changes)


def _as_in_a_call(path: str, operation: Operation, view: Viewpoint) -> str:
    """The name that a rule with `operations` has for a thing's variable, or else a new name."""
    root, _, rest = path.partition(".")
    if view == "call":
        return path
    if root == "project" and operation.name == "server-group-delete":
        return f"members_{path}"
    if view == "after":
        if path in PLACE:  # one of the hosts that the call leaves open, where `new_server` has ""
            return f"place.{rest}"
        return f"new_{path}" if root == "server" else path
    # A clash of names before a call counts only if the call keeps it, unlike `server.name_taken`.
    is_own = root in ("flavor", "usage") or path == "server.name_taken"
    return f"old_{path}" if is_own and changes(operation, path) else path


@cache
def relations(operation: Operation, engine: Engine, *, for_example: bool) -> dict[str, list[str]]:
    """What relates an operation's variables, by the canonical name of the first that it reads."""
    found = defaultdict(list)
    of_nova = () if is_apart(operation, None) else (*FACTS, *(SHAPES if for_example else ()))
    for text in (*of_nova, *_of_endpoints(operation)):
        paths = _typed(text, engine)[1]
        if variables_of(operation).issuperset(paths):
            found[canonical(paths[0], operation, "call", for_example=for_example)].append(text)
    return dict(found)


@cache
def lowered(text: str, operation: Operation, engine: Engine) -> Node:
    constants = {
        "operation": operation.name,
        "request.service": operation.service,
    }
    return cel.lower(_typed(text, engine)[0], Bindings(constants, cel.parse, engine))


@cache
def on_no_host(engine: Engine) -> Node:
    """The test of whether `server` has no host."""
    return cel.lower(_typed(_ON_NO_HOST, engine)[0], Bindings({}, cel.parse, engine))


@cache
def _typed(text: str, engine: Engine) -> tuple[Node, list[str]]:
    """The tree, and the variables that it reads."""
    node, errors = cel.check(cel.parse(text), text, VARIABLES, {})
    assert not errors, text
    parts = cel.lower(node, Bindings({}, cel.parse, engine)).walk()
    inputs = [part.name for part in parts if part.kind == "input"]
    named = text.removeprefix("size(").removeprefix("get(")
    return node, sorted(inputs, key=lambda path: not named.startswith(path))


def _of_endpoints(operation: Operation) -> Iterator[str]:
    if operation.name == OTHER and is_apart(operation, None):
        return  # it is also each write that has no endpoint
    methods = sorted({endpoint.method for endpoint in operation.endpoints})
    actions = sorted({endpoint.action for endpoint in operation.endpoints})
    if ANY_WRITE not in methods:
        yield f"request.method in {methods}"
    if ANY_ACTION not in actions:
        yield f"request.action in {actions}"
