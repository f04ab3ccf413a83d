"""What all of Nova's calls on one server share."""

from collections.abc import Callable
from functools import partial

from webhook.bodies import shapes
from webhook.bodies.shapes import Shape
from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.resources.server import SERVER, Server
from webhook.services.operation import Endpoint, Operation
from webhook.variables.effect import Effect
from webhook.variables.lookups import GapError
from webhook.variables.resource import Fork, ResourceView, Transition, placement
from webhook.variables.server import ServerView
from webhook.variables.top import Variables
from webhook.variables.usage import Added, UsageView


class _Awaited(ServerView):
    """A server of which only the id is known so far."""

    def _with(self, key: str) -> Server:
        return self._fact  # Nova may yet show the key to the caller


class WithServer(Variables):
    """A call that may leave no server."""

    def server(self) -> ServerView:
        return ServerView(self._fact(), self._lookups)

    def _fact(self) -> Server:
        key = self._request.target
        try:
            return self._lookups.get(SERVER, key)
        except GapError as error:
            if error.gap.status < 500:
                raise
            # It may be on its way, so ask for its ports meanwhile, if rules read them.
            raise GapError(error.gap, [_Awaited({"id": key}, self._lookups)]) from None


class OnServer(WithServer):
    def new_server(self) -> ServerView:
        return self._after()

    def transitions(self, kind: ResourceType) -> list[Transition]:
        before = self._thing(self._server_before, self._usage_with(list))
        after = self._thing(self.new_server, self._usage_after(self.new_server), *self.forks())
        after.overwrites = lambda: [("server", *place) for place in self._after().overwrites()]
        return [Transition(after, before)]

    def forks(self) -> list[Fork]:
        def options(_: frozenset[str]) -> list[ResourceView] | None:
            outcomes = self._after().outcomes()
            return None if outcomes is None else [self._option(each) for each in outcomes]

        paths = (*(f"server.{name}" for name in self._effect.uncertain), *self.changes)
        return [Fork(paths, options)] if self._effect.uncertain else []

    def _after(self) -> Effect:
        return self._effect(self._fact(), self._lookups, self._request, self._change)

    def _server_before(self) -> ServerView:
        return self.server()

    def _thing(
        self, server: Callable[[], ServerView], usage: Callable[[], UsageView], *forks: Fork
    ) -> ResourceView:
        return ResourceView(self.project, server, usage, forks=[*forks, placement(server)])

    def _option(self, outcome: ServerView) -> ResourceView:
        return ResourceView(server=lambda: outcome, usage=self._usage_after(lambda: outcome))

    def _added(self, after: Callable[[], ServerView]) -> list[Added]:
        return []

    def _usage_after(self, after: Callable[[], ServerView]) -> Callable[[], UsageView]:
        return self._usage_with(partial(self._added, after))

    def _usage_with(self, added: Callable[[], list[Added]]) -> Callable[[], UsageView]:
        def view() -> UsageView:
            server = self.server()
            return UsageView(server.project_id(), server.user_id, self._lookups, added())

        return view

    @property
    def _arguments(self) -> Json:
        """The value under an action's key."""
        return self._request.body[self._request.action] or {}


class ChangingUsage(OnServer):
    """A call that gives a server another flavor."""

    changes = ("usage",)

    def usage(self) -> UsageView:
        return self._usage_after(self.new_server)()

    def _added(self, after: Callable[[], ServerView]) -> list[Added]:
        return [Added(-1, self.server().flavor), Added(1, after().flavor)]


def action(key: str, arguments: Shape | None = None, **more: Json) -> Endpoint:
    body = arguments and shapes.under(key, arguments)
    return Endpoint("POST", "servers/*/action", key, body, **more)


def on_server(
    name: str,
    *endpoints: Endpoint | str,
    effect: type[Effect] = Effect,
    variables: type[WithServer] = OnServer,
    winds_down: bool = False,
) -> Operation:
    """An operation on a server. A string stands for the action with that key."""
    declared = tuple(action(each) if isinstance(each, str) else each for each in endpoints)
    return Operation(name, declared, variables, effect=effect, winds_down=winds_down)
