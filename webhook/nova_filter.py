"""A paste filter that asks nova-admission before Nova, Cinder or Neutron acts.

Copy this one file into the service's environment. It needs Python 3.7 or later and nothing but the
standard library. In api-paste.ini, put `admission` after `keystonecontext` in every pipeline:

    [filter:admission]
    paste.filter_factory = nova_filter:filter_factory
    service = nova
    url = http://127.0.0.1:8080 http://controller2:8080
    secret_file = /etc/nova/admission-secret

`service` is nova, which is the default, cinder or neutron. Each URL is tried until one answers.
The other options are `timeout` (seconds), `ca_file`, `cert_file` and `key_file`.
"""

from __future__ import annotations

import functools
import http.client
import io
import json
import logging
import math
import re
import ssl
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

LOG = logging.getLogger(__name__)

DEFAULT_TIMEOUT_SECONDS = 10.0
REPORT_SECONDS = 1.0  # for reporting an answer that is no 4xx, while the client waits for it
MAX_BODY_BYTES = 1024 * 1024  # more than the webhook takes by default
MAX_ANSWER_BYTES = 4 * 1024 * 1024  # more than the longest list of violations

_SERVICES = ("nova", "cinder", "neutron")
_OPTIONS = ("service", "url", "timeout", "secret_file", "ca_file", "cert_file", "key_file")
_REQUEST_ID = "X-OpenStack-Request-ID"
_COMPUTE_REQUEST_ID = "X-Compute-Request-Id"
_WARNING = "X-Admission-Warning"
_DEFAULTS = "X-Admission-Defaults"
_VERSION = "OpenStack-API-Version"
_LEGACY_VERSION = "X-OpenStack-Nova-API-Version"
# The headers of the webhook's fault that are passed on to the client.
_FAULT_HEADERS = (
    _REQUEST_ID, _COMPUTE_REQUEST_ID, _WARNING, _DEFAULTS, _VERSION, _LEGACY_VERSION,
    "Vary", "Retry-After", "WWW-Authenticate",
)  # fmt: skip
# Nova and Cinder each have a few GETs that change something.
_ACTING_GETS = re.compile("os-hosts/.*(reboot|shutdown|startup)|qos-specs/.*associate", re.DOTALL)
# Only these headers of the client are sent to the webhook, so a client cannot claim an identity.
_CALL_HEADERS = {
    "Accept": "HTTP_ACCEPT",
    "Content-Encoding": "HTTP_CONTENT_ENCODING",
    "Content-Type": "CONTENT_TYPE",
    _VERSION: "HTTP_OPENSTACK_API_VERSION",
    "X-Admission-Proof": "HTTP_X_ADMISSION_PROOF",
    "X-Auth-Token": "HTTP_X_AUTH_TOKEN",
    _LEGACY_VERSION: "HTTP_X_OPENSTACK_NOVA_API_VERSION",
    "X-Service-Token": "HTTP_X_SERVICE_TOKEN",
    "X-Storage-Token": "HTTP_X_STORAGE_TOKEN",
}
_IDENTITY_HEADERS = {  # and the attribute of the service's context that each is made from
    "OpenStack-System-Scope": "system_scope",
    "X-Domain-Id": "domain_id",
    "X-Project-Domain-Id": "project_domain_id",
    "X-Project-Id": "project_id",
    "X-Project-Name": "project_name",
    "X-User-Id": "user_id",
    "X-User-Name": "user_name",
}
_FAILURES = (OSError, http.client.HTTPException, ValueError)
_URL_PUNCTUATION = "!$%&'()*+,/:;=?@[]"


