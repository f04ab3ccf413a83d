"""Calls that were allowed, and whose effect the cloud does not show yet.

They are facts like any other, so a record holds them as they are declared here.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, TypeAlias, TypedDict

from webhook.model.request import Json

# The name under which a verdict says that only pending calls stand in the way. No rule has it.
PENDING = "pending"
CONFLICT_RETRY_SECONDS = 2  # most calls show within a second or two

# The steps that lead to a value, such as ("server", "metadata", "owner"). In a list, a step is a
# text itself or an object's id. A number stands for an object that has no id yet.
Steps: TypeAlias = Sequence[str | int]


# The things that a server holds and that another service can change, each with where rules see it.
PartKind: TypeAlias = Literal["disk", "port", "group", "network", "addresses"]
PARTS: Mapping[PartKind, tuple[str, ...]] = {
    "disk": ("server.disks",),
    "port": ("server.ports",),
    "group": ("server.ports.security_groups",),
    "network": ("server.networks", "server.ports.network"),
    "addresses": (),  # an address group, whose ranges show only as rules of other groups
}
PART = "part"  # the first step of an edit to one
SUBPORTS = "subports"  # a field of a port as a part: the ids of its trunk's subports
OF_PARTS = "parts"  # as a need, it asks for the parts that a call changes


class Edit(TypedDict):
    place: Steps
    value: Json  # None removes what is there
    only_with: NotRequired[Steps]  # it has no effect unless there is something at this place


class PendingChange(TypedDict):
    """What a call does to one thing that exists, in the variables that rules read."""

    thing: str  # such as "server/ID", or "group/ID" for a part
    outcomes: list[list[Edit]]  # several if the call leaves something open, such as the host


class Totals(TypedDict, total=False):
    """What a call adds to a count. What it frees does not count until the cloud shows it."""

    servers: int
    flavors: dict[str, int]
    resources: dict[str, int]


class PendingName(TypedDict):
    project_id: str
    server_id: str  # "" for a server that a boot will make
    name: str


class OpenChoice(TypedDict):
    paths: list[str]
    options: list[Json]  # the values of the variables at those paths


class Holder(TypedDict):
    """A server that a call gives a part, as it will be once it has it."""

    server_id: str  # "" for a boot
    project_id: str
    values: Json
    choices: list[OpenChoice]


class PendingCall(TypedDict):
    """What a call has yet to do, as far as it bears on the call that is being judged."""

    id: str  # of the decision that allowed it
    operation: str
    # By the lookup that does not show them yet: usage/PROJECT, user-usage/PROJECT/USER or
    # server-group/GROUP.
    counts: NotRequired[dict[str, Totals]]
    names: NotRequired[list[PendingName]]
    changes: NotRequired[list[PendingChange]]
    holders: NotRequired[list[Holder]]
    # The key of a server for which the call that is being judged is only a step of this one.
    carried_out_on: NotRequired[str]
