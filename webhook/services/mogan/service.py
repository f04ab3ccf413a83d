"""Mogan's descriptor."""

from collections.abc import Mapping, Sequence

from webhook.model import Json
from webhook.resources.flavor import Flavor
from webhook.services.head import Address, Head, address
from webhook.services.mogan.operations import KINDS, OPERATIONS
from webhook.services.nova.faults import fault
from webhook.services.nova.paths import MOUNT_POINT, read_ids
from webhook.services.service import Dialect, Service

_PREFIX = "v1"
_COLLECTIONS = {each.path.partition("/")[0] for write in OPERATIONS for each in write.endpoints}


def _after_the_prefix(segments: Sequence[str]) -> list[str]:
    """Empty if the path lacks the prefix. Mogan allows a final slash, and names no project."""
    parts = [part for part in segments if part]
    parts = parts[1:] if parts[:1] == [MOUNT_POINT] else parts
    return parts[1:] if parts[:1] == [_PREFIX] else []


def _claims(segments: Sequence[str]) -> bool:
    """Anything else under the prefix may be Nova's, behind a mount point of that name."""
    return not _COLLECTIONS.isdisjoint(_after_the_prefix(segments)[:1])


def _read_address(head: Head) -> Address:
    return address(head, _after_the_prefix(head.segments))


def _flavor_body(flavor: Flavor) -> Json:
    body = {key: flavor[key] for key in ("name", "resources", "is_public", "disabled")}
    return body | {"description": flavor["name"]}


def _boot_body(fields: Mapping[str, Json], flavor_id: str, image_id: str) -> Json:
    return {"server": {**fields, "flavor_uuid": flavor_id, "image_uuid": image_id}}


SERVICE = Service(
    name="mogan",
    title="Mogan",
    prefix=_PREFIX,
    operations=OPERATIONS,
    fault=fault,
    claims=_claims,
    read_address=_read_address,
    read_ids=read_ids,
    kinds=KINDS,
    dialect=Dialect(_flavor_body, _boot_body, lambda project: ("access", {"tenant_id": project})),
)
