"""From a call to what it means."""

from webhook.compute.redaction import DEFAULT_REDACTION, Redaction
from webhook.compute.routes import ACTION, UNPLACED, Route, route
from webhook.compute.shapes import SHAPES, Misshapen
from webhook.compute.values import Unreadable, clean, loads
from webhook.model import READ, Call, Gap, Json, Request
from webhook.model.limits import MAX_VALUE_CHARS

_SERVER_ACTIONS = ("resize", "rebuild", "rescue", "unshelve")
_FLAVOR_ACTIONS = ("addTenantAccess", "removeTenantAccess")

# A handler that is not here has the name of its operation.
_OPERATIONS = {
    UNPLACED: "other",
    "mogan-boot": "boot",
    "mogan-flavor-create": "flavor-create",
    **dict.fromkeys(
        ("metadata-merge", "metadata-replace", "metadata-item", "metadata-remove"),
        "server-metadata",
    ),
    **dict.fromkeys(
        (
            *_FLAVOR_ACTIONS,
            *("flavor-fields", "specs-merge", "specs-item", "specs-remove"),
            *("mogan-flavor-patch", "mogan-access-add", "mogan-access-remove"),
        ),
        "flavor-update",
    ),
}


def read(call: Call, redaction: Redaction = DEFAULT_REDACTION) -> Request:
    """Read a call as Nova would. Whatever is wrong with it becomes the request's `fault`."""
    place = route(call)
    handler, action, body, fault = place.handler, "", None, None
    if handler == UNPLACED:
        shown = f"{place.method} {place.call.path}"[:MAX_VALUE_CHARS]
        message = f"{shown} is not a call that the compute API is known to take."
        fault = Gap("refused", 400, message)
    elif handler != READ:
        if place.method != "DELETE":  # its handlers take no body
            body, fault = _body(call.body, place.method, redaction)
        fault = call.fault or fault
        if handler == ACTION:
            handler, action, fault = _action(place, body, fault)
        fault = fault or _shape_fault(handler, body)

    sent = place.call
    return Request(
        place.service,
        _OPERATIONS.get(handler, handler),
        place.method,
        place.path,
        action,
        place.microversion,
        place.target,
        {} if body is None else body,
        Call(sent.method, sent.path, sent.headers, body, None, fault),
        fault,
    )


def _body(sent: Json, method: str, redaction: Redaction) -> tuple[Json, Gap | None]:
    try:
        if isinstance(sent, (bytes, bytearray)):
            sent = loads(bytes(sent)) if sent else None
        if sent is None:
            return None, None
        if not isinstance(sent, (dict, list)):
            raise Unreadable("must be a JSON object")
        body = clean(sent, redaction)
    except Unreadable as error:
        return None, Gap("invalid", 400, f"The request body {error}.")
    if method == "PATCH":
        _redact_patch(body, redaction)
    return body, None


def _redact_patch(patch: Json, redaction: Redaction) -> None:
    """In a JSON Patch, the key of a secret is part of `path`."""
    for step in patch if isinstance(patch, list) else [patch]:
        has_value = isinstance(step, dict) and "value" in step
        if has_value and any(map(redaction.hides, set(str(step.get("path")).split("/")))):
            step["value"] = clean(step["value"], redaction, secret=True)


def _action(place: Route, body: Json, fault: Gap | None) -> tuple[str, str, Gap | None]:
    """The handler that an action's one key selects. An action that cannot be read may be any."""
    problem = "An action's body must be an object with exactly one key."
    if isinstance(body, dict) and len(body) == 1:
        (action,) = body
        if place.path.startswith("/servers"):
            return action if action in _SERVER_ACTIONS else "other", action, fault
        if action in _FLAVOR_ACTIONS:
            return action, action, fault
        problem = f"A flavor's action must be {' or '.join(_FLAVOR_ACTIONS)}."
    return "other", "", fault._replace(kind="refused") if fault else Gap("refused", 400, problem)


def _shape_fault(handler: str, body: Json) -> Gap | None:
    if not (check := SHAPES.get(handler)):
        return None
    if body is None:
        return Gap("invalid", 400, "The request needs a JSON body.")
    try:
        check(body)
    except Misshapen as error:
        field = error.field[:MAX_VALUE_CHARS]
        subject = f"The field {field}" if field else "The request body"
        return Gap("invalid", 400, f"{subject} {error.problem}.", field)
    return None
