"""nova-api's log with `debug = true`, as text or as oslo.log's JSON.

Nova logs a call's body as it starts, and its method, path and status as it ends. The request id
joins the two.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from webhook.audit.inputs import Damage, LogPlace
from webhook.audit.lines import load_object
from webhook.calls.envelope import caller_from_json
from webhook.documents import parse_time
from webhook.model import Call, Caller, Json, UserError
from webhook.model.limits import MAX_BODY_BYTES
from webhook.services.nova.microversions import VERSION_HEADER
from webhook.tools.replay.importers.imported import WRITES, Imported, plain_text

MAX_OPEN_CALLS = 1000  # beyond this, the oldest call is taken to have no end line
MAX_OPEN_CHARS = 32 * 1024 * 1024

_ENTRY = re.compile(
    r"\b(?:DEBUG|INFO|WARNING|ERROR|CRITICAL) ([\w.]{1,100}) \[([^\]]{0,1000})\] +(.*)", re.DOTALL
)
_LOGGERS = ("nova.api.openstack.wsgi", "nova.api.openstack.requestlog", "nova.osapi_compute.wsgi")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_START = re.compile(r"Action: '(\w+)', calling method: (.{0,500}?), body: (.*)", re.DOTALL)
_END = re.compile(
    r'\S* ?"([A-Z]+) (/[^"]*?)(?: HTTP/[\d.]+)?" status: (\d{3})\b(?:.*? microversion: (2\.\d+))?'
)
_DEBUG_SUFFIX = re.compile(r" (?:_process_stack |\{\{\(pid=|from \(pid=)[^\n]{0,500}\Z")
_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ABSENT = ("-", "None")
_CREATES = {"server": "/v2.1/servers", "flavor": "/v2.1/flavors"}

_MASKED = "Nova hid a password in this body, and with it another of the body's strings."
_NO_BODY = "The log does not hold the body. Nova logs bodies only with `debug = true`."
_NO_PATH = "The log does not hold the call's access line, which alone gives its path."


@dataclass
class _LoggedCall:
    place: LogPlace
    id: str
    time: datetime | None
    caller: Caller | None
    has_roles: bool
    text: str
    names: str = ""


class NovaApiLog:
    """A line-by-line parser, which pairs each call's first line with its last."""

    MARKS = tuple(logger.encode() for logger in _LOGGERS)

    def __init__(self) -> None:
        self._open: dict[str, _LoggedCall] = {}
        self._open_chars = 0
        self._growing: _LoggedCall | None = None  # its body may go on in the next line
        self._found: list[Imported | Damage] = []

    @property
    def is_waiting(self) -> bool:
        return self._growing is not None

    def feed(self, place: LogPlace, line: bytes, time: datetime | None) -> bool:
        """True if the line was part of a call. `time` is when a collector got the line."""
        marked = any(mark in line for mark in self.MARKS)
        if not marked and not self._growing:
            return False
        text = plain_text(line)
        if self._growing and not _ENTRY.search(text) and not text.startswith('{"event":'):
            self._grow(self._growing, text)
            return True
        self._growing = None
        data = load_object(line)
        entry = _from_text(place, text) if data is None else _from_json(place, data)
        if entry is None:
            return False
        entry.time = entry.time or time  # under journald, Nova writes no time of its own
        if _START.match(entry.text):
            self._start(entry, whole=data is not None)
            return True
        if (end := _END.match(entry.text)) and end[1] in WRITES:
            self._end(entry, end)
            return True
        return False

    def take(self, *, last: bool = False) -> Iterator[Imported | Damage]:
        while self._open and last:
            self._give_up(next(iter(self._open)))
        found, self._found = self._found, []
        return iter(found)

    def _start(self, entry: _LoggedCall, *, whole: bool) -> None:
        self._give_up(entry.id)
        while len(self._open) >= MAX_OPEN_CALLS or self._open_chars > MAX_OPEN_CHARS:
            self._give_up(next(iter(self._open)))
        self._open[entry.id] = entry
        self._open_chars += len(entry.text)
        if not whole and not _DEBUG_SUFFIX.search(entry.text[-600:]):
            self._growing = entry

    def _grow(self, entry: _LoggedCall, text: str) -> None:
        entry.text += "\n" + text
        self._open_chars += len(text) + 1
        if _DEBUG_SUFFIX.search(" " + text[-600:]) or len(entry.text) > MAX_BODY_BYTES:
            self._growing = None

    def _close(self, request_id: str) -> _LoggedCall | None:
        entry = self._open.pop(request_id, None)
        self._open_chars -= len(entry.text) if entry else 0
        return entry

    def _end(self, entry: _LoggedCall, end: re.Match[str]) -> None:
        method, path, status, version = end.groups()
        start = self._close(entry.id)
        if "HTTP/" not in end[0]:  # Nova's own access line shows the path decoded
            path = quote(path, safe="/?=&:%", errors="replace")
        call = Call(method, path, {VERSION_HEADER: f"compute {version}"} if version else {})
        lacks = "" if start or method == "DELETE" else _NO_BODY
        self._found.append(_imported(start or entry, call, int(status), lacks))

    def _give_up(self, request_id: str) -> None:
        """Finish a call with no end line. Only a create can be recognised by its body alone."""
        if not (entry := self._close(request_id)):
            return
        found = _imported(entry, Call("POST", "/", {}), None, "")
        if isinstance(found, Imported):
            body = load_object(found.call.body or b"") or {}
            creates = entry.text.startswith("Action: 'create'")
            path = next((_CREATES[key] for key in _CREATES if creates and key in body), None)
            found = found._replace(
                call=found.call._replace(path=path or "/"), lacks=found.lacks if path else _NO_PATH
            )
        self._found.append(found)


