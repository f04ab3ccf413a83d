"""`request`: the call itself."""

from dataclasses import dataclass

from webhook.model import Json, Request
from webhook.resources.server import SERVER, Server
from webhook.variables.declare import View, variable
from webhook.variables.lookups import Lookups, known
from webhook.variables.placement import Destination
from webhook.variables.server import PLACEMENT_PLACES


@dataclass(slots=True)
class RequestView(View):
    _request: Request
    _lookups: Lookups

    @variable()
    def service(self) -> str:
        """The API that is called."""
        return self._request.service

    @variable(usual=("POST", "PUT", "PATCH", "DELETE", "GET", "HEAD"))
    def method(self) -> str:
        """The method that the service routes on, after `?_method=`."""
        return self._request.method

    @variable()
    def path(self) -> str:
        """The decoded path, without the version and project prefix."""
        return self._request.path

    @variable()
    def action(self) -> str:
        """The key of an action body, such as `resize`."""
        return self._request.action

    @variable()
    def microversion(self) -> int:
        """The minor version: 67 for 2.67."""
        return self._request.microversion

    @variable(lookups=(SERVER,))
    def project_id(self) -> str:
        """Whose server it is, even when an admin acts. Else the caller's project."""
        server = self._server()
        return known(server.get("project_id")) if server else self._lookups.caller().project_id

    @variable(lookups=(SERVER,), body=("server.availability_zone", "unshelve.availability_zone"))
    def availability_zone(self) -> str:
        """The zone asked for, else the server's. Empty when Nova chooses."""
        server = self._server()
        return known(server.get("availability_zone")) if server else ""

    @variable(body=PLACEMENT_PLACES)
    def host(self) -> str:
        """The host or node that a boot or a move names."""
        return self._destination().host or self._destination().node

    @variable(body=PLACEMENT_PLACES)
    def forced(self) -> bool:
        """The call bypasses the scheduler, with `force` or otherwise."""
        return self._destination().forced

    @variable(lookups=(SERVER,))
    def unpinned(self) -> bool:
        """Nova shows, from microversion 2.96, that the server may move to any zone."""
        server = self._server()
        return bool(server and server.get("pinned_zone") == "")

    @variable()
    def body(self) -> Json:
        """The body as sent, redacted."""
        return self._request.body

    def _server(self) -> Server | None:
        if not (self._request.target and self._request.path.startswith("/servers/")):
            return None
        return self._lookups.get(SERVER, self._request.target)

    def _destination(self) -> Destination:
        return Destination()
