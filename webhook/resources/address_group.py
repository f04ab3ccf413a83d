"""Neutron's address groups: lists of ranges, which a security group's rule may take as remote."""

import ipaddress
from collections.abc import Collection
from typing import TypedDict

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.model import Caller, Gap, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.export import Export, exporter
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.forms import cells, split_list
from webhook.resources.base.index import Index, no_list
from webhook.resources.base.live import ApiResource, InventoryOnly
from webhook.resources.base.neutron import (
    ONLY_SEARCHED,
    Found,
    entries_for,
    export_neutron_list,
    found,
    live_search,
)
from webhook.resources.base.stored import Loading, Table, owner_of, stored


class AddressGroup(TypedDict):
    id: str
    project_id: str
    addresses: list[str]  # sorted, each as `canonical_cidr` gives it


ADDRESS_GROUPS = Lookup[Found[AddressGroup]]("address-groups", "address groups", "address_groups")
_LISTED = Lookup[AddressGroup]("address-group", "address group", "address_groups")


def canonical_cidr(text: Json) -> str | None:
    """The range that Neutron takes a text for, with its host bits cleared and a prefix length."""
    try:
        return str(ipaddress.ip_network(text, strict=False)) if type(text) is str else None
    except ValueError:
        return None


def _read(data: Json, _: Redaction = DEFAULT_REDACTION) -> AddressGroup:
    ranges = [canonical_cidr(each) for each in fields.texts(data, "addresses")]
    if None in ranges:
        raise InvalidResource("must be a list of ranges such as 10.0.0.0/8", "addresses")
    addresses = sorted(set(filter(None, ranges)))
    return {"id": fields.identifier(data), "project_id": owner_of(data), "addresses": addresses}


# In a live cloud

_EXTENSION = "address-group"
_API = ApiResource(
    "network",
    "address-groups",
    "address_group",
    _read,
    required=("addresses",),
    kept=("id", "project_id", "addresses"),
)
_SEARCH = live_search(ADDRESS_GROUPS, _API, _EXTENSION)


@exporter(order=74)
async def _export(export: Export) -> None:
    await export_neutron_list(export, _LISTED, _API, extension=_EXTENSION)


# In an inventory

_ONLY_LISTED = InventoryOnly((_LISTED,), ONLY_SEARCHED)


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[AddressGroup, None]:
    if "addresses" not in data:
        raise InvalidResource("is required", "addresses")
    data = dict(data)
    split_list(data, "addresses")
    return Entry(_read(data), None, owner_of(data))


_GROUPS = Table(
    key="address_groups",
    kind=_LISTED,
    order=16,
    wrapper="address_group",
    signatures=("ID,Project,Addresses",),
    resembles=lambda item: isinstance(item.get("addresses"), list),  # a server's are a map
    from_row=lambda row: (cells(row, {"Project": "project_id", "Addresses": "addresses"}), ()),
    entry=_entry,
    is_counted=False,
)


@stored(ADDRESS_GROUPS)
def _stored(index: Index, key: str, _: Caller) -> Found[AddressGroup] | Gap:
    if not index.has_list(_LISTED):
        return no_list(_LISTED)
    return found(entry.fact for entry in entries_for(index, _LISTED, key, {}))
