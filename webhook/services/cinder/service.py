"""Cinder's descriptor."""

from functools import partial

from webhook.services.cinder import backups, creates, other, paths, transfers, types, volumes
from webhook.services.nova.faults import fault
from webhook.services.service import Service

_PARTS = (creates, volumes, backups, transfers, types, other)
_OPERATIONS = [operation for part in _PARTS for operation in part.OPERATIONS]
_COLLECTIONS = {each.path.partition("/")[0] for write in _OPERATIONS for each in write.endpoints}

SERVICE = Service(
    name="cinder",
    title="Cinder",
    prefix=paths.PREFIX,
    operations=_OPERATIONS,
    fault=fault,  # Cinder was split off from Nova, and kept its faults
    catalog_type="block-storage",
    backs_servers=True,
    read_address=partial(paths.read_address, collections=_COLLECTIONS),
    headers=(paths.VERSION_HEADER,),
    version_headers=paths.headers_for,
)
