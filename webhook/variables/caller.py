"""`caller`: who is calling."""

from dataclasses import dataclass

from webhook.model import Caller
from webhook.variables.declare import View, variable


@dataclass(slots=True)
class CallerView(View):
    _caller: Caller

    @variable()
    def user_id(self) -> str:
        """The user's id."""
        return self._caller.user_id

    @variable()
    def user_name(self) -> str:
        """The user's name."""
        return self._caller.user_name

    @variable()
    def project_id(self) -> str:
        """The project that the token is scoped to."""
        return self._caller.project_id

    @variable()
    def project_name(self) -> str:
        """That project's name."""
        return self._caller.project_name

    @variable()
    def domain_id(self) -> str:
        """That project's domain, or the token's domain scope."""
        return self._caller.domain_id

    @variable(usual=("all",))
    def system_scope(self) -> str:
        """`all` for a system-scoped token."""
        return self._caller.system_scope

    @variable(lower_case=True)
    def roles(self) -> list[str]:
        """Role names, in lower case."""
        return list(self._caller.roles)

    @variable()
    def is_service(self) -> bool:
        """It has the role `service`, or one of `--service-token-roles`."""
        return self._caller.is_service or "service" in self._caller.roles
