"""CEL's strings extension, which cel-python lacks, on plain Python values."""

import math
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from webhook.cel.portable_time import from_plain

_CLAUSE = re.compile(r"%(?:\.(\d{1,3}))?(.?)", re.S)
_QUOTED = {ord(a): "\\" + b for a, b in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)
# Unicode's White_Space; Python's own set also has four control characters.
_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")


def string(value: Any) -> str:
    """CEL's string()."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isfinite(value):  # as %g, with just enough digits
        number = Decimal(repr(value)).normalize()
        digits, exponent = f"{number:e}".split("e")
        return f"{number:f}" if -4 <= int(exponent) < 6 else f"{digits}e{int(exponent):+03}"
    if isinstance(value, datetime | timedelta):
        return str(from_plain(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def quote(text: str) -> str:
    return f'"{str.translate(text, _QUOTED)}"'


def _place(text: str, position: int) -> int:
    if not 0 <= position <= len(text):
        raise IndexError(f"index out of range: {position}")
    return position


def _substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else end
    if _place(text, start) > _place(text, end):
        raise IndexError("the end of a substring is before its start")
    return text[start:end]


def _last_index(text: str, part: str, start: int | None = None) -> int:
    return text.rfind(part, 0, None if start is None else _place(text, start) + len(part))


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if most == 0:
        return []
    if separator or not text:
        return text.split(separator or " ", max(most - 1, -1))
    return [*text[: most - 1], text[most - 1 :]] if 0 < most < len(text) else list(text)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, dict):
        pairs = sorted((_shown(key), _shown(item)) for key, item in value.items())
        return f"{{{', '.join(f'{key}: {item}' for key, item in pairs)}}}"
    if isinstance(value, float):
        return _NOT_FINITE.get(str(value)) or f"{value:g}"
    return "null" if value is None else string(value)


def _format(template: str, values: list[Any]) -> str:
    remaining = list(reversed(values))

    def fill(clause: re.Match[str]) -> str:
        precision, letter = clause.groups()
        if letter == "%":
            return "%"
        value = remaining.pop()
        if letter == "s" or (
            type(value) is float and str(value) in _NOT_FINITE and letter in ("d", "e", "f")
        ):
            return _shown(value)
        if letter in ("x", "X") and isinstance(value, str | bytes):
            digits = (value.encode() if isinstance(value, str) else value).hex()
            return digits if letter == "x" else digits.upper()
        if type(value) in (int, float) and letter in ("f", "e"):
            return format(value, f".{precision or 6}{letter}")
        if type(value) is float and letter == "d":
            return format(value, "f")
        if (type(value) is int and letter in list("dxXob")) or (type(value), letter) == (bool, "b"):
            return format(value, letter)
        raise ValueError(f"%{letter} does not take that value")

    return _CLAUSE.sub(fill, template)


METHODS: dict[str, Callable[..., Any]] = {
    "charAt": lambda text, position: text[_place(text, position) :][:1],
    "contains": lambda text, part: part in text,
    "format": _format,
    "indexOf": lambda text, part, start=0: text.find(part, _place(text, start)),
    "join": lambda parts, separator="": separator.join(parts),
    "lastIndexOf": _last_index,
    "lowerAscii": lambda text: text.translate(_LOWER),
    "replace": lambda text, old, new, most=-1: text.replace(old, new, most),
    "reverse": lambda text: text[::-1],
    "split": _split,
    "substring": _substring,
    "trim": lambda text: text.strip(_SPACE),
    "upperAscii": lambda text: text.translate(_UPPER),
}
