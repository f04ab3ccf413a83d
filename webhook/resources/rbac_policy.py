"""Neutron's RBAC policies, which share a network or a security group with single projects.

A network is also external for as long as it has a policy with the action `access_as_external`.
"""

from typing import Any, NamedTuple, TypedDict

from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup, Resource
from webhook.resources.base import fields
from webhook.resources.base.cloud import NotInCatalogError
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter, sorted_rows
from webhook.resources.base.index import Index, not_given
from webhook.resources.base.live import ApiResource
from webhook.resources.base.neutron import Found, live_search
from webhook.resources.base.stored import SideList, is_owner, owner_of, stored


class RbacPolicy(TypedDict):
    id: str
    project_id: str
    object_id: str
    action: str


# Searched by id or object_id.
RBAC_POLICIES = Lookup[Found[RbacPolicy]]("rbac-policies", "RBAC policies", "networks")

AS_EXTERNAL = "access_as_external"

_API = ApiResource(
    "network",
    "rbac-policies",
    "rbac_policy",
    lambda data, _: RbacPolicy(
        id=fields.identifier(data),
        project_id=owner_of(data),
        object_id=fields.identifier(data, "object_id"),
        action=fields.text(data, "action"),
    ),
    required=("action",),
    kept=("id", "project_id", "object_id", "action"),
)
_SEARCH = live_search(RBAC_POLICIES, _API)


@stored(RBAC_POLICIES)
def _stored(index: Index, key: str, _: Caller) -> Gap:
    return not_given("the ids of RBAC policies")


@exporter(order=73)
async def _export(export: Export) -> None:
    """It also corrects `shared`, which Neutron sets for what is shared with the asker alone."""
    try:
        await export.login.url("network")
    except NotInCatalogError:  # the note on networks says so
        return
    filters = {"action": "access_as_shared"}
    request = export.services.listing("network", "rbac-policies", "rbac_policies", filters)
    listed = await export.or_note("RBAC policies", request) or []
    rows = sorted_rows(listed, "object_id", "target_tenant")
    with_all = {row["object_id"] for row in rows if row["target_tenant"] == "*"}
    with_some = {row["object_id"] for row in rows} - with_all
    for item in (*export.data.get("networks", ()), *export.data.get("security_groups", ())):
        if item["id"] in with_some:
            item["shared"] = False
    export.data[_POLICIES.key] = [row for row in rows if row["object_id"] in with_some]


def _add_policy(by_object: dict[str, frozenset[str]], row: Json) -> None:
    """The other action, access_as_external, makes a network external, which it shows itself."""
    object_id = fields.identifier(row, "object_id")
    if (fields.text(row, "action") or "access_as_shared") == "access_as_shared":
        # The client and the SDK rename the API's key.
        key = "target_project_id" if "target_project_id" in row else "target_tenant"
        projects = by_object.get(object_id, frozenset())
        by_object[object_id] = projects | {fields.identifier(row, key)}


_POLICIES = SideList(
    key="rbac_policies",
    order=15,
    signatures=("object_id,action",),
    precedence=2,
    add_row=_add_policy,
)


class Sharing(NamedTuple):
    """The details of an inventory's network. Those of a security group have this field too."""

    is_shared: bool  # with every project


def shared_with(index: Index, entry: Entry[Resource, Any]) -> frozenset[str]:
    """The projects that it is shared with. "*" stands for all."""
    if entry.details.is_shared:
        return frozenset("*")
    return (_POLICIES.of(index) or {}).get(entry.fact["id"], frozenset())


def is_owned_or_shared(index: Index, entry: Entry[Resource, Any], caller: Caller) -> bool:
    return is_owner(index, entry, caller) or not shared_with(index, entry).isdisjoint(
        ("*", caller.project_id)
    )
