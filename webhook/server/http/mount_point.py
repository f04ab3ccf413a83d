"""The path prefix under which clients reach a service, such as /os-compute.

It is removed before a call is judged or logged, so a log replays without knowing it.
"""

import re
from collections.abc import Iterable

from webhook.calls.routes import route
from webhook.model import Call, UserError
from webhook.services.registry import DEFAULT_SERVICE, SERVICES
from webhook.services.service import Service

_SLASHES = "(?:/|%2[fF])+"  # a service decodes a path before it splits it, and ignores empty parts
_ORIGIN = "(?i:https?://[^/?#]*)?"
_PLAIN_SEGMENT = re.compile(r"(?!\.+$|v\d+(\.\d+)?$)[\w.~-]+", re.ASCII)


class MountPoint:
    def __init__(self, path: str = "", service: Service = DEFAULT_SERVICE) -> None:
        segments = [segment for segment in path.split("/") if segment]
        self.path = "".join(f"/{segment}" for segment in segments)
        if not all(map(_PLAIN_SEGMENT.fullmatch, segments)):
            raise UserError(
                f"--mount-point takes the part of {service.title}'s path before the API version, "
                "such as /os-compute, in letters, digits and . _ ~ -"
            )
        if segments and _is_collection(segments[0], service):
            raise UserError(
                f"--mount-point cannot begin with /{segments[0]}, a path of {service.title}'s."
            )
        spellings = "".join(_SLASHES + _any_spelling(segment) for segment in segments)
        self._prefix = re.compile(rf"{_ORIGIN}{spellings}(?:{_SLASHES}|(?=[?#]|\Z))")

    def strip(self, target: str) -> str:
        """An undecoded path and query without the prefix. One that lacks it is left as it is."""
        match = self._prefix.match(target) if self.path else None
        return "/" + target[match.end() :] if match else target


class MountPoints:
    """Each service's mount point. `given` has PATH for the `usual` service, or SERVICE=PATH."""

    def __init__(self, given: Iterable[str], usual: Service) -> None:
        self._by_service: dict[str, MountPoint] = {}
        for text in given:
            name, path = text.split("=", 1) if "=" in text else (usual.name, text)
            if name not in SERVICES:
                raise UserError(
                    f"--mount-point {text}: the service must be one of {', '.join(SERVICES)}."
                )
            self._by_service[name] = MountPoint(path, SERVICES[name])

    def of(self, service: str) -> MountPoint:
        """`service` is "" for a call that names none."""
        return self._by_service.get(service or DEFAULT_SERVICE.name, NO_MOUNT_POINT)


def _is_collection(segment: str, service: Service) -> bool:
    """Whether some route of the service begins with this segment, under any of its names."""
    call = Call("DELETE", f"/{service.prefix}/{segment}/id", {}, service=service.name)
    first = route(call).path.split("/")[1]
    endpoints = (each for operation in service.operations for each in operation.endpoints)
    return any(endpoint.path.partition("/")[0] == first for endpoint in endpoints)


def _any_spelling(segment: str) -> str:
    return "".join(f"(?:{re.escape(char)}|(?i:%{ord(char):02x}))" for char in segment)


NO_MOUNT_POINT = MountPoint()
