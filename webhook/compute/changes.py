"""What a call changes in a flavor or in a server's metadata."""

from webhook.compute.routes import route
from webhook.model import Json, Request


def change_of(request: Request) -> tuple[dict[str, Json], bool]:
    """The `change` variable, and whether the keys that it does not set are removed."""
    place, body = route(request.call), request.body
    handler = request.action or place.handler
    match handler:
        case "rebuild":
            rebuild = body["rebuild"]
            return _change("metadata", set=rebuild.get("metadata", {})), "metadata" in rebuild
        case "metadata-merge" | "metadata-replace":
            return _change("metadata", set=body["metadata"]), handler == "metadata-replace"
        case "metadata-item":
            change = _change("metadata", set=body["meta"])
        case "metadata-remove":
            change = _change("metadata", removed=[place.item])
        case "specs-merge" | "specs-item":
            specs = body["extra_specs"] if handler == "specs-merge" else body
            change = _change("extra-specs", set={key: str(value) for key, value in specs.items()})
        case "specs-remove":
            change = _change("extra-specs", removed=[place.item])
        case "flavor-fields":
            change = _change("fields", paths=[f"/{key}" for key in body["flavor"]])
        case "mogan-flavor-patch":
            change = _change("fields", paths=_touched(patch_steps(body)))
        case "mogan-access-add":
            change = _change("access", project_id=body["tenant_id"])
        case "mogan-access-remove":
            change = _change("access", project_id=place.item)
        case _:
            change = _change("access", project_id=body[request.action]["tenant"])
    return change, False


def patch_steps(body: Json) -> list[Json]:
    """Mogan takes one JSON Patch operation, or a list."""
    return body if isinstance(body, list) else [body]


def _touched(steps: list[Json]) -> list[str]:
    paths = (step[key] for step in steps for key in ("path", "from") if key in step)
    return list(dict.fromkeys(paths))


def _change(kind: str, **fields: Json) -> dict[str, Json]:
    return {"kind": kind, "set": {}, "removed": [], "project_id": "", "paths": [], **fields}
