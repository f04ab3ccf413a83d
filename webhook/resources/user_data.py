"""The size and format of a call's user data.

The data is masked before any rule or log sees it, so these two are looked up, as if in a cloud. The
answer then goes into the call's record like any other, and a replay finds it there.
"""

import base64
from typing import TypedDict

from webhook.bodies.cloud_init import Format, TooLargeError, format_of
from webhook.model.resources import Lookup
from webhook.resources.base.live import InventoryOnly
from webhook.resources.base.stored import stored


class UserData(TypedDict, total=False):
    size_bytes: int
    format: Format
    too_large: str  # in place of `format`: why it could not be told


# Its key is the key of the body that `user_data` is under: `server` or `rebuild`.
USER_DATA = Lookup[UserData]("user-data", "user data", "servers")


def read_user_data(encoded: str) -> UserData:
    """Decode as Nova does, skipping any ASCII that is not base64. Raises ValueError."""
    data = base64.b64decode(encoded)
    try:
        return {"size_bytes": len(data), "format": format_of(data)}
    except TooLargeError as error:
        return {"size_bytes": len(data), "too_large": str(error)}


# Only the call itself, or its record, has the answer.
_LIVE = InventoryOnly((USER_DATA,), "Only the call holds its user data.")
_STORED = stored(USER_DATA)(lambda index, key, caller: None)
