"""Where a boot or a move puts a server, as far as that can be told before Nova schedules it."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from webhook.compute.lookups import GapError, Lookups, known
from webhook.model import Gap
from webhook.model.gap import NotFound
from webhook.model.resources import Kind


class Destination(NamedTuple):
    """What a call says of where the server goes."""

    host: str = ""
    node: str = ""  # a hypervisor's name, which need not be its host's
    forced: bool = False  # the scheduler is bypassed, and so is the zone

    def host_after(self) -> str:
        return known(None if self.node and not self.host else self.host)

    def zone_after(self, pinned_zone: Callable[[], str], lookups: Lookups) -> str:
        """The scheduler keeps a server in the zone that it is pinned to, if there is one."""
        if not (self.forced or self.host):
            return pinned_zone()
        # The pin may be unknown. Nova then uses the named host, or fails.
        with suppress(GapError):
            if not self.forced and pinned_zone():
                return pinned_zone()
        try:
            return lookups.get(Kind.HOST, self.host)["availability_zone"]
        except GapError as error:
            if not isinstance(error.gap, NotFound):
                raise
        if self.forced:
            message = f"The zone of {self.host or self.node} is not known."
            raise GapError(Gap("unavailable", 503, message))
        return pinned_zone()
