apiVersion: nova-admission/v2
kind: Policy
name: security-groups
description: No server is in a banned security group.
params:
  banned: [wide-open]
rules:
  # Where Neutron is guarded, this also judges a change of a port's groups, and a group's new name.
  - id: not-banned
    resource: server
    each: {group: server.security_groups}
    require: "!(group in params.banned)"
    message: Servers may not be in the security group ${group}.
    hint: Use a group that opens only the ports that the server needs.
---
apiVersion: nova-admission/v2
kind: Test
name: security-groups
policies: [security-groups]
facts:
  servers: [{id: old, tenant_id: d3e0a1c25b7f4e089c6d2f41a8b7c950}]
  ports:
    - id: old
      device_id: old
      network_id: ffffffff-0000-4000-8000-000000000002
      security_groups: [&banned 33333333-0000-4000-8000-000000000003]
cases:
  - name: another group
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: aaaaaaaa-0000-4000-8000-000000000002
        security_groups: [{name: web}]
    expect: {allowed: true}
  - name: the banned group
    request: {server: {<<: *boot, security_groups: [{name: wide-open}]}}
    expect: &denied {rules: [security-groups/not-banned], message: wide-open}
  - name: by its id
    request: {server: {<<: *boot, security_groups: [{name: *banned}]}}
    expect: *denied
  - name: on a port
    request: {server: {<<: *boot, networks: [{port: &port 22222222-0000-4000-8000-000000000008}]}}
    expect: *denied
  - name: added later
    server: &web dddddddd-0000-4000-8000-000000000001
    request: {addSecurityGroup: {name: wide-open}}
    expect: *denied
  - name: on a port that is attached later
    server: *web
    request: {interfaceAttachment: {port_id: *port}}
    expect: *denied
  - name: an old server in the banned group may join another
    server: old
    request: {addSecurityGroup: {name: web}}
    expect: {allowed: true}
  - name: and leave the banned one
    server: old
    request: {removeSecurityGroup: {name: wide-open}}
    expect: {allowed: true}
