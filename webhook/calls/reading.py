"""Turn an HTTP call into a Request: find its operation, then parse, mask and check its body."""

from webhook.bodies.redaction import DEFAULT_REDACTION, Redaction
from webhook.bodies.shapes import shape_error
from webhook.bodies.values import ParseError, clean, loads
from webhook.calls.catalog import select
from webhook.calls.routes import Route, route
from webhook.model import READ, Call, Gap, Json, Request
from webhook.model.gap import RequestRefused
from webhook.model.limits import MAX_VALUE_CHARS
from webhook.model.request import OTHER

_MAX_PATCH_KEYS = 8  # no field lies this deep, so a longer path is not searched for a secret's key


def read(call: Call, redaction: Redaction = DEFAULT_REDACTION) -> Request:
    """Read a call as its service would. Whatever is wrong with it becomes the request's `fault`."""
    place = route(call)
    operation, action, body, error, found = READ, "", None, None, None
    takes_any = place.service.backs_servers
    if place.actions or (takes_any and place.address.is_write and place.address.is_clear):
        if place.method != "DELETE":  # its handlers take no body
            body, error = _body(call.body, place.method, redaction)
        error = call.fault or error
        if place.actions and "" not in place.actions:
            action, error = _action(place, body, error)
        found = select(place.actions, action) if action or "" in place.actions else None
        operation = found.operation.name if found else OTHER
        error = error or (found and shape_error(found.endpoint.body, body))
    elif place.address.is_write:
        shown = f"{place.method} {place.address.call.path}"[:MAX_VALUE_CHARS]
        api = place.service.title if takes_any else "the compute API"
        message = f"{shown} is not a call that {api} is known to take."
        # A path that ends in a slash has an empty id, for which clients expect a 404.
        lacks_id = place.path.endswith("/") and (takes_any or place.method == "DELETE")
        status = 404 if lacks_id else 400
        operation, error = OTHER, Gap("refused", status, message)
        if isinstance(call.fault, RequestRefused):  # a logged call keeps the answer that it got
            error = call.fault

    sent, can_patch = place.address.call, call.can_patch and bool(found and found.operation.filler)
    return Request(
        place.service.name,
        operation,
        place.method,
        place.path,
        action,
        place.address.microversion,
        place.target,
        {} if body is None else body,
        Call(
            sent.method,
            sent.path,
            sent.headers,
            body,
            None,
            error,
            call.service,
            can_patch=can_patch,
        ),
        error,
        place.address.legacy,
        place.item,
        bool(found and found.endpoint.body) and not takes_any,
    )


def _body(sent: Json, method: str, redaction: Redaction) -> tuple[Json, Gap | None]:
    try:
        if isinstance(sent, (bytes, bytearray)):
            sent = loads(bytes(sent)) if sent else None
        if sent is None:
            return None, None
        if not isinstance(sent, (dict, list)):
            raise ParseError("must be a JSON object")
        body = clean(sent, redaction)
    except ParseError as error:
        return None, Gap("invalid", 400, f"The request body {error}.")
    if method == "PATCH":
        _redact_patch(body, redaction)
    return body, None


def _redact_patch(patch: Json, redaction: Redaction) -> None:
    """Mask the values of a JSON Patch, whose keys are in each step's `path` and not above them."""
    for step in patch if isinstance(patch, list) else [patch]:
        if not (redaction.patterns and isinstance(step, dict) and "value" in step):
            continue
        keys = str(step.get("path")).split("/", _MAX_PATCH_KEYS)
        if len(keys) > _MAX_PATCH_KEYS or any(map(redaction.hides, keys)):
            step["value"] = clean(step["value"], redaction, secret=True)


def _action(place: Route, body: Json, error: Gap | None) -> tuple[str, Gap | None]:
    """The one key of an action's body. An unparsable body could be a resize, so it is refused."""
    problem = "An action's body must be an object with exactly one key."
    if isinstance(body, dict) and len(body) == 1:
        (action,) = body
        if select(place.actions, action):
            return action, error
        whose = "A flavor's" if place.path.startswith("/flavors/") else "The"
        problem = f"{whose} action must be {' or '.join(place.actions)}."
    return "", error._replace(kind="refused") if error else Gap("refused", 400, problem)
