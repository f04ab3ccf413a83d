"""Which resource types, among those that preflight does not follow, may call Nova."""

from webhook.model import nearest

_BOOT_SERVERS = (
    "AWS::AutoScaling::AutoScalingGroup", "AWS::CloudFormation::Stack", "AWS::EC2::Instance",
    "AWS::ElasticLoadBalancing::LoadBalancer", "AWS::RDS::DBInstance", "OS::Heat::InstanceGroup",
    "OS::Heat::Stack", "OS::Magnum::Bay", "OS::Magnum::Cluster", "OS::Sahara::Cluster",
    "OS::Senlin::Cluster", "OS::Senlin::Node", "OS::Trove::Cluster", "OS::Trove::Instance",
)  # fmt: skip

# Types for which Heat makes a call that preflight does not work out, and that call's operation.
OTHER_WRITERS = {
    "AWS::EC2::VolumeAttachment": "volume-attach",
    "OS::Cinder::VolumeAttachment": "volume-attach",
    "OS::Nova::FloatingIP": "network-proxy",
    "OS::Nova::FloatingIPAssociation": "server-address",
    "OS::Nova::HostAggregate": "aggregate-manage",
    "OS::Nova::KeyPair": "keypair-create",
    "OS::Nova::Quota": "quota-update",
    "OS::Nova::ServerGroup": "server-group-create",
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
