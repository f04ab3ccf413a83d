"""Neutron's security groups: one as Nova finds it, or many with their rules."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Required, TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.cloud import CloudError
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import Converted, cells, picked, renamed
from webhook.resources.base.ids import MAX_ID_CHARS, UUID
from webhook.resources.base.index import Index, no_list, not_given
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.neutron import (
    Found,
    among,
    by_owner,
    entries_for,
    export_neutron_list,
    found,
    list_where,
    search,
    searched_for,
)
from webhook.resources.base.stored import Loading, Table, has_columns, owner_of, stored
from webhook.resources.rbac_policy import is_owned_or_shared
from webhook.resources.security_group_rule import (
    LISTED_RULE,
    RULE_FIELDS,
    Rule,
    read_rule,
    rule_object,
)


class SecurityGroup(TypedDict, total=False):
    id: Required[str]  # "" if it is known only by its name, or is yet to be made
    name: str  # its id if it has no name, as Nova shows it
    project_id: str  # not given by SECURITY_GROUP, or within a port


# By name or id.
SECURITY_GROUP = Lookup[SecurityGroup]("security-group", "security group", "security_groups")
# Searched by id or project_id.
SECURITY_GROUPS = Lookup[Found[SecurityGroup]](
    "security-groups", "security groups", "security_groups"
)
# Searched by id, security_group_id, remote_group_id or remote_address_group_id.
RULES = Lookup[Found[Rule]]("security-group-rules", "security group rules", "security_groups")

DEFAULT_NAME = "default"  # of the group that Neutron makes for a project on first use


def read_security_group(data: Json, redaction: Redaction = DEFAULT_REDACTION) -> SecurityGroup:
    """A security group as Neutron shows it."""
    group_id = fields.identifier(data)
    return {"id": group_id, "name": fields.name(data, redaction) or group_id}


# In a live cloud

GROUP_API = ApiResource(
    "network",
    "security-groups",
    "security_group",
    read_security_group,
    required=("name",),
    kept=("id", "name", "project_id", "shared"),  # or Neutron also sends every rule of each group
)
_ITS_RULES = "security_group_rules"
_WITH_RULES = replace(GROUP_API, kept=(*GROUP_API.kept, _ITS_RULES))
_OWNED_API = replace(
    GROUP_API,
    read=lambda data, how: read_security_group(data, how) | {"project_id": owner_of(data)},
)
_RULES_API = ApiResource(
    "network",
    "security-group-rules",
    "security_group_rule",
    read_rule,
    required=("direction", "security_group_id"),
    kept=(*RULE_FIELDS, "security_group_id", "project_id"),
)


@live(SECURITY_GROUPS, _OWNED_API, "The security groups")
async def _search(query: Query[SecurityGroup]) -> Found[SecurityGroup]:
    field, ids = searched_for(query.key)
    shown = await (_with_rules(query, ids) if field == "id" else search(query))
    return found(query.read_all(shown or []))


@live(RULES, _RULES_API, "The security group rules")
async def _search_rules(query: Query[Rule]) -> Found[Rule]:
    field, ids = searched_for(query.key)
    if field != "security_group_id":
        return found(query.read_all(await search(query) or []))
    groups = await _with_rules(query, ids)
    return found(query.read_all([r for g in groups for r in query.api.items(g, _ITS_RULES)]))


async def _with_rules(query: Query[Any], ids: list[str]) -> list[Json]:
    """One request serves the searches for some groups and for their rules, which go together.

    Neutron also takes less time over it than over a list of those rules.
    """
    await query.services.require_admin(f"list other projects' {query.resource.path}")
    ask = partial(list_where, query, _WITH_RULES, "id", ids)
    return await query.replies.once((_ITS_RULES, *ids), ask) or []


@live(SECURITY_GROUP, GROUP_API)
async def _fetch(query: Query[SecurityGroup]) -> SecurityGroup | None:
    """By id among all that the caller may see, or else by name in the caller's project."""
    key, project_id = query.key, query.caller.project_id

    def is_own(group: Json) -> bool:
        return not project_id or owner_of(group) in ("", project_id)

    async def where(**filters: str) -> list[Json]:
        return await query.list_as_caller({**filters, "fields": GROUP_API.kept})

    if len(key) > MAX_ID_CHARS:  # which is also the longest name
        return None
    groups = await where(id=key) if UUID.match(key) else []
    if not any(each.get("id") == key and is_own(each) for each in groups):
        named = await where(name=key, **({"tenant_id": project_id} if project_id else {}))
        if groups and named:  # a boot would take the name, and addSecurityGroup the id
            raise CloudError("it is the id of one group and the name of another")
        groups = groups or named
    return next(iter(query.read_all(groups)), None)


@exporter(order=72)
async def _export(export: Export) -> None:
    await export_neutron_list(export, SECURITY_GROUP, _WITH_RULES)
    for group in export.data.get(SECURITY_GROUP.collection, ()):
        if rules := group.get("security_group_rules"):
            kept = (picked(rule, *RULE_FIELDS, "project_id") for rule in rules)
            group["security_group_rules"] = sorted(kept, key=lambda rule: rule["id"])


