"""What is known about a request, and where it comes from."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from webhook.model.gap import Gap
from webhook.model.request import Caller, Json
from webhook.model.resources import Fact, Kind

# In a set of needs, this goes before each dotted path that a `resource` rule reads.
OF_SUBJECT = "subject."


class Facts(NamedTuple):
    """What was gathered for one request."""

    caller: Caller | Gap | None  # None when no rule governs the call, so nobody was asked
    values: Mapping[str, Json]  # by variable name; what is unavailable is left out
    gaps: Mapping[str, Gap]  # by dotted path: "flavor", "boot.disks", "boot.disks.image"
    answers: Mapping[str, Fact | Gap]  # every lookup that was made, by "kind/key"
    subjects: tuple["Subject", ...] = ()  # what `resource` rules judge, if any reads the call


class Subject(NamedTuple):
    """A server or flavor that a call makes or changes, as the variables of a `resource` rule."""

    after: Facts
    before: Facts | None = None  # None for a new thing
    changes: tuple[str, ...] = ()  # the dotted paths that the call can change


class Source(Protocol):
    """Answers lookups at once: an inventory, a log record, or what a cloud has said so far."""

    def identify(self, token: str | None) -> Caller | Gap:
        """Whose token this is: a 401 gap for a bad one, a 503 gap for an outage."""

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        """The fact as `caller` may see it: None if there is none, a gap if the lookup failed."""


class LiveSource(Source, Protocol):
    """One request's view of a cloud. It answers with a gap until `fetch` has asked the cloud."""

    async def fetch(self) -> bool:
        """Start every lookup that was asked for, and wait for one. False if none is left."""
