"""A call as it arrived, who made it, and what it means."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from webhook.model.gap import Gap

Json: TypeAlias = Any

# What a rule may be about, in place of calls.
ResourceType: TypeAlias = Literal["server", "flavor", "volume", "security-group"]
OTHER = "other"  # the operation of a write that no other operation describes
READ = "read"  # the operation of a call that changes nothing; no rule can select it


class Caller(NamedTuple):
    """Who is calling. Role names are lower case."""

    user_id: str = ""
    project_id: str = ""
    project_name: str = ""
    domain_id: str = ""
    system_scope: str = ""
    roles: tuple[str, ...] = ()
    user_name: str = ""
    is_service: bool = False


class Call(NamedTuple):
    """An HTTP call to a service. It may hold secrets, so it is never logged."""

    method: str
    path: str  # undecoded, with its query string
    headers: Mapping[str, str]  # lower-case names; repeated headers joined with commas
    body: Json = None  # bytes as they were sent, a JSON value already parsed, or None
    caller: Caller | None = None  # set when the sender is trusted to say who is calling
    fault: Gap | None = None  # set when the body could not be had, such as one over the limit
    service: str = ""  # the API that its sender names; without one, its path tells
    id: str = ""  # made by the sender, and the same in each retry of this call
    dry_run: bool = False  # the sender only asks, and will not pass the call on
    can_patch: bool = False  # the sender can change the body, so a boot gets defaults

    @property
    def token(self) -> str | None:
        return self.headers.get("x-auth-token", self.headers.get("x-storage-token"))


class Request(NamedTuple):
    """What a call means, before any lookup. It holds no secret.

    Reading `call` again gives an equal Request, which is what replay relies on. Defaults are
    then filled into `body` alone, so `call` stays as it was sent.
    """

    service: str
    operation: str
    method: str  # the one that the service routes on, after `?_method=`
    path: str  # decoded, without the version and project prefix
    action: str  # the key of an action body, else ""
    microversion: int
    target: str  # the id of the thing in the path, such as a server, else ""
    body: Json  # redacted and safe for both CEL engines; {} when there is none
    call: Call  # the redacted body, and only the headers and query that bear on the reading
    fault: Gap | None = None
    legacy: bool = False  # it came to /v2, which drops the keys that it does not know
    item: str = ""  # the key or id that follows a collection under the target, such as a tag
    has_shape: bool = False  # a body that does not fit is refused, even if no rule judges it


def variable_of(resource: ResourceType) -> str:
    """The variable that holds the thing in a rule about this kind of resource."""
    return resource.replace("-", "_")