def _imported(entry: _LoggedCall, call: Call, status: int | None, lacks: str) -> Imported | Damage:
    body = None
    if start := _START.match(entry.text):
        text = start[3].replace("#012", "\n") if start[3].startswith("{#012") else start[3]
        body = _json_at_start(text)
        if body is None and '"***"' in text:
            before, _, after = text.rpartition('"')
            body, lacks = _json_at_start(f'{before}"***"{after}'), _MASKED
        elif body is None:
            return Damage(entry.place, "The body of this call is not whole JSON.")
    call = call._replace(body=body, caller=entry.caller)
    lacks_roles = entry.caller is not None and not entry.has_roles
    lacks_version = VERSION_HEADER not in call.headers
    return Imported(
        entry.place, call, entry.id, entry.time, status,
        lacks_roles, lacks, lacks_version, entry.names,
    )  # fmt: skip


def _json_at_start(text: str) -> bytes | None:
    text = text.lstrip()
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return text[:end].encode(errors="replace")


def _from_text(place: LogPlace, text: str) -> _LoggedCall | None:
    match = _ENTRY.search(text)
    if not match or not match[1].startswith(_LOGGERS):
        return None
    # [GLOBAL-ID] REQUEST-ID IDENTITY...; the global id is "None" when there is none
    words = match[2].split()
    at = max((i for i, word in enumerate(words[:2]) if word.startswith("req-")), default=-1)
    if at < 0:
        return None
    time = None
    if stamp := _TIME.search(text, 0, match.start()):
        with contextlib.suppress(ValueError):
            time = parse_time(stamp[0])
    identity = words[at + 1 :]
    if not _has_ids(identity):
        return _LoggedCall(place, words[at], time, None, False, match[3], " ".join(identity))
    user, project = ["" if word in _ABSENT else word for word in [*identity, "-", "-"][:2]]
    caller = caller_from_json({"user_id": user, "project_id": project}) if user else None
    return _LoggedCall(place, words[at], time, caller, False, match[3])


def _has_ids(identity: list[str]) -> bool:
    """Whether a line gives the user's id and the project's, or else DevStack's two names.

    By default, oslo.log writes USER PROJECT DOMAIN SYSTEM-SCOPE USER-DOMAIN PROJECT-DOMAIN, with a
    dash for what is absent. Older releases have no SYSTEM-SCOPE.
    """
    is_id = [word in _ABSENT or bool(_ID.fullmatch(word)) for word in identity[:2]]
    is_default = len(identity) in (5, 6) and (is_id[1] or identity[2:4] == ["-", "-"])
    return is_default or all(is_id)


def _from_json(place: LogPlace, data: dict[str, Json]) -> _LoggedCall | None:
    try:
        context = data["context"]
        if not data["name"].startswith(_LOGGERS) or not context["request_id"].startswith("req-"):
            return None
        fields = ("user_id", "user_name", "project_id", "project_name", "system_scope", "roles")
        caller = caller_from_json({key: context.get(key) for key in fields})
        caller = caller._replace(domain_id=str(context.get("project_domain") or ""))
        time = datetime.fromtimestamp(data["created"], UTC) if "created" in data else None
        message = str(data["message"])
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, OSError, UserError):
        return None
    return _LoggedCall(place, context["request_id"], time, caller, "roles" in context, message)
