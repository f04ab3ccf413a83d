apiVersion: nova-admission/v2
kind: Policy
name: external-networks
description: Servers are never attached straight to an external network.
params:
  # The ids of networks to treat as external, besides those that Neutron marks as external.
  networks: [ffffffff-0000-4000-8000-000000000001]
rules:
  # server.networks has a network whether the call names it, names a port on it, or lets Nova pick.
  - id: not-attached
    resource: server
    each: {network: server.networks}
    require: "!network.external && !params.networks.exists(id, id.lowerAscii() == network.id)"
    field: server.networks
    message: Network ${network.id} is external, so servers may not be attached to it.
    hint: Use a project network and a floating IP.
---
apiVersion: nova-admission/v2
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
  - name: a port on an external network
    request: {server: {<<: *boot, networks: [{port: &outside 22222222-0000-4000-8000-000000000009}]}}
    expect: {rules: [external-networks/not-attached]}
  - name: the port, attached later
    server: &web dddddddd-0000-4000-8000-000000000001
    request: {interfaceAttachment: {port_id: *outside}}
    expect: {rules: [external-networks/not-attached]}
  - name: an external network that is not listed
    params: {external-networks: {networks: []}}
    server: *web
    request: {interfaceAttachment: {net_id: ffffffff-0000-4000-8000-000000000001}}
    expect: {rules: [external-networks/not-attached]}
  - name: a listed network that Neutron does not mark
    params: {external-networks: {networks: [ffffffff-0000-4000-8000-000000000002]}}
    request: {server: *boot}
    expect: {rules: [external-networks/not-attached]}
  - name: one that is listed in capitals
    params: {external-networks: {networks: [FFFFFFFF-0000-4000-8000-000000000002]}}
    request: {server: *boot}
    expect: {rules: [external-networks/not-attached]}
  - name: an old server on an external network may get a project network too
    facts:
      servers: [{id: old, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950}]
      ports: [{id: old, device_id: old, network_id: ffffffff-0000-4000-8000-000000000001}]
    server: old
    request: {interfaceAttachment: {net_id: ffffffff-0000-4000-8000-000000000002}}
    expect: {allowed: true}
