"""How a service is described. Each folder here has a module `service` with one such descriptor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.model import Json
from webhook.model.resources import Kind
from webhook.resources.flavor import Flavor
from webhook.services.head import Address, Head, address
from webhook.services.operation import Operation


class Dialect(NamedTuple):
    """The bodies of a service that has flavors and servers of its own, but spells them otherwise.

    `scan` uses them to make each thing again, and `diff` to show an example.
    """

    flavor: Callable[[Flavor], Json]  # creates this flavor
    boot: Callable[[Mapping[str, Json], str, str], Json]  # takes common fields, a flavor, an image
    access: Callable[[str], tuple[str, Json]]  # lets a project use a flavor: a path's end, a body


def _after_the_prefix(head: Head) -> Address:
    return address(head, head.segments[1:])


@dataclass(frozen=True, eq=False)
class Service:
    name: str  # as `services` lists it in a rule
    title: str  # as a sentence names it
    prefix: str  # the first segment of its paths, which is usually a version
    operations: Sequence[Operation]  # each kind of write, with its routes and how its body is read
    fault: Callable[[int, str, Mapping[str, Json]], Json]  # takes a status, a message, more keys

    catalog_type: str = ""  # its type in Keystone's catalog, if facts are looked up in it

    # It holds parts of the default service's servers, such as their volumes or ports. Then:
    # - `resource` rules judge its calls, whatever their `services` say;
    # - it claims no path, so a sender must name it;
    # - a write that matches no endpoint is `other`, since a cloud may have any extension;
    # - a body that does not fit its endpoint is refused only if a rule could deny the call;
    # - its calls can reach things of other projects, which are hidden from the caller.
    backs_servers: bool = False

    # Whether a path with these segments is this service's. By default, if it has the prefix.
    claims: Callable[[Sequence[str]], bool] | None = None
    read_address: Callable[[Head], Address] = _after_the_prefix
    # Gives a request's target and item from its segments. By default, the first two `*` do.
    read_ids: Callable[[Sequence[str]], tuple[str, str]] | None = None
    headers: tuple[str, ...] = ()  # the only ones that `read_address` reads
    version_headers: Callable[[int], dict[str, str]] = lambda _: {}  # ask for a microversion

    # The kinds of lookup that it has its own of, in place of the usual ones.
    kinds: Mapping[Kind, Kind] = field(default_factory=dict)
    dialect: Dialect | None = None

    def owns(self, segments: Sequence[str]) -> bool:
        if self.backs_servers:
            return False
        return self.claims(segments) if self.claims else list(segments[:1]) == [self.prefix]
