"""The supported Python API. Every other module is private; see docs/python-api.md."""

from datetime import datetime

from webhook import judge as _judge
from webhook.facts.inventory import Inventory, load_inventory
from webhook.model import (
    Call,
    Caller,
    Decision,
    Diagnostic,
    ExceptionUse,
    LoadError,
    Outcome,
    Source,
    UserError,
    Verdict,
    Violation,
)
from webhook.policy import PolicySet
from webhook.policy import load as load_policies

__all__ = [
    "Call",
    "Caller",
    "Decision",
    "Diagnostic",
    "ExceptionUse",
    "Inventory",
    "Judge",
    "LoadError",
    "Outcome",
    "PolicySet",
    "UserError",
    "Verdict",
    "Violation",
    "load_inventory",
    "load_policies",
]


class Judge(_judge.Judge):
    """Decides on calls by one policy set."""

    def judge(self, call: Call, source: Source, now: datetime | None = None) -> Decision:
        """Decide on a call, with the facts of an inventory. `now` defaults to the present."""
        return super().judge(_as_received(call), source, now)


def _as_received(call: Call) -> Call:
    """Put header and role names in lower case, as the server does with a call that it receives."""
    headers: dict[str, str] = {}
    for name, value in call.headers.items():
        name = name.lower()
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    caller = call.caller
    if caller:
        caller = caller._replace(roles=tuple(role.lower() for role in caller.roles))
    return call._replace(headers=headers, caller=caller)
