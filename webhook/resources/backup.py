"""Cinder's backups of volumes. Cinder does not show the name and metadata that one holds."""

from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import NoSuchVersionError
from webhook.resources.base.forms import renamed
from webhook.resources.base.ids import is_addressable, item_url
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, Query, as_caller, live
from webhook.resources.base.stored import SideList, stored


class Backup(TypedDict):
    id: str
    size_gb: int
    has_key: bool  # Cinder shows its encryption key's id, which it hides if the key is a fixed one


BACKUP = Lookup[Backup]("backup", "backup", "backups")


def read_backup(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Backup:
    return {
        "id": fields.identifier(data),
        "size_gb": fields.size(data, "size"),
        "has_key": bool(fields.text(data, "encryption_key_id")),
    }


_API = ApiResource("block-storage", "backups", "backup", read_backup, required=("size",))
_KEY_VERSION = {"OpenStack-API-Version": "volume 3.64"}


@live(BACKUP, _API)
async def _fetch(query: Query[Backup]) -> Backup | None:
    if not is_addressable(query.key):
        return None
    backups = await query.login.url(_API.service, query.caller.project_id) / _API.path
    headers = {**await query.caller_headers(), **_KEY_VERSION}
    try:
        data = await query.api.get(item_url(backups, query.key), headers, _API.wrapper)
    except NoSuchVersionError:
        return await as_caller(query)
    return None if data is None else query.read(data)


def _add_backup(backups: dict[str, Backup], row: Json) -> None:
    backup = read_backup(renamed(row, {"ID": "id", "Size": "size"}))
    if not backup["size_gb"]:
        raise fields.InvalidResource("is required", "size")
    backups[backup["id"]] = backup


_BACKUPS = SideList(key="backups", add_row=_add_backup)


@stored(BACKUP)
def _stored(index: Index, backup_id: str, _: Caller) -> Backup | Gap | None:
    backups = _BACKUPS.of(index)
    return no_list(BACKUP) if backups is None else backups.get(backup_id)
