"""The head of a call: its method, path and headers, and what a service makes of them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from webhook.bodies.values import clean_text
from webhook.model import Call

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})

_MAX_METHOD_CHARS = 32  # a longer one has no route either
_MAX_QUERY_CHARS = 16_384  # twice what Apache and nginx take by default
_ORIGIN = re.compile(r"https?://[^/?#]*", re.IGNORECASE)


class Head(NamedTuple):
    """What every OpenStack service reads alike."""

    sent_method: str
    sent_path: str  # undecoded, without its query
    override: str | None  # the query's `_method`: "" if it has none, None if that is unclear
    segments: tuple[str, ...]  # decoded; the last is "" if the path ends in a slash
    headers: Mapping[str, str]

    @property
    def method(self) -> str:
        return self.override or self.sent_method


class Address(NamedTuple):
    """Which handler of a service a call is meant for."""

    is_write: bool
    is_clear: bool  # false if web servers may differ on which handler gets it, so it is refused
    segments: Sequence[str]  # of the path, after any version and project
    call: Call  # without a body or a secret: the least that leads here again
    microversion: int = 1
    requested_version: str = ""  # as the client wrote it; "" in an API without microversions
    legacy: bool = False  # an older API, which drops the keys that it does not know


def read_head(method: str, path: str, headers: Mapping[str, str]) -> Head:
    sent_path, _, query = clean_text(path).partition("?")
    if not sent_path.startswith("/") and (origin := _ORIGIN.match(sent_path)):
        sent_path = sent_path[origin.end() :]
    sent_path = sent_path or "/"
    decoded = (clean_text(unquote(sent_path)) if "%" in sent_path else sent_path).removesuffix("\n")
    segments = [part for part in decoded.split("/") if part] + [""] * decoded.endswith("/")
    override = _method_override(query) if "_method" in query else ""
    return Head(clean_text(method).upper() or "?", sent_path, override, tuple(segments), headers)


def address(
    head: Head, segments: Sequence[str], headers: Mapping[str, str] | None = None
) -> Address:
    """The address of a call whose service has no quirks. `headers` are those that bear on it."""
    is_unclear = head.override is None
    override = "#" if head.override is None else quote(head.override)
    query = f"?_method={override}" if override else ""
    # A proxy may tidy an empty or a dotted segment into another route.
    is_untidy = "#" in head.sent_path or not {"", ".", ".."}.isdisjoint(segments)
    return Address(
        is_unclear or head.method not in READ_METHODS,
        not (is_unclear or is_untidy),
        segments,
        Call(head.sent_method, head.sent_path + query, headers or {}),
    )


def _method_override(query: str) -> str | None:
    """The last `_method` of a query. It is ignored when any field is not UTF-8."""
    if "#" in query or not query.isascii() or len(query) > _MAX_QUERY_CHARS:
        return None  # web servers differ on such a query
    method = ""
    for field in query.replace(";", "&").split("&"):
        try:
            name, value = (
                unquote_plus(text, errors="strict") for text in field.partition("=")[::2]
            )
        except UnicodeDecodeError:
            return ""
        if name == "_method":
            method = value
    return clean_text(method).upper()[:_MAX_METHOD_CHARS]