class Answer(NamedTuple):
    """What the webhook said: 200, or a fault for the client."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Webhook:
    """A client of one replica of nova-admission. It ignores proxy variables."""

    def __init__(self, address: str, service: str, options: Mapping[str, str]) -> None:
        url = urlsplit(address)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("url must be the webhook's address, such as http://127.0.0.1:8080")
        self.name = url.netloc.rpartition("@")[2]
        self._timeout = _seconds(options.get("timeout"))
        self._connect: Callable[..., http.client.HTTPConnection]
        if url.scheme == "https":
            self._connect = functools.partial(
                http.client.HTTPSConnection,
                url.hostname,
                url.port or 443,
                context=_tls_context(options),
            )
        elif any(map(options.get, ("ca_file", "cert_file", "key_file"))):
            raise ValueError("ca_file, cert_file and key_file need an https url")
        else:
            self._connect = functools.partial(
                http.client.HTTPConnection, url.hostname, url.port or 80
            )
        self._root = url.path.rstrip("/")
        # Only Nova's calls get defaults. Both routes take the call's id.
        self._forward = f"/v1/{service}/with-{'patch' if service == 'nova' else 'id'}/forward"
        self._secret_file = options.get("secret_file")
        self._secret_header()  # so that a bad file fails at the start, not at a request

    def ask(self, headers: Mapping[str, bytes], body: bytes) -> Answer:
        """Raises one of _FAILURES unless it gets a verdict or a fault."""
        # At a line break, http.client would raise an error that quotes the value: maybe a token.
        lines = {name: re.sub(rb"[\r\n]+", b" ", value) for name, value in headers.items()}
        answer = self._post(self._forward, lines, body, self._timeout)
        if not _is_from_webhook(answer.status, answer.body):
            raise ValueError(f"its answer, with status {answer.status}, is not a verdict")
        return answer

    def report(self, decision_id: str, status: int, location: str) -> bool:
        """Tell it the service's answer. The service has acted, so a failure stops nothing."""
        body = json.dumps({"id": decision_id, "status": status, "location": location}).encode()
        # A 4xx releases the call's reservation, which must be gone before the client can retry.
        seconds = self._timeout if 400 <= status < 500 else min(self._timeout, REPORT_SECONDS)
        try:
            answer = self._post("/v1/response", {}, body, seconds)
            if answer.status != 204:
                raise ValueError(f"it answered {answer.status}")
        except _FAILURES as error:
            LOG.warning("%s did not log the response to %s: %s", self.name, decision_id, error)
            return False
        return True

    def _post(self, path: str, headers: Mapping[str, bytes], body: bytes, seconds: float) -> Answer:
        connection = self._connect(timeout=seconds)
        try:
            connection.request(
                "POST", self._root + path, body, {**headers, **self._secret_header()}
            )
            response = connection.getresponse()
            content = response.read(MAX_ANSWER_BYTES)
        finally:
            connection.close()
        kept = [
            (name, value) for name in _FAULT_HEADERS for value in response.headers.get_all(name, [])
        ]
        return Answer(response.status, kept, content)

    def _secret_header(self) -> dict[str, bytes]:
        """The secret is read for each call, so that changing it needs no restart."""
        if not self._secret_file:
            return {}
        data = Path(self._secret_file).read_bytes()
        try:
            secret = data.decode(json.detect_encoding(data)).strip().splitlines()[0]
        except (UnicodeError, IndexError):
            raise ValueError(f"{self._secret_file} holds no secret: a line of text") from None
        return {"X-Admission-Secret": secret.strip().encode()}


