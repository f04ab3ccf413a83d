"""The values of JSON Schema's `format` that are checked.

The list is fixed here. The library checks most formats only if some other package happens to be
installed, and a verdict must not depend on that. Patterns run on RE2, as callers choose the text.
"""

import re
from collections.abc import Callable

from jsonschema import FormatChecker

from webhook.model.patterns import searcher

FORMATS = FormatChecker(["date", "ipv4", "ipv6"])

_HEX = "[0-9A-Fa-f]"
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_HOST_NAME = rf"{_LABEL}(?:\.{_LABEL})*"
_MAX_HOST_NAME_CHARS = 253
_POINTER = "(?:/(?:[^~/]|~[01])*)*"
_CLOCK = r"(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)"
_CALENDAR = r"(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)"
_VARIABLE = rf"(?:\w|%{_HEX}{{2}})(?:\.?(?:\w|%{_HEX}{{2}}))*(?:\*|:[1-9]\d{{0,3}})?"
_BEYOND_ASCII = r"\x{A0}-\x{10FFFF}"

_TIME = re.compile(
    r"([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d++)?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII | re.IGNORECASE,
)
_BRACKETED_HOST = re.compile(r"\[([^][]*+)\]")
_MINUTES_A_DAY = 24 * 60


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda text: searcher(f"^(?:{pattern})$")(text) is not None


def _is_time(text: str) -> bool:
    """As in RFC 3339. A 60th second is a leap second, which can only end a day of UTC."""
    if not (found := _TIME.fullmatch(text)):
        return False
    hour, minute, second, sign, zone_hours, zone_minutes = found.groups("0")
    offset = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return second != "60" or (int(hour) * 60 + int(minute) - offset + 1) % _MINUTES_A_DAY == 0


def _is_date_time(text: str) -> bool:
    return FORMATS.conforms(text[:10], "date") and text[10:11] in ("T", "t") and _is_time(text[11:])


def _is_host_name(text: str) -> bool:
    return len(text) <= _MAX_HOST_NAME_CHARS and _matches(_HOST_NAME)(text)


def _is_email(text: str) -> bool:
    """A mailbox as in RFC 5321."""
    user, _, host = text.rpartition("@")
    atom = r"[\w!#$%&'*+/=?^`{|}~-]+"
    if not _matches(rf'{atom}(?:\.{atom})*|"(?:[ !#-\[\]-~]|\\[ -~])*"')(user):
        return False
    if address := re.fullmatch(r"\[(IPv6:)?([^]]*+)\]", host):
        return FORMATS.conforms(address[2], "ipv6" if address[1] else "ipv4")
    return _is_host_name(host)


def _uri(*, is_absolute: bool, letters: str = "") -> Callable[[str], bool]:
    """The grammar of RFC 3986. With more `letters`, it is that of RFC 3987."""

    def some(more: str) -> str:
        return rf"(?:[\w.~!$&'()*+,;={letters}{more}-]|%{_HEX}{{2}})"

    authority = rf"//(?:{some(':')}*@)?(?:\[[\w:.]+\]|{some('')}*)(?::\d*)?"
    segments = f"(?:/{some(':@')}*)*"
    from_root = f"{authority}{segments}|/(?:{some(':@')}+{segments})?"
    start = f"[A-Za-z][A-Za-z0-9+.-]*:(?:{from_root}|{some(':@')}+{segments})?"
    if not is_absolute:
        start = f"(?:{start}|{from_root}|{some('@')}+{segments})?"
    has_form = _matches(rf"{start}(?:\?{some(':@/?')}*)?(?:#{some(':@/?')}*)?")

    def is_uri(text: str) -> bool:
        host = _BRACKETED_HOST.search(text)
        return has_form(text) and (not host or FORMATS.conforms(host[1], "ipv6"))

    return is_uri


def _add(name: str, is_valid: Callable[[str], bool]) -> None:
    """A format says nothing about a value that is not a string."""
    FORMATS.checks(name)(lambda value: not isinstance(value, str) or is_valid(value))


_add("date-time", _is_date_time)
_add("time", _is_time)
_add("duration", _matches(rf"P(?:{_CALENDAR}(?:T{_CLOCK})?|T{_CLOCK}|\d+W)"))
_add("email", _is_email)
_add("hostname", _is_host_name)
_add("uuid", _matches(f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"))
_add("uri", _uri(is_absolute=True))
_add("uri-reference", _uri(is_absolute=False))
_add("iri", _uri(is_absolute=True, letters=_BEYOND_ASCII))
_add("iri-reference", _uri(is_absolute=False, letters=_BEYOND_ASCII))
_add(
    "uri-template",
    _matches(
        rf"(?:[^\x00-\x20\x7f\"%<>\\^`{{|}}]|%{_HEX}{{2}}|\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"
    ),
)
_add("json-pointer", _matches(_POINTER))
_add("relative-json-pointer", _matches(rf"(?:0|[1-9]\d*)(?:#|{_POINTER})"))
