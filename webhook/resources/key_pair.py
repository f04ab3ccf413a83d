"""Nova's key pairs. Each belongs to a user, and a call names one by its name alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

from webhook.bodies.redaction import Redaction
from webhook.model import Caller, Json
from webhook.model.collation import may_be_same
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import CloudClient, Headers, RefusedError
from webhook.resources.base.export import Export, exporter, sorted_rows
from webhook.resources.base.forms import cells
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import SideList, stored


class KeyPair(TypedDict):
    name: str  # as it is stored, which may not be how the call spells it


KEY_PAIR = Lookup[KeyPair]("key-pair", "key pair", "keypairs")  # by USER_ID/NAME


def _found(name: str, key_pairs: Sequence[KeyPair]) -> KeyPair | None:
    """The one that Nova's database may find. It usually ignores case, accents and final spaces."""
    alike = [each for each in key_pairs if may_be_same(each["name"], name)]
    return min(alike, key=lambda each: (each["name"] != name, each["name"]), default=None)


def _read(data: Json, redaction: Redaction) -> KeyPair:
    return {"name": redaction.mask_secrets(fields.identifier(data, "name"))}


# In a live cloud

_API = ApiResource("compute", "os-keypairs", "keypair", _read, required=("name",))


@live(KEY_PAIR, _API, "The user's key pairs")
async def _fetch(query: Query[KeyPair]) -> KeyPair | None:
    """It lists them, because Nova misreads a name in a path unless the name is ASCII."""
    user_id, _, name = query.key.partition("/")
    listed = None
    if user_id in ("", query.caller.user_id):
        try:
            listed = await query.list_as_caller({})
        except RefusedError as error:
            if error.status != 403:  # a policy may forbid the list, and yet allow the boot
                raise
    if listed is None:
        listed = await _of_user(query.services, user_id or query.caller.user_id)
    return _found(name, [query.read(each.get(_API.wrapper)) for each in listed])


async def _of_user(services: CloudClient, user_id: str) -> list[Json]:
    return await services.listing("compute", _API.path, "keypairs", {"user_id": user_id})


@exporter()
async def _export(export: Export) -> None:
    rows = await export.or_note("key pairs", _of_every_user(export), KEY_PAIR.collection)
    if rows is not None:
        export.data[_KEY_PAIRS.key] = sorted_rows(rows, "user_id", "name")


async def _of_every_user(export: Export) -> list[Json]:
    """Nova lists one user's at a time. Keystone may not list the users of other domains."""

    async def rows_of_user(user_id: str, _: Headers) -> list[Json]:
        listed = await _of_user(export.services, user_id)
        with export.services.apis["compute"].reading("a key pair"):
            names = [fields.identifier(each.get(_API.wrapper), "name") for each in listed]
        return [{"user_id": user_id, "name": export.redacted(name)} for name in names]

    request = export.services.listing("identity", "users", "users", {})
    users = await export.or_note("key pairs of users who have no server", request) or []
    ids = {user.get("id") for user in users} | {s.get("user_id") for s in export.data["servers"]}
    by_user = await export.for_each(rows_of_user, [each for each in ids if each])
    return [row for rows in by_user for row in rows]


# In an inventory


def _add_row(by_key: dict[str, tuple[str, KeyPair]], row: Json) -> None:
    data = cells(row, {}) if "Name" in row else row
    user_id, name = fields.text(data, "user_id"), fields.identifier(data, "name")
    by_key[f"{user_id}/{name}"] = user_id, {"name": name}


_KEY_PAIRS = SideList(
    key="keypairs",
    wrapper="keypair",
    signatures=("name,fingerprint", "Name,Fingerprint"),
    is_counted=True,
    add_row=_add_row,
)


def _by_user(index: Index) -> Mapping[str, list[KeyPair]]:
    by_user = defaultdict(list)
    for user_id, key_pair in (_KEY_PAIRS.of(index) or {}).values():
        by_user[user_id].append(key_pair)
    return by_user


@stored(KEY_PAIR)
def _stored(index: Index, key: str, _: Caller) -> KeyPair | None:
    """A row that names no user, as in a client's listing, counts for every user."""
    user_id, _slash, name = key.partition("/")
    by_user = index.derived(_by_user)
    return _found(name, [*by_user.get(user_id, ()), *by_user.get("", ())])
