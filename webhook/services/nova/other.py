"""Nova's writes that are about neither a server nor a flavor."""

from webhook.model.request import OTHER
from webhook.services.nova.network_proxy import NetworkProxy
from webhook.services.operation import ANY_WRITE, Endpoint, Operation
from webhook.variables.top import Variables

HOST_POWER = ("reboot", "shutdown", "startup")  # the only GETs that change something

# The operations that are every write to some collections.
_WHOLE_COLLECTIONS = {
    "service-callback": ("os-server-external-events", "os-assisted-volume-snapshots"),
    "aggregate-manage": ("os-aggregates",),
    "host-manage": ("os-hosts", "os-services"),
    "quota-update": ("os-quota-sets", "os-quota-class-sets"),
    # Up to microversion 2.35, Nova passes these on to Glance, Cinder or Neutron.
    "image-proxy": ("images",),
    "volume-proxy": ("os-volumes", "os-snapshots"),
    "network-proxy": (
        "os-floating-ips", "os-networks", "os-security-group-rules", "os-security-groups",
        "os-tenant-networks",
    ),
    # Nova still routes these, to answer that they are gone.
    "removed-api": (
        "os-agents", "os-baremetal-nodes", "os-cells", "os-certificates", "os-cloudpipe",
        "os-fixed-ips", "os-floating-ip-dns", "os-floating-ips-bulk",
        "os-security-group-default-rules",
    ),
    # Nova has no write here but those that are declared one by one.
    OTHER: (
        "os-availability-zone", "os-console-auth-tokens", "os-floating-ip-pools", "os-fping",
        "os-hypervisors", "os-instance_usage_audit_log", "os-keypairs", "os-migrations",
        "os-server-groups", "os-simple-tenant-usage",
    ),
}  # fmt: skip

# Any other first segment may be a mount point with /servers behind it, so a write to it is
# refused. A test compares this with the routes of a real Nova.
NOVA_COLLECTIONS = frozenset(name for names in _WHOLE_COLLECTIONS.values() for name in names)

OPERATIONS = (
    Operation("keypair-create", (Endpoint("POST", "os-keypairs"),)),
    Operation("keypair-delete", (Endpoint("DELETE", "os-keypairs/*"),)),
    *(
        Operation(
            name,
            tuple(Endpoint(ANY_WRITE, f"{each}/**") for each in collections),
            NetworkProxy if name == "network-proxy" else Variables,
        )
        for name, collections in _WHOLE_COLLECTIONS.items()
    ),
)
