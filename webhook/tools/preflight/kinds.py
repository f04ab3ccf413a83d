"""Which resource types, among those that preflight does not follow, make calls that are judged."""

from webhook.model import Json, nearest

_BOOT_SERVERS = (
    "AWS::AutoScaling::AutoScalingGroup", "AWS::CloudFormation::Stack", "AWS::EC2::Instance",
    "AWS::ElasticLoadBalancing::LoadBalancer", "AWS::RDS::DBInstance", "OS::Heat::InstanceGroup",
    "OS::Heat::Stack", "OS::Magnum::Bay", "OS::Magnum::Cluster", "OS::Sahara::Cluster",
    "OS::Senlin::Cluster", "OS::Senlin::Node", "OS::Trove::Cluster", "OS::Trove::Instance",
)  # fmt: skip

# Types for which Heat makes calls that preflight does not work out, and their operations.
OTHER_WRITERS = {
    "AWS::EC2::VolumeAttachment": "volume-attach",
    "OS::Cinder::VolumeAttachment": "volume-attach",
    "OS::Nova::FloatingIP": "network-proxy",
    "OS::Nova::FloatingIPAssociation": "server-address",
    "OS::Nova::HostAggregate": "aggregate-manage",
    "OS::Nova::KeyPair": "keypair-create",
    "OS::Nova::Quota": "quota-update",
    "OS::Nova::ServerGroup": "server-group-create",
    "AWS::EC2::EIP": "floating-ip-create",
    "AWS::EC2::EIPAssociation": "floating-ip-update",
    "AWS::EC2::NetworkInterface": "port-create",
    "AWS::EC2::SecurityGroup": "security-group-create security-group-rule-create",
    "AWS::EC2::Volume": "volume-create",
    "OS::Cinder::EncryptedVolumeType": "volume-type-manage",
    "OS::Cinder::QoSAssociation": "volume-qos-manage",
    "OS::Cinder::QoSSpecs": "volume-qos-manage",
    "OS::Cinder::Quota": "volume-quota-update",
    "OS::Cinder::VolumeType": "volume-type-manage",
    "OS::Neutron::AddressScope": "subnet-pool-manage",
    "OS::Neutron::ExtraRoute": "router-update",
    "OS::Neutron::ExtraRouteSet": "router-route-manage",
    "OS::Neutron::FloatingIP": "floating-ip-create",
    "OS::Neutron::FloatingIPAssociation": "floating-ip-update",
    "OS::Neutron::FloatingIPPortForward": "port-forwarding-create",
    "OS::Neutron::MeteringLabel": "metering-manage",
    "OS::Neutron::MeteringRule": "metering-manage",
    "OS::Neutron::Net": "network-create",
    "OS::Neutron::Port": "port-create",
    "OS::Neutron::ProviderNet": "network-create",
    "OS::Neutron::QoSPolicy": "qos-manage",
    "OS::Neutron::Quota": "network-quota-update",
    "OS::Neutron::RBACPolicy": "rbac-policy-create",
    "OS::Neutron::Router": "router-create",
    "OS::Neutron::RouterInterface": "router-interface-add",
    "OS::Neutron::SecurityGroup": "security-group-create security-group-rule-create",
    "OS::Neutron::SecurityGroupRule": "security-group-rule-create",
    "OS::Neutron::Segment": "segment-manage",
    "OS::Neutron::Subnet": "subnet-create",
    "OS::Neutron::SubnetPool": "subnet-pool-manage",
    "OS::Neutron::Trunk": "trunk-create",
}
# The call for one of these types reaches a server only if the resource has one of these properties.
# A new group reaches none: the boot that uses it is reported instead.
_REACHES_SERVERS_BY = {
    "AWS::EC2::NetworkInterface": (),
    "AWS::EC2::SecurityGroup": (),
    "OS::Neutron::FloatingIP": ("port_id", "value_specs"),
    "OS::Neutron::Port": ("device_id", "value_specs"),
    "OS::Neutron::RouterInterface": ("port", "port_id"),
    "OS::Neutron::SecurityGroup": (),
}

_OTHER_SERVICES = (
    "Aodh", "Barbican", "Blazar", "Ceilometer", "Cinder", "Designate", "Glance", "Ironic",
    "Keystone", "Magnum", "Manila", "Metering", "Mistral", "Monasca", "Neutron", "Octavia",
    "Quantum", "Sahara", "Senlin", "Swift", "Vitrage", "Zaqar", "Zun",
)  # fmt: skip
_HEATS_OWN = (
    "AccessPolicy", "CloudConfig", "Delay", "DeployedServer", "HARestarter", "MultipartMime",
    "None", "RandomString", "ScalingPolicy", "SoftwareComponent", "SoftwareConfig",
    "SoftwareDeployment", "SoftwareDeploymentGroup", "SoftwareDeployments", "StructuredConfig",
    "StructuredDeployment", "StructuredDeploymentGroup", "StructuredDeployments", "SwiftSignal",
    "SwiftSignalHandle", "TestResource", "UpdateWaitConditionHandle", "WaitCondition",
    "WaitConditionHandle", "Value",
)  # fmt: skip
_FOLLOWED = (
    "OS::Nova::Server", "OS::Nova::Flavor", "OS::Heat::ResourceGroup", "OS::Heat::ResourceChain",
    "OS::Heat::AutoScalingGroup",
)  # fmt: skip


def may_reach_servers(kind: str, given: Json) -> bool:
    """`given` holds the resource's properties, or is Unknown."""
    keys = _REACHES_SERVERS_BY.get(kind)
    return keys is None or any(not isinstance(given, dict) or given.get(key) for key in keys)


def why_unchecked(kind: str) -> tuple[str, str] | None:
    """A message and a hint, unless the type is known to boot nothing and make no flavor."""
    if "://" in kind:
        hint = "Save it, and map its type to the file in an environment's resource_registry."
        return f"Preflight does not fetch {kind}.", hint
    if kind in _BOOT_SERVERS:
        return f"{kind} may boot servers, and preflight cannot work out its calls.", ""
    match kind.split("::"):
        case ["AWS", _, _]:
            return None
        case ["OS", "Heat", name] if name in _HEATS_OWN:
            return None
        case ["OS", service, _, *_] if service in _OTHER_SERVICES or kind in OTHER_WRITERS:
            return None
    hint = "Pass the environment file that maps it with -e."
    if match := nearest(kind, _FOLLOWED, cutoff=0.9):
        hint = f"Did you mean {match}?"
    return f"Preflight does not know the type {kind}.", hint
