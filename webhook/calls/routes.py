"""Which service a call is for, and which of its endpoints the call can reach."""

from functools import lru_cache
from typing import NamedTuple

from webhook.calls.catalog import Actions, actions_at
from webhook.model import Call
from webhook.services.head import Address, read_head
from webhook.services.registry import DEFAULT_SERVICE, SERVICES, service_named
from webhook.services.service import Service

_HEADERS = tuple({name: None for service in SERVICES.values() for name in service.headers})
_CACHED_HEAD_CHARS = 400


class Route(NamedTuple):
    service: Service
    method: str  # the one that the service routes on
    address: Address
    actions: Actions  # of a write; empty when its path matches no route
    path: str  # decoded, without the version and project
    target: str  # the id of the thing in the path, such as a server
    item: str  # the key or id that follows a collection under the target


def route(call: Call) -> Route:
    headers = [call.headers.get(name, "") for name in _HEADERS]
    head = (call.service, call.method, call.path, *headers)
    # Most calls are alike up to their body. Long ones are not kept, which bounds the memory.
    return _cached_route(*head) if len("".join(head)) <= _CACHED_HEAD_CHARS else _route(*head)


def _route(named: str, method: str, path: str, *headers: str) -> Route:
    head = read_head(method, path, dict(zip(_HEADERS, headers, strict=True)))
    owners = (each for each in SERVICES.values() if each.owns(head.segments))
    service = service_named(named) if named else next(owners, DEFAULT_SERVICE)
    address = service.read_address(head)
    parts, is_routed = address.segments, address.is_write and address.is_clear
    actions, ids = actions_at(service.name, head.method, parts) if is_routed else ({}, [])
    target, item = service.read_ids(parts) if service.read_ids else [*ids, "", ""][:2]
    return Route(service, head.method, address, actions, "/" + "/".join(parts), target, item)


_cached_route = lru_cache(maxsize=1024)(_route)
