"""Ids as the services compare them, and as parts of a URL."""

from __future__ import annotations

import re
import uuid
from typing import TYPE_CHECKING
from urllib.parse import quote

from webhook.model import Json

if TYPE_CHECKING:
    from yarl import URL

MAX_ID_CHARS = 255  # the width of the services' id columns
UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_NOT_IDS = frozenset({"", ".", "..", "detail", "summary"})  # a path that ends so means otherwise


def is_addressable(key: str) -> bool:
    """Whether a URL can name this id. Services decode a path before they split it."""
    return (
        key not in _NOT_IDS
        and len(key) <= MAX_ID_CHARS
        and key.isprintable()
        and not {"/", "\\"}.intersection(key)
    )


def item_url(collection: URL, key: str) -> URL:
    return collection.joinpath(quote(key, safe=""), encoded=True)


def normalized_id(identifier: Json) -> str | None:
    """A database may ignore case and final spaces, and a UUID may come without its dashes."""
    return identifier.casefold().rstrip().replace("-", "") if isinstance(identifier, str) else None


def canonical_id(identifier: str) -> str:
    """A UUID as the services write it. Any other id is unchanged."""
    try:
        return str(uuid.UUID(identifier.rstrip()))
    except ValueError:
        return identifier
