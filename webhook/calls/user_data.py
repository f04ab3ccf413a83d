"""Answers the lookup of user data from the call as it was sent, before it was masked."""

from dataclasses import dataclass, field

from webhook.bodies.values import loads
from webhook.model import Call, Caller, Fact, Gap, Source
from webhook.model.resources import Kind
from webhook.resources.user_data import USER_DATA, read_user_data
from webhook.variables.user_data import not_base64


@dataclass(slots=True)
class WithUserData:
    """A source of facts that also knows one call. It does no work until a rule reads user data."""

    _source: Source
    _call: Call = field(repr=False)

    def identify(self, token: str | None) -> Caller | Gap:
        return self._source.identify(token)

    def look(self, kind: Kind, key: str, caller: Caller) -> Fact | Gap | None:
        if kind is not USER_DATA:
            return self._source.look(kind, key, caller)
        sent = self._call.body
        body = loads(bytes(sent)) if isinstance(sent, (bytes, bytearray)) else sent
        text = str(body[key]["user_data"])
        if not text.isascii():
            # Nova refuses this, but a logged call has a mask here, and its record has the answer.
            # No cloud or inventory has one, so a client gains nothing by sending a mask.
            logged = self._source.look(kind, key, caller)
            is_logged = logged and not (isinstance(logged, Gap) and logged.kind == "unavailable")
            return logged if is_logged else not_base64(key)
        try:
            return read_user_data(text)
        except ValueError:
            return not_base64(key)
