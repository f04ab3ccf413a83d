"""Nova's server groups, and their members."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Required, TypeAlias, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup, without
from webhook.resources.base import fields
from webhook.resources.base.cloud import Headers
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.forms import (
    Converted,
    Sources,
    cells,
    listed,
    renamed,
    same_keys,
    split_list,
)
from webhook.resources.base.index import Index, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, in_any_project, live
from webhook.resources.base.stored import Loading, Table, owner_of, stored
from webhook.resources.server import GONE, SERVER
from webhook.resources.server.entries import claimed_group


class ServerGroup(TypedDict, total=False):
    id: Required[str]
    name: str
    policy: str
    member_ids: list[str]  # sorted; servers that are still being scheduled too, but no deleted ones


class GroupMembers(TypedDict):
    server_ids: list[str]


SERVER_GROUP = Lookup[ServerGroup]("server-group", "server group", "server_groups")
GROUP_MEMBERS = Lookup[GroupMembers]("group-members", "server group", "server_groups")


def read_server_group(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> ServerGroup:
    """A server group as Nova shows it. Before microversion 2.64, its policy is in a list."""
    fact: ServerGroup = {"id": fields.identifier(data), "name": fields.name(data, redaction)}
    if policy := fields.keyword(data, "policy"):
        fact["policy"] = policy
    elif policies := fields.texts(data, "policies"):  # Nova allows only one
        fact["policy"] = policies[0].strip().lower()
    if data.get("members") is not None:
        fact["member_ids"] = sorted(set(fields.texts(data, "members")))
    return fact


# In a live cloud

_API = ApiResource(
    "compute",
    "os-server-groups",
    "server_group",
    read_server_group,
    required=("name",),
    kept=("id", "name", "project_id", "policy", "policies", "members"),
)
_FETCH = live(SERVER_GROUP, _API, early=True)(in_any_project)


@live(GROUP_MEMBERS, _API)
async def _fetch_members(query: Query[ServerGroup]) -> GroupMembers | None:
    group = await query.show_as_caller()
    if group is None:
        return None
    if not isinstance(group.get("members"), list):
        raise query.api.nonsense(f"{query.key} has no list of members")
    with query.api.reading(query.key):
        return {"server_ids": fields.texts(group, "members")}


@exporter(order=50)
async def _export(export: Export) -> None:
    """Nova fails to list the groups if a member is in a cell that is down."""
    if not export.has_down_cell:
        await export.add_unless_refused(SERVER_GROUP, partial(_every_group, export))


async def _every_group(export: Export, headers: Headers) -> list[Json]:
    """Nova pages this list by offset, and gives no link to the next page."""
    nova = export.services.apis["compute"]
    url = await export.login.url("compute") / "os-server-groups"
    groups: list[Json] = []
    while True:
        asked = url.update_query(all_projects="1", offset=len(groups))
        reply, url = await nova.page(asked, headers)
        listed = nova.items(reply, "server_groups")
        page = [export.keep(SERVER_GROUP, _API, group) for group in listed]
        if not page:
            return groups
        if page == groups[-len(page) :]:
            raise nova.nonsense(f"GET {url}: the pages repeat")
        groups += page


# In an inventory

_GroupEntry: TypeAlias = Entry[ServerGroup, tuple[str, ...]]  # with the ids of its members

_SOURCES: Sources = same_keys("name", "policy", "members")
_COLUMNS = {
    "Policy": "policy",
    "Policies": "policies",
    "Members": "members",
    "Project Id": "project_id",
}


def _object(item: Json) -> Converted:
    data = renamed(item, {"member_ids": "members"})
    split_list(data, "members")
    split_list(data, "policies")
    return data, ()


def _row(row: Json) -> Converted:
    data, _ = _object(cells(row, _COLUMNS))
    if "policies" in data:  # the column before microversion 2.64
        data.setdefault("policy", None)
    return listed(_SOURCES, data)


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> _GroupEntry:
    fact = read_server_group(data, loading.redaction)
    return Entry(without(fact, ["member_ids"]), tuple(fact.get("member_ids", ())), owner_of(data))


def _completed(index: Index, group: _GroupEntry) -> ServerGroup:
    if "members" in group.unknown:
        return group.fact
    servers = index.of(SERVER)
    return group.fact | {
        "member_ids": [
            key
            for key in _member_ids(index, group)
            if key not in servers or servers[key].fact.get("status") not in GONE
        ]
    }


def _member_ids(index: Index, group: _GroupEntry) -> list[str]:
    """Those that the group lists, and the servers that say they are in it."""
    return sorted({*group.details, *index.of(SERVER).ids(claimed_group, group.fact["id"])})


_GROUPS = Table(
    key="server_groups",
    kind=SERVER_GROUP,
    order=7,
    wrapper="server_group",
    signatures=("members,policy", "members,policies", "member_ids", "Policy", "Policies"),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    complete=_completed,
    full_form="`openstack server group list --long` or GET /os-server-groups",
    is_optional=True,
)
_STORED = stored(SERVER_GROUP)(_GROUPS.look_in_any_project)


@stored(GROUP_MEMBERS)
def _stored_members(index: Index, key: str, caller: Caller) -> GroupMembers | Gap | None:
    if not (group := _GROUPS.find(index, key, caller)):
        return None if index.has_list(SERVER_GROUP) else no_list(SERVER_GROUP)
    if "members" in group.unknown:
        return not_given(f"the members of server group {group.fact['id']}")
    return {"server_ids": _member_ids(index, group)}


def groups_that_list(index: Index, server_id: str) -> Sequence[str]:
    return index.of(SERVER_GROUP).ids(_member, server_id)


def lists_every_member(index: Index) -> bool:
    groups = index.of(SERVER_GROUP).values()
    return index.has_list(SERVER_GROUP) and not any("members" in each.unknown for each in groups)


def _member(group: _GroupEntry) -> Iterable[str]:
    return group.details
