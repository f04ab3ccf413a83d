"""`user_data`: what rules may know of the user data of a boot or a rebuild."""

from dataclasses import dataclass

from webhook.bodies.cloud_init import Format
from webhook.model import Gap, Json
from webhook.resources.user_data import USER_DATA, UserData
from webhook.variables.declare import View, variable
from webhook.variables.lookups import GapError, Lookups


def not_base64(key: str) -> Gap:
    return Gap("invalid", 400, f"{key}.user_data must be base64 text.", f"{key}.user_data")


@dataclass(slots=True)
class UserDataView(View):
    _key: str  # of the body: `server` or `rebuild`
    _masked: Json  # the value of `user_data` under that key, or None
    _lookups: Lookups

    @variable()
    def size_bytes(self) -> int:
        """Its size once the base64 is decoded. Gzip data counts as it is, packed."""
        return self._fact()["size_bytes"]

    @variable()
    def format(self) -> Format:
        """[What cloud-init takes it for](reading.md#user-data), or `""` if there is none."""
        fact = self._fact()
        if "too_large" in fact:
            message = f"The user data {fact['too_large']}, so its format cannot be checked."
            raise GapError(Gap("invalid", 400, message, f"{self._key}.user_data"))
        return fact["format"]

    def _fact(self) -> UserData:
        if self._masked in (None, ""):
            return {"size_bytes": 0, "format": ""}
        if not isinstance(self._masked, str):
            raise GapError(not_base64(self._key))
        return self._lookups.get(USER_DATA, self._key)
