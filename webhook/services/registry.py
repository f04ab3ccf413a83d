"""The services whose calls are judged."""

from collections.abc import Mapping
from importlib import import_module

from webhook.model import UserError
from webhook.services.service import Service

FOLDERS = ("nova", "mogan", "cinder", "neutron")

_DESCRIPTORS = (import_module(f"{__package__}.{each}.service").SERVICE for each in FOLDERS)
SERVICES: Mapping[str, Service] = {service.name: service for service in _DESCRIPTORS}

# A rule judges the first unless it names others. It also gets each path that no service claims.
DEFAULT_SERVICE = next(iter(SERVICES.values()))


def service_named(name: object) -> Service:
    if not (isinstance(name, str) and name in SERVICES):
        raise UserError(f"A call's service must be one of {', '.join(SERVICES)}.")
    return SERVICES[name]
