"""What Keystone says of a token."""

from datetime import UTC, datetime
from typing import NamedTuple

from webhook.facts.cloud.api import Api
from webhook.facts.cloud.login import Login
from webhook.model import Caller, Json


class Identity(NamedTuple):
    caller: Caller
    expires: float  # a Unix time
    # The HTTP methods that the token's access rules allow on Nova. None if it has no such rules.
    methods: frozenset[str] | None = None
    # Services accept a token that has access rules, or has expired, only with a service token.
    needs_service_token: bool = False

    @property
    def scope(self) -> tuple[Json, ...]:
        """What decides how much a token may see. Tokens share answers only if this is equal."""
        caller = self.caller
        return caller.project_id, caller.domain_id, caller.system_scope, frozenset(caller.roles)


async def validate(
    keystone: Api,
    login: Login,
    token: str,
    service_roles: frozenset[str],
    *,
    allow_expired: bool = False,
) -> Identity | None:
    """Whose token it is, or None if it is not valid."""
    query = {"nocatalog": "", **({"allow_expired": "1"} if allow_expired else {})}
    url = (await login.url("identity") / "auth/tokens").with_query(query)
    subject = {"X-Subject-Token": token, "OpenStack-Identity-Access-Rules": "1.0"}
    data = await login.ask(lambda headers: keystone.get(url, {**headers, **subject}, "token"))
    if data is None:
        return None
    try:
        identity = _read(data, service_roles)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise keystone.nonsense(f"a token's data: {type(error).__name__}") from None
    return identity._replace(needs_service_token=True) if allow_expired else identity


def _read(data: Json, service_roles: frozenset[str]) -> Identity:
    project = data.get("project") or {}
    domain = project.get("domain") or data.get("domain") or {}
    roles = {_text(role["name"]).lower() for role in data.get("roles", ())}
    caller = Caller(
        user_id=_text(data["user"]["id"]),
        project_id=_text(project["id"]) if project else "",
        project_name=_text(project.get("name", "")),
        domain_id=_text(domain.get("id", "")),
        system_scope="all" if (data.get("system") or {}).get("all") is True else "",
        roles=tuple(sorted(roles)),
        user_name=_text(data["user"]["name"]),
        is_service=not service_roles.isdisjoint(roles),
    )
    expires = datetime.fromisoformat(data["expires_at"])
    seconds = expires.replace(tzinfo=expires.tzinfo or UTC).timestamp()
    rules = (data.get("application_credential") or {}).get("access_rules")
    if rules is None:
        return Identity(caller, seconds)
    methods = frozenset(_text(rule["method"]) for rule in rules if rule["service"] == "compute")
    return Identity(caller, seconds, methods, needs_service_token=True)


def _text(value: Json) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise TypeError
    return value
