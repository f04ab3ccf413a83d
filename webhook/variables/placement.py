"""Where a boot or a move puts a server, as far as that can be told before Nova schedules it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from webhook.model import Gap
from webhook.model.collation import may_be_same
from webhook.model.gap import NotFound
from webhook.resources.host import HOST, HOSTS, Hosts
from webhook.variables.lookups import GapError, Lookups, both, known

_DEFAULT_ZONE = "nova"  # that of a host which is in no zone's aggregate


@dataclass(frozen=True, slots=True)
class Place:
    """One host that a server may land on. It has those two of a server's variables."""

    _host: str | Gap
    _zone: str

    def host(self) -> str:
        if isinstance(self._host, Gap):
            raise GapError(self._host)
        return self._host

    def availability_zone(self) -> str:
        return self._zone

    def itself(self) -> Self:
        return self


class Pin(NamedTuple):
    """The zone that a server is bound to, because its boot or an unshelve named it."""

    zone: Callable[[], str]  # "" if there is none
    is_a_zone: bool  # the server is in it, or the call names it, which Nova then checks


class Destination(NamedTuple):
    """What a call says of where the server goes."""

    host: str = ""
    node: str = ""  # a hypervisor's name, which need not be its host's
    forced: bool = False  # the scheduler is bypassed, and so is the zone

    def host_after(self, lookups: Lookups) -> str:
        """The host that the call names, spelt as Nova will show it, or "" if Nova chooses."""
        if not self.host:
            return known(None if self.node else "")
        return next((each.host() for each in self._listed(lookups)), self.host)

    def zone_after(self, pinned_zone: Callable[[], str], lookups: Lookups) -> str:
        """The zone of the host that the call names, or else the pin. It is "" if Nova chooses."""
        if self.host and (zone := self._zone_of_host(lookups)) is not None:
            return zone
        if self.host and (alike := self._listed(lookups)):
            return alike[0].availability_zone()
        if self.forced:
            raise GapError(self._unknown_zone())
        return pinned_zone()

    def places(self, pin: Pin, lookups: Lookups) -> Iterator[Place]:
        """Every place that the call leaves open."""
        if self.host:
            yield from self._listed(lookups) or self._places_of_unlisted_host(pin, lookups)
        elif self.forced:  # only a node is named, and it may be that of any host
            hosts = _hosts(lookups)["hosts"]
            if not hosts:
                raise GapError(self._unknown_zone())
            yield from (Place(each["name"], each["availability_zone"]) for each in hosts)
        else:
            yield from _scheduled(pin, lookups)

    def _zone_of_host(self, lookups: Lookups) -> str | None:
        try:
            return lookups.get(HOST, self.host)["availability_zone"]
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
        return None

    def _listed(self, lookups: Lookups) -> list[Place]:
        """The named host. Nova also finds it by a name that differs in case, for instance."""
        hosts = _hosts(lookups)["hosts"]
        named = [each for each in hosts if each["name"] == self.host]
        named = named or [each for each in hosts if may_be_same(each["name"], self.host)]
        return [Place(each["name"], each["availability_zone"]) for each in named]

    def _places_of_unlisted_host(self, pin: Pin, lookups: Lookups) -> list[Place]:
        """Nova refuses a host that does not exist, but an inventory may just lack it."""
        if (zone := self._zone_of_host(lookups)) is not None:
            return [Place(self.host, zone)]
        if self.forced:
            raise GapError(self._unknown_zone())
        return [Place(self.host, each.availability_zone()) for each in _scheduled(pin, lookups)]

    def _unknown_zone(self) -> Gap:
        return Gap("unavailable", 503, f"The zone of {self.host or self.node} is not known.")


def with_no_zone_too(places: Iterable[Place]) -> Iterator[Place]:
    """For a boot that names no zone: each host first with the zone "", and then with its own.

    So a rule that lists the allowed zones asks the user to name one, which pins the server there.
    """
    try:
        every = list(places)
    except GapError as error:
        yield Place(error.gap, "")
        raise
    yield from (Place(each.host(), "") for each in every)
    yield from every


def one_per_zone(places: Iterable[Place]) -> Iterator[Place]:
    """For rules that read no host. A cloud has few zones, and may have thousands of hosts."""
    seen = set()
    for place in places:
        if (zone := place.availability_zone()) not in seen:
            seen.add(zone)
            yield place


def _scheduled(pin: Pin, lookups: Lookups) -> list[Place]:
    """The enabled hosts that the scheduler can pick. With none, the server gets no host."""
    zone, cloud = both(pin.zone, lambda: _hosts(lookups))
    binds = bool(zone) and _binds(zone, pin, cloud)
    return [
        Place(each["name"], each["availability_zone"])
        for each in cloud["hosts"]
        if each["enabled"] and (each["availability_zone"] == zone or not binds)
    ] or [Place("", zone)]


def _binds(zone: str, pin: Pin, cloud: Hosts) -> bool:
    """The scheduler keeps a server in its zone only if some aggregate names that zone."""
    has_hosts = any(each["availability_zone"] == zone for each in cloud["hosts"])
    if "aggregate_zones" not in cloud:
        return zone != _DEFAULT_ZONE and (has_hosts or pin.is_a_zone)
    return zone in cloud["aggregate_zones"] or (pin.is_a_zone and not has_hosts)


def _hosts(lookups: Lookups) -> Hosts:
    return lookups.of_existing().get(HOSTS, "all")
