"""Nova's remaining writes."""

from webhook.compute.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation

# The collections whose writes are the operation `other`. Any other first segment may be a mount
# point with /servers behind it, so it is refused. Nova still routes its removed APIs, to answer
# 410, so they are here too. A test compares both sets with the route table of a real Nova.
NOVA_COLLECTIONS = frozenset(
    {
        "images", "os-agents", "os-aggregates", "os-assisted-volume-snapshots",
        "os-availability-zone", "os-baremetal-nodes", "os-cells", "os-certificates",
        "os-cloudpipe", "os-console-auth-tokens", "os-fixed-ips", "os-floating-ip-dns",
        "os-floating-ip-pools", "os-floating-ips", "os-floating-ips-bulk", "os-fping", "os-hosts",
        "os-hypervisors", "os-instance_usage_audit_log", "os-keypairs", "os-migrations",
        "os-networks", "os-quota-class-sets", "os-quota-sets", "os-security-group-default-rules",
        "os-security-group-rules", "os-security-groups", "os-server-external-events",
        "os-server-groups", "os-services", "os-simple-tenant-usage", "os-snapshots",
        "os-tenant-networks", "os-volumes",
    }
)  # fmt: skip
NOVA_SERVER_COLLECTIONS = frozenset(  # under /servers/ID
    {
        "consoles", "migrations", "os-instance-actions", "os-interface", "os-security-groups",
        "os-server-password", "os-virtual-interfaces", "os-volume_attachments",
        "remote-consoles", "shares", "tags",
    }
)  # fmt: skip
HOST_POWER = ("reboot", "shutdown", "startup")  # the only GETs that change something

_ENDPOINTS = (
    Endpoint("PUT", "servers/*"),
    Endpoint("DELETE", "servers/*"),
    Endpoint("POST", "servers/*/action", ANY_ACTION),
    *(Endpoint(ANY_WRITE, f"servers/*/{name}/**") for name in sorted(NOVA_SERVER_COLLECTIONS)),
    *(Endpoint(ANY_WRITE, f"{name}/**") for name in sorted(NOVA_COLLECTIONS)),
)
OPERATIONS = (Operation("other", _ENDPOINTS),)
