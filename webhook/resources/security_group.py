"""Neutron's security groups, found as Nova finds them."""

from collections.abc import Collection, Mapping
from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import Converted, cells, renamed
from webhook.resources.base.ids import MAX_ID_CHARS, UUID
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.neutron import export_neutron_list
from webhook.resources.base.stored import Loading, Table, has_columns, owner_of, stored
from webhook.resources.rbac_policy import Sharing, is_owned_or_shared


class SecurityGroup(TypedDict):
    id: str
    name: str  # its id if it has no name, as Nova shows it


# By name or id.
SECURITY_GROUP = Lookup[SecurityGroup]("security-group", "security group", "security_groups")


def read_security_group(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> SecurityGroup:
    """A security group as Neutron shows it."""
    group_id = fields.identifier(data)
    return {"id": group_id, "name": fields.name(data, redaction) or group_id}


# In a live cloud

GROUP_FIELDS = ("id", "name")  # without them, Neutron also sends every rule of every group
_API = ApiResource(
    "network",
    "security-groups",
    "security_group",
    read_security_group,
    required=("name",),
    kept=("id", "name", "project_id", "shared"),
)


@live(SECURITY_GROUP, _API)
async def _fetch(query: Query[SecurityGroup]) -> SecurityGroup | None:
    """By id among all that the caller may see, or else by name in the caller's project."""
    if len(query.key) > MAX_ID_CHARS:  # which is also the longest name
        return None
    groups = []
    if UUID.match(query.key):
        groups = await query.list_as_caller({"id": query.key, "fields": GROUP_FIELDS})
    if not groups:
        project_id = query.caller.project_id
        in_project = {"tenant_id": project_id} if project_id else {}
        by_name = {"name": query.key, "fields": GROUP_FIELDS, **in_project}
        groups = await query.list_as_caller(by_name)
    return next(iter(query.read_all(groups)), None)


@exporter(order=72)
async def _export(export: Export) -> None:
    await export_neutron_list(export, SECURITY_GROUP, _API)


# In an inventory

_COLUMNS = {"Project": "project_id", "Shared": "shared"}


def _object(item: Json) -> Converted:
    return renamed(item, {"is_shared": "shared"}), ()


def _row(row: Json) -> Converted:
    if "Name" not in row:  # rules know a group by its name
        raise InvalidResource("needs the column Name")
    return cells(row, _COLUMNS), ()


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[SecurityGroup, Sharing]:
    fact = read_security_group(data, loading.redaction)
    return Entry(fact, Sharing(fields.switch(data, "shared")), owner_of(data))


_GROUPS = Table(
    key="security_groups",
    kind=SECURITY_GROUP,
    order=11,
    wrapper="security_group",
    signatures=("security_group_rules", "rules,stateful", "rules,revision_number"),
    resembles=has_columns(
        "ID,Name,Description,Project,Tags", "ID,Name,Description,Project,Tags,Shared"
    ),
    from_object=_object,
    from_row=_row,
    entry=_entry,
    lets_see=is_owned_or_shared,
)


@stored(SECURITY_GROUP)
def _stored(index: Index, name_or_id: str, caller: Caller) -> SecurityGroup | Gap | None:
    """As Nova resolves one: by id, or else by name within the caller's project."""
    if entry := _GROUPS.find(index, name_or_id, caller):
        return entry.fact
    if group := named_group(index, name_or_id, caller.project_id):
        return group
    if name_or_id == "default":  # Neutron creates it for a project on first use
        return {"id": "", "name": "default"}
    return None if index.has_list(SECURITY_GROUP) else no_list(SECURITY_GROUP)


def named_group(index: Index, name: str, project_id: str) -> SecurityGroup | None:
    groups = index.derived(_groups_by_name)
    return groups.get((project_id, name)) or groups.get(("", name))


def _groups_by_name(index: Index) -> Mapping[tuple[str, str], SecurityGroup]:
    groups = index.of(SECURITY_GROUP).values()
    return {(entry.owner, entry.fact["name"]): entry.fact for entry in groups}
