"""What is known about a request, and where it comes from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from webhook.model.gap import Gap
from webhook.model.pending import PartKind, PendingCall, Steps
from webhook.model.request import Caller, Json, ResourceType
from webhook.model.resources import Fact, Kind

if TYPE_CHECKING:
    from webhook.model.verdict import Verdict

# In a set of needs, this goes before each dotted path that is read of a Subject, not of the call.
OF_SUBJECT = "subject."
# And this goes before each kind of resource whose subjects are needed.
OF_KIND = "kind."
PLACE = ("server.host", "server.availability_zone")


class Facts(NamedTuple):
    """What was gathered for one request."""

    caller: Caller | Gap | None  # None when no rule governs the call, so nobody was asked
    values: Mapping[str, Json]  # by variable name; what is unavailable is left out
    gaps: Mapping[str, Gap]  # by dotted path: "flavor", "boot.disks", "boot.disks.image"
    answers: Mapping[str, Fact | Gap]  # every lookup that was made, by "kind/key"
    subjects: tuple["Subject", ...] = ()  # what `resource` rules judge, if any reads the call
    choices: tuple["Choice", ...] = ()  # the variables that may take more than one value
    pending: Sequence[PendingCall] | Gap = ()  # a gap if the reservation store did not answer
    parts: tuple["Part", ...] = ()  # gathered only for a call that may reserve
    filled: "Verdict | None" = None  # what the defaults said, before these facts were gathered

    @property
    def is_on_no_host(self) -> bool:
        """Whether these are the facts of a server that has no host, such as a shelved one."""
        return any(not choice.options for choice in self.choices)

    def with_options(self) -> Iterator["Facts"]:
        """These facts, then those of each option of each choice."""
        yield self
        for choice in self.choices:
            yield from choice.options

    def edited(self, edit: Callable[["Facts"], "Facts"]) -> "Facts":
        """The result of an edit to these facts and to each option's. Subjects stay as they are."""
        choices = tuple(c._replace(options=tuple(map(edit, c.options))) for c in self.choices)
        return edit(self)._replace(choices=choices)


class Choice(NamedTuple):
    """Variables whose values the call does not settle, such as the host that Nova will pick.

    Each option holds one set of values for the variables at `paths`, and nothing else. Choices are
    independent, so a rule meets only the options of those that it reads. The place of a server
    on no host is a choice without options.
    """

    paths: tuple[str, ...]
    options: tuple[Facts, ...]
    is_per_server: bool = False  # the options are the servers of one boot, which all come true


class Subject(NamedTuple):
    """A thing that a call makes or changes, as the variables of a `resource` rule."""

    after: Facts
    before: Facts | None = None  # None for a new thing
    changes: tuple[str, ...] = ()  # the dotted paths that the call can change
    winds_down: bool = False  # the call only stops, pauses, suspends, shelves or locks it
    kind: ResourceType = "server"
    id: str = ""  # empty for a new thing, or one that could not be looked up
    project_id: str = ""  # of its owner; empty if that could not be looked up
    is_hidden: bool = False  # the caller may be told nothing about it
    overwrites: Sequence[Steps] = ()  # what the call sets, whatever it holds by then

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.id}"


class Part(NamedTuple):
    """A volume, port, group or network that a call changes, as a server would show it.

    No server may have it yet. But a parallel call may be about to give it to one.
    """

    kind: PartKind
    id: str
    before: Json
    after: Json  # a field that could not be worked out is left out
    fields: tuple[str, ...]  # those that the call can change
    overwrites: Sequence[str] = ()  # those that it sets, whatever they hold by then
    changes: tuple[str, ...] = ()  # as for the call's subjects

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.id}"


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
