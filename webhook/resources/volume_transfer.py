"""Cinder's transfers: offers of a volume to whichever project has the key."""

from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.forms import renamed
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, in_any_project, live
from webhook.resources.base.stored import SideList, stored


class Transfer(TypedDict):
    id: str
    volume_id: str


# In any project, since the one that accepts a transfer cannot see it.
TRANSFER = Lookup[Transfer]("volume-transfer", "volume transfer", "transfers")


def read_transfer(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> Transfer:
    return {"id": fields.identifier(data), "volume_id": fields.identifier(data, "volume_id")}


_API = ApiResource("block-storage", "os-volume-transfer", "transfer", read_transfer, ("volume_id",))
_FETCH = live(TRANSFER, _API)(in_any_project)


def _add_transfer(transfers: dict[str, Transfer], row: Json) -> None:
    transfer = read_transfer(renamed(row, {"ID": "id", "Volume": "volume_id"}))
    transfers[transfer["id"]] = transfer


_TRANSFERS = SideList(key="transfers", add_row=_add_transfer)


@stored(TRANSFER)
def _stored(index: Index, transfer_id: str, _: Caller) -> Transfer | Gap | None:
    transfers = _TRANSFERS.of(index)
    return no_list(TRANSFER) if transfers is None else transfers.get(transfer_id)
