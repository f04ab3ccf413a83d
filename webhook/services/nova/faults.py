"""Faults: the JSON bodies in which Nova reports an error, and which its clients print."""

from collections.abc import Mapping

from webhook.model import Json

_NAMES = {
    400: "badRequest",
    401: "unauthorized",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    415: "badMediaType",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}


def fault(status: int, message: str, details: Mapping[str, Json]) -> Json:
    return {_NAMES.get(status, "computeFault"): {"code": status, "message": message, **details}}
