"""Calls written down as JSON: envelopes, bare payloads and callers."""

import base64
import re
from collections.abc import Mapping
from urllib.parse import quote

from webhook.bodies.values import ParseError, clean_text, loads
from webhook.calls.catalog import PAYLOADS, server_action
from webhook.model import Call, Caller, Gap, Json, UserError, did_you_mean
from webhook.model.text import encoding_of
from webhook.services.operation import Endpoint
from webhook.services.registry import SERVICES, service_named

_EXAMPLE = '{"method": "POST", "path": "/v2.1/servers", "headers": {...}, "body": {...}}'
_CALL_ID = re.compile(r"[ -~]{0,128}")


class ServerRequiredError(UserError):
    """A bare payload acts on a server, and none was named."""


class NotJsonError(UserError):
    def __init__(self, message: str, place: tuple[int, int]) -> None:
        super().__init__(message)
        self.place = place  # line and column


def parse_json(raw: bytes) -> Json:
    """Parse a document that holds a call. `read` bounds and cleans the body within it."""
    try:
        if (encoding := encoding_of(raw)) not in ("utf-8", "utf-8-sig"):
            raw = raw.decode(encoding, "replace").encode()
        return loads(raw)
    except ParseError as error:
        message = f"The request {error if raw.strip() else 'is empty'}."
        raise NotJsonError(message, error.place) from None


def from_document(data: Json, *, server: str | None = None) -> Call:
    """The call in a file that an operator wrote. Its envelope is trusted to name the caller."""
    if isinstance(data, dict) and ("method" in data or "path" in data):
        return from_envelope(data, trust_caller=True)
    return from_payload(data, server=server)


def from_envelope(data: Json, *, trust_caller: bool = False) -> Call:
    if not isinstance(data, dict):
        raise UserError(f"An envelope is a JSON object: {_EXAMPLE}")
    method, path = data.get("method"), data.get("path")
    if not (method and isinstance(method, str) and path and isinstance(path, str)):
        raise UserError(f"An envelope needs a method and a path, as strings: {_EXAMPLE}")
    caller = fault = None
    if trust_caller:
        caller = None if data.get("caller") is None else caller_from_json(data["caller"])
        fault = None if data.get("fault") is None else _fault(data["fault"])
    service = "" if data.get("service") is None else service_named(data["service"]).name
    flags = _flag(data, "dry_run"), _flag(data, "can_patch")
    headers, call_id = _headers(data.get("headers")), _call_id(data.get("call_id"))
    return Call(method, path, headers, _body(data), caller, fault, service, call_id, *flags)


def _flag(envelope: Json, key: str) -> bool:
    given = False if envelope.get(key) is None else envelope[key]
    if type(given) is not bool:
        raise UserError(f"An envelope's {key} must be true or false.")
    return given


def from_payload(data: Json, *, server: str | None = None) -> Call:
    """The call that a body alone stands for. `server` is the id that an action is sent to."""
    if not isinstance(data, dict):
        raise UserError("A request is a JSON object: a Nova payload, or an envelope.")
    fitting = [each for each in PAYLOADS if _is_payload(data, each.endpoint)]
    closest = [each for each in fitting if each.endpoint.payload == fitting[0].endpoint.payload]
    on_server = [each for each in closest if server and "*" in each.endpoint.path]
    found = next(iter(on_server or closest), None)
    if not found and not server:
        keys = dict.fromkeys(each.endpoint.payload[0] for each in PAYLOADS)
        raise UserError(
            f"This payload has none of the keys {', '.join(keys)}, so its route is not known. "
            f"Put it in an envelope: {_EXAMPLE}"
        )
    operation, endpoint = found or server_action(next(iter(data), ""))
    if "*" in endpoint.path and not server:
        raise ServerRequiredError(
            f"A {endpoint.payload[0]} payload does not say which server it is for. "
            "Give the server's id, or use an envelope with the call's path."
        )
    path = endpoint.path.replace("*", quote(clean_text(server or ""), safe=""))
    version = endpoint.payload_microversion(data) if endpoint.payload_microversion else 1
    service = SERVICES[operation.service]
    headers = service.version_headers(version) if version != 1 else {}
    named = service.name if service.backs_servers else ""
    call = Call(endpoint.method, f"/{service.prefix}/{path}", headers, data, service=named)
    return call._replace(can_patch=operation.filler is not None)


def _is_payload(data: Json, endpoint: Endpoint) -> bool:
    others = ((endpoint.payload[0], key) for key in endpoint.not_payload)
    return _has_keys(data, endpoint.payload) and not any(_has_keys(data, keys) for keys in others)


