"""The calls that would create an existing flavor or server again."""

from typing import NamedTuple
from urllib.parse import quote

from webhook.model import Call, Json
from webhook.resources.flavor import SIZES, Flavor, is_marked_by_key
from webhook.resources.server import Server
from webhook.services.nova.microversions import LATEST_MICROVERSION
from webhook.services.service import Service
from webhook.tools.scan.schemas import KnownKeys

PLACEHOLDER_ID = "00000000-0000-0000-0000-000000000000"  # for an id that the inventory lacks

_FLAVOR_KEYS = {  # by field of the fact: its key in the body
    "name": "name",
    "id": "id",
    "vcpus": "vcpus",
    "ram_mb": "ram",
    "disk_gb": "disk",
    "swap_mb": "swap",
    "rxtx_factor": "rxtx_factor",
    "ephemeral_gb": "OS-FLV-EXT-DATA:ephemeral",
    "is_public": "os-flavor-access:is_public",
}
_SERVER_VARIABLES = {  # by field of the fact: the variables of a boot that come from it
    "name": ("boot.name",),
    "metadata": ("boot.metadata",),
    "availability_zone": ("request.availability_zone",),
    "project_id": ("request.project_id", "caller.project_id", "project"),
    "user_id": ("caller.user_id",),
    "volume_ids": ("boot.disks", "boot.has_mapping"),
    "deleted_volume_ids": ("boot.disks.delete_on_termination",),
}
# Nova does not record who made a flavor.
_OF_THE_MAKER = (
    "caller.user_id", "caller.user_name", "caller.project_id", "caller.project_name",
    "caller.domain_id", "request.project_id", "project",
)  # fmt: skip
_ROOT_VARIABLES = ("image", "boot.disks", "boot.volume_backed", "boot.has_mapping")


class Recreation(NamedTuple):
    call: Call
    unknown: tuple[str, ...] = ()  # variables that are only guessed, so no rule may read them
    # The keys of the body that are known, if the original body may have had others.
    known_keys: KnownKeys | None = None


def flavor_calls(flavor: Flavor, service: Service) -> list[Recreation]:
    """The create, and then the call that sets its extra specs, if it has any."""
    if service.dialect:
        create = _post(service, "flavors", service.dialect.flavor(flavor))
        return [Recreation(create, _OF_THE_MAKER)]
    body = {_FLAVOR_KEYS[field]: value for field, value in flavor.items() if field in _FLAVOR_KEYS}
    if is_marked_by_key(flavor):
        body["local_disks"] = False
    unknown = (*_OF_THE_MAKER, *(f"flavor.{key}" for key in _FLAVOR_KEYS if key not in flavor))
    if not flavor.keys() >= SIZES.keys():
        unknown += ("flavor.resources", "request.body")
    create = _post(service, "flavors", {"flavor": body})
    calls = [Recreation(create, unknown, {"flavor": dict.fromkeys([*body, "local_disks"])})]
    if specs := flavor.get("extra_specs"):
        path = f"flavors/{quote(flavor['id'], safe='')}/os-extra_specs"
        calls.append(Recreation(_post(service, path, {"extra_specs": specs}), _OF_THE_MAKER))
    return calls


def boot_call(server: Server, root_volume: str | None, service: Service) -> Recreation:
    """The boot that would make this server again.

    `root_volume` is a volume's id, "" for a local root disk, or None if that is not known.
    """
    # No inventory has the original request, or the names of users.
    unknown = ["request.body", "boot.networks", "caller.user_name"]
    for field, variables in _SERVER_VARIABLES.items():
        unknown += () if field in server else variables
    fields: dict[str, Json] = {
        "name": server.get("name") or server["id"],
        "metadata": server.get("metadata", {}),
    }
    if zone := server.get("availability_zone"):
        fields["availability_zone"] = zone
    flavor_id = (server["flavor"]["id"] if "flavor" in server else "") or PLACEHOLDER_ID
    image_id = server.get("image_id") or PLACEHOLDER_ID
    known_keys = {"server": dict.fromkeys(server.keys() & {"name", "metadata"})}
    if service.dialect:
        boot = _post(service, "servers", service.dialect.boot(fields, flavor_id, image_id))
        return Recreation(boot, tuple(unknown), known_keys)
    fields["flavorRef"] = flavor_id
    data_volumes = [key for key in server.get("volume_ids", ()) if key != root_volume]
    if root_volume == PLACEHOLDER_ID:  # any one of the volumes may be the root
        data_volumes = [PLACEHOLDER_ID] * (len(data_volumes) - 1)
        unknown += ("boot.disks.id", "boot.disks.delete_on_termination")
    mappings = [_mapping(server, key, boot_index=-1) for key in data_volumes]
    if root_volume:
        mappings.insert(0, _mapping(server, root_volume, boot_index=0))
    else:
        fields["imageRef"] = image_id
    if mappings:
        fields["block_device_mapping_v2"] = mappings
    if root_volume is None:
        unknown += _ROOT_VARIABLES
    boot = _post(service, "servers", {"server": fields})
    return Recreation(boot, tuple(unknown), known_keys)


def _mapping(server: Server, volume_id: str, boot_index: int) -> Json:
    return {
        "uuid": volume_id,
        "source_type": "volume",
        "destination_type": "volume",
        "boot_index": boot_index,
        "delete_on_termination": volume_id in server.get("deleted_volume_ids", ()),
    }


def _post(service: Service, path: str, body: Json) -> Call:
    headers = service.version_headers(LATEST_MICROVERSION)
    return Call("POST", f"/{service.prefix}/{path}", headers, body)
