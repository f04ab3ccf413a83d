apiVersion: nova-admission/v1
kind: Policy
name: external-networks
description: Servers do not boot straight onto an external network.
params:
  networks: [ffffffff-0000-4000-8000-000000000001]
rules:
  # This sees the networks that a boot names. Ports, and interfaces attached later, are for
  # Neutron's own policy.
  - id: not-attached
    operations: [boot]
    each: {network: boot.networks}
    require: "!(network.uuid.lowerAscii() in params.networks)"
    field: server.networks
    message: Network ${network.uuid} is external, so servers may not be attached to it.
    hint: Use a project network and a floating IP.
---
apiVersion: nova-admission/v1
kind: Test
name: external-networks
policies: [external-networks]
cases:
  - name: a project network
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: aaaaaaaa-0000-4000-8000-000000000002
        networks: [&private {uuid: ffffffff-0000-4000-8000-000000000002}]
    expect: {allowed: true}
  - name: an external one beside it, in capitals
    request:
      server: {<<: *boot, networks: [*private, {uuid: FFFFFFFF-0000-4000-8000-000000000001}]}
    expect: {rules: [external-networks/not-attached]}
