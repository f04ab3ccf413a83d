"""The path prefix under which clients reach Nova, such as /os-compute.

It is removed before a call is judged or logged, so a log replays without knowing it.
"""

import re

from webhook.calls import read
from webhook.model import Call, UserError

_SLASHES = "(?:/|%2[fF])+"  # Nova decodes a path before it splits it, and ignores empty segments
_ORIGIN = "(?i:https?://[^/?#]*)?"
_PLAIN_SEGMENT = re.compile(r"(?!\.+$|v\d+(\.\d+)?$)[\w.~-]+", re.ASCII)


class MountPoint:
    def __init__(self, path: str = "") -> None:
        segments = [segment for segment in path.split("/") if segment]
        self.path = "".join(f"/{segment}" for segment in segments)
        if not all(map(_PLAIN_SEGMENT.fullmatch, segments)):
            raise UserError(
                "--mount-point takes the part of Nova's path before the API version, such as "
                "/os-compute, in letters, digits and . _ ~ -"
            )
        if segments and read(Call("DELETE", f"/v2.1/{segments[0]}/id", {})).fault is None:
            raise UserError(f"--mount-point cannot begin with /{segments[0]}, a path of Nova's.")
        spellings = "".join(_SLASHES + _any_spelling(segment) for segment in segments)
        self._prefix = re.compile(rf"{_ORIGIN}{spellings}(?:{_SLASHES}|(?=[?#]|\Z))")

    def strip(self, target: str) -> str:
        """An undecoded path and query without the prefix. One that lacks it is left as it is."""
        match = self._prefix.match(target) if self.path else None
        return "/" + target[match.end() :] if match else target


def _any_spelling(segment: str) -> str:
    return "".join(f"(?:{re.escape(char)}|(?i:%{ord(char):02x}))" for char in segment)


NO_MOUNT_POINT = MountPoint()