def _has_keys(data: Json, keys: tuple[str, ...]) -> bool:
    return not keys or (
        isinstance(data, dict) and keys[0] in data and _has_keys(data[keys[0]], keys[1:])
    )


def to_envelope(call: Call) -> Json:
    """Write a call as an envelope for `from_envelope`. Nothing in it is masked here."""
    envelope = {"method": call.method, "path": call.path, "headers": dict(call.headers)}
    fields: dict[str, Json] = {}
    if isinstance(call.body, bytes):
        try:
            fields["body"] = call.body.decode()
        except UnicodeDecodeError:
            fields["body_base64"] = base64.b64encode(call.body).decode()
    elif call.body is not None:
        fields["body"] = call.body
    if call.caller:
        fields["caller"] = call.caller._asdict() | {"roles": list(call.caller.roles)}
    if call.fault:
        fields["fault"] = call.fault._asdict()
    optional = {"service": call.service, "call_id": call.id, "dry_run": call.dry_run}
    optional["can_patch"] = call.can_patch
    return envelope | fields | {key: value for key, value in optional.items() if value}


def caller_from_json(data: Json) -> Caller:
    if not isinstance(data, dict):
        raise UserError("A caller is an object with user_id, project_id and roles.")
    fields: dict[str, Json] = {}
    for key, value in data.items():
        if key not in Caller._fields:
            name = clean_text(str(key))[:80]
            raise UserError(f"A caller has no {name!r}. {did_you_mean(name, Caller._fields)}")
        if key == "is_service" and value is not None:
            if type(value) is not bool:
                raise UserError("A caller's is_service must be true or false.")
            fields[key] = value
        elif key != "roles" and value is not None:
            if type(value) not in (str, int):
                raise UserError(f"A caller's {key} must be a string.")
            fields[key] = clean_text(str(value))
    roles = [] if data.get("roles") is None else data["roles"]
    if not isinstance(roles, (list, tuple)) or not all(isinstance(role, str) for role in roles):
        raise UserError("A caller's roles must be a list of strings.")
    return Caller(**fields, roles=tuple(clean_text(role).strip().lower() for role in roles))


def caller_from_headers(headers: Mapping[str, str]) -> Caller | None:
    """The identity that keystonemiddleware puts in headers, or None when there is none."""
    get = headers.get
    if get("x-identity-status", "confirmed").lower() != "confirmed":
        return None
    if not (get("x-user-id") or get("x-project-id") or get("x-roles")):
        return None
    return caller_from_json(
        {
            "user_id": get("x-user-id"),
            "user_name": get("x-user-name"),
            "project_id": get("x-project-id"),
            "project_name": get("x-project-name"),
            "domain_id": get("x-project-domain-id") or get("x-domain-id"),
            "system_scope": get("openstack-system-scope"),
            "roles": [role for role in get("x-roles", "").split(",") if role.strip()],
        }
    )


def _call_id(given: Json) -> str:
    if given is None:
        return ""
    if not (isinstance(given, str) and _CALL_ID.fullmatch(given)):
        raise UserError(
            "An envelope's call_id must be a string of at most 128 printable ASCII characters."
        )
    return given


def _headers(given: Json) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise UserError("An envelope's headers must be an object.")
    headers: dict[str, str] = {}
    for key, value in given.items():
        if type(value) is not str:
            value = _header_text(value)
        name = str(key).lower()
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers


def _header_text(value: Json) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ",".join(value)
    if type(value) is int:
        return str(value)
    # A float is refused, since the microversion 2.10 would arrive as 2.1.
    raise UserError("Each of an envelope's headers must be a string or a list of strings.")


def _body(envelope: Json) -> Json:
    body, encoded = envelope.get("body"), envelope.get("body_base64")
    if encoded is None:
        return body.encode(errors="surrogatepass") if isinstance(body, str) else body
    if body is not None:
        raise UserError("An envelope has body or body_base64, not both.")
    try:
        return base64.b64decode(encoded, validate=True)
    except (TypeError, ValueError):
        raise UserError("An envelope's body_base64 must be a base64 string.") from None


def _fault(data: Json) -> Gap:
    match data:
        case {"kind": "invalid" | "refused", "status": int(status), "message": str(message)} if (
            400 <= status < 500 or status == 503
        ):
            field = clean_text(str(data.get("field", "")))
            return Gap(data["kind"], status, clean_text(message), field)
    raise UserError("An envelope's fault needs a kind, a 4xx or 503 status and a message.")