# In an inventory

_COLUMNS = {"Project": "project_id", "Shared": "shared"}
_PRINTED_FIELD = re.compile(r"(\w+)='([^']*)'")


class _Details(NamedTuple):
    is_shared: bool
    rules: tuple[Rule, ...] | None  # None if its entry does not give them


def _object(item: Json) -> Converted:
    data = renamed(item, {"is_shared": "shared", "rules": "security_group_rules"})
    if isinstance(text := data.get("security_group_rules"), str):
        # Old clients print a line for each rule, as `direction='egress', ethertype='IPv4'`.
        lines = filter(str.strip, text.splitlines())
        data["security_group_rules"] = [dict(_PRINTED_FIELD.findall(line)) for line in lines]
    return data, ()


def _row(row: Json) -> Converted:
    if "Name" not in row:  # rules know a group by its name
        raise InvalidResource("needs the column Name")
    return cells(row, _COLUMNS), ()


def _entry(
    data: Json, unknown: Collection[str], loading: Loading
) -> Entry[SecurityGroup, _Details]:
    fact = read_security_group(data, loading.redaction)
    try:
        rules = _own_rules(data)
    except InvalidResource as error:
        rules = None
        loading.unreadable.append(error)
    return Entry(fact, _Details(fields.switch(data, "shared"), rules), owner_of(data))


def _own_rules(group: Json) -> tuple[Rule, ...] | None:
    key = "security_group_rules"
    if (written := group.get(key)) is None:
        return None
    if not isinstance(written, list):
        raise InvalidResource("must be a list", key)
    with fields.inside(key):
        rules = [read_rule(rule_object(each)[0]) for each in written]
    group_id = fields.identifier(group)
    for number, rule in enumerate(rules, 1):
        rule["id"] = rule["id"] or f"{group_id}-{number}"  # one written by hand needs none
        rule["group_id"], rule["project_id"] = group_id, rule["project_id"] or owner_of(group)
    return tuple(rules)


def _with_project(_: Index, entry: Entry[SecurityGroup, _Details]) -> SecurityGroup:
    return entry.fact | {"project_id": entry.owner}


GROUP_TABLE = Table(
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
    complete=_with_project,
)


@stored(SECURITY_GROUP)
def _stored(index: Index, name_or_id: str, caller: Caller) -> SecurityGroup | Gap | None:
    """As Nova resolves one: by id, or else by name within the caller's project."""
    if entry := GROUP_TABLE.find(index, name_or_id, caller):
        return entry.fact
    if group := named_group(index, name_or_id, caller.project_id):
        return group
    if name_or_id == DEFAULT_NAME:
        return {"id": "", "name": DEFAULT_NAME}
    return None if index.has_list(SECURITY_GROUP) else no_list(SECURITY_GROUP)


def named_group(index: Index, name: str, project_id: str) -> SecurityGroup | None:
    groups = index.derived(_groups_by_name)
    return groups.get((project_id, name)) or groups.get(("", name))


def _groups_by_name(index: Index) -> Mapping[tuple[str, str], SecurityGroup]:
    groups = index.of(SECURITY_GROUP).values()
    return {(entry.owner, entry.fact["name"]): entry.fact for entry in groups}


@stored(SECURITY_GROUPS)
def _stored_search(index: Index, key: str, _: Caller) -> Found[SecurityGroup] | Gap:
    if not index.has_list(SECURITY_GROUP):
        return no_list(SECURITY_GROUP)
    entries = entries_for(index, SECURITY_GROUP, key, {"project_id": by_owner})
    if searched_for(key)[0] == "project_id":  # a group that names no owner is every project's
        entries += index.of(SECURITY_GROUP).where(by_owner, "")
    return found(_with_project(index, entry) for entry in entries)


@stored(RULES)
def _stored_rules(index: Index, key: str, _: Caller) -> Found[Rule] | Gap:
    by_group = index.derived(_rules_by_group)
    field, values = searched_for(key)
    if not (by_group or index.has_list(SECURITY_GROUP)):
        return no_list(SECURITY_GROUP)
    searched = values if field == "security_group_id" else list(by_group)
    rules = [rule for group_id in searched for rule in by_group.get(group_id) or ()]
    result = found(rules) if field == "security_group_id" else among(rules, key, Rule.get)
    is_settled = field == "id" and result["items"]
    if not is_settled and any(by_group.get(each) is None for each in searched):
        return not_given("the rules of each security group")
    return result


def _rules_by_group(index: Index) -> Mapping[str, list[Rule] | None]:
    """A group's rules may be in its own entry, or in a list of all rules. None if in neither."""
    listed = defaultdict(list)
    for entry in index.of(LISTED_RULE).values():
        listed[entry.fact["group_id"]].append(entry.fact)
    by_group: dict[str, list[Rule] | None] = dict(listed)
    for key, group in index.of(SECURITY_GROUP).items():
        is_given = group.details.rules is not None or index.has_list(LISTED_RULE)
        by_group[key] = [*(group.details.rules or ()), *listed.get(key, ())] if is_given else None
    return by_group
