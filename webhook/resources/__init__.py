"""From what the OpenStack APIs show to the facts of webhook.model.resources.

Each reader takes the object itself, not the response around it. It raises InvalidResource, a
ValueError that names the field, if a value has the wrong type.
"""

from webhook.resources.fields import InvalidResource
from webhook.resources.flavors import (
    LOCAL_DISKS_SPEC,
    deleted_flavors,
    flavor,
    is_marked_by_key,
    server_flavor,
    sized_flavor,
    with_extra_specs,
)
from webhook.resources.hosts import COMPUTE_BINARY, aggregate_zone, compute_host, hosts
from webhook.resources.images import image
from webhook.resources.networks import PortLinks, network, port, port_links, security_group
from webhook.resources.projects import project, usage
from webhook.resources.servers import (
    attached_volumes,
    base_names,
    group_members,
    server,
    server_group,
)
from webhook.resources.volumes import snapshot, volume, volume_type

__all__ = [
    "COMPUTE_BINARY",
    "LOCAL_DISKS_SPEC",
    "InvalidResource",
    "PortLinks",
    "aggregate_zone",
    "attached_volumes",
    "base_names",
    "compute_host",
    "deleted_flavors",
    "flavor",
    "group_members",
    "hosts",
    "image",
    "is_marked_by_key",
    "network",
    "port",
    "port_links",
    "project",
    "security_group",
    "server",
    "server_flavor",
    "server_group",
    "sized_flavor",
    "snapshot",
    "usage",
    "volume",
    "volume_type",
    "with_extra_specs",
]
