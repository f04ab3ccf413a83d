"""What a call changes in Neutron, as data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple

from webhook.model.resources import ResourceT
from webhook.resources.address_group import AddressGroup
from webhook.resources.floating_ip import FloatingIp
from webhook.resources.network import Network
from webhook.resources.port import Port
from webhook.resources.security_group import SecurityGroup
from webhook.resources.security_group_rule import Rule


class Edit(NamedTuple, Generic[ResourceT]):
    old: ResourceT | None  # None if the call makes it
    new: ResourceT | None  # None if the call deletes it


@dataclass(frozen=True)
class Edits:
    ports: Sequence[Edit[Port]] = ()
    networks: Sequence[Edit[Network]] = ()
    groups: Sequence[Edit[SecurityGroup]] = ()
    rules: Sequence[Edit[Rule]] = ()
    default_rules: Sequence[Edit[Rule]] = ()
    address_groups: Sequence[Edit[AddressGroup]] = ()
    floating_ips: Sequence[Edit[FloatingIp]] = ()


NO_EDITS = Edits()


def applied(edits: Sequence[Edit[ResourceT]], things: Iterable[ResourceT]) -> list[ResourceT]:
    """These things without those that are edited, and then every edit's result."""
    replaced = {old["id"] for old, _ in edits if old}
    return [
        *(each for each in things if each["id"] not in replaced),
        *(new for _, new in edits if new),
    ]


def current(edits: Sequence[Edit[ResourceT]], key: str) -> ResourceT | None:
    """What the edits make of the thing with this id, if they change it."""
    return next((new for old, new in edits if old and old["id"] == key), None)


def both_states(edits: Iterable[Edit[ResourceT]]) -> Iterator[ResourceT]:
    """Each thing before and after its edit, unless the edit changes nothing."""
    return (each for old, new in edits if old != new for each in (old, new) if each)
