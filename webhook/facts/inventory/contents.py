"""What one inventory file holds, or several files together."""

from dataclasses import dataclass, field
from typing import Any

from webhook.model import Caller
from webhook.model.resources import Kind
from webhook.resources.base.entries import Entry


@dataclass
class Contents:
    # By kind and id. A list that is given has its kind here even when it is empty.
    entries: dict[Kind, dict[str, Entry[Any, Any]]] = field(default_factory=dict)
    sides: dict[str, dict[str, Any]] = field(default_factory=dict)  # the other sections, by key
    tokens: dict[str, Caller] = field(default_factory=dict)
    default_token: str | None = None
    incomplete: dict[str, str] = field(default_factory=dict)  # by a list's key: what it may lack
    # By a list's key: whether every page of it that is given links to a further one.
    lacks_last_page: dict[str, bool] = field(default_factory=dict)

    def merged(self, later: "Contents") -> "Contents":
        """These contents and `later`, which wins where an id is in both."""
        return Contents(
            self.entries | {k: self.entries.get(k, {}) | v for k, v in later.entries.items()},
            self.sides | {k: self.sides.get(k, {}) | v for k, v in later.sides.items()},
            self.tokens | later.tokens,
            later.default_token or self.default_token,
            self.incomplete | later.incomplete,
            self.lacks_last_page
            | {k: v and self.lacks_last_page.get(k, v) for k, v in later.lacks_last_page.items()},
        )
