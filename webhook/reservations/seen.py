"""What a call's lookups have shown of a server or a volume, whether or not a rule reads it."""

from collections.abc import Iterator
from datetime import datetime

from webhook.model import Facts, Json
from webhook.reservations.reservation import BUSY
from webhook.resources.server import SERVER, base_names
from webhook.resources.server.several import SEVERAL_SERVERS
from webhook.resources.volume import ANY_VOLUME, SHOWN_VOLUME, VOLUME


def server_in(facts: Facts, server_id: str) -> Json:
    """The server as it was looked up, or an empty object."""
    answers = _answers(facts, SERVER, SEVERAL_SERVERS)
    servers = (server for each in answers for server in each.get("servers", [each]))
    return next((each for each in servers if each["id"] == server_id), {})


def is_busy(facts: Facts, thing: str) -> bool:
    """Whether a slow call is still at work on the server or volume with this key."""
    kind, _, key = thing.partition("/")
    if kind == "server":
        return server_in(facts, key).get("status") in BUSY
    volumes = _answers(facts, VOLUME, ANY_VOLUME, SHOWN_VOLUME)
    return any(each["id"] == key and "is_busy" in each for each in volumes)


def may_be_booted(server: Json, name: str, user_id: str, since: float) -> bool:
    """Whether a boot with this name and user, at this time or later, may have made the server."""
    return (
        name in base_names(server["name"])
        and server.get("user_id") == user_id
        and bool(server.get("created_at"))
        and datetime.fromisoformat(server["created_at"]).timestamp() >= since
    )


def _answers(facts: Facts, *kinds: str) -> Iterator[Json]:
    for lookup, answer in facts.answers.items():
        if lookup.partition("/")[0] in kinds and isinstance(answer, dict):
            yield answer
