"""The lists whose rows have no id that a request could name. Each row adds to the contents."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from webhook import resources
from webhook.facts.inventory.entries import Contents
from webhook.facts.inventory.forms import hosts
from webhook.model import Json
from webhook.resources import InvalidResource, fields


class SideList(NamedTuple):
    add_row: Callable[[Contents, Json], None]  # raises InvalidResource
    note_empty: Callable[[Contents], None] = lambda _: None  # where `[]` differs from no list


def _have_hosts(contents: Contents) -> None:
    contents.hosts = contents.hosts or {}


def _add_host(contents: Contents, row: Json) -> None:
    """Nova lists its schedulers and conductors too. They run no servers."""
    service = hosts.service(row)
    if service.get("binary", resources.COMPUTE_BINARY) != resources.COMPUTE_BINARY:
        return
    host = resources.compute_host(service)
    contents.hosts = listed = contents.hosts or {}
    if listed.setdefault(host["name"], host) != host:
        raise InvalidResource("is listed twice, with another zone or status", "host")


def _have_aggregates(contents: Contents) -> None:
    contents.aggregate_zones = contents.aggregate_zones or {}


def _add_aggregate(contents: Contents, row: Json) -> None:
    aggregate = hosts.aggregate(row)
    zone = resources.aggregate_zone(aggregate)
    contents.aggregate_zones = zones = contents.aggregate_zones or {}
    zones[fields.text(aggregate, "name") or fields.text(aggregate, "id") or zone] = zone


def _add_default_type(contents: Contents, row: Json) -> None:
    project_id = fields.identifier(row, "project_id")
    contents.default_types[project_id] = fields.identifier(row, "volume_type_id")


def _add_rbac_policy(contents: Contents, row: Json) -> None:
    """The other action, access_as_external, makes a network external, which it shows itself."""
    object_id = fields.identifier(row, "object_id")
    if (fields.text(row, "action") or "access_as_shared") == "access_as_shared":
        # The client and the SDK rename the API's key.
        key = "target_project_id" if "target_project_id" in row else "target_tenant"
        projects = contents.shared_with.get(object_id, frozenset())
        contents.shared_with[object_id] = projects | {fields.identifier(row, key)}


SIDE_LISTS: Mapping[str, SideList] = {
    "hosts": SideList(_add_host, _have_hosts),
    "aggregates": SideList(_add_aggregate, _have_aggregates),
    "default_types": SideList(_add_default_type),
    "rbac_policies": SideList(_add_rbac_policy),
}
