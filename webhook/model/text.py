"""Users' text: its encoding, and how it is made fit to show."""

import json
from collections.abc import Sequence


def encoding_of(start: bytes) -> str:
    """The encoding of a file that starts with these bytes: UTF-8, UTF-16 or UTF-32.

    Decoding with it drops a byte order mark.
    """
    return json.detect_encoding(start)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(text: str) -> str:
    """One line that cannot steer a terminal: breaks and control characters are spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def path_text(path: Sequence[str | int]) -> str:
    """A path as `flavor.resources[0]`."""
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(parts).removeprefix(".")
