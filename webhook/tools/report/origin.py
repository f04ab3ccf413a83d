"""Where a report came from, so that a reader who is sent one knows what it covers."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from webhook.model import Json

_NAMED_SOURCES = 5  # in a sentence; a shell's glob may give thousands


class Origin(NamedTuple):
    sources: Sequence[str]
    time: datetime  # in UTC
    filters: Mapping[str, Sequence[str]] = {}  # the values of each flag that was given

    @property
    def query(self) -> str:
        """The filters in one CSV cell, such as `project=web&verdict=denied`."""
        return urlencode(self.filters, doseq=True, safe=":/", errors="replace")

    def to_json(self) -> dict[str, Json]:
        return {
            "made_at": f"{self.time:%Y-%m-%dT%H:%M:%SZ}",
            "sources": list(self.sources),
            "filters": {name: list(given) for name, given in self.filters.items()},
        }

    def sentences(self) -> list[str]:
        sources = ", ".join(self.sources[:_NAMED_SOURCES])
        if (more := len(self.sources) - _NAMED_SOURCES) > 0:
            sources += f" and {more:,} more"
        made = f"Made at {self.time:%Y-%m-%d %H:%M} UTC from {sources}."
        pairs = ((f"--{name}", value) for name, given in self.filters.items() for value in given)
        flags = shlex.join(word for pair in pairs for word in pair)
        return [made, f"It covers only what passes {flags}."] if flags else [made]
