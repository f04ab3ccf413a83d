"""A list of objects that one call shows in many places."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

from webhook.model import Json

_View = TypeVar("_View")


class SharedViews(list[_View]):
    """Such as the rules of a group that a thousand ports have. Its values are gathered once."""

    def __init__(self, views: Iterable[_View]) -> None:
        super().__init__(views)
        self.gathered: dict[Hashable, list[Json]] = {}  # by the fields that were wanted
