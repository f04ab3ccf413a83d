"""Mogan's flavors and servers. Only an inventory holds them, in the same lists as Nova's."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from webhook.bodies.values import clean_text
from webhook.model import Caller, Json
from webhook.model.resources import Lookup
from webhook.resources.base import fields
from webhook.resources.base.entries import Entry
from webhook.resources.base.forms import as_it_is
from webhook.resources.base.index import Index
from webhook.resources.base.live import InventoryOnly
from webhook.resources.base.stored import Loading, stored
from webhook.resources.flavor import Flavor, Taken, sized_flavor, with_extra_specs
from webhook.resources.flavor.inventory import FLAVORS, read_other_keys
from webhook.resources.server.entries import ServerEntry
from webhook.resources.server.inventory import SERVERS
from webhook.resources.usage import FlavorUse, used_flavors

# Its flavors are apart from Nova's, so they have kinds of lookup of their own.
MOGAN_FLAVOR = Lookup[Flavor]("mogan-flavor", "flavor", "flavors")
MOGAN_FLAVOR_NAME = Lookup[Taken]("mogan-flavor-name", "flavor", "flavors", asks_if_taken=True)
MOGAN_FLAVOR_USE = Lookup[FlavorUse]("mogan-flavor-use", "flavor", "servers")

_NOT_LIVE = InventoryOnly(
    (MOGAN_FLAVOR, MOGAN_FLAVOR_NAME, MOGAN_FLAVOR_USE),
    "Mogan's flavors can come only from an inventory file.",
)


def flavor_with_classes(data: Json, flavor_id: str, classes: Mapping[str, int]) -> Flavor:
    """A flavor of Mogan's has no sizes or extra specs, only resource classes."""
    flavor = with_extra_specs(sized_flavor(data, flavor_id), {})
    flavor["resources"] = dict(sorted(classes.items()))
    return flavor


def _is_mogan(data: Json) -> bool:
    """Whether a flavor or a server is in the form that Mogan shows."""
    return "uuid" in data and ("id" not in data or "resources" in data)


def _flavor_entry(data: Json, unknown: Collection[str], loading: Loading) -> Entry[Flavor, None]:
    classes = fields.mapping(data, "resources")
    with fields.inside("resources"):
        amounts = {clean_text(str(name)): fields.size(classes, name) for name in classes}
    fact = flavor_with_classes(data, fields.identifier(data, "uuid"), amounts)
    read_other_keys(fact["id"], loading)
    return Entry(fact, None)


def _server_entry(data: Json, unknown: Collection[str], loading: Loading) -> ServerEntry:
    """Read a server with Nova's keys in place of any that are Mogan's."""
    as_nova: dict[str, Json] = {"id": fields.identifier(data, "uuid")} if _is_mogan(data) else {}
    if not data.get("image") and (image_id := fields.text(data, "image_uuid")):
        as_nova["image"] = image_id
    if not data.get("flavor") and (flavor_id := fields.text(data, "flavor_uuid")):
        as_nova["flavor"] = {"id": flavor_id}
    entry = SERVERS.entry(data | as_nova, unknown, loading)
    return entry._replace(details=entry.details._replace(is_novas=not _is_mogan(data)))


_FLAVORS = replace(
    FLAVORS,
    kind=MOGAN_FLAVOR,
    claims=_is_mogan,
    id_keys=("uuid",),
    signatures=("uuid,resources",),
    from_object=as_it_is,
    entry=_flavor_entry,
)
_SERVERS = replace(
    SERVERS,
    claims=lambda item: _is_mogan(item) or "image_uuid" in item or "flavor_uuid" in item,
    signatures=("flavor_uuid",),
    from_object=lambda item: as_it_is(item) if _is_mogan(item) else SERVERS.from_object(item),
    entry=_server_entry,
)


@stored(MOGAN_FLAVOR_NAME)
def _named(index: Index, name: str, _: Caller) -> Taken | None:
    return {"name": name} if index.named(MOGAN_FLAVOR, name) else None


@stored(MOGAN_FLAVOR_USE)
def _use(index: Index, flavor_id: str, _: Caller) -> FlavorUse:
    return {"in_use": flavor_id in index.derived(used_flavors)}
