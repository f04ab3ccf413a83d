"""Every write that Neutron and the extensions that come with it take.

Those that are declared here change nothing that a rule about a server or a group reads. A test
compares the whole list with the routes of a real Neutron.
"""

from webhook.services.neutron import floating_ips, groups, networks, ports
from webhook.services.operation import ANY_WRITE, Endpoint, Operation

PLUGIN_PREFIXES = ("qos", "metering", "log")  # these stand before some collections

_ONE_BY_ONE = {
    "subnet-create": ("POST subnets",),
    "subnet-update": ("PUT subnets/*",),
    "subnet-delete": ("DELETE subnets/*",),
    "router-create": ("POST routers",),
    "router-update": ("PUT routers/*",),
    "router-delete": ("DELETE routers/*",),
    "router-interface-remove": ("PUT routers/*/remove_router_interface",),
    "router-gateway-manage": tuple(
        f"PUT routers/*/{verb}_external_gateways" for verb in ("add", "update", "remove")
    ),
    "router-route-manage": ("PUT routers/*/add_extraroutes", "PUT routers/*/remove_extraroutes"),
}
_QOS_RULES = ("bandwidth-limit", "dscp-marking", "minimum-bandwidth", "minimum-packet-rate")
_TAGGED = (
    "floatingips", "network-segment-ranges", "networks", "ports", "qos/policies", "routers",
    "security-groups", "subnetpools", "subnets", "trunks",
)  # fmt: skip
# The operations that are every write at or below some paths.
_WHOLE = {
    "network-tags": tuple(f"{each}/*/tags" for each in _TAGGED),
    "port-binding-manage": ("ports/*/bindings",),
    "conntrack-helper-manage": ("routers/*/conntrack_helpers",),
    "subnet-pool-manage": ("subnetpools", "address-scopes"),
    "segment-manage": ("segments", "network-segment-ranges"),
    "network-agent-manage": ("agents",),
    "network-topology-manage": ("auto-allocated-topology",),
    "network-flavor-manage": ("flavors", "service_profiles"),
    "network-quota-update": ("quotas",),
    "local-ip-manage": ("local-ips",),
    "ndp-proxy-manage": ("ndp-proxies",),
    "default-statefulness-manage": ("security-groups-default-statefulness",),
    "qos-manage": (
        "qos/policies",
        "qos/rule-types",
        *(f"qos/alias-{kind}-rules" for kind in _QOS_RULES),
    ),
    "metering-manage": ("metering/metering-labels", "metering/metering-label-rules"),
    "network-log-manage": ("log/logs", "log/loggable-resources"),
    # Neutron routes writes to these lists, and then refuses them.
    "network-read-only": (
        "availability_zones", "floatingip-pools", "network-ip-availabilities", "service-providers",
    ),
}  # fmt: skip

OPERATIONS = (
    *ports.OPERATIONS,
    *groups.OPERATIONS,
    *floating_ips.OPERATIONS,
    *networks.OPERATIONS,
    *(
        Operation(name, tuple(Endpoint(*route.split()) for route in routes))  # type: ignore[arg-type]
        for name, routes in _ONE_BY_ONE.items()
    ),
    *(
        Operation(name, tuple(Endpoint(ANY_WRITE, f"{path}/**") for path in paths))
        for name, paths in _WHOLE.items()
    ),
)
