"""JSON Lines of envelopes, as POST /v1/review takes them."""

from webhook.audit.inputs import Damage, LogPlace
from webhook.audit.lines import load_object
from webhook.calls.envelope import caller_from_headers, from_envelope
from webhook.documents import parse_time
from webhook.model import Json, UserError
from webhook.tools.replay.importers.collectors import wrapped_in
from webhook.tools.replay.importers.imported import Imported

_ONLY_IN_ENVELOPES = ("headers", "body", "body_base64", "caller")
_BARE = {"method", "path", "id", "time"}


def envelope_in(data: dict[str, Json]) -> dict[str, Json] | None:
    """The envelope that a JSON object is, or that a collector has wrapped in it."""
    if _is_envelope(data):
        return data
    inner = (line := wrapped_in(data)) and load_object(line.text.strip())
    return inner if inner and _is_envelope(inner) else None


def _is_envelope(data: dict[str, Json]) -> bool:
    """Tell an envelope from a JSON access log line, which also has a method and a path."""
    if "event" in data or ("method" not in data and "path" not in data):
        return False
    return any(key in data for key in _ONLY_IN_ENVELOPES) or data.keys() <= _BARE


def read_envelope(data: dict[str, Json], place: LogPlace) -> Imported | Damage:
    try:
        call = from_envelope(data, trust_caller=True)
        caller = call.caller or caller_from_headers(call.headers)
        time = None if data.get("time") is None else parse_time(str(data["time"]))
    except (UserError, ValueError) as error:
        return Damage(place, str(error))
    request_id = data.get("id") if isinstance(data.get("id"), str) else ""
    return Imported(place, call._replace(caller=caller), request_id or "", time)
