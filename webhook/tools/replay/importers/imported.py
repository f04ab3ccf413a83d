"""What every importer yields."""

import re
from datetime import datetime
from typing import NamedTuple

from webhook.audit.inputs import LogPlace
from webhook.model import Call

WRITES = ("POST", "PUT", "PATCH", "DELETE")

_COLOUR = re.compile(r"(?:\x1b|#033)\[[0-9;]*m")  # syslog writes the escape character as #033


class Imported(NamedTuple):
    """A call, with as much as its log says about it. The call may hold secrets."""

    place: LogPlace
    call: Call
    id: str = ""
    time: datetime | None = None
    status: int | None = None  # Nova's answer
    lacks_roles: bool = False  # the log names the caller, but not the caller's roles
    lacks: str = ""  # why the call cannot be judged
    lacks_version: bool = False  # the log does not say which microversion the call asked for
    # In place of a caller, a log may have the project's name and then the user's, with a space
    # between. Either name may have spaces of its own.
    names: str = ""


def plain_text(line: bytes) -> str:
    return _COLOUR.sub("", line.decode(errors="replace"))
