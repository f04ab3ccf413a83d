"""Examples of calls that make, change and delete flavors."""

from webhook.model import Json
from webhook.resources.flavor import FLAVOR_ID, FLAVOR_NAME, LOCAL_DISKS_SPEC
from webhook.services.registry import SERVICES
from webhook.tools.diff.examples.draft import Draft
from webhook.tools.diff.examples.wanted import ABSENT, present, texts


def create(draft: Draft) -> None:
    wanted, world = draft.want("flavor"), draft.world
    flavor = world.flavor(wanted)
    if wanted.get("name_taken"):
        world.add(FLAVOR_NAME, flavor["name"], {"name": flavor["name"]})
    if wanted.get("id_taken"):
        world.add(FLAVOR_ID, flavor["id"], {"id": flavor["id"]})
    if dialect := SERVICES[draft.operation.service].dialect:
        draft.body = dialect.flavor(flavor)
        return
    body: dict[str, Json] = {"name": flavor["name"], "vcpus": flavor["vcpus"]}
    body |= {"ram": flavor["ram_mb"], "disk": flavor["disk_gb"]}
    unusual = {
        "id": (wanted.get("id") or wanted.get("id_taken")) and flavor["id"],
        "swap": flavor["swap_mb"],
        "OS-FLV-EXT-DATA:ephemeral": flavor["ephemeral_gb"],
        "rxtx_factor": flavor["rxtx_factor"] != 1 and flavor["rxtx_factor"],
    }
    body |= {key: value for key, value in unusual.items() if value}
    body |= {} if flavor["is_public"] else {"os-flavor-access:is_public": False}
    draft.body = {"flavor": body | ({} if flavor["local_disks"] else {"local_disks": False})}
    if "rxtx_factor" in body:
        draft.microversion = 61  # the newest microversions refuse it


def delete(draft: Draft) -> None:
    draft.ids.append(draft.world.flavor(draft.want("flavor"))["id"])


def update(draft: Draft) -> None:
    after, change = draft.want("flavor"), draft.want("change")
    old = draft.world.flavor({"in_use": after.get("in_use", False)} | draft.want("old_flavor"))
    draft.ids.append(old["id"])
    paths = texts(change.get("paths"))
    dialect = SERVICES[draft.operation.service].dialect
    if change.get("kind") == "access":
        project = change.get("project_id", "example")
        if dialect:
            draft.send("POST", *dialect.access(project))
        else:
            draft.send("POST", "action")
            draft.body = {draft.endpoint.action: {"tenant": project}}
    elif any(each.method == "PATCH" for each in draft.operation.endpoints):
        _patch(draft, paths)
    elif paths or change.get("kind") == "fields":
        fields = {path.removeprefix("/"): "example" for path in paths or ["/description"]}
        draft.send("PUT", "flavors/*", {"flavor": fields})
    else:
        _change_specs(draft, old["extra_specs"])


def _patch(draft: Draft, paths: list[str]) -> None:
    after = draft.want("flavor")
    values = {f"/{key}": after[key] for key in ("name", "is_public", "disabled") if key in after}
    values = {"/name": "other"} | values if after.get("name_taken") else values
    steps = dict.fromkeys(paths, "other") | values
    if after.get("name_taken"):
        draft.world.add(FLAVOR_NAME, steps["/name"], {"name": steps["/name"]})
    patch = [{"op": "replace", "path": path, "value": value} for path, value in steps.items()]
    draft.send("PATCH", "flavors/*", patch)


def _change_specs(draft: Draft, old: dict[str, str]) -> None:
    after, change = draft.want("flavor"), draft.want("change")
    specs = {f"resources:{name}": str(n) for name, n in present(after.get("resources"), 1).items()}
    if after.get("local_disks") is False:
        specs[LOCAL_DISKS_SPEC] = "false"
    specs |= present(after.get("extra_specs"))
    specs = {key: value for key, value in specs.items() if old.get(key) != value}
    specs |= present(change.get("set"))
    gone = [key for key in old if after.get("extra_specs", {}).get(key) is ABSENT]
    gone += [LOCAL_DISKS_SPEC] if after.get("local_disks") and LOCAL_DISKS_SPEC in old else []
    if removed := texts(change.get("removed")) or (not specs and gone):
        draft.send("DELETE", "os-extra_specs/*", None, removed[0])
    else:
        draft.send("POST", "os-extra_specs", {"extra_specs": specs})
