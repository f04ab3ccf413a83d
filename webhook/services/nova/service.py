"""Nova's descriptor."""

from webhook.services.nova import (
    attachments,
    boot,
    flavors,
    moves,
    other,
    paths,
    server_groups,
    servers,
    states,
)
from webhook.services.nova.faults import fault
from webhook.services.nova.microversions import headers_for
from webhook.services.service import Service

_PARTS = (boot, servers, moves, attachments, states, flavors, server_groups, other)

SERVICE = Service(
    name="nova",
    title="Nova",
    prefix=paths.PREFIX,
    operations=[operation for part in _PARTS for operation in part.OPERATIONS],
    fault=fault,
    catalog_type="compute",
    read_address=paths.read_address,
    read_ids=paths.read_ids,
    headers=paths.HEADERS,
    version_headers=headers_for,
)
