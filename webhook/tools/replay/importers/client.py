"""The output of `openstack --debug`, or of any other client that is built on keystoneauth."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from webhook.audit.inputs import Damage, LogPlace
from webhook.audit.lines import load_object
from webhook.calls.envelope import caller_from_json
from webhook.model import Call, Caller, Json, UserError
from webhook.tools.replay.importers.imported import WRITES, Imported, plain_text

_REQUEST = re.compile(
    r"""REQ: curl -g -i .{0,300}?-X ([A-Z]+) ["']?https?://[^/\s]+([^\s"']*)(.*)"""
)
_HEADER = re.compile(r'-H "([\w-]+): ([^"]*)"')
_RESPONSE = re.compile(r"RESP: \[(\d{3})\]")
_DATE = re.compile(r"\bdate: (\w{3}, \d+ \w{3} \d{4} [\d:]{8} GMT)", re.IGNORECASE)
_ID = re.compile(r"x-(?:openstack|compute)-request-id: (req-[\w-]+)", re.IGNORECASE)
_COMPUTE_PATH = re.compile(r"/v2\.1/|/v2/(?:[\w-]+/)?(?:servers|flavors)\b")
_OTHER_SERVICES = ("/v2/lbaas/", "/v2/octavia/")  # these have flavors too
_TOKEN = b'{"token": {'


class ClientLog:
    """A line-by-line parser. A client waits for each answer, so calls do not overlap."""

    MARKS = (b"REQ: curl ", _TOKEN, _TOKEN.replace(b'"', b'\\"'))  # the last is in JSON

    def __init__(self) -> None:
        self._caller: Caller | None = None
        self._asked: Imported | None = None
        self._found: list[Imported | Damage] = []

    @property
    def is_waiting(self) -> bool:
        return self._asked is not None or self._caller is not None

    def feed(self, place: LogPlace, line: bytes, time: datetime | None) -> bool:
        """True if the line was part of a call. `time` is when a collector got the line."""
        if self.MARKS[0] in line and (request := _REQUEST.search(plain_text(line))):
            self._flush()
            return self._ask(place, time, *request.groups())
        if self._asked and b"RESP: [" in line:
            self._asked = _answered(self._asked, plain_text(line))
            self._flush()
            return True
        if (at := line.find(_TOKEN)) >= 0:
            self._caller = _caller(load_object(line[at:]))
        elif b"END return value" in line:
            self._caller = None
        return False

    def take(self, *, last: bool = False) -> Iterator[Imported | Damage]:
        if last:
            self._flush()
        found, self._found = self._found, []
        return iter(found)

    def _ask(
        self, place: LogPlace, time: datetime | None, method: str, path: str, rest: str
    ) -> bool:
        # The client escapes nothing, so the body is all that lies between the outermost quotes.
        options, has_body, body = rest.partition(" -d '")
        headers = {name.lower(): value for name, value in _HEADER.findall(options)}
        if method not in WRITES or not _is_compute(path, headers):
            return False
        if has_body and not body.endswith("'"):
            self._found.append(Damage(place, "The body of this call is cut short."))
            return True
        headers.pop("x-auth-token", None)  # only its hash is shown
        call = Call(method, path, headers, body[:-1].encode() or None, self._caller)
        self._asked = Imported(place, call, time=time)
        return True

    def _flush(self) -> None:
        if self._asked:
            self._found.append(self._asked)
        self._asked = None


def _is_compute(path: str, headers: dict[str, str]) -> bool:
    if "x-openstack-nova-api-version" in headers:
        return True
    if version := headers.get("openstack-api-version"):
        return version.lower().startswith("compute ")
    return bool(_COMPUTE_PATH.search(path)) and not any(part in path for part in _OTHER_SERVICES)


def _answered(asked: Imported, text: str) -> Imported:
    if status := _RESPONSE.search(text):
        asked = asked._replace(status=int(status[1]))
    if request_id := _ID.search(text):
        asked = asked._replace(id=request_id[1])
    if date := _DATE.search(text):
        with contextlib.suppress(ValueError):
            asked = asked._replace(time=parsedate_to_datetime(date[1]).astimezone(UTC))
    return asked


def _caller(data: Json) -> Caller | None:
    """The caller in Keystone's token response, which the client prints when it logs in."""
    try:
        token = data["token"]
        project = token.get("project", {})
        return caller_from_json(
            {
                "user_id": token["user"]["id"],
                "project_id": project.get("id"),
                "project_name": project.get("name"),
                "domain_id": (project.get("domain") or token.get("domain", {})).get("id"),
                "system_scope": "all" if token.get("system") else "",
                "roles": [role["name"] for role in token.get("roles", [])],
            }
        )
    except (LookupError, TypeError, AttributeError, UserError):
        return None
