"""Timestamps and durations for the portable engine. Python's own stop at microseconds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from fractions import Fraction
from string import whitespace
from typing import Any
from zoneinfo import ZoneInfo

from webhook.cel import standard

_SECOND = 10**9
_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND, "h": 3600 * _SECOND}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999 = range(-62135596800 * _SECOND, 253402300800 * _SECOND)
_MAX_DURATION = 315576000001 * _SECOND  # 10,000 years
_OFFSET = re.compile(r"([+-]?)(\d\d?):(\d\d)", re.A)


@dataclass(frozen=True, order=True)
class Duration:
    nanoseconds: int

    def __post_init__(self) -> None:
        if abs(self.nanoseconds) >= _MAX_DURATION:
            raise OverflowError("the duration is out of range")

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Timestamp):
            return other + self
        return _computed(self.nanoseconds + other.nanoseconds)

    def __sub__(self, other: "Duration") -> "Duration":
        return _computed(self.nanoseconds - other.nanoseconds)

    def __str__(self) -> str:
        seconds, rest = divmod(abs(self.nanoseconds), _SECOND)
        return f"{'-' * (self.nanoseconds < 0)}{seconds}{_fraction(rest)}s"

    def whole(self, unit: str) -> int:
        return int(Fraction(self.nanoseconds, _UNITS[unit]))

    def plain(self) -> timedelta:
        return timedelta(microseconds=self.whole("us"))


@dataclass(frozen=True, order=True)
class Timestamp:
    nanoseconds: int  # since 1970

    def __post_init__(self) -> None:
        if self.nanoseconds not in _YEARS_1_TO_9999:
            raise OverflowError("the timestamp is out of range")

    def __add__(self, other: Duration) -> "Timestamp":
        return Timestamp(self.nanoseconds + other.nanoseconds)

    def __sub__(self, other: Any) -> Any:
        difference = self.nanoseconds - other.nanoseconds
        return Timestamp(difference) if isinstance(other, Duration) else _computed(difference)

    def __int__(self) -> int:
        return self.nanoseconds // _SECOND

    def __str__(self) -> str:
        whole = self.plain().replace(tzinfo=None).isoformat(timespec="seconds")
        return f"{whole}{_fraction(self.nanoseconds % _SECOND)}Z"

    def plain(self) -> datetime:
        return _EPOCH + timedelta(microseconds=self.nanoseconds // 1000)


def _computed(nanoseconds: int) -> Duration:
    if not -(2**63) <= nanoseconds < 2**63:
        raise OverflowError("a sum or a difference may be at most 292 years")
    return Duration(nanoseconds)


def from_plain(value: datetime | timedelta) -> Timestamp | Duration:
    if isinstance(value, timedelta):
        return Duration(value // timedelta(microseconds=1) * 1000)
    return Timestamp((value - _EPOCH) // timedelta(microseconds=1) * 1000)


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds:09}".removesuffix("000").removesuffix("000") if nanoseconds else ""


def _timestamp(value: Timestamp | int | str) -> Timestamp:
    if not isinstance(value, str):
        return Timestamp(value * _SECOND) if isinstance(value, int) else value
    if not (match := standard.TIMESTAMP.fullmatch(value.strip(whitespace))):
        raise ValueError("cannot convert string to timestamp")
    seconds = datetime.fromisoformat(match[0].upper()).replace(microsecond=0)
    return Timestamp(from_plain(seconds).nanoseconds + int(Fraction(match[1] or 0) * _SECOND))


def _duration(value: Duration | str) -> Duration:
    if not isinstance(value, str):
        return value
    if not standard.DURATION.fullmatch(value):
        raise ValueError("cannot convert string to duration")
    parts = re.findall(r"([\d.]+)([a-z]+)", value)
    size = int(sum(Fraction(number) * _UNITS[unit] for number, unit in parts))
    return Duration(-size if value.startswith("-") else size)


def zone(name: str) -> tzinfo:
    """An IANA name, or an offset such as -02:30. Raises KeyError or ValueError."""
    if not (match := _OFFSET.fullmatch(name)):
        return ZoneInfo(name)
    offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
    return timezone(-offset if match[1] == "-" else offset)


def _part(of_time: Callable[[datetime], int], unit: str = "") -> Callable[..., int]:
    def get(value: Timestamp | Duration, name: str = "") -> int:
        if isinstance(value, Timestamp):
            return of_time(value.plain().astimezone(zone(name) if name else UTC))
        # Of milliseconds, only the fraction of a second counts, as for a timestamp.
        return value.whole(unit) - (value.whole("s") * 1000 if unit == "ms" else 0)

    return get


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "timestamp": _timestamp,
    "duration": _duration,
    "getFullYear": _part(lambda time: time.year),
    "getMonth": _part(lambda time: time.month - 1),
    "getDate": _part(lambda time: time.day),
    "getDayOfMonth": _part(lambda time: time.day - 1),
    "getDayOfYear": _part(lambda time: time.timetuple().tm_yday - 1),
    "getDayOfWeek": _part(lambda time: time.isoweekday() % 7),
    "getHours": _part(lambda time: time.hour, "h"),
    "getMinutes": _part(lambda time: time.minute, "m"),
    "getSeconds": _part(lambda time: time.second, "s"),
    "getMilliseconds": _part(lambda time: time.microsecond // 1000, "ms"),
}
