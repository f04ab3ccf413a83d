# Rules that judge Tempest's calls to all three services, and that none of those calls breaks.
apiVersion: nova-admission/v2
kind: Policy
name: tempest
rules:
  - id: disks
    resource: server
    require: >-
      sum(server.disks.map(disk, disk.size_gb)) <= 500 &&
      server.disks.all(disk, disk.volume_type != 'retired')
    message: A server may have 500 GB of disks, and none of the retired type.
  - id: ports
    resource: server
    each: {port: server.ports}
    require: >-
      size(port.floating_ips) <= 5 && size(port.allowed_address_pairs) <= 5 &&
      (port.port_security || port.network.name != 'office') &&
      port.security_groups.all(group, group.rules.all(rule, rule.port_min != 3389))
    message: A port has too many addresses, or is too open.
  - id: volume
    resource: volume
    require: >-
      volume.size_gb <= 500 && volume.volume_type != 'retired' &&
      (volume.encrypted || !('classified' in volume.metadata))
    message: The volume is too large, or has the wrong type.
  - id: group
    resource: security-group
    require: >-
      security_group.name != 'retired' && security_group.rules.all(rule, rule.port_min != 3389)
    message: The group has a retired name, or a rule for remote desktops.
