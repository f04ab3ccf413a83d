"""Examples of user data."""

import base64

from webhook.bodies.cloud_init import BY_START
from webhook.model import Json

_MOST_BYTES = 49_149  # that fit in Nova's 65,535 characters of base64
_STARTS = {
    **{name: start for start, name in reversed(BY_START.items())},
    "multipart": "MIME-Version: 1.0\nContent-Type: multipart/mixed",
    "unknown": "x",
}


def user_data(wanted: Json) -> Json:
    """The fields of a boot or a rebuild that give it the wanted format and size."""
    start = _STARTS.get(wanted.get("format"), "")
    data = start.ljust(min(wanted.get("size_bytes", 0), _MOST_BYTES), "\n").encode()
    return {"user_data": base64.b64encode(data).decode()} if data else {}
