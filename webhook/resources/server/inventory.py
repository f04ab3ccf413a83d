"""Servers in an inventory."""

import hashlib
from collections.abc import Collection
from functools import partial

from webhook.bodies.values import boolean, clean_text
from webhook.model import Json
from webhook.model.resources import without
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.fields import InvalidResource
from webhook.resources.base.index import Index
from webhook.resources.base.stored import Loading, Table, links_to, stored
from webhook.resources.flavor import SIZES, server_flavor
from webhook.resources.server import (
    ATTACHED_VOLUMES,
    ROOT_DEVICE,
    SERVER,
    SERVER_ATTRIBUTES,
    SERVER_FIELDS,
    Server,
    device_name,
    read_server,
)
from webhook.resources.server.entries import SEARCHED_BY, FlavorCopy, ServerDetails, ServerEntry
from webhook.resources.server.flavor_copies import flavor_of
from webhook.resources.server.forms import server_from_object, server_from_row
from webhook.resources.server_group import groups_that_list, lists_every_member

_ORIGIN_KEYS = ("flavor", "host", "availability_zone", "possible_flavors", "allocation")


def _entry(data: Json, unknown: Collection[str], loading: Loading) -> ServerEntry:
    shown, copy = data.get("flavor"), None
    if isinstance(shown, dict) and shown:
        fact = read_server({**data, "flavor": None}, loading.redaction)
        if not (copy := loading.shared.get(key := repr(shown))):
            copy = loading.shared[key] = _flavor_copy(loading, shown)
        fact["flavor"] = copy.fact
    else:
        fact = read_server(data, loading.redaction)
    loading.note_unreadable(data, fact, SERVER_FIELDS)
    details = ServerDetails(
        copy,
        data.get(ATTACHED_VOLUMES) is not None,
        device_name(data[ROOT_DEVICE]) if ROOT_DEVICE in data else "",
        "volume_backed" in data and boolean(data["volume_backed"]) is False,
        None if "networks" in unknown else _network_names(loading, data),
        None if "security_groups" in unknown else _group_names(loading, data),
        _resized_from(loading, data) if data.get("resized_from") else None,
    )
    return Entry(fact, details, fact["project_id"])


def _network_names(loading: Loading, data: Json) -> tuple[str, ...] | None:
    addresses = data.get("addresses")
    if addresses and isinstance(addresses, dict):
        return tuple(clean_text(str(name)) for name in addresses)
    if addresses:
        loading.unreadable.append(InvalidResource("must be an object", "addresses"))
    elif "addresses" not in data and data.get("networks"):
        problem = "is not where Nova shows them (use addresses)"
        loading.unreadable.append(InvalidResource(problem, "networks"))
    elif "addresses" not in data or data.get("status") != "BUILD":  # none is shown yet
        return ()
    return None


def _group_names(loading: Loading, data: Json) -> tuple[str, ...] | None:
    if not (groups := data.get("security_groups")):
        return ()
    if isinstance(groups, list):
        groups = [each.get("name") if isinstance(each, dict) else each for each in groups]
    try:
        return tuple(fields.texts({"security_groups": groups}, "security_groups"))
    except InvalidResource as error:
        loading.unreadable.append(error)
        return None


def _flavor_copy(loading: Loading, shown: Json) -> FlavorCopy:
    digest = hashlib.sha256(ascii(shown).encode()).hexdigest()[:24]
    stated = tuple(size for size, keys in SIZES.items() if any(key in shown for key in keys))
    is_only_named = "id" not in shown and shown.keys() & {"name", "original_name"}
    if not (stated or is_only_named):  # only an id, as before microversion 2.47
        return FlavorCopy(server_flavor(shown, loading.redaction), (), False, digest)
    # `server_flavor` takes an object without vcpus for a bare id.
    fact = server_flavor({"vcpus": 0, "extra_specs": {}, **shown}, loading.redaction)
    if "vcpus" not in shown:
        fact = without(fact, ["vcpus", "resources"])
    return FlavorCopy(fact, stated, "extra_specs" in shown, digest)


def _resized_from(loading: Loading, data: Json) -> ServerEntry:
    shown = fields.mapping(data, "resized_from")
    with fields.inside("resized_from"):
        for key in shown.keys() - _ORIGIN_KEYS:
            raise InvalidResource(f"is none of {', '.join(_ORIGIN_KEYS)}", str(key))
        before, _ = server_from_object({"id": "before", **shown})
        entry = _entry(before, (), loading)
        is_named = "possible_flavors" in shown
        ids = tuple(fields.texts(shown, "possible_flavors")) if is_named else None
        held = fields.mapping(shown, "allocation")
        with fields.inside("allocation"):
            amounts = {str(key): fields.size(held, key) for key in held}
    details = entry.details._replace(possible_flavor_ids=ids, allocation=amounts)
    return entry._replace(details=details)


def _completed(index: Index, entry: ServerEntry) -> Server:
    """A server, completed from the listed flavors and server groups."""
    flavor = flavor_of(index, entry)
    server: Server = entry.fact | {"flavor": flavor} if flavor else without(entry.fact, ["flavor"])
    own = server.get("server_group_ids", [] if index.derived(lists_every_member) else None)
    if own is not None:
        server["server_group_ids"] = sorted({*own, *groups_that_list(index, server["id"])})
    return server


SERVERS = Table(
    key="servers",
    kind=SERVER,
    order=6,
    wrapper="server",
    signatures=("flavor", "addresses", "Flavor", "Flavor Name", "Networks", "Image"),
    precedence=1,  # clients print a server with some keys of its flavor and image
    resembles=partial(links_to, "servers"),
    from_object=server_from_object,
    from_row=server_from_row,
    entry=_entry,
    full_form="`openstack server show` or `nova-admission inventory` as admin, with all cells up",
    given_by={"server_group_ids": "server_groups", "networks": "ports", "security_groups": "ports"},
    complete=_completed,
    searched_by=SEARCHED_BY,
)
_STORED_ATTRIBUTES = stored(SERVER_ATTRIBUTES)(SERVERS.look_in_any_project)
