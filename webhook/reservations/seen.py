"""What a call's lookups have shown of a server or a volume, whether or not a rule reads it."""

from collections.abc import Iterator
from datetime import datetime

from webhook.model import Facts, Json
from webhook.reservations.reservation import BUSY
from webhook.resources.server import SERVER, base_names
from webhook.resources.server.several import SEVERAL_SERVERS
from webhook.resources.volume import ANY_VOLUME, SHOWN_VOLUME, VOLUME


def servers_in(facts: Facts) -> dict[str, Json]:
    """By id, each server as it was first looked up."""
    found: dict[str, Json] = {}
    for answer in _answers(facts, SERVER, SEVERAL_SERVERS):
        for server in answer.get("servers", [answer]):
            found.setdefault(server["id"], server)
    return found


def busy_in(facts: Facts) -> set[str]:
    """The keys of the servers and volumes on which a slow call is still at work."""
    volumes = _answers(facts, VOLUME, ANY_VOLUME, SHOWN_VOLUME)
    return {
        *(f"server/{key}" for key, each in servers_in(facts).items() if each.get("status") in BUSY),
        *(f"{kind}/{v['id']}" for v in volumes if "is_busy" in v for kind in ("volume", "disk")),
    }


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
