"""A call that is being built."""

from dataclasses import dataclass, field

from webhook.model import Caller, Json
from webhook.resources.flavor import Flavor
from webhook.services.operation import Endpoint, Operation
from webhook.tools.diff.examples.wanted import Wanted
from webhook.tools.diff.examples.world import World

# What Nova requires under an action's key, where that is not null.
_ARGUMENTS: dict[str, Json] = {
    "reboot": {"type": "SOFT"},
    "createImage": {"name": "example"},
    "createBackup": {"name": "example", "backup_type": "daily", "rotation": 1},
    "changePassword": {"adminPass": "example"},
    "os-migrateLive": {"host": None, "block_migration": "auto"},
    "os-resetState": {"state": "error"},
    **{key: {} for key in ("evacuate", "rescue", "os-getConsoleOutput")},
}


@dataclass
class Draft:
    operation: Operation
    wanted: Wanted
    world: World
    caller: Caller
    endpoint: Endpoint = field(init=False)
    body: Json = None
    ids: list[str] = field(default_factory=list)  # for each `*` of the endpoint's path
    microversion: int = 0  # if the newest will not do
    owner: str | None = None  # the project of the server that it acts on
    added: list[tuple[int, Flavor]] = field(default_factory=list)  # to that project's servers

    @property
    def project_id(self) -> str:
        return self.caller.project_id if self.owner is None else self.owner

    def want(self, name: str) -> Json:
        return self.wanted.get(name, {})

    def use(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.body = {endpoint.action: _ARGUMENTS.get(endpoint.action)} if endpoint.action else None

    def send(self, method: str, ending: str, body: Json = None, *ids: str) -> None:
        """Use the operation's endpoint with this method, whose path ends so."""
        endpoints = [self.endpoint, *self.operation.endpoints]
        self.endpoint = next(e for e in endpoints if e.method == method and e.path.endswith(ending))
        self.body = body
        self.ids += ids

    def act(self, **arguments: Json) -> None:
        """Add to the object under the action's key."""
        key = self.endpoint.action
        self.body = {key: (self.body[key] or {}) | arguments}
