"""Nova's calls on server groups. Deleting one takes its members out of it."""

from webhook.model.gap import NotFound
from webhook.model.request import ResourceType
from webhook.resources.server import SERVER_ATTRIBUTES
from webhook.resources.server_group import GROUP_MEMBERS
from webhook.services.operation import Endpoint, Operation
from webhook.variables.lookups import GapError
from webhook.variables.resource import ResourceView, Transition, server_view
from webhook.variables.server import ServerView
from webhook.variables.top import Variables


class _FormerMember(ServerView):
    def _server_group_ids(self) -> list[str]:
        return []  # a server is in one group at most


class DeleteGroup(Variables):
    changes = ("server.server_groups",)
    reaches_others = True

    def transitions(self, kind: ResourceType) -> list[Transition]:
        members = self._lookups.get(GROUP_MEMBERS, self._group_id())["server_ids"]
        return [
            Transition(self._view(_FormerMember, key), self._view(ServerView, key))
            for key in members
            if self._exists(key)
        ]

    def _group_id(self) -> str:
        return self._request.path.rpartition("/")[2]

    def _exists(self, server_id: str) -> bool:
        try:
            self._lookups.get(SERVER_ATTRIBUTES, server_id)
        except GapError as error:
            return not isinstance(error.gap, NotFound)
        return True

    def _view(self, view: type[ServerView], server_id: str) -> ResourceView:
        # A member may be of another project than the caller's.
        get = self._lookups.get
        return server_view(
            lambda: view(get(SERVER_ATTRIBUTES, server_id), self._lookups), self._lookups
        )


OPERATIONS = (
    Operation("server-group-create", (Endpoint("POST", "os-server-groups"),)),
    Operation("server-group-delete", (Endpoint("DELETE", "os-server-groups/*"),), DeleteGroup),
)
