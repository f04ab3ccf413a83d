"""How an operation is declared. The declarations are in each service's folder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from webhook.bodies.shapes import Shape
from webhook.model import Json, Request
from webhook.model.defaults import Filler
from webhook.variables.change import Change
from webhook.variables.effect import Effect
from webhook.variables.top import Variables

ANY_WRITE = "*"  # as an endpoint's method
ANY_ACTION = "*"  # as its action: those that no other endpoint names

# Takes the body, and the key that follows the collection in a path such as servers/*/metadata/*.
ChangeReader: TypeAlias = Callable[[Json, str], Change]


@dataclass(frozen=True)
class Endpoint:
    """One way to call an operation."""

    method: str
    path: str  # `*` stands for an id; a final `/**` for anything below, or nothing. A name wins
    action: str = ""  # the one key of the body, where several operations share a path
    body: Shape | None = None  # a body that does not fit is refused; see also Effect.body
    change: ChangeReader | None = None  # what it does to metadata, extra specs or access
    payload: tuple[str, ...] = ()  # nested keys that mark a bare body as a call to it
    not_payload: tuple[str, ...] = ()  # keys under the first of those that mark another call
    payload_microversion: Callable[[Json], int] | None = None  # to read a bare body at; else 2.1


@dataclass(frozen=True, eq=False)
class Operation:
    """A kind of write that rules select by name."""

    name: str
    endpoints: tuple[Endpoint, ...]
    variables: type[Variables] = Variables  # overrides the variables that this operation has
    effect: type[Effect] = Effect  # what it does to the server in its path
    winds_down: bool = False  # it only quiets a server, so a rule that is broken does not stop it
    filler: Filler | None = None  # set if defaults can be filled into its body
    service: str = ""  # the catalog fills this in

    @property
    def changes(self) -> tuple[str, ...]:
        """The variables of a `resource` rule that it can change, as dotted paths."""
        return (*self.variables.changes, *self._changes_of_effect)

    def changes_in(self, request: Request) -> tuple[str, ...]:
        """Those of them that this request can change."""
        return (*self.variables.changes_in(request), *self._changes_of_effect)

    @property
    def _changes_of_effect(self) -> list[str]:
        return [f"server.{name}" for name in self.effect.changes]
