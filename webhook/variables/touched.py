"""The servers that a call to another service touches, such as those that use a security group."""

from collections.abc import Iterable

from webhook.model import Gap
from webhook.model.limits import MAX_TOUCHED_SERVERS
from webhook.resources.server import Server
from webhook.resources.server.several import SEVERAL_SERVERS, key_of
from webhook.variables.lookups import GapError, Lookups

_TOO_MANY = Gap(
    "refused",
    400,
    f"This call would affect more than {MAX_TOUCHED_SERVERS} servers, which is too many to check. "
    "Make the change in smaller parts, or ask an operator.",
)


def existing_servers(ids: Iterable[str], lookups: Lookups) -> list[Server]:
    """The servers with these ids, in whatever project.

    An id that is no server's is left out. So is a server that is being deleted, since Nova then
    takes its ports and volumes away one by one.
    """
    wanted = set(filter(None, ids))
    if len(wanted) > MAX_TOUCHED_SERVERS:
        raise GapError(_TOO_MANY)
    return lookups.get(SEVERAL_SERVERS, key_of(wanted))["servers"] if wanted else []
