"""Sources of facts for a test's `outage` and `recorded` keys."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from webhook.model import Caller, Fact, Gap, Source
from webhook.model.resources import Kind


@dataclass(frozen=True)
class Outage:
    """A source in which some lookups fail. `down` has names such as "flavors" or "tokens"."""

    source: Source
    down: Collection[str]

    def identify(self, token: str | None) -> Caller | Gap:
        return _unavailable("token") if "tokens" in self.down else self.source.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind.collection in self.down:
            return _unavailable(kind.noun)
        return self.source.look(kind, key, caller)


def _unavailable(subject: str) -> Gap:
    return Gap("unavailable", 503, f"The {subject} could not be looked up: the test has an outage.")


@dataclass(frozen=True)
class Recorded:
    """The answers that one real decision got, and no others."""

    lookups: Mapping[str, Fact]
    gaps: Mapping[str, Gap]

    def identify(self, token: str | None) -> Caller | Gap:
        return self.gaps.get("caller") or _unrecorded("the caller")

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        name = f"{kind}/{key}"
        return self.gaps.get(name) or self.lookups.get(name, _unrecorded(name))


def _unrecorded(subject: str) -> Gap:
    return Gap("unrecorded", 503, f"The test has no record of {subject}.")