class AdmissionFilter:
    def __init__(self, app: WSGIApplication, service: str, *webhooks: Webhook) -> None:
        self._app = app
        self._service = service
        self._webhooks = webhooks

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if _only_reads(environ):
            return self._app(environ, start_response)
        answer, webhook = self._judge(environ)
        if answer.status != 200:
            reason = http.client.responses.get(answer.status, "Refused")
            headers = {"Content-Type": "application/json", "Content-Length": str(len(answer.body))}
            start_response(f"{answer.status} {reason}", [*headers.items(), *answer.headers])
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [answer.body]

        notices = [header for header in answer.headers if header[0] in (_WARNING, _DEFAULTS)]
        verdict = json.loads(answer.body)
        decision_id = verdict.get("id")
        if verdict.get("patch"):
            _give_body(environ, _patched(_take_body(environ), verdict["patch"]))

        def start_with_notices(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            if webhook and decision_id:
                location = {name.lower(): value for name, value in headers}.get("location", "")
                self._report(webhook, decision_id, int(status[:3]), location)
            return start_response(status, [*headers, *notices], *more)

        return self._app(environ, start_with_notices)

    def _report(self, judge: Webhook, decision_id: str, status: int, location: str) -> None:
        """Replicas share their reservations, so another will do if the call's judge has gone."""
        for webhook in sorted(self._webhooks, key=lambda each: each is not judge):
            if webhook.report(decision_id, status, location):
                return

    def _judge(self, environ: WSGIEnvironment) -> tuple[Answer, Webhook | None]:
        """The answer, and the replica that gave it."""
        service = self._service
        context: Any = environ.get(f"{service}.context")
        if not getattr(context, "user_id", None):  # Cinder has an empty one until keystonecontext
            LOG.error(
                "The admission filter finds no caller of %s. In api-paste.ini it must come after "
                "keystonecontext, and its option `service` must name this service.",
                service,
            )
            return _unavailable(service, environ), None
        body = _take_body(environ)
        if len(body) > MAX_BODY_BYTES:
            message = f"The request body is larger than {MAX_BODY_BYTES} bytes."
            return _fault(service, environ, 413, message), None
        headers = {**_call_headers(environ), **_identity(context)}
        # Every replica is sent the same id, so a call that is asked twice is counted once.
        headers["X-Admission-Call-ID"] = uuid.uuid4().hex.encode()
        last = _unavailable(service, environ)
        for webhook in self._webhooks:
            try:
                last = webhook.ask(headers, body)
            except _FAILURES as error:
                cause = type(error).__name__
                LOG.error(
                    "No decision from nova-admission at %s: %s: %s", webhook.name, cause, error
                )
                continue
            decision_id = dict(last.headers).get(_REQUEST_ID)
            LOG.info("nova-admission answered %d in decision %s", last.status, decision_id)
            if last.status != 503:  # another replica may not share a 503's cause, as a full disk
                if not getattr(context, "global_request_id", None):
                    context.global_request_id = decision_id  # the service logs it and hands it on
                return last, webhook
        return last, None


def filter_factory(
    global_conf: Mapping[str, str], **options: str
) -> Callable[[WSGIApplication], WSGIApplication]:
    try:
        unknown = ", ".join(sorted(options.keys() - _OPTIONS))
        if unknown:
            raise ValueError(f"unknown option {unknown}; the options are {', '.join(_OPTIONS)}")
        service = options.get("service", "nova")
        if service not in _SERVICES:
            raise ValueError(f"service must be one of {', '.join(_SERVICES)}, not {service!r}")
        addresses = options.get("url", "").replace(",", " ").split() or [""]
        webhooks = [Webhook(address, service, options) for address in addresses]
    except (OSError, ValueError) as error:
        raise ValueError(f"The admission filter in api-paste.ini: {error}") from None
    return lambda app: AdmissionFilter(app, service, *webhooks)


def _seconds(text: str | None) -> float:
    try:
        seconds = float(text or DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ValueError(f"timeout must be a number of seconds above 0, not {text}")
    return seconds


def _tls_context(options: Mapping[str, str]) -> ssl.SSLContext:
    ca, cert, key = (options.get(name) or None for name in ("ca_file", "cert_file", "key_file"))
    if key and not cert:
        raise ValueError("key_file needs cert_file")
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key)
    except OSError as error:  # its text names no file
        files = ", ".join(filter(None, (ca, cert, key)))
        raise ValueError(f"cannot load {files}: {error}") from None
    return context


def _only_reads(environ: WSGIEnvironment) -> bool:
    """Whether the webhook would surely call this a read. A test checks that the two agree.

    Reads skip the webhook, because its own lookups come through this filter.
    """
    return (
        environ["REQUEST_METHOD"] in ("GET", "HEAD")
        and "_method" not in unquote(environ.get("QUERY_STRING", ""))  # the method override
        and not _ACTING_GETS.search(environ.get("PATH_INFO", ""))
    )


def _take_body(environ: WSGIEnvironment) -> bytes:
    """Read the body, up to one byte over the limit, and leave the service those same bytes."""
    stream = environ["wsgi.input"]
    wanted = MAX_BODY_BYTES + 1
    if re.fullmatch("[0-9]{1,18}", environ.get("CONTENT_LENGTH") or ""):
        wanted = min(wanted, int(environ["CONTENT_LENGTH"]))
    elif not (environ.get("wsgi.input_terminated") or environ.get("HTTP_TRANSFER_ENCODING")):
        wanted = 0  # there is no body, and reading would wait for the next request
    if environ.get("webob.is_body_seekable"):
        stream.seek(0)  # an earlier filter has read it
    body = b""
    while len(body) < wanted:
        more = stream.read(wanted - len(body))
        if not more:
            break
        body += more
    _give_body(environ, body)
    return body


def _give_body(environ: WSGIEnvironment, body: bytes) -> None:
    environ["wsgi.input"] = io.BytesIO(body)
    environ["CONTENT_LENGTH"] = str(len(body))
    environ.pop("HTTP_TRANSFER_ENCODING", None)


def _patched(body: bytes, patch: Iterable[Mapping[str, Any]]) -> bytes:
    """Apply the defaults, a JSON Patch of `add` steps. Nova reads all else as it would have."""
    data = json.loads(body)
    for step in patch:
        *keys, last = step["path"].split("/")[1:]
        owner = data
        for key in keys:
            owner = owner[int(key) if isinstance(owner, list) else key]
        if isinstance(owner, list):
            owner.append(step["value"])
        else:
            owner[last] = step["value"]
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape


def _call_headers(environ: WSGIEnvironment) -> dict[str, bytes]:
    # SCRIPT_NAME ends in the API version. What comes before is the web server's mount point, or
    # even the client's X-Forwarded-Prefix, and has no part in routing.
    version = environ.get("SCRIPT_NAME", "").rpartition("/")[2]
    target = quote(f"/{version}{environ.get('PATH_INFO', '')}", encoding="latin-1")
    if environ.get("QUERY_STRING"):
        target += "?" + quote(environ["QUERY_STRING"], _URL_PUNCTUATION, encoding="latin-1")
    headers = {name: environ[key] for name, key in _CALL_HEADERS.items() if key in environ}
    headers.update({"X-Forwarded-Method": environ["REQUEST_METHOD"], "X-Forwarded-Uri": target})
    return {name: value.encode("latin-1") for name, value in headers.items()}


def _identity(context: Any) -> dict[str, bytes]:
    headers = {name: getattr(context, field, None) for name, field in _IDENTITY_HEADERS.items()}
    headers["X-Roles"] = ",".join(context.roles)
    return {name: value.encode() for name, value in headers.items() if value}


def _is_from_webhook(status: int, content: bytes) -> bool:
    """Whether the answer comes from the webhook. A wrong URL may lead to another server's 200."""
    try:
        data = json.loads(content)
    except ValueError:
        return False
    if not isinstance(data, dict):
        return False
    if status == 200:
        return data.get("allowed") is True
    return status >= 400 and any(isinstance(v, dict) and "message" in v for v in data.values())


def _unavailable(service: str, environ: WSGIEnvironment) -> Answer:
    message = "The admission service is not available. Try again later."
    answer = _fault(service, environ, 503, message)
    return answer._replace(headers=[*answer.headers, ("Retry-After", "1")])


def _fault(service: str, environ: WSGIEnvironment, status: int, message: str) -> Answer:
    """A 413 or 503 of the filter's own, under the request id that the service's log has."""
    request_id = environ.get("openstack.request_id") or f"req-{uuid.uuid4()}"
    message += f" Request ID: {request_id}"
    fault: dict[str, Any]
    if service == "neutron":
        kind = "HTTPRequestEntityTooLarge" if status == 413 else "HTTPServiceUnavailable"
        fault = {"NeutronError": {"type": kind, "message": message, "detail": ""}}
    else:
        name = "overLimit" if status == 413 else "serviceUnavailable"
        fault = {name: {"code": status, "message": message}}
    headers = [(_REQUEST_ID, request_id), (_COMPUTE_REQUEST_ID, request_id)]
    if service == "nova":
        headers += _version_headers(environ)
    return Answer(status, headers, json.dumps(fault).encode())


def _version_headers(environ: WSGIEnvironment) -> list[tuple[str, str]]:
    """Repeat the request's microversion as Nova does, if it names one by number."""
    named = re.findall(r"(?i)(?:^|,)\s*compute\s+([^,]*)", environ.get(_CALL_HEADERS[_VERSION], ""))
    named = named or environ.get(_CALL_HEADERS[_LEGACY_VERSION], "2.1").split(",")
    version = named[-1].strip()
    is_legacy_api = environ.get("SCRIPT_NAME", "").endswith("/v2")
    if is_legacy_api or not re.fullmatch("2[.][0-9]{1,4}", version):
        return []
    headers = [(_VERSION, f"compute {version}"), (_LEGACY_VERSION, version)]
    return headers + [("Vary", name) for name, _ in headers]
