"""How the copy of a flavor that an inventory's server holds relates to the listed flavors."""

from webhook.model.resources import only, without
from webhook.resources.base.index import Index
from webhook.resources.flavor import FLAVOR, SIZES, Flavor, is_marked_by_key, with_extra_specs
from webhook.resources.flavor.inventory import flavors_by_name
from webhook.resources.server.entries import FlavorCopy, ServerEntry


def flavor_of(index: Index, server: ServerEntry) -> Flavor | None:
    """A server's copy of its flavor, completed from the listed flavor."""
    copy = server.details.flavor_copy
    if copy is None or "name" not in copy.fact:
        return server.fact.get("flavor")
    by_digest = index.derived(_completed_copies)
    if copy.digest not in by_digest:
        listed = listed_flavor(index, copy)
        alone = copy.fact if copy.stated_sizes else None
        by_digest[copy.digest] = _completed(copy, listed) if listed else alone
    return by_digest[copy.digest]


def full_flavor_of(index: Index, server: ServerEntry) -> Flavor | None:
    """As `flavor_of`, but a flavor that is given only by id is replaced by the listed one."""
    flavor = flavor_of(index, server)
    if flavor and "name" not in flavor:
        listed = index.of(FLAVOR).get(flavor["id"])
        return listed.fact if listed else flavor
    return flavor


def listed_flavor(index: Index, copy: FlavorCopy) -> Flavor | None:
    """The flavor that this is a copy of. Sizes must agree, because names can be reused."""
    shown = copy.fact
    if "name" not in shown:  # only an id
        return None
    by_id = index.of(FLAVOR).get(shown["id"])
    by_name = index.derived(flavors_by_name).get(shown["name"]) if shown["name"] else None
    listed = by_id.fact if by_id else by_name
    if listed and all(listed[s] == shown[s] for s in copy.stated_sizes if s in listed):
        return listed
    return None


def _completed_copies(_: Index) -> dict[str, Flavor | None]:
    return {}  # `flavor_of` fills it


def _completed(copy: FlavorCopy, listed: Flavor) -> Flavor:
    shown = copy.fact
    stated = only(shown, copy.stated_sizes)
    if not copy.states_specs:
        flavor = stated | listed
    else:  # the copy has the extra specs that the server was built with
        inherited = only(listed, ("name", "is_public", "disabled", *SIZES))
        flavor = without(shown, SIZES) | stated | inherited
        if len(copy.stated_sizes) < len(SIZES) and "extra_specs" in shown:
            flavor.pop("resources", None)  # it was computed from fewer sizes
            flavor = with_extra_specs(flavor, shown["extra_specs"])
    if is_marked_by_key(listed) or is_marked_by_key(shown):
        flavor["local_disks"] = False
    return flavor
