"""The flavor that a call names, makes or changes."""

from urllib.parse import urlsplit

from webhook.compute import resources
from webhook.compute.changes import patch_steps
from webhook.compute.lookups import Lookups
from webhook.compute.values import REPLACEMENT, amount, boolean, clean_text
from webhook.model import Fact, Gap, Json, Request

_FROM_EXTRA_SPECS = ("local_disks", "extra_specs", "resources")
_CREATE_FIELDS = (
    *("vcpus", "ram", "disk", "swap", "rxtx_factor"),
    *("OS-FLV-EXT-DATA:ephemeral", "os-flavor-access:is_public"),
)


def kind_of(request: Request) -> str:
    return "mogan-flavor" if request.service == "mogan" else "flavor"


def id_in_reference(reference: Json) -> str:
    """A boot takes a URL for flavorRef, and keeps the last segment of its path."""
    text = str(reference)
    if text.replace("-", "").isalnum():
        return text
    try:
        # URL parsing skips a leading NUL, which cleaning has replaced.
        return clean_text(urlsplit(text.replace(REPLACEMENT, "\0")).path.rpartition("/")[2])
    except ValueError:
        return text


def put_copy(values: dict[str, Json], path: str, flavor: Fact | Gap, lookups: Lookups) -> None:
    """Store a flavor, with a gap for each field that its hidden extra specs would decide."""
    lookups.put(values, path, flavor)
    if not isinstance(flavor, Gap) and "extra_specs" not in flavor:
        message = f"The extra specs of flavor {flavor['name']} could not be read."
        for name in _FROM_EXTRA_SPECS:
            if name not in flavor:
                lookups.gaps[f"{path}.{name}"] = Gap("unavailable", 503, message)


def put_existing(values: dict[str, Json], kind: str, flavor: Fact | Gap, lookups: Lookups) -> None:
    if "flavor.in_use" in lookups.wanted and not isinstance(flavor, Gap):
        use = lookups.look(f"{kind}-use", flavor["id"])
        flavor = dict(flavor)
        lookups.put(flavor, "flavor.in_use", use if isinstance(use, Gap) else use["in_use"])
    put_copy(values, "flavor", flavor, lookups)


def updated(request: Request, old: Fact, change: Json, lookups: Lookups) -> Fact:
    """The flavor as it would be after an update."""
    flavor = dict(old)
    if change["kind"] == "extra-specs":
        flavor = _with_specs_changed(flavor, change["set"], change["removed"])
    elif request.method == "PATCH":
        _patch(flavor, patch_steps(request.body))
    if "flavor.name_taken" in lookups.wanted:
        new_name = "" if flavor["name"] == old["name"] else flavor["name"]
        taken = _taken(f"{kind_of(request)}-name", new_name, lookups)
        lookups.put(flavor, "flavor.name_taken", taken)
    return flavor


def created(request: Request, lookups: Lookups) -> Fact:
    """The flavor that a create would store."""
    flavor = (
        _new_mogan(request.body) if request.service == "mogan" else _new(request.body["flavor"])
    )
    flavor["in_use"] = False
    for field in ("name", "id"):
        path = f"flavor.{field}_taken"
        if path in lookups.wanted:
            lookups.put(flavor, path, _taken(f"{kind_of(request)}-{field}", flavor[field], lookups))
    return flavor


def _with_specs_changed(flavor: Fact, added: dict[str, str], removed: list[str]) -> Fact:
    if "extra_specs" not in flavor:
        return flavor
    kept = {key: value for key, value in flavor["extra_specs"].items() if key not in removed}
    return resources.with_extra_specs(flavor, kept | added)


def _patch(flavor: Fact, steps: list[Json]) -> None:
    """Apply a JSON Patch to the fields that Mogan lets one change."""
    for step in steps:
        field, value = step["path"].removeprefix("/"), step.get("value")
        if step["op"] == "test":
            continue
        if field == "name":
            flavor[field] = value if isinstance(value, str) and step["op"] != "remove" else ""
        elif field in ("is_public", "disabled") and boolean(value) is not None:
            flavor[field] = boolean(value)


def _new(body: Json) -> Fact:
    fields = {key: body[key] for key in _CREATE_FIELDS if key in body}
    fields["name"] = body.get("name", "").strip()
    flavor = resources.with_extra_specs(
        resources.sized_flavor(fields, str(body.get("id") or "")), {}
    )
    flavor["local_disks"] = body.get("local_disks") is not False
    return flavor


def _new_mogan(body: Json) -> Fact:
    """Whatever has the wrong type is left out, for a schema rule to describe."""
    name, classes = body.get("name"), body.get("resources")
    fields = {
        "name": name if isinstance(name, str) else "",
        "is_public": boolean(body.get("is_public")),
        "disabled": boolean(body.get("disabled")),
    }
    amounts = {
        key: number
        for key, value in (classes.items() if isinstance(classes, dict) else ())
        if (number := amount(value)) is not None
    }
    return resources.bare_metal_flavor(fields, "", amounts)


def _taken(kind: str, key: str, lookups: Lookups) -> bool | Gap:
    """Nova refuses a duplicate itself, so a failed lookup need not stop the call."""
    if not key:
        return False
    answer = lookups.look(kind, key)
    if isinstance(answer, Gap):
        return answer if answer.kind == "unrecorded" else False  # a replay must not guess
    return True
