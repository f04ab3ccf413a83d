"""Today's inventory as the source of facts for a call from the past."""

from functools import lru_cache

from webhook.facts.inventory import Inventory
from webhook.model import Caller, Fact, Gap, Json
from webhook.model.resources import Kind
from webhook.resources.project import PROJECT
from webhook.resources.volume_type import VOLUME_TYPE
from webhook.tools.replay.importers.imported import Imported

MEMBER = ("member", "reader")
ADMIN = ("admin", *MEMBER)

ASSUMED_ROLES = "The log does not give the caller's roles; assumed: "
_NO_CALLER = Gap("unrecorded", 503, "The log does not say who the caller was. Give --token.")
_UNKNOWN_NAMES = (
    'The log gives the project and the user only by name, as "{}", and the inventory does not have '
    "exactly one project of that name."
)


class ImportSource:
    def __init__(self, imported: Imported, inventory: Inventory, fallback: Caller | None) -> None:
        self._inventory = inventory
        self._accepted = imported.status is not None and imported.status < 400
        self.assumption = ""
        self._no_caller = _NO_CALLER
        self.caller = imported.call.caller
        if imported.names:
            self.caller = _named(imported.names, inventory)
            self._no_caller = Gap("unrecorded", 503, _UNKNOWN_NAMES.format(imported.names[:200]))
        elif self.caller is None:
            token = imported.call.token
            found = fallback if token is None and fallback else inventory.identify(token)
            self.caller = found if isinstance(found, Caller) else fallback
        if self.caller and (imported.lacks_roles or imported.names):
            self.caller = self._with_roles(self.caller, fallback, imported.call.path)
        if self.caller and self.caller.project_id and not self.caller.project_name:
            self.caller = _with_project(self.caller, inventory)

    def _with_roles(self, caller: Caller, fallback: Caller | None, path: str) -> Caller:
        for known in self._inventory.tokens.values():
            if caller.user_id == known.user_id != "" and caller.project_id == known.project_id:
                return known
        if fallback:
            roles = fallback.roles
        else:  # the least that Nova's default policy asks for
            roles = ADMIN if self._accepted and "/flavors" in path else MEMBER
        self.assumption = f"{ASSUMED_ROLES}{', '.join(roles)}."
        return caller._replace(roles=roles)

    def identify(self, token: str | None) -> Caller | Gap:
        return self.caller or self._no_caller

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


@lru_cache(maxsize=4096)
def _named(names: str, inventory: Inventory) -> Caller | None:
    """The caller that "PROJECT USER" stands for, if it can be only one project of the inventory.

    Only an inventory's tokens give users' ids. Without one, the caller has just the user's name.
    """
    tokens = inventory.tokens.values()
    projects = {(each.project_id, each.project_name) for each in tokens}
    projects |= {(each["id"], each.get("name", "")) for each in inventory.all(PROJECT)}
    fitting = [(id_, name) for id_, name in projects if name and names.startswith(f"{name} ")]
    callers = [Caller("", id_, name, user_name=names[len(name) + 1 :]) for id_, name in fitting]
    # A user's name is unique only within a domain, so it takes a token of the same project.
    known = {
        (token.user_id, token.project_id): token
        for token in tokens
        for each in callers
        if (token.project_id, token.user_name) == (each.project_id, each.user_name)
    }
    if len(known) == 1 and len({name for _, name in fitting}) == len(fitting):
        return known.popitem()[1]
    return _with_project(callers[0], inventory) if len(callers) == 1 else None


def _with_project(caller: Caller, inventory: Inventory) -> Caller:
    """The caller, with the name and the domain of its project if the inventory lists it."""
    project: Json = inventory.look(PROJECT, caller.project_id, caller)
    if not isinstance(project, dict):
        return caller
    return caller._replace(
        project_name=caller.project_name or project.get("name", ""),
        domain_id=caller.domain_id or project.get("domain_id", ""),
    )
