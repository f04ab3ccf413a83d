"""Today's inventory as the source of facts for a call from the past."""

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap
from webhook.model.resources import Kind
from webhook.resources.volume_type import VOLUME_TYPE
from webhook.tools.replay.importers.imported import Imported

MEMBER = ("member", "reader")
ADMIN = ("admin", *MEMBER)

ASSUMED_ROLES = "The log does not give the caller's roles; assumed: "
_NO_CALLER = Gap("unrecorded", 503, "The log does not say who the caller was. Give --token.")


class ImportSource:
    def __init__(self, imported: Imported, inventory: Inventory, fallback: Caller | None) -> None:
        self._inventory = inventory
        self._accepted = imported.status is not None and imported.status < 400
        self.assumption = ""
        self.caller = imported.call.caller
        if self.caller is None:
            token = imported.call.token
            found = fallback if token is None and fallback else inventory.identify(token)
            self.caller = found if isinstance(found, Caller) else fallback
        elif imported.lacks_roles:
            self.caller = self._with_roles(self.caller, fallback, imported.call.path)

    def _with_roles(self, caller: Caller, fallback: Caller | None, path: str) -> Caller:
        for known in self._inventory.tokens.values():
            if (known.user_id, known.project_id) == (caller.user_id, caller.project_id):
                return known
        if fallback:
            roles = fallback.roles
        else:  # the least that Nova's default policy asks for
            roles = ADMIN if self._accepted and "/flavors" in path else MEMBER
        self.assumption = f"{ASSUMED_ROLES}{', '.join(roles)}."
        return caller._replace(roles=roles)

    def identify(self, token: str | None) -> Caller | Gap:
        return self.caller or _NO_CALLER

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if not self._accepted:
            return self._inventory.look(kind, key, caller)
        # Nova accepted the call, so a new name or id was free, and all that it named existed.
        if kind.asks_if_taken:
            return None
        found = self._inventory.look(kind, key, caller)
        # A volume type is looked up by id, so one that the call gave by name is never found.
        if found is None and kind is not VOLUME_TYPE:
            return Gap("unrecorded", 503, f"The inventory does not hold {kind} {key[:100]}.")
        return found
